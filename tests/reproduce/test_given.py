"""Which model runs, under what name, and in which copy of the converter."""

import gzip
import zipfile

import pytest

from bot.catalog.choice import Choice
from bot.core.errors import UsageError
from bot.reproduce.given import find_model
from bot.reproduce.installations import runnable
from tests.converters.test_contract import MODELS
from tests.support import site_packages


def found(path, framework="onnx", takes_first=False):
    store = path.with_name("store")
    store.mkdir(exist_ok=True)
    return find_model(path, store, None, lambda other: other == framework, takes_first)


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, framework in members.items():
            archive.writestr(name, MODELS[framework])
    return path


def test_a_result_that_is_packed_with_its_source_gives_way(tmp_path):
    archive = zipped(tmp_path / "both.zip", {"a.onnx": "onnx", "b.pbtxt": "tensorflow"})
    assert found(archive, "tensorflow").typed_name == "b.pbtxt"


@pytest.mark.parametrize("takes_first", [True, False])
def test_two_models_for_the_converter_need_a_choice(tmp_path, takes_first):
    archive = zipped(tmp_path / "two.zip", {"a.onnx": "onnx", "b.onnx": "onnx"})
    if takes_first:
        assert found(archive, takes_first=True).name == "two.zip/a.onnx"
    else:
        with pytest.raises(UsageError, match="--member"):
            found(archive)


def test_a_command_names_the_unpacked_file_and_not_our_copy(tmp_path):
    (tmp_path / "net.onnx.gz").write_bytes(gzip.compress(MODELS["onnx"]))
    assert found(tmp_path / "net.onnx.gz").typed_name == "net.onnx"


def test_the_latest_release_runs_in_place_of_an_unbuilt_checkout_of_tvm(tmp_path):
    (tmp_path / "python/tvm").mkdir(parents=True)
    (tmp_path / "python/tvm/__init__.py").touch()
    assert runnable(Choice(source=tmp_path)) == Choice(converter="tvm")
    assert runnable(Choice(source=site_packages("tvm"))).source
