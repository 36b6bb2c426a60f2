"""Runs a plan's generated test in the converter's own environment, and says how it went."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from bot.core.errors import OptriageError
from bot.drafting import staging
from bot.drafting.types import GeneratedTest
from bot.running.child import Finished
from bot.running.outputs import read_output
from bot.running.sandbox import obstacle
from bot.scaffold.plans import Plan

MAX_LOG = 4000
MAX_REPORT = 16 << 20  # bytes
LIBRARIES = ("tensorflow", "onnx", "onnxruntime", "numpy")  # those whose versions are reported
VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,3}((a|b|rc|\.post|\.dev)\d{1,10})?", re.ASCII)  # 2.15.0, 1.17.0rc1
LIST_VERSIONS = """
from importlib.metadata import distributions
for installed in distributions():
    print(installed.metadata["Name"], installed.version)
"""


class Verification(NamedTuple):
    """`reason` and `log` come from the converter's code: quote them."""

    verified: Literal["passed", "failed", "not-run"]
    reason: str | None = None  # one line, unless it passed
    log: str = ""  # the end of pytest's output
    versions: Mapping[str, str] = {}  # of the libraries that it ran with


def verify(plan: Plan, python: str | Path | None = None) -> Verification:
    """Run a plan's test, applied or not. The default interpreter is this one, if the converter is installed in it."""
    test = plan.test
    if not test:
        return Verification("not-run", "nothing was generated")
    converter = Path(test.package).name
    if not python and not find_spec(converter):
        reason = f"{converter} is not installed here: name its environment's interpreter with --python"
        return Verification("not-run", reason)
    if test.needs_sandbox and (why := obstacle()):
        return Verification("not-run", f"it holds a part of the reporter's model, and no sandbox starts here: {why}")
    interpreter = staging.interpreter(python or sys.executable)
    with staging.staged(plan.root, test.folders, plan.changes) as stage:
        for rerun in ({}, *test.reruns):
            verification = _run(test, rerun, interpreter, stage)
            if verification.verified != "passed":
                break
        if verification.verified != "not-run" and (stage / "report.xml").exists():
            verification = verification._replace(versions=_versions(interpreter, stage, test))
    if verification.verified == "passed" and plan.result == "template":
        reason = "the test never reached the template: the converter removes this op beforehand"
        return Verification("not-run", reason, log=verification.log)
    return verification


def valid_versions(versions: object) -> dict[str, str]:
    """Only known libraries with plain version numbers, since they come from the converter's side and are posted."""
    if not isinstance(versions, dict):
        return {}
    listed = ((name, versions.get(name)) for name in LIBRARIES)
    return {name: version for name, version in listed if isinstance(version, str) and VERSION.fullmatch(version)}


def _run(test: GeneratedTest, changed_variables: Mapping[str, str], python: Path, stage: Path) -> Verification:
    report = stage / "report.xml"
    report.unlink(missing_ok=True)
    options = ["-q", "--tb=short", "--disable-warnings", "--show-capture=no", f"--junitxml={report}"]
    variables = {**test.variables, **changed_variables}
    finished = staging.run_python(
        python, ["-m", "pytest", *test.targets, *options], stage, test.package, variables, confined=test.needs_sandbox
    )
    verification = _judge(finished, _cases_in(report))
    if verification.reason and changed_variables:
        settings = " ".join(f"{name}={value}" for name, value in changed_variables.items())
        verification = verification._replace(reason=f"with {settings}, {verification.reason}")
    return verification._replace(log=finished.log.replace(f"{stage}{os.sep}", "")[-MAX_LOG:])


def _cases_in(report: Path) -> list[ElementTree.Element]:
    """None if the run left no sound report, as after a crash."""
    try:
        return list(ElementTree.fromstring(read_output(report.parent, report.name, MAX_REPORT)).iter("testcase"))
    except (OptriageError, ElementTree.ParseError):
        return []


def _judge(finished: Finished, cases: Sequence[ElementTree.Element]) -> Verification:
    def first(tag: str) -> str | None:
        messages = (element.get("message") or tag for case in cases for element in case.iter(tag))
        # NumPy's comparisons start their message on the line after the exception's name.
        return next((message.replace(": \n", ": ").strip().partition("\n")[0] for message in messages), None)

    if finished.status is None:
        return Verification("failed", f"the test did not end within {staging.TIME_LIMIT} seconds")
    if failure := first("failure"):
        return Verification("failed", failure)
    if skip := first("skipped"):
        return Verification("not-run", f"the test was skipped: {skip}")
    if finished.status == 0 and cases:
        return Verification("passed")
    if missing := re.search(r"No module named '?([\w.]+)", finished.log):
        return Verification("not-run", f"the interpreter has no module {missing[1]}")
    return Verification("failed", first("error") or f"pytest ended with status {finished.status} and no result")


def _versions(python: Path, stage: Path, test: GeneratedTest) -> dict[str, str]:
    versions = {}
    for line in staging.run_python(
        python, ["-c", LIST_VERSIONS], stage, test.package, confined=test.needs_sandbox
    ).log.splitlines():
        name, _, version = line.partition(" ")
        versions[re.sub(r"[-_](cpu|gpu)$", "", name.lower())] = version  # tensorflow-cpu is a build of tensorflow
    return valid_versions(versions)
