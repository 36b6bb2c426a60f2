"""A converter class for Relax's ONNX frontend, and its entry in the map."""

import ast
import itertools
from functools import cached_property

from bot.conditions import syntax
from bot.converters.tvm import PREFIXES, RELAX_FRONTEND
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.definitions import versions
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx import drafting
from bot.drafting.onnx.backend import Backend, Candidate, TestPlace
from bot.drafting.onnx.cases import Suite
from bot.drafting.outline import Outline
from bot.drafting.types import Assignment, Draft, Requirements
from bot.drafting.writing import add_entry, add_import, bound_names, free_name, insert_after, snake_case

TEMPLATES = CodeTemplates(beside=__file__)
TESTS = "tests/python/relax/test_frontend_onnx.py"
TEST_IMPORTS = ("import tvm", "from tvm import relax", "from tvm.relax.frontend.onnx import from_onnx")


def draft(assignment: Assignment) -> Draft:
    return drafting.draft(Relax(assignment))


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return Requirements()  # a checkout needs its own build of TVM's libraries


def has_working_handler(op: str, registry: Registry) -> bool:
    return drafting.has_working_handler(op, registry, Relax)


class Relax(Backend):
    dtypes = ("float32", "float64", "float16", "int64", "int32", "int8", "uint8", "bool")
    libraries = ("tvm.relax",)

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._prefix = next(prefix for prefix in PREFIXES if assignment.source.exists(prefix + RELAX_FRONTEND))
        self._path = self._prefix + RELAX_FRONTEND
        self._text = assignment.source.text(self._path)
        self._module = assignment.source.parse(self._path)
        self._map = syntax.functions(self._module.body)["_get_convert_map"]
        self._table = next(node for node in ast.walk(self._map) if isinstance(node, ast.Dict))

    def target_ops(self) -> list[str]:
        names = dict.fromkeys([snake_case(self.assignment.op), self.assignment.op.lower()])
        return [f"{module}.{name}" for module in ("relax.op", "relax.op.nn") for name in names]

    def test_place(self) -> TestPlace:
        older = self.assignment.source.exists(TESTS) and "relax.build(" in self.assignment.source.text(TESTS)
        source = TEMPLATES.render("checker.py.j2", build="relax.build" if older else "tvm.compile")
        return TestPlace(TESTS, f"{self._prefix}tvm", "check_in_relax", source, TEST_IMPORTS, self._licence)

    def add_expansion(self, suite: Suite) -> None:
        generic = "GenericConst" in self._text
        self._add_class(
            "expansion",
            first="_convert_function_body" not in bound_names(self._module),
            # Where the schema has no body yet, the handler says so, rather than apply a later meaning.
            opsets=[version.since for version in versions("onnx", self.assignment.op) if not version.domain],
            constant_class="tvm.ir.GenericConst" if generic else "relax.Constant",
            constant_field="value" if generic else "data",
            type_field="struct_info" if ".struct_info" in self._text else "ty",
            tir="tirx" if "tirx" in bound_names(self._module) else "tir",
        )
        add_import(self.assignment, self._path, "from . import function_body")
        drafting.add_expander(self.assignment, self._path.replace("onnx_frontend", "function_body"), self._licence)

    def add_match(self, candidate: Candidate) -> None:
        if candidate.alias:
            twin = next(value for op, _, value in syntax.entries(self._table) if op == candidate.name)
            add_entry(self.assignment, self._path, self._table, ast.unparse(twin))
        else:
            self._add_class("mapping", opset=self.assignment.definition.since, function=candidate.name)

    def add_template(self, sketch: Outline, suggestion: str | None) -> str:
        self._add_class("template", outline=sketch, suggestion=suggestion)
        return self._path

    def _add_class(self, kind: str, **values: object) -> None:
        name = free_name(self.assignment.op, bound_names(self._module))
        text = TEMPLATES.render(f"{kind}.py.j2", op=self.assignment.op, class_name=name, **values)
        classes = [n for n in self._module.body if isinstance(n, ast.ClassDef) and n.lineno < self._map.lineno]
        insert_after(self.assignment, self._path, classes[-1], f"\n\n{text}")
        add_entry(self.assignment, self._path, self._table, name)

    @cached_property
    def _licence(self) -> str:
        """Every file of TVM opens with it."""
        comments = itertools.takewhile(lambda line: line.startswith("#"), self._text.splitlines(keepends=True))
        return "".join(line for line in comments if not line.startswith(("# ruff", "# pylint")))
