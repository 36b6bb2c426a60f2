import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.running.environments import FINISHED, InstallError, environment
from bot.running.worker import Worker

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    path = tmp_path / "toy-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("toy.py", "def answer(): return 42")
        archive.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
        archive.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("toy-1.dist-info/RECORD", "")
    return str(path)


def test_it_is_built_once_by_runs_at_the_same_time_and_again_if_unfinished(wheel, tmp_path):
    builds = []

    def toy(_=None):
        return environment(
            "toy", python=PYTHON, requirements=[wheel], cache=tmp_path, on_build=lambda: builds.append(1)
        )

    with ThreadPoolExecutor() as pool:
        (python,) = set(pool.map(toy, range(3)))
    with Worker(python, "toy") as worker:
        assert (worker.trial("answer", seconds=60).value, len(builds)) == (42, 1)
    (python.parent.parent / FINISHED).unlink()
    assert (toy(), len(builds)) == (python, 2)


def test_a_failed_build_leaves_no_environment(wheel, tmp_path):
    with pytest.raises(InstallError, match="Cannot install toy"):
        environment("toy", python=PYTHON, requirements=[wheel.replace("toy-1", "toy-2")], cache=tmp_path)
    assert not any(path.is_dir() for path in (tmp_path / "environments").iterdir())
    with pytest.raises(InstallError, match="in the cache"):
        environment("toy", python=PYTHON, requirements=[wheel], cache=tmp_path, offline=True)
