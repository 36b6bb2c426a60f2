"""The best handler for an ONNX op: a recipe, its function body expanded, a proven match, or a template."""

from pathlib import Path

from bot.core.errors import UsageError
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.definitions import definition, op_names
from bot.drafting.likeness import shared_words
from bot.drafting.onnx import search
from bot.drafting.onnx.cases import Suite, suite_of
from bot.drafting.onnx.first_case import FirstCase, first_case, matched_name
from bot.drafting.onnx.recipe import TESTED_OPSET, Recipe, recipe_of
from bot.drafting.onnx.testing import add_test
from bot.drafting.onnx.writer import Candidate, HandlerWriter
from bot.drafting.outline import UNTRIED_INPUTS, Outline, outline, template_draft
from bot.drafting.types import Assignment, Draft

OPSET_AHEAD_OF_RELEASE = 5  # onnx 1.N brings opset N + 5


def draft(writer: HandlerWriter) -> Draft:
    assignment = writer.assignment
    recipe = _usable_recipe(assignment.op, assignment.registry, type(writer))
    if recipe:
        suite = _recipe_suite(assignment.op, recipe)
    else:
        suite = suite_of(assignment.op).within(writer.dtypes)
    first = first_case(assignment, suite, writer.dtypes)
    if recipe:
        drafted = _from_recipe(writer, first.added_to(suite), recipe)
    elif not _is_defined(suite, writer.newest_opset()):
        upgrade = f"Move to {_onnx_release(suite)} first: the converter's own does not define this op."
        drafted = _template(writer, suite, first, outline(assignment), suggestion=None)
        drafted = drafted._replace(todo=(upgrade, *drafted.todo))
    elif expands(suite, assignment.registry):
        drafted = _expansion(writer, suite, first)
    else:
        drafted = _match_or_template(writer, suite, first)
    return first.noted_in(drafted)


def has_working_handler(op: str, registry: Registry, writer: type[HandlerWriter]) -> bool:
    if op not in op_names("onnx"):
        return False
    if _usable_recipe(op, registry, writer):
        return True
    suite = suite_of(op)
    return _is_defined(suite, writer.usual_opset) and expands(suite, registry)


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


def copy_module(assignment: Assignment, name: str, path: str, header: str = "") -> None:
    """Copy a module of this package into the converter, unless an earlier scaffold did."""
    if not assignment.source.exists(path):
        assignment.edits.append(path, header + Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _is_defined(suite: Suite, newest_opset: int | None) -> bool:
    return newest_opset is None or suite.opset <= newest_opset


def _usable_recipe(op: str, registry: Registry, writer: type[HandlerWriter]) -> Recipe | None:
    recipe = recipe_of(op)
    if recipe and all(registry.supports(used) and used not in writer.unfit_for_recipes for used in recipe.onnx_ops):
        return recipe
    return None


def _recipe_suite(op: str, recipe: Recipe) -> Suite:
    tested = definition("onnx", op, TESTED_OPSET)
    assert tested
    return Suite(definition=tested, cases=recipe.load().CASES, checked=True, runs_in_onnxruntime=True)


def _from_recipe(writer: HandlerWriter, suite: Suite, recipe: Recipe) -> Draft:
    writer.add_recipe(recipe)
    return Draft(
        result="working",
        summary=f"A whole handler for {code(writer.assignment.op)}, from a recipe that expands it into simpler ops.",
        test=add_test(writer, suite),
        constraints=recipe.load().CONSTRAINTS,
    )


def _expansion(writer: HandlerWriter, suite: Suite, first: FirstCase) -> Draft:
    writer.add_expansion(suite)
    expanding = suite._replace(cases=[case for case in suite.cases if case.expands])
    test = add_test(writer, first.added_to(expanding))
    constraints = [f"The converter must run with {_onnx_release(suite)}, where it finds the body."]
    if suite.needs_static_shapes:
        constraints.append("The inputs must have static shapes, and be constants where they decide a shape.")
    if suite.body_ops:
        constraints.append(f"Those of the handlers of {listing(map(code, suite.body_ops), limit=16)} apply too.")
    op = code(writer.assignment.op)
    summary = f"A whole handler for {op}: ONNX's function body, expanded through existing handlers."
    return Draft(result="working", summary=summary, test=test, constraints=tuple(constraints))


def _match_or_template(writer: HandlerWriter, suite: Suite, first: FirstCase) -> Draft:
    assignment = writer.assignment
    outlined = outline(assignment)
    choices = search.candidates(writer, suite, outlined)
    tested = first.added_to(suite)
    if name := matched_name(assignment):
        for choice in choices:
            if choice.name == name:
                return _match(writer, tested, choice)
        raise UsageError(f"{code(name)} is not a candidate for {code(assignment.op)}.")
    proven = None
    if choices and assignment.python:
        proven = search.prove(writer, tested, outlined, choices, assignment.python)
    if proven:
        return _match(writer, tested, proven[0])
    suggestion = None
    if proven is None:  # none could be tried
        likely = (choice for choice in choices if choice.alias and shared_words(assignment.op, choice.name))
        suggestion = next((choice.description for choice in likely), None)
    return _template(writer, suite, first, outlined, suggestion)


def _match(writer: HandlerWriter, suite: Suite, candidate: Candidate) -> Draft:
    writer.add_match(candidate)
    op, description = code(writer.assignment.op), candidate.description
    draft = Draft(
        result="working",
        summary=f"{op} is converted by {description}, which matched ONNX's results on generated inputs.",
        test=add_test(writer, suite),
        match=candidate.name,
    )
    if candidate.alias:
        return draft._replace(constraints=(f"Those of {description} apply too.",))
    return draft


def _template(
    writer: HandlerWriter, suite: Suite, first: FirstCase, outlined: Outline, suggestion: str | None
) -> Draft:
    path = writer.add_template(outlined, suggestion)
    notes: tuple[str, ...] = ()
    if first.case and not suite.checked:  # the node takes the place of the guess
        suite = suite._replace(cases=[], checked=True)
    elif not suite.checked:
        notes = (UNTRIED_INPUTS,)
    test = add_test(writer, first.added_to(suite))
    return template_draft(writer.assignment, test, todo=outlined.todo(path, suggestion), test_notes=notes)


def _onnx_release(suite: Suite) -> str:
    return f"onnx 1.{max(suite.opset - OPSET_AHEAD_OF_RELEASE, 14)} or later"
