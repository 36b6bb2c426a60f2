"""Finds an existing handler, or a single ONNX op, that gives TensorFlow's results for an op that has no handler."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.conditions import syntax
from bot.converters.tf2onnx.scaffold.checkout import HANDLERS, DtypeGuard, classes, test_file
from bot.core.errors import UsageError
from bot.core.text import code
from bot.definitions import definition, op_names, versions
from bot.definitions.types import Attribute, OpDefinition
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.outline import Outline, fits
from bot.drafting.tensorflow_cases import guess_suite, settable_attributes, variant_suites
from bot.drafting.tensorflow_suite import common_dtypes, typed_inputs
from bot.drafting.types import Job
from bot.drafting.verification import run_python, staged

TEMPLATES = CodeTemplates(beside=__file__)
PROBE = Path(__file__).with_name("probe.py")
# Alone, each of these acts like Identity. Its meaning is in the loop around it, which no test of one op shows.
LOOP_PARTS = re.compile("(Ref)?(Enter|Exit|NextIteration|Merge|Switch|LoopCond)")


class Candidate(NamedTuple):
    op: str
    node_type: str
    versions: tuple[int, ...]  # from the one that is tried
    must_vary: tuple[str, ...]  # the inputs and attributes that a proof has to see with every value
    path: str | None = None  # an alias: where its handler's class is
    handler_class: str | None = None

    @property
    def name(self) -> str:
        return f"{'handler' if self.handler_class else 'onnx'}:{self.op}"

    @property
    def description(self) -> str:
        return f"the handler of {code(self.op)}" if self.handler_class else f"ONNX's {code(self.op)}"

    def source(self, class_name: str, guard: DtypeGuard) -> str:
        return TEMPLATES.render("match.py.j2", op=guard.op, class_name=class_name, candidate=self, guard=guard)


class Match(NamedTuple):
    candidate: Candidate
    dtypes: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.candidate.name}:{','.join(self.dtypes)}"


def candidates(job: Job, outline: Outline) -> list[Candidate]:
    """The likeliest first: ONNX's op of the same name, the handlers, then ONNX's other ops."""
    op = job.definition
    if op.stateful or not op.outputs or not _dtypes(op) or LOOP_PARTS.fullmatch(op.name):
        return []
    found = [*_aliases(job, outline), *_mappings(job)]
    return sorted(found, key=lambda candidate: candidate.op != op.name)


def recall(job: Job, choices: Sequence[Candidate]) -> Match:
    """The match that `job.match` names. That text may come from a step that ran a stranger's code."""
    name, _, listed = (job.match or "").rpartition(":")
    dtypes = tuple(listed.split(","))
    candidate = next((choice for choice in choices if choice.name == name), None)
    if not candidate or not set(dtypes) <= set(_dtypes(job.definition)):
        raise UsageError(f"{code(job.match)} is not a candidate for {code(job.op)}.")
    return Match(candidate, dtypes)


def prove(searches: Sequence[tuple[Job, Sequence[Candidate]]], python: Path) -> dict[str, Match | None]:
    """Try each op's candidates in the real converter, in one process. An op that could not be tried is left out."""
    results: dict[str, Match | None] = {}
    choices = {(job.op, candidate.name): candidate for job, found in searches for candidate in found}
    pending = {job.op: _trial(job, found) for job, found in searches if found}
    while pending:
        with staged(searches[0][0].source.root, ["tf2onnx"]) as stage:
            (stage / PROBE.name).write_bytes(PROBE.read_bytes())
            (stage / "trials.json").write_text(json.dumps(pending), encoding="utf-8")
            answers = stage / "answers.jsonl"
            run = run_python(python, [PROBE.name, "trials.json", answers.name], stage, "tf2onnx")
            if not answers.exists():  # the converter cannot be imported there
                break
            lines = answers.read_text(encoding="utf-8").splitlines()
            for op, name, dtypes in map(json.loads, lines):
                results[op] = Match(choices[op, name], tuple(dtypes)) if name else None
                del pending[op]
        if pending and (run.status is not None or not lines):  # a kernel crashed or hung on this op's inputs
            del pending[next(iter(pending))]
    return results


def _trial(job: Job, choices: Sequence[Candidate]) -> dict[str, Any]:
    opset = job.registry.default_opset or 1
    unguarded = DtypeGuard(job.op, 0, ())
    return {
        "tests": {dtype: test_file(guess_suite(job.definition, [dtype]), opset) for dtype in _dtypes(job.definition)},
        "variant_tests": {
            name: [test_file(suite, opset) for suite in suites]
            for name, suites in variant_suites(job.definition).items()
        },
        "candidates": [
            {
                "name": candidate.name,
                "module": (candidate.path or f"{HANDLERS}/math.py").removesuffix(".py").replace("/", "."),
                "source": candidate.source("Candidate", unguarded),
                "opset": max(opset, candidate.versions[0]),
                "must_vary": candidate.must_vary,
            }
            for candidate in choices
        ],
    }


def _dtypes(op: OpDefinition) -> tuple[str, ...]:
    """Random numbers say little about an op on strings, and onnxruntime has no complex ones."""
    typed = typed_inputs(op)
    return tuple(dtype for dtype in common_dtypes(typed) if typed and dtype not in ("string", "complex64"))


def _aliases(job: Job, outline: Outline) -> Iterator[Candidate]:
    registered = {
        op: (path, name)
        for path in job.source.glob(f"{HANDLERS}/*.py")
        for name, node in classes(job, path).items()
        for call in node.decorator_list
        if isinstance(call, ast.Call) and call.args and all(option.arg != "domain" for option in call.keywords)
        for op in syntax.strings(call.args[0])
    }
    for twin in outline.twins:
        tried = job.registry.handler(twin.name, job.registry.default_opset) or job.registry.first_handler(twin.name)
        if tried and twin.name in registered:
            handlers = job.registry.handlers[twin.name]
            later = tuple(h.since for h in handlers if h.since >= tried.since and not h.domain)
            node_type = tried.target_op or twin.name
            yield Candidate(
                twin.name, node_type, later, _must_vary(job.definition, twin.attributes), *registered[twin.name]
            )


def _mappings(job: Job) -> Iterator[Candidate]:
    for name in sorted(op_names("onnx")):
        schema = definition("onnx", name, job.registry.default_opset, "") or versions("onnx", name)[0]
        since = schema.since or 1
        if not schema.domain and since <= (job.registry.max_opset or 0) and fits(job.definition, schema):
            yield Candidate(name, name, (since,), _must_vary(job.definition))


def _must_vary(op: OpDefinition, understood: Sequence[Attribute] = ()) -> tuple[str, ...]:
    """All but the attributes that the candidate's own op has too. Two ops often agree on zero padding, say."""
    theirs = {attribute.name for attribute in understood}
    attributes = (a.name for a in settable_attributes(op) if a.name not in theirs and a.type != "type")
    return (*(argument.name for argument in op.inputs), *attributes)
