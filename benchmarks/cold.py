"""One job on a new runner, with empty caches: `python -m benchmarks.cold action|converter ARGUMENT...`.

`action` runs the install step of action.yml and then `optriage` with the arguments. `converter` installs the
environment named first, with the same installer, and runs its Python with the rest.
"""

import os
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def action(arguments: list[str], environment: dict[str, str]) -> list[str]:
    script = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][0]["run"]
    outputs = Path("outputs").resolve()
    runner = {
        "MODE": "triage",
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(outputs),
    }
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=environment | runner, check=True)
    return [dict(line.split("=", 1) for line in outputs.read_text().splitlines())["command"], *arguments]


def converter(arguments: list[str], environment: dict[str, str]) -> list[str]:
    name, *rest = arguments
    for step in (
        ["python3", "-m", "pip", "install", "--quiet", "--no-compile", "--target", "tools", "uv"],
        ["tools/bin/uv", "venv", "--quiet", "--python", ROOT / ".envs" / name / "bin" / "python", "venv"],
        ["tools/bin/uv", "pip", "install", "--python", "venv", "-r", ROOT / "tests" / "environments" / f"{name}.txt"],
    ):
        subprocess.run(step, env=environment, check=True)
    environment["PATH"] = f"{Path('venv/bin').resolve()}{os.pathsep}{environment['PATH']}"
    return ["venv/bin/python", *rest]


if __name__ == "__main__":
    cold = os.environ | {
        "PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.defpath}",  # a Python that lacks optriage
        "PIP_NO_CACHE_DIR": "1",
        "UV_CACHE_DIR": str(Path("uv-cache").resolve()),
        "OPTRIAGE_CACHE": str(Path("cache").resolve()),
    }
    command = {"action": action, "converter": converter}[sys.argv[1]](sys.argv[2:], cold)
    sys.exit(subprocess.run(command, env=cold, check=False).returncode)
