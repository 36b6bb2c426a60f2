"""Running a converter's code: on a copy of the checkout, in its own interpreter, without the caller's secrets."""

import os
import re
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from bot.core.errors import UsageError
from bot.core.text import code
from bot.drafting.edits import Change, write
from bot.drafting.types import Outcome, Plan
from bot.running.child import Finished, run

TIME_LIMIT = 600  # seconds
MAX_LOG = 4000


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
) -> Finished:
    """Run the interpreter in a staged copy, whose `package` folder hides any installed one."""
    environment = {
        "PATH": os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": str((stage / package).parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "1",
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(stage)),
        **variables,
    }
    return run(
        [python, *arguments],
        seconds=TIME_LIMIT,
        cwd=stage,
        inherit=["TVM_LIBRARY_PATH"],
        variables=environment,
        merge_streams=True,
    )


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
        finished = run_python(interpreter(python or sys.executable), arguments, stage, test.package, test.variables)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    outcome = _judge(finished, cases)
    if outcome.verified == "passed" and plan.result == "template":
        outcome = Outcome("not-run", "the test never reached the template: the converter removes this op beforehand")
    return outcome._replace(log=finished.log.replace(f"{stage}{os.sep}", "")[-MAX_LOG:])


def _judge(finished: Finished, cases: Sequence[ElementTree.Element]) -> Outcome:
    def first(tag: str) -> str | None:
        messages = (element.get("message") or tag for case in cases for element in case.iter(tag))
        # NumPy's comparisons start their message on the line after the exception's name.
        return next((message.replace(": \n", ": ").strip().partition("\n")[0] for message in messages), None)

    if finished.status is None:
        return Outcome("failed", f"the test did not end within {TIME_LIMIT} seconds")
    if failure := first("failure"):
        return Outcome("failed", failure)
    if skip := first("skipped"):
        return Outcome("not-run", f"the test was skipped: {skip}")
    if finished.status == 0 and cases:
        return Outcome("passed")
    if missing := re.search(r"No module named '?([\w.]+)", finished.log):
        return Outcome("not-run", f"the interpreter has no module {missing[1]}")
    return Outcome("failed", first("error") or f"pytest ended with status {finished.status} and no result")
