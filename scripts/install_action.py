"""The Action's first step: install optriage from this checkout into the runner's temporary folder.

It runs on whatever Python the runner has, so it needs only the standard library, and leaves that Python alone.
It writes the step's outputs `python` and `command` and, if it installed anything, `home`.
"""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
MODES = ("issues", "triage", "scaffold", "reproduce", "report", "diff", "install")
SECONDS = 1200
CONVERTERS_PYTHONS = ">=3.11,<3.13"  # those that the converters' tests run on
NEWER_PYTHONS = ">=3.13,<3.15"


def main() -> int:
    if os.environ.get("MODE", "install") not in MODES:
        print(f"::error::The input mode must be {', '.join(MODES[:-1])} or {MODES[-1]}.")
        return 2
    os.chdir(os.environ["RUNNER_TEMP"])  # away from the checkout, whose own settings for uv would apply
    if is_installed():
        outputs = {"python": Path(sys.executable), "command": Path(sysconfig.get_path("scripts"), "optriage")}
    else:
        outputs = install(Path(tempfile.mkdtemp(prefix="optriage.", dir=Path.cwd())))
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={path}\n" for name, path in outputs.items())
    return 0


def is_installed() -> bool:
    """Whether the job has brought its own optriage. Another package may be named `bot` too."""
    return importlib.util.find_spec("bot") is not None and succeeds(sys.executable, "-I", "-c", "import bot.github")


def install(home: Path) -> dict[str, Path]:
    pins = PROJECT / "constraints.txt"
    quietly = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    run(sys.executable, "-I", "-m", "pip", "install", *quietly, "--target", home, "-c", pins, "uv")
    uv = home / "bin" / "uv"
    python = make_environment(uv, home / "venv")
    if succeeds(python, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 13))"):
        pins = PROJECT / "constraints-3.13.txt"
    run(uv, "pip", "install", "--quiet", "--python", python, "-c", pins, PROJECT)
    (home / "project").symlink_to(PROJECT)  # later steps install more from its pins
    return {"home": home, "python": python, "command": python.with_name("optriage")}


def make_environment(uv: Path, folder: Path) -> Path:
    """From a Python that the converters run on, or else any that is there. A download comes last."""
    # uv does not look in the runner's tool cache, and would download a Python on every run.
    if tool_cache := os.environ.get("RUNNER_TOOL_CACHE"):
        cached = sorted(Path(tool_cache).glob("Python/3.*/*/bin"))
        os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], *map(str, cached)])
    for versions in (CONVERTERS_PYTHONS, NEWER_PYTHONS):
        if succeeds(uv, "venv", "--no-python-downloads", "--python", versions, folder):
            break
    else:
        run(uv, "venv", "--quiet", "--python", CONVERTERS_PYTHONS, folder)
    return folder / "bin" / "python"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, timeout=SECONDS)


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, check=False, timeout=SECONDS).returncode == 0


if __name__ == "__main__":
    sys.exit(main())
