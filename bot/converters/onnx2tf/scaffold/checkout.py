"""What onnx2tf's two backends have in common: the tests, the README's tables and the pinned onnx."""

import re
from typing import ClassVar

from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT, MAIN
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.onnx.drafting import OPSET_AHEAD_OF_RELEASE, copy_module
from bot.drafting.onnx.writer import HandlerWriter, TestPlace

TEMPLATES = CodeTemplates(beside=__file__)
README = "README.md"
EXPANDER = "onnx2tf/utils/function_body.py"
RECIPE_OPS = "onnx2tf/utils/recipe_ops.py"
PINS = ("pyproject.toml", "onnx2tf-*.dist-info/METADATA", "Dockerfile", README)
TEST_IMPORTS = ("import os", "import re", "import tempfile", "from unittest import mock", "import onnx2tf")


class Onnx2tf(HandlerWriter):
    dtypes = ("float32", "int64", "int32", "int8", "uint8", "bool", "string")
    usual_opset = 24
    unfit_for_recipes = ("Conv",)  # its handlers move channels, where a recipe keeps ONNX's order
    tests: ClassVar[str]
    table_heading: ClassVar[str]

    def newest_opset(self) -> int | None:
        texts = (self.assignment.source.text(path) for pattern in PINS for path in self.assignment.source.glob(pattern))
        pins = (re.search(r"\bonnx==1\.(\d+)", text) for text in texts)
        return next((int(pin[1]) + OPSET_AHEAD_OF_RELEASE for pin in pins if pin), self.usual_opset)

    def test_place(self, runs_in_onnxruntime: bool) -> TestPlace:
        backend = self.assignment.registry.backend
        main = self.assignment.source.text(MAIN)
        has_backends = "tflite_backend" in main
        if has_backends or "ai_edge_litert" in main:
            interpreter, runtime_import = "Interpreter", "from ai_edge_litert.interpreter import Interpreter"
        else:
            interpreter, runtime_import = "tf.lite.Interpreter", "import tensorflow as tf"
        checker = f"check_in_{backend}"
        source = TEMPLATES.render(
            "checker.py.j2",
            checker=checker,
            backend=has_backends and backend,
            direct=backend == FLATBUFFER_DIRECT,
            interpreter=interpreter,
        )
        imports = (*TEST_IMPORTS, runtime_import)
        return TestPlace(path=self.tests, package="onnx2tf", checker=checker, source=source, imports=imports)

    def add_recipe_support(self) -> None:
        copy_module(self.assignment, "function_body.py", EXPANDER)
        copy_module(self.assignment, "ops.py", RECIPE_OPS)

    def set_row(self, *cells: str) -> None:
        """In this backend's table, if the checkout has one."""
        op, edits = self.assignment.op, self.assignment.edits
        rows = self._rows()
        if not rows:
            return
        lines = self.assignment.source.lines(README)
        indent = lines[rows[0].first_line - 1].partition("|")[0]
        text = f"{indent}|{'|'.join([op, *cells])}|"
        edits.support_tables.append(README)
        listed_at = next((row.first_line for row in rows if row.key == op), None)
        if listed_at is None:
            edits.insert_sorted(README, rows, op, f"{text}\n")
        elif lines[listed_at - 1] != text:
            edits.replace(README, listed_at, listed_at, f"{text}\n")

    def _rows(self) -> list[Row]:
        if not self.assignment.source.exists(README):
            return []
        lines = self.assignment.source.lines(README)
        heading = next((n for n, line in enumerate(lines) if line.strip().startswith(self.table_heading)), len(lines))
        rows = []
        for number, line in enumerate(lines[heading + 2 :], start=heading + 3):  # below the line of dashes
            if not line.strip().startswith("|"):
                break
            rows.append(Row(key=line.split("|")[1].strip(), first_line=number, last_line=number))
        return rows
