"""A new tf2onnx handler: from a recipe, from a proven match with an existing handler or ONNX op, or a template."""

import ast
import re

from bot.converters.tf2onnx.scaffold import checkout, search
from bot.converters.tf2onnx.scaffold.checkout import HANDLERS, DtypeGuard
from bot.converters.tf2onnx.scaffold.recipe import Recipe, find_recipe
from bot.converters.tf2onnx.stages import DRIVER
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.outline import Outline, outline, template_draft
from bot.drafting.tensorflow_cases import guess_suite
from bot.drafting.tensorflow_suite import typed_inputs, variables
from bot.drafting.types import Draft, Job
from bot.drafting.writing import add_entry, bound_names, free_name, insert_function, shared_words, snake_case

TEMPLATES = CodeTemplates(beside=__file__)
ONNX_DTYPE = re.compile(r"u?int\d\d?|float(16|32|64)|complex\d+|bool|string")


def has_working_handler(op: str, registry: Registry) -> bool:
    return find_recipe(op, registry) is not None


def requirements(registry: Registry) -> tuple[str, ...]:
    converter = ("tensorflow-cpu==2.19.*", "tf_keras==2.19.*", "onnx", "flatbuffers", "requests", "setuptools")
    return (*converter, "onnxruntime", "pytest", "parameterized")


def draft(job: Job) -> Draft:
    if not job.source.glob(f"{HANDLERS}/*.py"):
        return _listed_template(job, outline(job))
    if recipe := find_recipe(job.op, job.registry):
        return _from_recipe(job, recipe)
    sketch = outline(job)
    choices = search.candidates(job, sketch)
    if job.match:
        return _from_match(job, sketch, search.recall(job, choices))
    results = search.prove([(job, choices)], job.python) if job.python else {}
    if match := results.get(job.op):
        return _from_match(job, sketch, match)
    return _template(job, sketch, [] if job.op in results else choices)


def _from_recipe(job: Job, recipe: Recipe) -> Draft:
    path = f"{HANDLERS}/{recipe.module}.py"
    inputs, names = job.definition.inputs, variables(job.definition)
    guard = _guard(job, tuple(recipe.dtypes))
    targets = ", ".join("_" if arg.name in recipe.constant_inputs else names[arg.name] for arg in inputs)
    handler = TEMPLATES.render(
        "recipe.py.j2",
        op=job.op,
        class_name=checkout.class_name(job, path),
        recipe=recipe,
        unpacking=f"{targets} = node.input" + ("" if len(inputs) > 1 or inputs[0].variadic else "[0]"),
        guard=guard,
        constant_inputs=[(i, names[arg.name]) for i, arg in enumerate(inputs) if arg.name in recipe.constant_inputs],
        widened=[names[argument.name] for argument in typed_inputs(job.definition)],
        builder=checkout.methods(job, "tf2onnx/graph_builder.py", "GraphBuilder"),
    )
    checkout.add_handler(job, path, handler)
    test = checkout.add_test(job, recipe.suite(job.definition), recipe.opset)
    checkout.add_table_row(job, recipe.opset)
    constants = (f"The input {code(name)} must be a constant." for name in recipe.constant_inputs)
    summary = f"A whole handler for {code(job.op)}, composed of ONNX ops."
    return Draft("working", summary, test, (*_constraints(job, recipe.opset, guard), *constants))


def _from_match(job: Job, sketch: Outline, match: search.Match) -> Draft:
    candidate, guard = match.candidate, _guard(job, match.dtypes)
    path, opset = candidate.path or _category(sketch), candidate.versions[0]
    checkout.add_handler(job, path, candidate.source(checkout.class_name(job, path), guard))
    test = checkout.add_test(job, guess_suite(job.definition, match.dtypes), opset)
    checkout.add_table_row(job, opset)
    summary = f"{code(job.op)} is converted by {candidate.description}, which matched TensorFlow on generated inputs."
    inherited = [f"Those of {candidate.description} apply too."] if candidate.handler_class else []
    return Draft("working", summary, test, (*_constraints(job, opset, guard), *inherited), match=str(match))


def _template(job: Job, sketch: Outline, untried: list[search.Candidate]) -> Draft:
    path = _category(sketch)
    suggestion = next((choice.description for choice in untried if shared_words(job.op, choice.op)), None)
    unsearched = ["No existing handler could be tried on this op: that takes a `--python` that runs tf2onnx."]
    checkout.add_handler(job, path, _template_text(job, sketch, suggestion, class_name=checkout.class_name(job, path)))
    table = [f"Add the op to {code(checkout.TABLE)} once it works."] if job.source.exists(checkout.TABLE) else []
    return _template_draft(job, (*(unsearched if untried else []), *sketch.todo(path, suggestion), *table))


def _listed_template(job: Job, sketch: Outline) -> Draft:
    """Before 1.5, a handler is a function in one module, listed in a dict for each opset."""
    module = job.source.parse(DRIVER)
    name = free_name(f"{snake_case(job.op)}_op", bound_names(module))
    table = next(
        n for n in module.body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]).startswith("_OPSET_")
    )
    text = checkout.with_imports(job, DRIVER, _template_text(job, sketch, None, class_name=None, function_name=name))
    insert_function(job, DRIVER, table, text)
    add_entry(job, DRIVER, table.value, f"({name}, [])")
    return _template_draft(job, sketch.todo(DRIVER, None))


def _template_text(job: Job, sketch: Outline, suggestion: str | None, **names: str | None) -> str:
    allowed = next((argument.dtypes for argument in typed_inputs(job.definition)), ())
    return TEMPLATES.render(
        "template.py.j2",
        op=job.op,
        outline=sketch,
        suggestion=suggestion,
        guard=_guard(job, tuple(filter(ONNX_DTYPE.fullmatch, allowed))),
        reads_values="get_attr_value" in checkout.methods(job, "tf2onnx/graph.py", "Node"),
        **names,
    )


def _template_draft(job: Job, todo: tuple[str, ...]) -> Draft:
    test = checkout.add_test(job, guess_suite(job.definition), 1)
    return template_draft(job, test, todo)


def _guard(job: Job, dtypes: tuple[str, ...]) -> DtypeGuard:
    typed = typed_inputs(job.definition)
    return DtypeGuard(job.op, job.definition.inputs.index(typed[0]) if typed else 0, dtypes)


def _constraints(job: Job, opset: int, guard: DtypeGuard) -> list[str]:
    dtypes = f"The input {code(job.definition.inputs[guard.position].name)} must be {listing(guard.dtypes, 'or', 12)}."
    return [f"The opset must be {opset} or higher.", dtypes] if opset > 1 else [dtypes]


def _category(sketch: Outline) -> str:
    """The module of the most similar handler."""
    paths = [path for _, path in sketch.similar if path.startswith(HANDLERS) and not path.endswith("/common.py")]
    return paths[0] if paths else f"{HANDLERS}/math.py"
