"""A model with its constants in a data file reads as the single file does, and no other file is opened for it."""

import shutil
import tarfile
import zipfile

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import scan
from bot.models.files import read_path

TEXT = """<ir_version: 8, opset_import: ["": 17]> g (float[1,4,6] x) => (float[1,4,3] y) {
    t = Add(x, weight) y = Slice(t, start, end, axis, step) }"""
CONSTANTS = {"weight": np.ones((40, 4, 6), "float32"), "start": [-1], "end": [0], "axis": [2], "step": [-2]}


def model():
    proto = onnx.parser.parse_model(TEXT)
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(np.array(v), name) for name, v in CONSTANTS.items())
    return proto


def split(folder, **options):
    folder.mkdir()
    onnx.save(model(), folder / "model.onnx", save_as_external_data=True, size_threshold=0, **options)
    return folder


def result(path):
    (report,) = scan(path, converter="onnx2tf").to_dict()["models"]
    return report["verdict"], report["findings"], report["notes"]


@pytest.fixture
def whole(tmp_path):
    onnx.save(model(), tmp_path / "whole.onnx")
    found = result(tmp_path / "whole.onnx")
    assert found[0] == "blocked"  # for its negative step, so the values decide it
    return found


@pytest.mark.parametrize("options", [{"location": "a.data"}, {"all_tensors_to_one_file": False}])
def test_the_file_and_its_folder_give_the_verdict_of_the_single_file(options, whole, tmp_path):
    folder = split(tmp_path / "net", **options)
    assert result(folder / "model.onnx") == whole
    assert result(folder) == whole


@pytest.mark.parametrize("location", ["a.data", "z.data"])  # before the model, and after it
@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_so_does_an_archive_and_an_archive_in_another(kind, location, whole, tmp_path):
    split(tmp_path / "net", location=location)
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "net")
    assert result(archive) == whole
    with zipfile.ZipFile(tmp_path / "outer.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.write(archive, "inner")
    assert result(tmp_path / "outer.zip") == whole


def test_the_members_after_such_a_model_are_still_read(tmp_path):
    with tarfile.open(tmp_path / "two.tar.gz", "w:gz") as archive:
        for name in ("one", "two"):
            archive.add(split(tmp_path / name, location="z.data"), name)
    assert [found.graph.tensors["step"].values for found in read_path(tmp_path / "two.tar.gz")] == [(-2,), (-2,)]


def test_missing_data_gets_a_note_and_no_blocker(tmp_path):
    folder = split(tmp_path / "net", location="a.data")
    (folder / "a.data").unlink()
    verdict, _, notes = result(folder / "model.onnx")
    assert verdict == "clear"
    assert "4 small constants in external data" in notes[0]


def pointing_to(path, **entries):
    proto = model()
    data = [{"key": key, "value": value} for key, value in entries.items()]
    proto.graph.initializer.add(name="k", data_type=7, dims=[1], data_location=1, external_data=data)
    path.write_bytes(proto.SerializeToString())
    (found,) = read_path(path)
    return found.graph.tensors["k"].values


def test_nothing_outside_the_folder_and_nothing_hidden_is_read(tmp_path):
    folder = tmp_path / "net"
    (folder / "data").mkdir(parents=True)
    for file in (tmp_path / "outside", folder / ".hidden", folder / "data/inside"):
        file.write_bytes(bytes(8))
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "up").symlink_to(tmp_path)
    for location in ("../outside", "..\\outside", str(tmp_path / "outside"), "link", "up/outside", ".hidden", "data"):
        assert pointing_to(folder / "m.onnx", location=location) is None
    for location in ("data/inside", "./data/inside", "data\\inside"):
        assert pointing_to(folder / "m.onnx", location=location) == (0,)


NUMBERS = st.one_of(st.integers(-2, 20).map(str), st.integers().map(str), st.text(max_size=3))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(location=st.one_of(st.just("data"), st.text(max_size=300)), offset=NUMBERS, length=NUMBERS)
def test_any_entry_gives_the_bytes_that_it_names_or_nothing(location, offset, length, tmp_path_factory):
    folder = tmp_path_factory.mktemp("net")
    (folder / "data").write_bytes(bytes(range(16)))
    values = pointing_to(folder / "m.onnx", location=location, offset=offset, length=length)
    if values is not None:
        assert values == (int.from_bytes(bytes(range(16))[int(offset) :][:8], "little"),)
