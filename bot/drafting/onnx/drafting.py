"""The best handler for an ONNX op: its function body expanded, a proven match, or a template."""

from pathlib import Path

from bot.core.errors import UsageError
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.definitions import definition, op_names
from bot.drafting.likeness import shared_words
from bot.drafting.onnx import search
from bot.drafting.onnx.backend import Backend, Candidate
from bot.drafting.onnx.cases import Suite, suite_of
from bot.drafting.onnx.testing import add_test
from bot.drafting.outline import outline, template_draft
from bot.drafting.types import Assignment, Draft

OPSET_AHEAD_OF_RELEASE = 5  # onnx 1.N brings opset N + 5


def draft(backend: Backend) -> Draft:
    assignment = backend.assignment
    suite = suite_of(assignment.op).within(backend.dtypes)
    known = suite.opset <= (backend.newest_opset() or suite.opset)
    if known and expands(suite, assignment.registry):
        return _expansion(backend, suite)
    sketch = outline(assignment)
    choices = search.candidates(backend, suite, sketch) if known else []
    if assignment.match:
        proven = [choice for choice in choices if choice.name == assignment.match]
        if not proven:
            raise UsageError(f"{code(assignment.match)} is not a candidate for {code(assignment.op)}.")
        return _match(backend, suite, proven[0])
    result = search.prove(backend, suite, sketch, choices, assignment.python) if choices and assignment.python else None
    if result:
        return _match(backend, suite, result[0])
    untried = (
        choice for choice in choices if result is None and choice.alias and shared_words(assignment.op, choice.name)
    )
    suggestion = next((choice.description for choice in untried), None)
    path = backend.add_template(sketch, suggestion)
    upgrade = [] if known else [f"Move to {_onnx_release(suite)} first: the converter's own does not define this op."]
    return template_draft(assignment, add_test(backend, suite), (*upgrade, *sketch.todo(path, suggestion)))


def has_working_handler(op: str, registry: Registry, backend: type[Backend]) -> bool:
    if op not in op_names("onnx"):
        return False
    suite = suite_of(op)
    return suite.opset <= (backend.usual_opset or suite.opset) and expands(suite, registry)


def expands(suite: Suite, registry: Registry) -> bool:
    """Whether the function body comes down to ops that have a handler."""
    if suite.body_ops is None:
        return False
    lacking = (definition("onnx", op, suite.opset) for op in suite.body_ops if not registry.supports(op))
    # A template counts as a handler there, so the body would not be expanded any further.
    return all(
        op and op.has_function and op.name not in registry.handlers and expands(suite_of(op.name), registry)
        for op in lacking
    )


def add_expander(assignment: Assignment, path: str, header: str = "") -> None:
    """Copy in the module that expands function bodies, unless an earlier scaffold did."""
    if not assignment.source.exists(path):
        assignment.edits.append(path, header + Path(__file__).with_name("function_body.py").read_text(encoding="utf-8"))


def _expansion(backend: Backend, suite: Suite) -> Draft:
    backend.add_expansion(suite)
    test = add_test(backend, suite._replace(cases=[case for case in suite.cases if case.expands]))
    constraints = [f"The converter must run with {_onnx_release(suite)}, where it finds the body."]
    if suite.needs_static_shapes:
        constraints.append("The inputs must have static shapes, and be constants where they decide a shape.")
    if suite.body_ops:
        constraints.append(f"Those of the handlers of {listing(map(code, suite.body_ops), limit=16)} apply too.")
    summary = (
        f"A whole handler for {code(backend.assignment.op)}: ONNX's function body, expanded through existing handlers."
    )
    return Draft("working", summary, test, tuple(constraints))


def _match(backend: Backend, suite: Suite, candidate: Candidate) -> Draft:
    backend.add_match(candidate)
    op, description = code(backend.assignment.op), candidate.description
    summary = f"{op} is converted by {description}, which matched ONNX's results on generated inputs."
    inherited = (f"Those of {description} apply too.",) if candidate.alias else ()
    return Draft("working", summary, add_test(backend, suite), inherited, match=candidate.name)


def _onnx_release(suite: Suite) -> str:
    return f"onnx 1.{max(suite.opset - OPSET_AHEAD_OF_RELEASE, 14)} or later"
