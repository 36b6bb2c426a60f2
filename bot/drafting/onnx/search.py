"""Finds an existing handler, or one op of the converter's target, that gives ONNX's results for an op."""

import json
from collections.abc import Sequence
from pathlib import Path

from bot.definitions.types import Attribute, OpDefinition
from bot.drafting.edits import Edits
from bot.drafting.onnx.backend import Backend, Candidate
from bot.drafting.onnx.cases import DTYPES, Suite
from bot.drafting.onnx.testing import add_test
from bot.drafting.outline import Outline
from bot.drafting.staging import run_python, staged

PROBE = Path(__file__).with_name("probe.py")
MAX_ALIASES = 5


def candidates(backend: Backend, suite: Suite, sketch: Outline) -> list[Candidate]:
    """None for an op whose test cannot tell a right handler from a wrong one."""
    op, given = suite.definition, [given for case in suite.cases for given in case.inputs if given]
    tensors_only = all(set(argument.dtypes) & set(DTYPES) for argument in op.inputs + op.outputs)
    if not suite.checked or suite.random or not tensors_only or all(each.constant for each in given):
        return []
    if not all(_varies(attribute, suite) for attribute in op.attributes):
        return []  # with a kernel of size 1, say, any two pools agree
    plain = not op.attributes and len(op.outputs) == 1 and not any(a.optional or a.variadic for a in op.inputs)
    aliases = [Candidate(twin.name, True) for twin in sketch.twins if _covers(twin, op)][:MAX_ALIASES]
    return [*(Candidate(name, False) for name in backend.target_ops() if plain), *aliases]


def prove(
    backend: Backend, suite: Suite, sketch: Outline, choices: Sequence[Candidate], python: Path
) -> list[Candidate] | None:
    """The first candidate whose scaffold passes its test, alone in a list or absent. None if none could be tried."""
    assignment, trials = backend.assignment, []
    for candidate in (None, *choices):
        trial = type(backend)(assignment._replace(edits=Edits(assignment.source.root, backend.test_place().path)))
        if candidate:
            trial.add_match(candidate)
        else:
            trial.add_template(sketch, None)
        test = add_test(trial, suite)
        trials.append({change.path: change.after.decode() for change in trial.assignment.edits.changes()})
    with staged(assignment.source.root, test.folders) as stage:
        (stage / PROBE.name).write_bytes(PROBE.read_bytes())
        request = {"libraries": backend.libraries, "test": test.target, "trials": trials}
        (stage / "trials.json").write_text(json.dumps(request), encoding="utf-8")
        answer = stage / "answer.json"
        run_python(python, [PROBE.name, "trials.json", answer.name], stage, test.package)
        return [choices[index] for index in json.loads(answer.read_bytes())] if answer.exists() else None


def _varies(attribute: Attribute, suite: Suite) -> bool:
    return len({repr(case.attributes.get(attribute.name, attribute.default)) for case in suite.cases}) > 1


def _covers(twin: OpDefinition, op: OpDefinition) -> bool:
    """Whether the twin's handler is used to every input, output and attribute that a node of `op` may have."""
    theirs = {(attribute.name, attribute.type, repr(attribute.default)) for attribute in twin.attributes}
    ours = {(attribute.name, attribute.type, repr(attribute.default)) for attribute in op.attributes}
    return ours <= theirs and len(op.inputs) <= len(twin.inputs) and len(op.outputs) <= len(twin.outputs)
