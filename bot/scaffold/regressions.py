"""From a bug that was reproduced to a plan for a test that fails until it is fixed."""

import re
from pathlib import Path

from bot.catalog.choice import Choice, locate
from bot.converters.table import backend_of
from bot.core.bugs import Bug
from bot.core.errors import UsageError
from bot.core.registry import Handler, Registry
from bot.core.text import code
from bot.definitions.types import OpDefinition
from bot.drafting.edits import Edits
from bot.drafting.types import Assignment
from bot.scaffold.planning import SteadySource, asks_for_sign_off, place_of, steady_changes
from bot.scaffold.plans import Plan
from bot.scaffold.verification import Verification

NO_OP = "model"  # stands for the op where the failure is blamed on none
SYMPTOMS = {
    "fails-to-convert": "fails to convert",
    "fails-to-run": "converts to a model that does not run",
    "differs": "converts, but gives wrong results",
}
# Options that a test has no need of, or repeats in its own way.
REPEATED_OPTIONS = re.compile(
    r"--(opset|inputs|outputs)=[^\[]*|--tflite_backend(=\w+)?|-tb|flatbuffer_direct|tf_converter"
)
COMPARISON = re.compile(r"Not equal to tolerance|Arrays are not equal|\.shape\b")  # in the log of one that failed
SEEDED = "It builds the reproducer from text. Arrays of more than a few values are seeded, and none is learned."


def is_in_a_handler(op: str | None, registry: Registry) -> bool:
    """An op without a handler needs one, and no regression test."""
    return op is None or registry.supports(op)


def plan_regression(bug: Bug, source_dir: Path) -> Plan:
    converter, root = locate(source_dir)
    registry = Choice(source=source_dir, backend=bug.backend).registry()
    backend = backend_of(registry)
    assert backend  # a checkout is only ever read by a converter of the table
    if not backend.load_regression_writer:
        raise UsageError(f"No regression test can be written for {code(registry.backend)}.")
    if not is_in_a_handler(bug.op, registry):
        raise UsageError(f"{code(bug.op)} has no handler to test. Scaffold that op instead.")
    source = SteadySource(root)
    assignment = Assignment(
        definition=OpDefinition(
            name=bug.op or NO_OP, framework=backend.framework, inputs=(), outputs=(), attributes=()
        ),
        registry=registry,
        source=source,
        edits=Edits(root, model_file=next(filter(source.exists, converter.markers))),
    )
    test = backend.load_regression_writer().add_regression_test(assignment, bug)
    handler = registry.handler(assignment.op, bug.opset)
    notes = [SEEDED]
    if not all(map(REPEATED_OPTIONS.fullmatch, bug.sketch.arguments)):
        notes.append("It does not pass the reporter's other options to the converter.")
    return Plan(
        op=assignment.op,
        result="regression",
        summary=_summary(bug, handler),
        root=root,
        changes=steady_changes(assignment, source),
        test=test._replace(needs_sandbox=True),
        todo=("Fix the bug, so that the test passes.",),
        test_notes=tuple(notes),
        location=handler.source if handler else None,
        sign_off=asks_for_sign_off(source),
        requirements=backend.load_scaffolder().requirements(registry, source),
    )


def fails_as_reported(bug: Bug, verification: Verification) -> bool:
    """A test can also fail for a reason of its own, such as a library of another version."""
    if verification.verified != "failed":
        return False
    if bug.outcome == "differs":
        is_assertion = (verification.reason or "").lower().startswith("assert")
        return is_assertion and bool(COMPARISON.search(verification.log))
    # The error is `Type: message`, with numbers and names that may differ from run to run.
    words = re.findall(r"[A-Za-z]{3,}", bug.error.partition(": ")[2] or bug.error)[:5]
    return bool(words) and all(word in f"{verification.reason} {verification.log}" for word in words)


def verdict(verified: str, is_as_reported: bool) -> str:
    """A sentence on what the test's run shows."""
    if verified == "passed":
        return "The test passes, so it does not show the bug here."
    if verified != "failed":
        return "Whether it fails as the reproducer did is not known."
    if is_as_reported:
        return "It fails as the reproducer did."
    return "Its error could not be matched to the reproducer's, so check that it shows the bug."


def _summary(bug: Bug, handler: Handler | None) -> str:
    if bug.op is None:
        return f"A regression test, whose model {SYMPTOMS[bug.outcome]}."
    summary = f"A regression test for {code(bug.op)}, whose model {SYMPTOMS[bug.outcome]}."
    if handler:
        summary += f" The handler is at {place_of(handler)}."
    return summary
