"""Provokes the known errors that need other releases than the tests install, and tries their remedies.

    .venv/bin/python -m scripts.provoke_known_errors [ENTRY...]

It needs scripts/install to have run, a Python 3.8 that uv can find, and the package index.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from bot.known_errors.matching import find_known_errors
from bot.known_errors.sources import known_errors_of
from tests.known_errors.other_releases import CASES, Case, Setup, Step
from tests.known_errors.remedies import blocks_of
from tests.support import ROOT, converter_python

ENVIRONMENTS = tempfile.TemporaryDirectory()  # removed at exit


def uv(*arguments: str | Path) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


@cache
def build(setup: Setup) -> tuple[Path, Path]:
    """The interpreter, and a folder to put first on its path."""
    folder = Path(tempfile.mkdtemp(dir=ENVIRONMENTS.name))
    packages = setup.packages.split()
    if setup.base:
        python = converter_python(setup.base)
        if packages:
            uv("pip", "install", "--python", python, "--target", folder, "--no-deps", *packages)
    else:
        python = folder / "bin" / "python"
        uv("venv", "--no-project", "--python", setup.python, folder)
        uv("pip", "install", "--python", python, *packages)
    return python, folder


def run(step: Step, blocks: list[tuple[str, str]], folder: str) -> subprocess.CompletedProcess[str]:
    python, packages = build(step.setup)
    program = (
        "from tests.known_errors.cases.harness import run_case\n"
        f"run_case('tests.known_errors.cases.older', {step.function!r}, {blocks!r})"
    )
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join([str(packages), str(ROOT)])}
    return subprocess.run(
        [python, "-u", "-c", program],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def fault_of(case: Case, folder: str) -> str | None:
    errors = known_errors_of(case.converter)
    blocks = blocks_of(next(error for error in errors if error.name == case.entry))
    provoked = run(case.provoke, blocks, folder)
    found = [match.error.name for match in find_known_errors(provoked.stdout, errors)]
    if provoked.returncode == 0 or found[:1] != [case.entry]:
        return f"the error was not recognised (status {provoked.returncode}, found {found})\n{provoked.stdout[-1500:]}"
    for step in case.remedies:
        mended = run(step, blocks, folder)
        if mended.returncode != 0:
            return f"the remedy failed in {step}\n{mended.stdout[-1500:]}"
        if find_known_errors(mended.stdout, errors):
            return f"an entry matches the healthy log of {step}\n{mended.stdout[-1500:]}"
    return None


def main(entries: list[str]) -> int:
    cases = [case for case in CASES if not entries or case.entry in entries]
    if unknown := set(entries) - {case.entry for case in cases}:
        sys.exit(f"There is no case for {', '.join(sorted(unknown))}.")
    status = 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            fault = fault_of(case, folder)
        print(f"{case.converter} {case.entry}: {fault or 'provoked and mended'}", flush=True)
        if fault:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
