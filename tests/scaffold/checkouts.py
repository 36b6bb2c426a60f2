"""Copies of real tf2onnx to scaffold into."""

import re
import shutil

from bot.catalog.choice import Choice
from bot.core.source import SourceTree
from bot.definitions import definition
from bot.drafting.edits import Edits
from bot.drafting.types import Assignment
from tests.support import site_packages

TEST_FILES = ("test_backend.py", "backend_test_base.py", "common.py", "conftest.py", "tfjs_runner.py")
WORKFLOW = """\
jobs:
  test:
    strategy:
      matrix:
        tf_version: ['2.9.0', '2.15.0']
        python_version: [3.9, 3.10, 3.11]
        opset_version: ['18', '15']
        exclude:
          - python_version: '3.13'
    steps:
      - with:
          tf_version: ${{ matrix.tf_version }}
          ort_version: '1.16.3'
          onnx_version: '1.16.1'
"""


def copy_tf2onnx(folder, without=(), tests=True):
    """The installed release, with the handlers of `without` no longer registered for those ops."""
    installed = site_packages("tf2onnx")
    shutil.copytree(installed / "tf2onnx", folder / "tf2onnx")
    if tests:
        (folder / "tests").mkdir()
        for name in TEST_FILES:
            shutil.copy(installed / "tests" / name, folder / "tests")
    if without:
        unregister(folder, without)
    return folder


def unregister(root, ops):
    for file in (root / "tf2onnx" / "onnx_opset").glob("*.py"):
        file.write_text(re.sub(rf'(@tf_op\([^=\n]*")({"|".join(ops)})"', r'\1Former\2"', file.read_text()))


def add_workflow(root, text=WORKFLOW):
    (root / ".github/workflows").mkdir(parents=True)
    (root / ".github/workflows/unit_test_ci.yml").write_text(text)


def dilation_model():
    """A GraphDef in text form, whose one blocker has learned weights and an open batch size."""

    def shape(*sizes):
        return " ".join(f"dim {{ size: {size} }}" for size in sizes)

    def integers(key, *values):
        return f'attr {{ key: "{key}" value {{ list {{ i: {list(values)} }} }} }}'

    double = "value { type: DT_DOUBLE }"
    weights = f"tensor {{ dtype: DT_DOUBLE tensor_shape {{ {shape(2, 1, 1)} }} double_val: [0.4375, 0.8125] }}"
    return f"""
node {{ name: "secret_x" op: "Placeholder" attr {{ key: "dtype" {double} }}
       attr {{ key: "shape" value {{ shape {{ {shape(-1, 9, 11, 1)} }} }} }} }}
node {{ name: "secret_w" op: "Const" attr {{ key: "dtype" {double} }} attr {{ key: "value" value {{ {weights} }} }} }}
node {{ name: "secret_y" op: "Dilation2D" input: "secret_x" input: "secret_w" attr {{ key: "T" {double} }}
       {integers("strides", 1, 2, 2, 1)} {integers("rates", 1, 2, 3, 1)}
       attr {{ key: "padding" value {{ s: "SAME" }} }} }}
"""


def assignments(root, ops):
    """Assignments that share one reading of the source and one set of edits."""
    registry, source, edits = Choice(source=root).registry(), SourceTree(root), Edits(root, "tf2onnx/tfonnx.py")
    return [Assignment(definition("tensorflow", op), registry, source, edits) for op in ops]


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
