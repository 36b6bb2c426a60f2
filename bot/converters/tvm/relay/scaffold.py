"""A template for Relay's TensorFlow frontend. No TVM with Relay can be installed, so an alias is only suggested."""

import ast
from collections import Counter

from bot.conditions import syntax
from bot.converters.tvm import PREFIXES, RELAY_FRONTEND
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.core.text import code
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.outline import UNTRIED_INPUTS, outline, template_draft
from bot.drafting.tensorflow.guesses import Guesses
from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements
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


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return Requirements()  # a checkout needs its own build of TVM's libraries


def has_working_handler(op: str, registry: Registry) -> bool:
    return False


def draft(assignment: Assignment) -> Draft:
    prefix = next(prefix for prefix in PREFIXES if assignment.source.exists(prefix + RELAY_FRONTEND))
    path = next(filter(assignment.source.exists, (f"{prefix}{RELAY_FRONTEND[:-3]}{end}.py" for end in ("_ops", ""))))
    module = assignment.source.parse(path)
    table = syntax.assignments(module.body)["_convert_map"]
    entries = {op: ast.unparse(value) for op, _, value in syntax.entries(table)}
    sketch = outline(assignment)
    twins = (twin for twin in sketch.suggestions() if twin in entries)
    suggestion = next((f"{code(entries[twin])}, the handler of {code(twin)}" for twin in twins), None)
    name = free_name(f"_{snake_case(assignment.op)}", bound_names(module))
    text = TEMPLATES.render(
        "template.py.j2",
        factory=name,
        parameters=_parameters(module),
        outline=sketch,
        suggestion=suggestion,
    )
    insert_function(assignment, path, table, text)
    add_entry(assignment, path, table, f"{name}()")
    test = GeneratedTest(target=_add_test(assignment), package=f"{prefix}tvm")
    return template_draft(assignment, test, todo=sketch.todo(path, suggestion), test_notes=(UNTRIED_INPUTS,))


def _parameters(module: ast.Module) -> str:
    """Those of most handlers: `mod` came later."""
    handlers = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.name == "_impl")
    counts = Counter(ast.unparse(handler.args) for handler in handlers)
    return max(counts, key=counts.__getitem__, default="inputs, attr, params, mod")


def _add_test(assignment: Assignment) -> str:
    call = Guesses(assignment.definition).usual()
    functions = syntax.functions(assignment.source.parse(TESTS).body) if assignment.source.exists(TESTS) else {}
    name = free_name(f"test_forward_{snake_case(assignment.op)}", functions)
    compare = functions.get("compare_tf_with_tvm")
    text = TEMPLATES.render("test.py.j2", call=call, test_name=name, standalone=not compare)
    if compare:
        add_definition(assignment, TESTS, text)
        return f"{TESTS}::{name}"
    path = new_file(assignment, TEST_FOLDER, name)
    assignment.edits.append(path, text)
    return f"{path}::{name}"
