"""The Action's first step and scripts/smoke, with the real uv and no network, on a project that stands in for ours."""

import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tests.github.test_action import commit_all, git
from tests.rig.runner import ACTION
from tests.support import ROOT

PYTHON = Path(sys.executable).resolve()
BACKEND = """
import zipfile

FILES = {
    "stand_in.py": "def main():\\n print('2 blockers must be a constant')\\n return 'scan' in __import__('sys').argv",
    "optriage-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: optriage\\nVersion: 1\\n",
    "optriage-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    "optriage-1.dist-info/entry_points.txt": "[console_scripts]\\noptriage = stand_in:main\\n",
    "optriage-1.dist-info/RECORD": "",
}

def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/optriage-1-py3-none-any.whl", "w") as wheel:
        for name, text in FILES.items():
            wheel.writestr(name, text)
    return "optriage-1-py3-none-any.whl"
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "backend.py").write_text(BACKEND)
    (folder / "constraints.txt").touch()
    (folder / "constraints-3.13.txt").touch()
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{shutil.which('bash')}\n{text}\n")
    path.chmod(0o755)


def isolated(folder):
    return {"HOME": str(folder), "UV_NO_INDEX": "1", "UV_PYTHON_DOWNLOADS": "never"}


def test_the_action_takes_its_python_from_the_runners_tool_cache(project, tmp_path):
    tools = tmp_path / "tools"
    # The runner's own Python has no optriage, and uv does not see it. Its pip installs uv.
    runners = tmp_path / "runners"
    venv.create(runners, symlinks=True)
    pip = next(runners.glob("lib/*/site-packages")) / "pip.py"
    pip.write_text(
        "import pathlib, sys\n"
        "uv = pathlib.Path(sys.argv[sys.argv.index('--target') + 1], 'bin', 'uv')\n"
        f"uv.parent.mkdir()\nuv.symlink_to({find_uv_bin()!r})\n"
    )
    script(tools / "python3", f'[[ $2 = *install_action.py ]] && exec {runners}/bin/python "$@"')
    shutil.copytree(ROOT / "scripts", project / "scripts")
    cached = tmp_path / "cache/Python/{}.{}.{}/x64/bin".format(*sys.version_info)
    cached.mkdir(parents=True)
    (cached / "python3").symlink_to(PYTHON)
    environment = isolated(tmp_path) | {
        "MODE": "install",
        "PATH": str(tools),
        "RUNNER_TEMP": str(tmp_path),
        "RUNNER_TOOL_CACHE": str(tmp_path / "cache"),
        "GITHUB_ACTION_PATH": str(project),
        "GITHUB_OUTPUT": str(tmp_path / "outputs"),
    }

    step = ACTION["runs"]["steps"][0]["run"]
    subprocess.run([shutil.which("bash"), "-eo", "pipefail", "-c", step], env=environment, check=True)

    outputs = dict(line.split("=") for line in (tmp_path / "outputs").read_text().splitlines())
    assert Path(outputs["python"]).resolve() == PYTHON and Path(outputs["command"]).exists()


def test_every_dependency_is_pinned_for_newer_pythons_too():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints-3.13.txt").read_text().splitlines()
    pinned = {Requirement(line).name for line in lines if not line.startswith("#")}
    wanted = [*project["dependencies"], *project["optional-dependencies"]["tensorflow"]]
    missing = {canonicalize_name(Requirement(line).name) for line in wanted} - pinned
    assert not missing, "regenerate constraints-3.13.txt with the command at its top"


def test_the_smoke_test_passes_in_a_shallow_clone(project, tmp_path):
    shutil.copytree(ROOT / "scripts", project / "scripts")
    git(project, "init", "--quiet")
    commit_all(project)
    commit_all(project)
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--quiet", "--depth", "1", project.as_uri(), clone)
    # Every version of Python that the script names is this one.
    script(
        clone / ".envs/uv/bin/uv",
        f'for word; do [[ $word = 3.* ]] && word={PYTHON}; words+=("$word"); done\n'
        f'exec {find_uv_bin()} "${{words[@]}}"',
    )
    environment = isolated(tmp_path) | {"PATH": f"{PYTHON.parent}:{os.defpath}"}
    run = subprocess.run([clone / "scripts/smoke"], env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("passed") == 5
