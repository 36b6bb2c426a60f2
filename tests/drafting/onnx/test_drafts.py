"""What is written for an ONNX op, without running a converter."""

import ast
import subprocess
import sys

import pytest

from bot.catalog.choice import Choice, locate
from bot.converters.table import backend_of
from bot.core.errors import UsageError
from bot.core.source import SourceTree
from bot.definitions import definition, op_names
from bot.drafting.edits import Edits
from bot.drafting.types import Assignment
from bot.scaffold import plan
from tests.drafting.onnx.checkouts import copy_converter, scaffold
from tests.support import site_packages

README = """\
  |OP|Status|
  |:-|:-:|
  |Abs|:heavy_check_mark:|
  |Scan|:heavy_check_mark:|
  |Swish|**Help wanted**|
  |Xor|:heavy_check_mark:|

|ONNX OP|TFLite OP|Key constraints (flatbuffer_direct)|
|:-|:-|:-|
|Abs|ABS|-|
|Xor|NOT_EQUAL|-|
"""
ODD_SIGNATURES = ["Loop", "Optional", "SequenceEmpty", "RandomNormal", "ZipMap", "Adam", "BeamSearch", "LabelEncoder"]


def added_lines(planned, path):
    [change] = [change for change in planned.changes if change.path == path]
    return [line for line in change.after.decode().splitlines() if line not in change.before.decode().splitlines()]


@pytest.mark.parametrize(
    ("environment", "ops"),
    [("onnx2tf-1", sorted(op_names("onnx"))), ("onnx2tf-2", ODD_SIGNATURES), ("tvm", ODD_SIGNATURES)],
    ids=["tf_converter", "flatbuffer_direct", "relax"],
)
def test_the_output_compiles(environment, ops):
    converter, root = locate(site_packages(environment))
    registry, source = Choice(source=root).registry(), SourceTree(root)
    missing = [op for op in ops if not registry.supports(op)]
    assert len(missing) >= 5
    for op in missing:
        assignment = Assignment(definition("onnx", op), registry, source, Edits(root, converter.markers[0]))
        backend_of(assignment.registry).load_scaffolder().draft(assignment)
        assert len(assignment.edits.changes()) >= 2
        for change in assignment.edits.changes():
            ast.parse(change.after, f"{op}: {change.path}")


def test_each_backend_has_its_own_table(tmp_path):
    root = copy_converter("onnx2tf-2", tmp_path)
    (root / "README.md").write_text(README)
    assert added_lines(plan("Swish", root), "README.md") == ["|Swish|LOGISTIC + MUL|Lowered as its ONNX function body|"]
    assert "README.md" not in plan("Scan", root, "flatbuffer_direct").files
    planned = plan("Swish", root, "tf_converter")
    assert added_lines(planned, "README.md") == ["  |Swish|:heavy_check_mark:|"]
    assert "Help wanted" not in planned.changes[planned.files.index("README.md")].after.decode()
    assert b"import onnx2tf.gs as gs" in planned.changes[0].after


def test_an_op_that_only_the_other_backend_lacks_points_there():
    source = site_packages("onnx2tf-2")
    assert "`--backend tf_converter`" in plan("CastLike", source).summary
    assert "--backend" not in plan("Abs", source).summary


def test_no_match_is_sought_on_cases_that_never_vary_an_attribute():
    """With the kernel of size 1 that its test guesses, NhwcMaxPool is the same as MaxPool."""
    with pytest.raises(UsageError, match="not a candidate"):
        plan("NhwcMaxPool", site_packages("onnx2tf-1"), match="MaxPool")


def test_the_pinned_onnx_must_define_the_op(tmp_path):
    root = copy_converter("onnx2tf-1", tmp_path)
    (root / "pyproject.toml").write_text('dependencies = ["onnx==1.17.0"]\n')
    planned = plan("Swish", root)
    assert planned.result == "template"
    assert "onnx 1.19 or later" in planned.todo[0]


def test_a_body_is_not_built_on_a_template_or_a_missing_handler(tmp_path):
    root = copy_converter("onnx2tf-1", tmp_path, without=["Sigmoid"])
    assert plan("Swish", root).result == "template"
    scaffold(root, ["Sigmoid"])
    assert plan("Swish", root).result == "template"


def test_imports_and_code_are_as_tvms_linter_wants_them(tmp_path):
    root = copy_converter("tvm", tmp_path)
    tests = root / "tests/python/relax/test_frontend_onnx.py"
    tests.parent.mkdir(parents=True)
    tests.write_text("import numpy as np\nfrom onnx import helper\n\nimport tvm\n\n\ndef test_abs():\n    pass\n")
    (root / "ruff.toml").write_text('line-length = 100\nlint.isort.known-first-party = ["tvm"]\n')
    planned = scaffold(root, ["CenterCropPad"])["CenterCropPad"]
    assert b"from ..common import autopad\nfrom . import function_body\n" in planned.changes[0].after
    for command in (["format", "--diff", *planned.files], ["check", "--select=I,E501", *planned.files[1:]]):
        subprocess.run([sys.executable, "-m", "ruff", *command], cwd=root, check=True)


def test_a_second_scaffold_reuses_the_helpers_of_the_first(tmp_path):
    root = copy_converter("onnx2tf-1", tmp_path)
    second = scaffold(root, ["Swish", "CastLike"])["CastLike"]
    assert second.files == ["onnx2tf/ops/CastLike.py", "tests/test_tf_converter_ops.py"]
    assert second.changes[1].after.count(b"def one_node_case") == 1
