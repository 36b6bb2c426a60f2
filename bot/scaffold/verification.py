"""Running a converter's code: on a copy of the checkout, in its own interpreter, without the caller's secrets."""

import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from bot.errors import UsageError
from bot.scaffold.edits import Change, write
from bot.scaffold.types import Outcome, Plan
from bot.text import code

TIME_LIMIT = 600  # seconds
MAX_LOG = 4000
INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "TVM_LIBRARY_PATH")


class Run(NamedTuple):
    status: int | None  # None when it ran out of time
    output: str


def interpreter(python: str | Path) -> Path:
    """An absolute path. Links are kept, since a virtual environment is known by its link."""
    found = shutil.which(python)
    if not found:
        raise UsageError(f"{code(python)} is not an interpreter that can be run.")
    return Path(found).absolute()


@contextmanager
def staged(root: Path, folders: Iterable[str], changes: Sequence[Change] = ()) -> Iterator[Path]:
    """A temporary copy of some folders of a checkout, with changes that `root` may or may not have yet."""
    with tempfile.TemporaryDirectory(prefix="optriage-", ignore_cleanup_errors=True) as temporary:
        stage = Path(temporary)
        try:
            for folder in folders:
                if (root / folder).is_dir():
                    shutil.copytree(root / folder, stage / folder, ignore_dangling_symlinks=True)
        except OSError as error:
            raise UsageError(f"Cannot copy the checkout to run it: {code(error)}.") from error
        for change in changes:
            (stage / change.path).unlink(missing_ok=True)
        write(stage, [change._replace(before=None) for change in changes])
        yield stage


def run_python(
    python: Path, arguments: Sequence[str], stage: Path, package: str, variables: Mapping[str, str] = {}
) -> Run:
    """Run the interpreter in a staged copy, whose `package` folder hides any installed one."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {
        "PATH": os.pathsep.join([str(python.parent), environment.get("PATH", os.defpath)]),
        "PYTHONPATH": str((stage / package).parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "1",
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(stage)),
        **variables,
    }
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            status = subprocess.call(
                [python, *arguments],
                cwd=stage,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            status = None
        except OSError as error:
            raise UsageError(f"Cannot run {code(python)}: {code(error)}.") from error
        log.seek(0)
        return Run(status, log.read())


def verify(plan: Plan, python: str | Path | None = None) -> Outcome:
    """Run a plan's test, applied or not. The default interpreter is this one, if the converter is installed in it."""
    test = plan.test
    if not test:
        return Outcome("not-run", "nothing was generated")
    converter = Path(test.package).name
    if not python and not find_spec(converter):
        return Outcome(
            "not-run", f"{converter} is not installed here: name its environment's interpreter with --python"
        )
    with staged(plan.root, test.folders, plan.changes) as stage:
        report = stage / "report.xml"
        arguments = [
            "-m",
            "pytest",
            test.target,
            "-q",
            "--tb=short",
            "--disable-warnings",
            "--show-capture=no",
            f"--junitxml={report}",
        ]
        run = run_python(interpreter(python or sys.executable), arguments, stage, test.package, test.variables)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    outcome = _judge(run, cases)
    if outcome.verified == "passed" and plan.result == "template":
        outcome = Outcome("not-run", "the test never reached the template: the converter removes this op beforehand")
    return outcome._replace(log=run.output.replace(f"{stage}{os.sep}", "")[-MAX_LOG:])


def _judge(run: Run, cases: Sequence[ElementTree.Element]) -> Outcome:
    def first(tag: str) -> str | None:
        messages = (element.get("message") or tag for case in cases for element in case.iter(tag))
        # NumPy's comparisons start their message on the line after the exception's name.
        return next((message.replace(": \n", ": ").strip().partition("\n")[0] for message in messages), None)

    if run.status is None:
        return Outcome("failed", f"the test did not end within {TIME_LIMIT} seconds")
    if failure := first("failure"):
        return Outcome("failed", failure)
    if skip := first("skipped"):
        return Outcome("not-run", f"the test was skipped: {skip}")
    if run.status == 0 and cases:
        return Outcome("passed")
    if missing := re.search(r"No module named '?([\w.]+)", run.output):
        return Outcome("not-run", f"the interpreter has no module {missing[1]}")
    return Outcome("failed", first("error") or f"pytest ended with status {run.status} and no result")
