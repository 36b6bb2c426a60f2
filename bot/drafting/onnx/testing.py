"""Writes the test of an ONNX op."""

import ast
import itertools
import re
from pathlib import Path

from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx.backend import Backend
from bot.drafting.onnx.cases import Case, Input, Suite
from bot.drafting.types import GeneratedTest
from bot.drafting.writing import (
    add_definition,
    add_import,
    bound_names,
    free_name,
    import_order,
    literal,
    snake_case,
    wrapped,
)

TEMPLATES = CodeTemplates(beside=__file__)
HARNESS = Path(__file__).with_name("harness.py")


def add_test(backend: Backend, suite: Suite) -> GeneratedTest:
    """One function, after the helpers that it needs unless an earlier scaffold left them there."""
    assignment, place = backend.assignment, backend.test_place()
    known = bound_names(assignment.source.parse(place.path)) if assignment.source.exists(place.path) else set()
    name = free_name(f"test_{assignment.registry.backend}_{snake_case(assignment.op)}", known)
    imports, harness = _harness()
    helpers = {"one_node_case": harness, place.checker: place.source}
    calls = [_call(suite, case) for case in suite.cases]
    test = TEMPLATES.render("onnx/test.py.j2", suite=suite, test_name=name, checker=place.checker, calls=calls)
    text = "\n\n".join([*(source for defined, source in helpers.items() if defined not in known), test])
    statements = sorted(imports + place.imports, key=lambda statement: import_order(assignment, statement))
    if known:
        for statement in statements:
            add_import(assignment, place.path, statement)
        add_definition(assignment, place.path, text)
    else:
        title = f'"""Compares single ONNX ops with what {assignment.registry.converter} makes of them."""'
        groups = itertools.groupby(statements, lambda statement: import_order(assignment, statement)[0])
        opening = "\n\n".join([title, *("\n".join(group) for _, group in groups)])
        assignment.edits.append(place.path, f"{place.header}{opening}\n\n\n{text}")
    return GeneratedTest(f"{place.path}::{name}", place.package)


def _harness() -> tuple[tuple[str, ...], str]:
    """Its imports and the rest. `Any` is only there for optriage's own type checks."""
    text = re.sub(r"(:| ->) Any\b", "", HARNESS.read_text(encoding="utf-8").replace(": Any = ", "="))
    imports = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
    needed = tuple(statement for statement in map(ast.unparse, imports) if not statement.endswith(" Any"))
    return needed, "\n".join(text.split("\n")[imports[-1].end_lineno :]).lstrip()


def _call(suite: Suite, case: Case) -> str:
    graphs = {attribute.name for attribute in suite.definition.attributes if attribute.type == "graph"}
    attributes = [
        f'"{name}": ' + (f"onnx.parser.parse_graph({literal(value)})" if name in graphs else literal(value))
        for name, value in case.attributes.items()
    ]
    constants = [index for index, given in enumerate(case.inputs) if given and given.constant]
    arguments = [
        wrapped("[", map(_array, case.inputs), "]", fill=False),
        attributes and wrapped("{", attributes, "}", fill=False),
        constants and f"constants={constants}",
        case.outputs != 1 and f"outputs={case.outputs}",
        case.dynamic and "dynamic=True",
    ]
    texts = (text.replace("\n", "\n    ") for text in arguments if isinstance(text, str))
    return wrapped("check(", texts, ")", fill=False)


def _array(given: Input | None) -> str:
    if not given:
        return "None"
    if given.length:
        return f"[{_array(given._replace(length=None))} for _ in range({given.length})]"
    dtype = "object" if given.dtype == "string" else literal(given.dtype)
    if 0 in given.shape:
        return f"np.zeros({given.shape}, {dtype})"
    if given.values is not None:
        return f"np.array({literal(given.values)}, {dtype})"
    return f"sample_input({', '.join([dtype, *map(literal, [given.shape, *(given.bounds or ())])])})"
