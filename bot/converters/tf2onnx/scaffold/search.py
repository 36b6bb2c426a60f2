"""What running the real converter shows about an op: which test cases reach a handler, and which candidate passes them.

The answer can be written as a short text and read back, so that a step which must run no code drafts the same patch.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.converters.tf2onnx.scaffold import backend_tests, checkout
from bot.converters.tf2onnx.scaffold.candidates import Candidate, candidates, provable_dtypes
from bot.converters.tf2onnx.scaffold.checkout import HANDLERS, DtypeGuard
from bot.converters.tf2onnx.scaffold.recipe import Recipe
from bot.core.errors import UsageError
from bot.core.text import code
from bot.drafting.outline import Outline
from bot.drafting.reported import UnrepeatableError
from bot.drafting.staging import run_python, staged
from bot.drafting.tensorflow.calls import OpCall
from bot.drafting.tensorflow.guesses import Guesses
from bot.drafting.tensorflow.reported import reported_call
from bot.drafting.types import Assignment

PROBE = Path(__file__).with_name("probe.py")
# cases=0,2 or cases=0,2;onnx:IsInf=float32,float64
ANSWER = re.compile(r"cases=(?P<cases>(\d{1,3},?)*)(;(?P<candidate>[\w:]+)=(?P<dtypes>[\w,]+))?", re.ASCII)


class Match(NamedTuple):
    candidate: Candidate
    dtypes: tuple[str, ...]  # those for which it is proven


class Study(NamedTuple):
    """The questions about one op and, once `answer` is set, their answers."""

    assignment: Assignment
    reported: OpCall | None = None
    why_not_reported: str | None = None  # if the reporter's model has such a node, and it cannot be repeated
    guessed: Sequence[OpCall] = ()
    choices: Sequence[Candidate] = ()
    answer: str | None = None
    reaching: Sequence[OpCall] = ()  # the calls that TensorFlow runs, and that get as far as a handler
    match: Match | None = None

    @property
    def calls(self) -> list[OpCall]:
        if self.reported:
            return [self.reported, *self.guessed]
        return list(self.guessed)

    def answered(self, answer: str) -> "Study":
        """The answer may come from a step that ran a stranger's code, so it can only choose among the questions."""
        refusal = UsageError(f"{code(answer)} is not a candidate for {code(self.assignment.op)}.")
        parts = ANSWER.fullmatch(answer)
        if not parts:
            raise refusal
        numbers = parts["cases"].split(",")
        study = self._replace(answer=answer, reaching=[call for n, call in enumerate(self.calls) if str(n) in numbers])
        if not parts["candidate"]:
            return study
        candidate = next((choice for choice in self.choices if choice.name == parts["candidate"]), None)
        dtypes = tuple(parts["dtypes"].split(","))
        if not (candidate and study.reaching and set(dtypes) <= set(provable_dtypes(self.assignment.definition))):
            raise refusal
        return study._replace(match=Match(candidate=candidate, dtypes=dtypes))


def study(assignment: Assignment, sketch: Outline) -> Study:
    return _answered(questions(assignment, sketch))


def study_reported_node(assignment: Assignment, recipe: Recipe) -> Study:
    """A recipe brings its own cases, so only the reporter's is in doubt."""
    if assignment.example and assignment.definition.framework == "tflite":
        return Study(assignment, why_not_reported="only the nodes of TensorFlow's own ops are repeated")
    if assignment.example and not recipe.testable_alone:
        return Study(assignment, why_not_reported="this op cannot be tested alone on random inputs")
    return _answered(_with_reported_node(assignment))


def questions(assignment: Assignment, sketch: Outline) -> Study:
    guessed = Guesses(assignment.definition).calls()
    return _with_reported_node(assignment)._replace(guessed=guessed, choices=candidates(assignment, sketch))


def _with_reported_node(assignment: Assignment) -> Study:
    if not assignment.example:
        return Study(assignment)
    try:
        return Study(assignment, reported=reported_call(assignment.definition, assignment.example))
    except UnrepeatableError as error:
        return Study(assignment, why_not_reported=str(error))


def _answered(study: Study) -> Study:
    assignment = study.assignment
    answer = assignment.match
    if not answer and assignment.python and study.calls and checkout.has_handler_classes(assignment.source):
        answer = probe([study], assignment.python).get(assignment.op)
    if answer:
        return study.answered(answer)
    return study


def probe(studies: Sequence[Study], python: Path) -> dict[str, str]:
    """The answer for each op, from one process where possible. An op that could not be tried is left out."""
    answers: dict[str, str] = {}
    pending = {study.assignment.op: _task(study) for study in studies}
    while pending:
        with staged(studies[0].assignment.source.root, ["tf2onnx"]) as stage:
            (stage / PROBE.name).write_bytes(PROBE.read_bytes())
            (stage / "tasks.json").write_text(json.dumps(pending), encoding="utf-8")
            output = stage / "answers.jsonl"
            run = run_python(python, [PROBE.name, "tasks.json", output.name], stage, "tf2onnx")
            if not output.exists():  # the converter cannot be imported there
                break
            lines = output.read_text(encoding="utf-8").splitlines()
        for op, answer in map(json.loads, lines):
            answers[op] = answer
            del pending[op]
        if pending and (run.status is not None or not lines):  # a kernel crashed or hung on the next op's inputs
            del pending[next(iter(pending))]
    return answers


def _task(study: Study) -> dict[str, Any]:
    """What probe.py needs to know of one op. Each case is the very text that a generated test would have."""
    assignment = study.assignment
    opset = assignment.registry.default_opset or 1
    task: dict[str, Any] = {
        "harness": backend_tests.standalone_file(assignment.source, "pass", opset),
        "cases": _texts(study.calls),
        "candidates": [_candidate_task(candidate, assignment.op, opset) for candidate in study.choices],
    }
    if study.choices:
        definition = assignment.definition
        task["variants"] = {name: _texts(calls) for name, calls in Guesses(definition).variants().items()}
        task["proofs"] = {dtype: _texts(Guesses(definition, dtype).calls()) for dtype in provable_dtypes(definition)}
    return task


def _candidate_task(candidate: Candidate, op: str, opset: int) -> dict[str, Any]:
    path = candidate.path or f"{HANDLERS}/math.py"
    return {
        "name": candidate.name,
        "module": path.removesuffix(".py").replace("/", "."),
        "source": candidate.source("Candidate", DtypeGuard(op=op, position=0, dtypes=())),
        "opset": max(opset, candidate.versions[0]),
        "must_vary": candidate.must_vary,
    }


def _texts(calls: Sequence[OpCall]) -> list[str]:
    return [backend_tests.statements([call]) for call in calls]
