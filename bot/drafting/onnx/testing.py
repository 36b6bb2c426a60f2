"""Writes the test of an ONNX op."""

import ast
import re
from collections.abc import Callable
from pathlib import Path

from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx.cases import Case, Input, Suite
from bot.drafting.onnx.writer import HandlerWriter, TestPlace
from bot.drafting.testfiles import add_to_test_file, names_in
from bot.drafting.types import Assignment, GeneratedTest
from bot.drafting.writing import free_name, literal, snake_case, wrapped

TEMPLATES = CodeTemplates(beside=__file__)
HARNESS = Path(__file__).with_name("harness.py")


def add_test(writer: HandlerWriter, suite: Suite) -> GeneratedTest:
    assignment, place = writer.assignment, writer.test_place(suite.runs_in_onnxruntime)
    name = f"test_{assignment.registry.backend}_{snake_case(assignment.op)}"
    if place.own_generator:
        name = f"test_{snake_case(assignment.op)}"
    if any(case.refusal for case in suite.cases):
        place = place._replace(imports=(*place.imports, "import pytest"))
    calls = [_call(suite, case, place.own_generator) for case in suite.cases]

    def function(name: str) -> str:
        return TEMPLATES.render("onnx/test.py.j2", suite=suite, test_name=name, place=place, calls=calls)

    return add_test_function(assignment, place, name, function)


def add_test_function(
    assignment: Assignment, place: TestPlace, name: str, function: Callable[[str], str]
) -> GeneratedTest:
    """`function` gives the source, for a name like `name` that is free. The helpers that the file lacks come first."""
    known = names_in(assignment, place.path)
    helpers, imports = {place.checker: place.source}, place.imports
    if not place.own_generator:
        harness_imports, harness = _harness()
        helpers, imports = {"one_node_case": harness, **helpers}, harness_imports + imports
    name = free_name(name, known)
    definitions = [*(source for defined, source in helpers.items() if defined not in known), function(name)]
    title = f'"""Compares single ONNX ops with what {assignment.registry.converter} makes of them."""'
    add_to_test_file(assignment, place.path, "\n\n".join(definitions), imports, opening=place.header + title)
    return GeneratedTest(target=f"{place.path}::{name}", package=place.package)


def reference_script(suite: Suite, case: Case) -> str:
    """A program that succeeds if ONNX's implementations run the case. It first writes the file `imported`."""
    imports, harness = _harness()
    call = _call(suite, case, generator=None)
    return TEMPLATES.render("onnx/reference.py.j2", suite=suite, imports=imports, harness=harness, call=call)


def _harness() -> tuple[tuple[str, ...], str]:
    """Its imports and the rest. `Any` is only there for optriage's own type checks."""
    text = re.sub(r"(:| ->) Any\b", "", HARNESS.read_text(encoding="utf-8").replace(": Any = ", "="))
    imports = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
    needed = tuple(statement for statement in map(ast.unparse, imports) if not statement.endswith(" Any"))
    return needed, "\n".join(text.split("\n")[imports[-1].end_lineno :]).lstrip()


def _call(suite: Suite, case: Case, generator: str | None) -> str:
    arguments = [wrapped("[", (_array(given, generator) for given in case.inputs), "]", fill=False)]
    if case.attributes:
        arguments.append(wrapped("{", _attributes(suite, case), "}", fill=False))
    if constants := [index for index, given in enumerate(case.inputs) if given and given.constant]:
        arguments.append(f"constants={constants}")
    if case.outputs != 1:
        arguments.append(f"outputs={case.outputs}")
    if unknown := case.unknown_axes():
        arguments.append(f"dynamic={unknown}")
    return wrapped("check(", (text.replace("\n", "\n    ") for text in arguments), ")", fill=False)


def _attributes(suite: Suite, case: Case) -> list[str]:
    graphs = {attribute.name for attribute in suite.definition.attributes if attribute.type == "graph"}
    entries = []
    for name, value in case.attributes.items():
        source = literal(value)
        if name in graphs:
            source = f"onnx.parser.parse_graph({source})"
        entries.append(f'"{name}": {source}')
    return entries


def _array(given: Input | None, generator: str | None) -> str:
    if not given:
        return "None"
    if given.length:
        return f"[{_array(given._replace(length=None), generator)} for _ in range({given.length})]"
    dtype = literal(given.dtype)
    if given.dtype == "string":
        dtype = "object"
    if 0 in given.shape:
        return f"np.zeros({given.shape}, {dtype})"
    if given.values is not None:
        return f"np.array({literal(given.values)}, {dtype})"
    if generator is None:
        return f"sample_input({', '.join([dtype, *map(literal, [given.shape, *(given.bounds or ())])])})"
    low, high = given.bounds or (-3, 3)
    if given.dtype.startswith("float"):
        return f"{generator}.uniform({low}, {high}, {given.shape}).astype({dtype})"
    return f"{generator}.integers({low}, {high + 1}, {given.shape}).astype({dtype})"
