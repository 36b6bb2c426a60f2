"""A recipe expands an ONNX op that has no function body into simpler ONNX ops. It is one module of `recipes/`, with:

- `convert(ops, inputs, attr)`, written in the ops of `ops.Ops`, which raises ValueError for what it does not cover;
- `OPSET`, the first at which that is right, and `CONSTRAINTS`, a sentence on each limit;
- `CASES`, the nodes of the generated test.

This module reads the source, so that a converter's scaffold can write the same functions in its own words.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from bot.drafting.writing import last_line, snake_case

FOLDER = Path(__file__).with_name("recipes")
PACKAGE = "bot.drafting.onnx.recipes"
TESTED_OPSET = 17
ONNX_OP = re.compile(r"\bops\.([A-Z]\w*)")  # ops.MatMul
# A def line, or several: def cell(projected: Tensor, hidden: Tensor) -> Any:
SIGNATURE = re.compile(r"(?ms)^( *)(def \w+\(.*?\) -> [^:\n]+:)$")


class Recipe(NamedTuple):
    name: str  # of its module
    convert: str  # that function's source, without annotations
    helpers: Mapping[str, str]  # likewise of the functions that it needs, by name

    @property
    def source(self) -> str:
        return "\n\n".join([*self.helpers.values(), self.convert])

    @property
    def onnx_ops(self) -> list[str]:
        return sorted(set(ONNX_OP.findall(self.source)))

    def load(self) -> Any:
        """The module. It imports onnx and NumPy, which a reply that only offers a scaffold does without."""
        return import_module(f"{PACKAGE}.{self.name}")


@cache
def recipe_of(op: str) -> Recipe | None:
    """`op` is one that ONNX defines."""
    name = snake_case(op)
    if not (FOLDER / f"{name}.py").is_file():
        return None
    functions = dict(_functions(name))
    needed = _reached("convert", functions)
    helpers = {helper: source for helper, source in functions.items() if helper in needed - {"convert"}}
    return Recipe(name=name, convert=functions["convert"], helpers=helpers)


def _functions(module: str) -> Iterator[tuple[str, str]]:
    """Those of the module, after those of the other recipe modules that it imports."""
    text = (FOLDER / f"{module}.py").read_text(encoding="utf-8")
    lines = text.splitlines(keepends=True)
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith(f"{PACKAGE}."):
            yield from _functions(str(statement.module).rpartition(".")[2])
        elif isinstance(statement, ast.FunctionDef):
            source = "".join(lines[statement.lineno - 1 : last_line(statement)])
            yield statement.name, SIGNATURE.sub(_without_annotations, source)


def _without_annotations(signature: re.Match[str]) -> str:
    indent, header = signature.groups()
    function = ast.parse(f"{header} pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    return f"{indent}def {function.name}({', '.join(argument.arg for argument in function.args.args)}):"


def _reached(name: str, functions: Mapping[str, str]) -> set[str]:
    used = {node.id for node in ast.walk(ast.parse(functions[name])) if isinstance(node, ast.Name)}
    return {name}.union(*(_reached(other, functions) for other in used & functions.keys() - {name}))
