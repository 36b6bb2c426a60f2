"""A converter class for Relax's ONNX frontend, and its entry in the map."""

import ast
import itertools
from functools import cached_property, partial

from bot.conditions import syntax
from bot.converters.common.regressions import add_onnx_regression
from bot.converters.tvm import PREFIXES, RELAX_FRONTEND
from bot.converters.tvm.relax.respelling import SUPPORT, method_body, respelled
from bot.core.bugs import Bug
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.definitions import versions
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx import drafting
from bot.drafting.onnx.cases import Suite
from bot.drafting.onnx.recipe import Recipe
from bot.drafting.onnx.writer import Candidate, HandlerWriter, TestPlace
from bot.drafting.outline import Outline
from bot.drafting.testfiles import names_in
from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements
from bot.drafting.writing import add_entry, add_import, bound_names, free_name, insert_after, snake_case

TEMPLATES = CodeTemplates(beside=__file__)
TESTS = "tests/python/relax/test_frontend_onnx.py"
TEST_IMPORTS = ("import tvm", "from tvm import relax", "from tvm.relax.frontend.onnx import from_onnx")
OWN_TEST_HELPERS = {"check_correctness", "helper", "np", "onnx", "pytest", "rg"}


def draft(assignment: Assignment) -> Draft:
    return drafting.draft(Relax(assignment))


def add_regression_test(assignment: Assignment, bug: Bug) -> GeneratedTest:
    place = Relax(assignment).test_place(runs_in_onnxruntime=True)
    if place.own_generator:  # the test has a whole model, and needs nothing to build one
        place = place._replace(checker="check_correctness")
    return add_onnx_regression(assignment, bug, place)


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return Requirements()  # a checkout needs its own build of TVM's libraries


def has_working_handler(op: str, registry: Registry) -> bool:
    return drafting.has_working_handler(op, registry, Relax)


class Relax(HandlerWriter):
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

    def test_place(self, runs_in_onnxruntime: bool) -> TestPlace:
        place = TestPlace(
            path=TESTS,
            package=f"{self._prefix}tvm",
            checker="check_in_relax",
            source=TEMPLATES.render("checker.py.j2", build=self._build_function()),
            imports=TEST_IMPORTS,
            header=self._licence,
        )
        if runs_in_onnxruntime and names_in(self.assignment, TESTS) >= OWN_TEST_HELPERS:
            source = TEMPLATES.render("own_checker.py.j2")
            return place._replace(checker="verify_single_node", source=source, imports=(), own_generator="rg")
        return place

    def add_recipe(self, recipe: Recipe) -> None:
        """The recipe's own code, in Relax's ops, so that nothing stands between the handler and its reader."""
        source, index_ops = self.assignment.source, f"{self._prefix}tvm/relax/op/index.py"
        take_has_modes = source.exists(index_ops) and '"fast"' in source.text(index_ops)
        respell = partial(respelled, type_field=self._spellings["type_field"], take_has_modes=take_has_modes)
        whole = respell(recipe.source)
        helpers = {name: TEMPLATES.render(f"{name}.py.j2", **self._spellings) for name in SUPPORT if name in whole}
        helpers |= {name: respell(text) for name, text in recipe.helpers.items()}
        self._add_class(
            "recipe",
            helpers=[text for name, text in helpers.items() if name not in bound_names(self._module)],
            opset=recipe.load().OPSET,
            body=method_body(respell(recipe.convert)),
        )

    def add_expansion(self, suite: Suite) -> None:
        self._add_class(
            "expansion",
            first="_convert_function_body" not in bound_names(self._module),
            # Where the schema has no body yet, the handler says so, rather than apply a later meaning.
            opsets=[version.since for version in versions("onnx", self.assignment.op) if not version.domain],
            **self._spellings,
        )
        add_import(self.assignment, self._path, "from . import function_body")
        expander = self._path.replace("onnx_frontend", "function_body")
        drafting.copy_module(self.assignment, "function_body.py", expander, header=self._licence)

    def add_match(self, candidate: Candidate) -> None:
        if candidate.alias:
            twin = next(value for op, _, value in syntax.entries(self._table) if op == candidate.name)
            add_entry(self.assignment, self._path, self._table, ast.unparse(twin))
        else:
            self._add_class("mapping", opset=self.assignment.definition.since, function=candidate.name)

    def add_template(self, outline: Outline, suggestion: str | None) -> str:
        self._add_class("template", outline=outline, suggestion=suggestion)
        return self._path

    def _add_class(self, kind: str, **values: object) -> None:
        name = free_name(self.assignment.op, bound_names(self._module))
        text = TEMPLATES.render(f"{kind}.py.j2", op=self.assignment.op, class_name=name, **values)
        classes = [n for n in self._module.body if isinstance(n, ast.ClassDef) and n.lineno < self._map.lineno]
        insert_after(self.assignment, self._path, classes[-1], f"\n\n{text}")
        add_entry(self.assignment, self._path, self._table, name)

    def _build_function(self) -> str:
        source = self.assignment.source
        if source.exists(TESTS) and "relax.build(" in source.text(TESTS):
            return "relax.build"
        return "tvm.compile"

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """This checkout's names for what TVM has renamed."""
        names = {"constant_class": "relax.Constant", "constant_field": "data", "type_field": "ty", "tir": "tir"}
        if "GenericConst" in self._text:
            names.update(constant_class="tvm.ir.GenericConst", constant_field="value")
        if ".struct_info" in self._text:
            names.update(type_field="struct_info")
        if "tirx" in bound_names(self._module):
            names.update(tir="tirx")
        return names

    @cached_property
    def _licence(self) -> str:
        """Every file of TVM opens with it."""
        comments = itertools.takewhile(lambda line: line.startswith("#"), self._text.splitlines(keepends=True))
        return "".join(line for line in comments if not line.startswith(("# ruff", "# pylint")))
