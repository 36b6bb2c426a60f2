"""What onnx2tf's two backends have in common: the tests, the README's tables and the pinned onnx."""

import re
from typing import ClassVar

from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT, MAIN
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.edits import Row
from bot.drafting.onnx.backend import Backend, TestPlace
from bot.drafting.onnx.drafting import OPSET_AHEAD_OF_RELEASE

TEMPLATES = CodeTemplates(beside=__file__)
README = "README.md"
EXPANDER = "onnx2tf/utils/function_body.py"
PINS = ("pyproject.toml", "onnx2tf-*.dist-info/METADATA", "Dockerfile", README)
TEST_IMPORTS = ("import os", "import tempfile", "from unittest import mock", "import onnx2tf")


class Onnx2tf(Backend):
    dtypes = ("float32", "int64", "int32", "int8", "uint8", "bool", "string")
    usual_opset = 24
    tests: ClassVar[str]
    table_heading: ClassVar[str]

    def newest_opset(self) -> int | None:
        texts = (self.assignment.source.text(path) for pattern in PINS for path in self.assignment.source.glob(pattern))
        pins = (re.search(r"\bonnx==1\.(\d+)", text) for text in texts)
        return next((int(pin[1]) + OPSET_AHEAD_OF_RELEASE for pin in pins if pin), self.usual_opset)

    def test_place(self) -> TestPlace:
        backend, main = self.assignment.registry.backend, self.assignment.source.text(MAIN)
        litert = "ai_edge_litert" in main or "tflite_backend" in main
        checker = f"check_in_{backend}"
        source = TEMPLATES.render(
            "checker.py.j2",
            checker=checker,
            backend=backend if "tflite_backend" in main else None,
            direct=backend == FLATBUFFER_DIRECT,
            interpreter="Interpreter" if litert else "tf.lite.Interpreter",
        )
        runtime = "from ai_edge_litert.interpreter import Interpreter" if litert else "import tensorflow as tf"
        return TestPlace(self.tests, "onnx2tf", checker, source, (*TEST_IMPORTS, runtime))

    def set_row(self, *cells: str) -> None:
        """In this backend's table, if the checkout has one."""
        assignment = self.assignment
        lines = assignment.source.lines(README) if assignment.source.exists(README) else []
        heading = next((n for n, line in enumerate(lines) if line.strip().startswith(self.table_heading)), len(lines))
        rows = []
        for number, line in enumerate(lines[heading + 2 :], start=heading + 3):
            if not line.strip().startswith("|"):
                break
            rows.append(Row(line.split("|")[1].strip(), number, number))
        if rows:
            assignment.edits.support_tables.append(README)
            text = f"{lines[heading].partition('|')[0]}|{'|'.join([assignment.op, *cells])}|\n"
            listed = next((row.first_line for row in rows if row.key == assignment.op), None)
            if not listed:
                assignment.edits.insert_sorted(README, rows, assignment.op, text)
            elif lines[listed - 1] != text[:-1]:
                assignment.edits.replace(README, listed, listed, text)
