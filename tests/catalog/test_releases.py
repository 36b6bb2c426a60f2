import os
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.catalog.choice import Choice
from bot.catalog.releases import release_source
from bot.converters.table import CONVERTERS
from bot.core.errors import RegistryError
from tests.catalog import sources

ONNX2TF = CONVERTERS["onnx2tf"]


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that the real pip is configured to take as its only index."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("OPTRIAGE_CACHE", str(tmp_path / "cache"))
    return folder


def cached_files(index):
    return {path.name for path in (index.parent / "cache").rglob("*") if path.is_file()}


def test_a_wheel_for_another_python_and_platform_is_cached_as_source(index, monkeypatch):
    contents = sources.files() | {"onnx2tf/native.so": "", "tests/test_pad.py": "", "onnx2tf/../../../escaped.py": ""}
    sources.write_wheel(index, "9.0.0", contents, "py3-none-manylinux_2_39_x86_64", "Requires-Python: >=3.99\n")
    monkeypatch.chdir(sources.write(index.parent / "stranger", {"pip.py": "raise SystemExit(1)"}))
    assert Choice("onnx2tf==9.0.0").registry().supports("Pad")
    assert not {"native.so", "test_pad.py"} & cached_files(index)
    release = release_source(ONNX2TF, "9.0.0", offline=True)
    assert all(path.is_relative_to(release) for path in index.parent.rglob("escaped.py"))


def test_an_sdist_is_never_built(index, tmp_path):
    project = sources.write(tmp_path / "onnx2tf-9.1.0", {"setup.py": f"open({str(tmp_path / 'built')!r}, 'w')"})
    with tarfile.open(index / "onnx2tf-9.1.0.tar.gz", "w:gz") as sdist:
        sdist.add(project, project.name)
    sources.write_wheel(index, "9.0.0", sources.files())
    with pytest.raises(RegistryError, match=r"no wheel of onnx2tf==9\.1\.0\. It has 9\.0\.0"):
        release_source(ONNX2TF, "9.1.0")
    assert not (tmp_path / "built").exists()
    assert not cached_files(index)


def test_a_wheel_without_the_converter_is_not_cached(index):
    sources.write_wheel(index, "9.0.0", {"other.py": ""})
    with pytest.raises(RegistryError, match="does not hold the source"):
        release_source(ONNX2TF, "9.0.0")
    assert not cached_files(index)


def test_two_runs_at_once_leave_one_whole_release(index):
    sources.write_wheel(index, "9.0.0", sources.files())
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(release_source, [ONNX2TF] * 2, ["9.0.0"] * 2)
    assert list(first.parent.iterdir()) == [second]
    assert cached_files(index) == {"__init__.py", "onnx2tf.py", "Pad.py", "source.sha256"}


DAMAGES = {
    "missing": lambda file: file.unlink(),
    "emptied": lambda file: file.write_text(""),
    "overwritten at the same size": lambda file: file.write_bytes(b"#" * file.stat().st_size),
    "renamed": lambda file: file.rename(file.with_name("Other.py")),
    "folder lost": lambda file: shutil.rmtree(file.parent),
}


def test_any_damage_in_the_cache_is_noticed(index, tmp_path):
    sources.write_wheel(index, "9.0.0", sources.files())
    release = release_source(ONNX2TF, "9.0.0")
    sound = shutil.copytree(release, tmp_path / "sound")
    for damage in DAMAGES.values():
        assert release_source(ONNX2TF, "9.0.0", offline=True) == release
        damage(next(release.rglob("Pad.py")))
        with pytest.raises(RegistryError, match="damaged"):
            release_source(ONNX2TF, "9.0.0", offline=True)
        shutil.rmtree(release)
        shutil.copytree(sound, release)


def test_a_damaged_release_is_fetched_again(index):
    sources.write_wheel(index, "9.0.0", sources.files())
    release = release_source(ONNX2TF, "9.0.0")
    next(release.rglob("Pad.py")).unlink()
    assert Choice("onnx2tf==9.0.0").registry().supports("Pad")
    assert list(release.parent.iterdir()) == [release]


def test_a_cache_that_cannot_be_written(index):
    (index.parent / "cache").write_text("a file")
    with pytest.raises(RegistryError, match="OPTRIAGE_CACHE"):
        release_source(ONNX2TF, "9.0.0")
