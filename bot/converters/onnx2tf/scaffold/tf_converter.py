"""A new file in `onnx2tf/ops`, which is all the registration that the tf_converter backend needs."""

import ast

from bot.conditions import syntax
from bot.converters.onnx2tf.layout import OPS
from bot.converters.onnx2tf.scaffold.checkout import EXPANDER, Onnx2tf
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx.cases import Suite
from bot.drafting.onnx.drafting import copy_module
from bot.drafting.onnx.recipe import Recipe
from bot.drafting.onnx.writer import Candidate
from bot.drafting.outline import Outline
from bot.drafting.types import Assignment
from bot.drafting.writing import snake_case

TEMPLATES = CodeTemplates(beside=__file__)
FULL, PARTIAL, WANTED = ":heavy_check_mark:", ":white_check_mark:", "**Help wanted**"


class TfConverter(Onnx2tf):
    tests = "tests/test_tf_converter_ops.py"
    table_heading = "|OP|Status|"
    libraries = ("tensorflow", "onnx2tf.utils.common_functions")

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._path = f"{OPS}/{assignment.op}.py"
        # The imports and decorators of a handler have changed over time.
        example = assignment.source.parse(
            min(handlers[0].source.path for handlers in assignment.registry.handlers.values())
        )
        imports = (ast.unparse(node) for node in example.body if isinstance(node, ast.Import))
        self._gs_import = next((line for line in imports if line.endswith(" as gs")), "import onnx_graphsurgeon as gs")
        make_node = syntax.functions(example.body).get("make_node")
        self._decorators: list[str] = []
        if make_node:
            self._decorators = [ast.unparse(decorator) for decorator in make_node.decorator_list]

    def target_ops(self) -> list[str]:
        names = dict.fromkeys([snake_case(self.assignment.op), self.assignment.op.lower()])
        return [f"tf.{module}.{name}" for module in ("math", "nn", "bitwise", "linalg") for name in names]

    def add_recipe(self, recipe: Recipe) -> None:
        self._add_handler("recipe", PARTIAL, recipe=recipe)
        self._add_utility("function_nodes")
        self._add_utility("onnx_order")
        self.add_recipe_support()

    def add_expansion(self, suite: Suite) -> None:
        if suite.needs_static_shapes:
            self._add_handler("expansion", PARTIAL)
        else:
            self._add_handler("expansion", FULL)
        self._add_utility("function_nodes")
        self._add_utility("onnx_order")
        copy_module(self.assignment, "function_body.py", EXPANDER)

    def add_match(self, candidate: Candidate) -> None:
        if candidate.alias:
            self._add_handler("alias", FULL, twin=candidate.name)
        else:
            self._add_handler("mapping", FULL, function=candidate.name)
            self._add_utility("onnx_order")

    def add_template(self, outline: Outline, suggestion: str | None) -> str:
        self._add_handler("template", WANTED, outline=outline, suggestion=suggestion)
        return self._path

    def _add_handler(self, kind: str, status: str, **values: object) -> None:
        text = self._render("op", kind=kind, op=self.assignment.op, decorators=self._decorators, **values)
        self.assignment.edits.append(self._path, text)
        self.set_row(status)

    def _add_utility(self, name: str) -> None:
        if not self.assignment.source.exists(path := f"onnx2tf/utils/{name}.py"):
            self.assignment.edits.append(path, self._render(name))

    def _render(self, name: str, **values: object) -> str:
        return TEMPLATES.render(f"tf_converter/{name}.py.j2", gs_import=self._gs_import, **values)
