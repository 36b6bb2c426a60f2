"""The edits and the description of each kind of tf2onnx handler."""

import ast
import re

from bot.converters.tf2onnx.scaffold import backend_tests, checkout
from bot.converters.tf2onnx.scaffold.checkout import HANDLERS, TEMPLATES, DtypeGuard
from bot.converters.tf2onnx.scaffold.recipe import NewHandler, Recipe
from bot.converters.tf2onnx.scaffold.search import Match, Study
from bot.converters.tf2onnx.stages import DRIVER
from bot.core.errors import UsageError
from bot.core.graph import TFLITE_PREFIX
from bot.core.text import code, listing
from bot.drafting.likeness import shared_words
from bot.drafting.outline import UNTRIED_INPUTS, Outline, template_draft
from bot.drafting.reported import REPEATED, not_repeated
from bot.drafting.tensorflow.arguments import typed_inputs
from bot.drafting.types import Assignment, Draft
from bot.drafting.writing import add_entry, bound_names, free_name, insert_function, snake_case

ONNX_DTYPE = re.compile(r"u?int\d\d?|float(16|32|64)|complex\d+|bool|string")
TFLITE_TEMPLATES = f"{checkout.TFLITE_HANDLERS}/tfl_math.py"
TFLITE_SCHEMA = "tf2onnx/tflite/BuiltinOperator.py"
MAX_GUESSED_CASES = 4  # in a written test; a proof takes them all
NO_VALID_INPUTS = (
    "No valid inputs are known for this op: TensorFlow refuses every guess, or the op is gone before it meets a "
    "handler. The test is skipped until you give it some."
)


def from_recipe(assignment: Assignment, recipe: Recipe, study: Study) -> Draft:
    source = assignment.source
    for path in dict.fromkeys(handler.path for handler in recipe.handlers):
        classes = (_with_free_name(assignment, handler) for handler in recipe.handlers if handler.path == path)
        checkout.add_handler(assignment, path, "\n\n".join(classes))
    for tflite_op, tensorflow_op in recipe.tflite_renames.items():
        checkout.add_tflite_rename(assignment, tflite_op, tensorflow_op)
    for path, text in (recipe.changed_texts(source) or {}).items():
        assignment.edits.rewrite(path, source.text(path), checkout.with_imports(assignment, path, text))

    methods = recipe.tests
    if reported := _reported_case(study):
        methods = backend_tests.with_first_case(methods, reported)
    test = backend_tests.add_tests(assignment, methods, recipe.opset, needs_tflite=bool(recipe.tflite_renames))
    for op in sorted(op for handler in recipe.handlers if handler.writes_onnx for op in handler.ops):
        checkout.add_table_row(assignment, op, recipe.opset)

    summary = f"A whole handler for {code(assignment.op)}, composed of ONNX ops."
    if others := [code(op) for op in recipe.ops if op != assignment.op]:
        summary += f" It comes with support for {listing(others)}."
    return Draft(
        result="working",
        summary=summary,
        test=test,
        constraints=(f"The opset must be {recipe.opset} or higher.", *recipe.constraints),
        match=study.answer,
        test_notes=_reported_notes(study),
    )


def from_match(assignment: Assignment, sketch: Outline, study: Study, match: Match) -> Draft:
    candidate, guard = match.candidate, _guard(assignment, match.dtypes)
    path, opset = candidate.path or _category(sketch), candidate.versions[0]
    class_name = checkout.free_class_name(assignment.source, path, assignment.op)
    checkout.add_handler(assignment, path, candidate.source(class_name, guard))
    constraints, decorators = [], []
    if opset > 1:
        constraints.append(f"The opset must be {opset} or higher.")
        decorators.append(f'check_opset_min_version({opset}, "{assignment.op}")')
    test = backend_tests.add_tests(assignment, _test_method(study, decorators), opset)
    checkout.add_table_row(assignment, assignment.op, opset)

    guarded_input = assignment.definition.inputs[guard.position].name
    constraints.append(f"The input {code(guarded_input)} must be {listing(guard.dtypes, 'or', limit=12)}.")
    if candidate.handler_class:
        constraints.append(f"Those of {candidate.description} apply too.")
    how = f"is converted by {candidate.description}, which matched TensorFlow on generated inputs"
    return Draft(
        result="working",
        summary=f"{code(assignment.op)} {how}.",
        test=test,
        constraints=tuple(constraints),
        match=study.answer,
        test_notes=_reported_notes(study),
    )


def template_class(assignment: Assignment, sketch: Outline, study: Study) -> Draft:
    path = _category(sketch)
    suggestion = None
    todo = []
    if study.choices and not study.answer:
        alike = (choice.description for choice in study.choices if shared_words(assignment.op, choice.op))
        suggestion = next(alike, None)
        todo.append("No existing handler could be tried on this op: that takes a `--python` that runs tf2onnx.")
    class_name = checkout.free_class_name(assignment.source, path, assignment.op)
    checkout.add_handler(assignment, path, _template_text(assignment, sketch, suggestion, class_name=class_name))
    todo += sketch.todo(path, suggestion)
    if assignment.source.exists(checkout.TABLE):
        todo.append(f"Add the op to {code(checkout.TABLE)} once it works.")
    return _template_with_test(study, tuple(todo))


