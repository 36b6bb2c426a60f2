"""A template for keras2onnx. It runs only with libraries of its own time, so an alias is only suggested."""

import ast

from bot.conditions import syntax
from bot.converters.keras2onnx.reader import BUILTIN, CONSTANTS, VENDORED
from bot.core.errors import UsageError
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.core.text import code
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.outline import UNTRIED_INPUTS, outline, template_draft
from bot.drafting.tensorflow.guesses import Guesses
from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements
from bot.drafting.writing import (
    add_definition,
    add_import,
    bound_names,
    free_name,
    insert_after,
    last_line,
    new_file,
    snake_case,
)

TEMPLATES = CodeTemplates(beside=__file__)
TESTS = "tests/test_layers.py"


def has_working_handler(op: str, registry: Registry) -> bool:
    return False


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return Requirements()


def draft(assignment: Assignment) -> Draft:
    module = assignment.source.parse(BUILTIN) if assignment.source.exists(BUILTIN) else ast.Module([], [])
    handlers = [function for function in syntax.functions(module.body).values() if function.decorator_list]
    if not handlers:
        raise UsageError(f"This keras2onnx leaves TensorFlow ops to its copy of tf2onnx: use --source {VENDORED}.")
    sketch = outline(assignment)
    suggestion = next((f"the handler of {code(twin)}" for twin in sketch.suggestions()), None)
    name = free_name(f"convert_tf_{snake_case(assignment.op)}", bound_names(module))
    text = TEMPLATES.render("template.py.j2", function=name, outline=sketch, suggestion=suggestion)
    earlier = [function for function in handlers if function.name < name]
    previous = max(earlier, key=lambda function: function.name, default=handlers[-1])
    insert_after(assignment, BUILTIN, previous, f"\n\n{text}")
    _add_type(assignment)
    test = GeneratedTest(target=_add_test(assignment), package="keras2onnx")
    return template_draft(assignment, test, todo=sketch.todo(BUILTIN, suggestion), test_notes=(UNTRIED_INPUTS,))


def _add_type(assignment: Assignment) -> None:
    for path in filter(assignment.source.exists, (CONSTANTS, BUILTIN)):
        for node in assignment.source.parse(path).body:
            if isinstance(node, ast.ClassDef) and node.name == "TYPES" and assignment.op not in bound_names(node):
                ops = {name: value for name, value in syntax.assignments(node.body).items() if "_" not in name}
                rows = [Row(name, value.lineno, last_line(value)) for name, value in ops.items()]
                assignment.edits.insert_sorted(path, rows, assignment.op, f"    {assignment.op} = '{assignment.op}'\n")


def _add_test(assignment: Assignment) -> str:
    call = Guesses(assignment.definition).usual()
    functions = syntax.functions(assignment.source.parse(TESTS).body) if assignment.source.exists(TESTS) else {}
    name = free_name(f"test_tf_{snake_case(assignment.op)}", functions)
    has_runner = any(argument.arg == "runner" for function in functions.values() for argument in function.args.args)
    text = TEMPLATES.render("test.py.j2", call=call, test_name=name, standalone=not has_runner)
    if has_runner:
        add_import(assignment, TESTS, "from keras2onnx.proto.tfcompat import tensorflow as tf")
        add_definition(assignment, TESTS, text)
        return f"{TESTS}::{name}"
    path = new_file(assignment, "tests", name)
    assignment.edits.append(path, text)
    return f"{path}::{name}"
