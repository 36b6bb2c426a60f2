"""A template for Relay's TensorFlow frontend. No TVM with Relay can be installed, so an alias is only suggested."""

import ast
from collections import Counter

from bot.conditions import syntax
from bot.converters.tvm import PREFIXES, RELAY_FRONTEND
from bot.core.registry import Registry
from bot.core.text import code
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.outline import outline, template_draft
from bot.drafting.tensorflow_cases import guess_suite
from bot.drafting.types import Draft, GeneratedTest, Job
from bot.drafting.writing import (
    add_definition,
    add_entry,
    bound_names,
    free_name,
    insert_function,
    new_file,
    snake_case,
)

TEMPLATES = CodeTemplates(beside=__file__)
TEST_FOLDER = "tests/python/frontend/tensorflow"
TESTS = f"{TEST_FOLDER}/test_forward.py"


def requirements(registry: Registry) -> tuple[str, ...]:
    return ()  # a checkout needs its own build of TVM's libraries


def has_working_handler(op: str, registry: Registry) -> bool:
    return False


def draft(job: Job) -> Draft:
    prefix = next(prefix for prefix in PREFIXES if job.source.exists(prefix + RELAY_FRONTEND))
    path = next(filter(job.source.exists, (f"{prefix}{RELAY_FRONTEND[:-3]}{end}.py" for end in ("_ops", ""))))
    module = job.source.parse(path)
    table = syntax.assignments(module.body)["_convert_map"]
    entries = {op: ast.unparse(value) for op, _, value in syntax.entries(table)}
    sketch = outline(job)
    twins = (twin for twin in sketch.suggestions() if twin in entries)
    suggestion = next((f"{code(entries[twin])}, the handler of {code(twin)}" for twin in twins), None)
    name = free_name(f"_{snake_case(job.op)}", bound_names(module))
    text = TEMPLATES.render(
        "template.py.j2",
        factory=name,
        parameters=_parameters(module),
        outline=sketch,
        suggestion=suggestion,
    )
    insert_function(job, path, table, text)
    add_entry(job, path, table, f"{name}()")
    return template_draft(job, GeneratedTest(_add_test(job), f"{prefix}tvm"), sketch.todo(path, suggestion))


def _parameters(module: ast.Module) -> str:
    """Those of most handlers: `mod` came later."""
    handlers = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.name == "_impl")
    counts = Counter(ast.unparse(handler.args) for handler in handlers)
    return max(counts, key=counts.__getitem__, default="inputs, attr, params, mod")


def _add_test(job: Job) -> str:
    suite = guess_suite(job.definition)
    functions = syntax.functions(job.source.parse(TESTS).body) if job.source.exists(TESTS) else {}
    name = free_name(f"test_forward_{suite.name}", functions)
    compare = functions.get("compare_tf_with_tvm")
    dynamic = compare and "ignore_in_shape" in ast.unparse(compare.args)
    text = TEMPLATES.render("test.py.j2", suite=suite, test_name=name, dynamic=dynamic, standalone=not compare)
    if compare:
        add_definition(job, TESTS, text)
        return f"{TESTS}::{name}"
    path = new_file(job, TEST_FOLDER, name)
    job.edits.append(path, text)
    return f"{path}::{name}"