def template_function(assignment: Assignment, sketch: Outline, study: Study) -> Draft:
    """For a release before 1.5, where the handler goes into the dict of the first opset."""
    module = assignment.source.parse(DRIVER)
    name = free_name(f"{snake_case(assignment.op)}_op", bound_names(module))
    statements = (node for node in module.body if isinstance(node, ast.Assign))
    table = next(node for node in statements if ast.unparse(node.targets[0]).startswith("_OPSET_"))
    text = _template_text(assignment, sketch, suggestion=None, class_name=None, function_name=name)
    insert_function(assignment, DRIVER, table, checkout.with_imports(assignment, DRIVER, text))
    add_entry(assignment, DRIVER, table.value, f"({name}, [])")
    return _template_with_test(study, sketch.todo(DRIVER, None))


def tflite_template(assignment: Assignment, sketch: Outline) -> Draft:
    """TFLite's schema gives an op's options but no shapes, so the test's inputs are a guess."""
    source, name = assignment.source, assignment.op.removeprefix(TFLITE_PREFIX)
    if not source.exists(TFLITE_TEMPLATES):
        raise UsageError(f"This tf2onnx has no {code(TFLITE_TEMPLATES)}, where the handler would go.")
    class_name = checkout.free_class_name(source, TFLITE_TEMPLATES, f"Tfl{name.title().replace('_', '')}Op")
    checkout.add_handler(assignment, TFLITE_TEMPLATES, _template_text(assignment, sketch, None, class_name=class_name))
    required = [argument for argument in assignment.definition.inputs if not argument.optional]
    method = TEMPLATES.render("tflite_test.py.j2", op=name, input_count=len(required) or 1)
    test = backend_tests.add_tests(assignment, method, lowest_opset=1)
    todo = sketch.todo(TFLITE_TEMPLATES, None)
    if not source.find(TFLITE_SCHEMA, f"{name} ="):
        todo = (f"Regenerate {code(TFLITE_SCHEMA)} and its neighbours from a schema that has this op.", *todo)
    return template_draft(assignment, test, todo=todo, test_notes=(UNTRIED_INPUTS,))


def _template_text(assignment: Assignment, sketch: Outline, suggestion: str | None, **names: str | None) -> str:
    allowed = next((argument.dtypes for argument in typed_inputs(assignment.definition)), ())
    return TEMPLATES.render(
        "template.py.j2",
        op=assignment.op,
        outline=sketch,
        suggestion=suggestion,
        guard=_guard(assignment, tuple(filter(ONNX_DTYPE.fullmatch, allowed))),
        reads_values="get_attr_value" in checkout.methods(assignment.source, "tf2onnx/graph.py", "Node"),
        **names,
    )


def _template_with_test(study: Study, todo: tuple[str, ...]) -> Draft:
    notes = _reported_notes(study)
    if study.reaching:
        notes += ("Each case was seen to run in TensorFlow and to reach the handler, where the test now fails.",)
    elif study.answer:
        notes += (NO_VALID_INPUTS,)
    elif not study.reported:
        notes += (UNTRIED_INPUTS,)
    test = backend_tests.add_tests(study.assignment, _test_method(study, decorators=[]), lowest_opset=1)
    draft = template_draft(study.assignment, test, todo=todo, test_notes=notes)
    return draft._replace(match=study.answer)


def _test_method(study: Study, decorators: list[str]) -> str:
    """The cases that reach a handler or, where none is known to, the likeliest one."""
    body = _reported_case(study) or ""
    guessed = [call for call in study.reaching if call is not study.reported]
    if not (body or guessed):
        guessed = list(study.guessed[:1])
        body = "# TODO: these inputs are a guess from the op's definition.\n"
        if study.answer:
            decorators = [*decorators, 'unittest.skip("no valid inputs are known")']
    if guessed:
        body += backend_tests.statements(guessed[:MAX_GUESSED_CASES])
    return backend_tests.method(f"test_{snake_case(study.assignment.op)}", body, decorators)


def _reported_case(study: Study) -> str | None:
    if not study.reported or (study.answer and study.reported not in study.reaching):
        return None
    # Real shapes make for long sums, so this case gets more room than one that a recipe chose.
    tolerance = "1e-4"
    if any(feed.dtype == "float16" for feed in study.reported.feeds):
        tolerance = "1e-2"
    return "# As in the reported model\n" + backend_tests.statements([study.reported], tolerance)


def _reported_notes(study: Study) -> tuple[str, ...]:
    if _reported_case(study):
        note = REPEATED
        if not study.answer:
            note += " Whether TensorFlow accepts that data was not tried beforehand."
        return (note,)
    reason = study.why_not_reported
    if study.reported:
        reason = "alone and with seeded data, TensorFlow refuses it or it never meets a handler"
    if reason:
        return (not_repeated(reason),)
    return ()


def _with_free_name(assignment: Assignment, handler: NewHandler) -> str:
    name = handler.node.name
    free = checkout.free_class_name(assignment.source, handler.path, name)
    return handler.code.replace(f"class {name}:", f"class {free}:")


def _guard(assignment: Assignment, dtypes: tuple[str, ...]) -> DtypeGuard:
    position = 0
    if typed := typed_inputs(assignment.definition):
        position = assignment.definition.inputs.index(typed[0])
    return DtypeGuard(op=assignment.op, position=position, dtypes=dtypes)


def _category(sketch: Outline) -> str:
    """The module of the most similar handler."""
    paths = (path for _, path in sketch.similar if path.startswith(HANDLERS) and not path.endswith("/common.py"))
    return next(paths, f"{HANDLERS}/math.py")
