"""Decides whether a node of the reporter's model opens a generated test, and says so in the draft."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from bot.drafting.onnx.cases import Case, Suite
from bot.drafting.onnx.reported import reported_case
from bot.drafting.onnx.testing import reference_script
from bot.drafting.reported import REPEATED, UnrepeatableError, not_repeated
from bot.drafting.staging import run_python
from bot.drafting.types import Assignment, Draft

# A draft's `match` ends in one of these once the reference has been tried on the node.
ACCEPTED, REFUSED = " +node", " -node"


class FirstCase(NamedTuple):
    case: Case | None = None
    note: str | None = None
    verdict: str = ""  # ACCEPTED, REFUSED or neither

    def added_to(self, suite: Suite) -> Suite:
        if self.case is None:
            return suite
        return suite._replace(cases=[self.case, *suite.cases])

    def noted_in(self, draft: Draft) -> Draft:
        if self.note is None:
            return draft
        return draft._replace(
            test_notes=(self.note, *draft.test_notes), match=(draft.match or "") + self.verdict or None
        )


def first_case(assignment: Assignment, suite: Suite, dtypes: Collection[str]) -> FirstCase:
    if not assignment.example:
        return FirstCase()
    try:
        case = reported_case(suite.definition, assignment.example, dtypes)
    except UnrepeatableError as error:
        return FirstCase(note=not_repeated(str(error)))
    verdict = _verdict(assignment, suite, case)
    if verdict == REFUSED:
        return FirstCase(note=not_repeated("onnxruntime refuses it with seeded data"), verdict=verdict)
    if verdict == ACCEPTED:
        return FirstCase(case=case, note=REPEATED, verdict=verdict)
    return FirstCase(case=case, note=f"{REPEATED} Whether onnxruntime accepts that data was not tried beforehand.")


def matched_name(assignment: Assignment) -> str:
    """The candidate that an earlier draft proved, if any."""
    return (assignment.match or "").removesuffix(ACCEPTED).removesuffix(REFUSED)


def _verdict(assignment: Assignment, suite: Suite, case: Case) -> str:
    for verdict in (ACCEPTED, REFUSED):
        if (assignment.match or "").endswith(verdict):
            return verdict
    if not assignment.python:
        return ""
    with tempfile.TemporaryDirectory(prefix="optriage-") as folder:
        stage = Path(folder)
        (stage / "reference.py").write_text(reference_script(suite, case), encoding="utf-8")
        finished = run_python(assignment.python, ["reference.py"], stage, package="reference")
        if not (stage / "imported").exists():
            return ""
    if finished.status == 0:
        return ACCEPTED
    return REFUSED
