"""Finds an existing handler, or one op of the converter's target, that gives ONNX's results for an op."""

import json
from collections.abc import Sequence
from pathlib import Path

from bot.definitions.types import Attribute, OpDefinition
from bot.drafting.edits import Edits
from bot.drafting.onnx.cases import DTYPES, Suite
from bot.drafting.onnx.testing import add_test
from bot.drafting.onnx.writer import Candidate, HandlerWriter
from bot.drafting.outline import Outline
from bot.drafting.staging import run_python, staged

PROBE = Path(__file__).with_name("probe.py")
MAX_ALIASES = 5


def candidates(writer: HandlerWriter, suite: Suite, outline: Outline) -> list[Candidate]:
    """The likeliest first."""
    if not _can_tell_right_from_wrong(suite):
        return []
    op = suite.definition
    aliases = [Candidate(twin.name, alias=True) for twin in outline.twins if _covers(twin, op)][:MAX_ALIASES]
    has_fixed_inputs = not any(argument.optional or argument.variadic for argument in op.inputs)
    if op.attributes or len(op.outputs) != 1 or not has_fixed_inputs:
        return aliases
    return [*(Candidate(name, alias=False) for name in writer.target_ops()), *aliases]


def prove(
    writer: HandlerWriter, suite: Suite, outline: Outline, choices: Sequence[Candidate], python: Path
) -> list[Candidate] | None:
    """The first candidate whose scaffold passes its test, alone in a list or absent. None if none could be tried."""
    assignment = writer.assignment
    trials = []
    for candidate in (None, *choices):
        edits = Edits(assignment.source.root, model_file=writer.test_place(suite.runs_in_onnxruntime).path)
        trial = type(writer)(assignment._replace(edits=edits))
        if candidate:
            trial.add_match(candidate)
        else:
            trial.add_template(outline, None)
        test = add_test(trial, suite)
        trials.append({change.path: change.after.decode() for change in edits.changes()})
    with staged(assignment.source.root, test.folders) as stage:
        (stage / PROBE.name).write_bytes(PROBE.read_bytes())
        request = {"libraries": writer.libraries, "test": test.target, "trials": trials}
        (stage / "trials.json").write_text(json.dumps(request), encoding="utf-8")
        answer = stage / "answer.json"
        run_python(python, [PROBE.name, "trials.json", answer.name], stage, test.package)
        if not answer.exists():
            return None
        return [choices[index] for index in json.loads(answer.read_bytes())]


def _can_tell_right_from_wrong(suite: Suite) -> bool:
    op = suite.definition
    takes_only_tensors = all(set(argument.dtypes) & set(DTYPES) for argument in op.inputs + op.outputs)
    feeds_something = any(not given.constant for case in suite.cases for given in case.inputs if given)
    # With a kernel of size 1, say, any two pools agree.
    varies_attributes = all(_varies(attribute, suite) for attribute in op.attributes)
    return suite.checked and not suite.random and takes_only_tensors and feeds_something and varies_attributes


def _varies(attribute: Attribute, suite: Suite) -> bool:
    return len({repr(case.attributes.get(attribute.name, attribute.default)) for case in suite.cases}) > 1


def _covers(twin: OpDefinition, op: OpDefinition) -> bool:
    """Whether the twin's handler is used to every input, output and attribute that a node of `op` may have."""
    theirs = {(attribute.name, attribute.type, repr(attribute.default)) for attribute in twin.attributes}
    ours = {(attribute.name, attribute.type, repr(attribute.default)) for attribute in op.attributes}
    return ours <= theirs and len(op.inputs) <= len(twin.inputs) and len(op.outputs) <= len(twin.outputs)
