"""Regression tests from reproducers, run in the real converters."""

import ast
import json
import shutil

import msgspec
import pytest

from bot.cli import main
from bot.core.bugs import Bug
from bot.core.errors import UsageError
from bot.scaffold import Verification, verify
from bot.scaffold.regressions import fails_as_reported, plan_regression
from tests.reproduce.networks import chain
from tests.reproduce.planting import planted_copy
from tests.support import converter_python, on_request, site_packages

ONNX = {
    "model_format": "onnx",
    "text": '<ir_version: 9, opset_import: ["": 18]>\ng (float[2,3] "/a/x:0") => (float[2,3] y) {\n'
    '  s = Sin("/a/x:0")\n  y = Mul(s, w)\n}',
    "constants": [{"name": "w", "dtype": "float32", "shape": [3], "values": ["1", "2", "-0.5"]}],
    "feeds": [{"name": "/a/x:0", "dtype": "float32", "shape": [2, 3], "bounds": ["-1", "1"]}],
    "outputs": ["y"],
}
FLOAT = 'attr { key: "%s" value { type: DT_FLOAT } }'
GRAPHDEF = {
    "model_format": "graphdef",
    "text": f"""node {{ name: "x" op: "Placeholder" {FLOAT % "dtype"}
  attr {{ key: "shape" value {{ shape {{ dim {{ size: 3 }} }} }} }} }}
node {{ name: "w" op: "Const" {FLOAT % "dtype"} }}
node {{ name: "s" op: "Sin" input: "x" {FLOAT % "T"} }}
node {{ name: "y" op: "Mul" input: "s" input: "w" {FLOAT % "T"} }}""",
    "constants": ONNX["constants"],
    "feeds": [{"name": "x:0", "dtype": "float32", "shape": [3], "bounds": ["-1", "1"]}],
    "outputs": ["y:0"],
}
SINE_AS_COSINE = """

@tf_op("Sin")
class Planted:
    @classmethod
    def version_9(cls, ctx, node, **kwargs):
        node.type = "Cos"
"""


def bug_with(sketch, **fields):
    common = {"outcome": "differs", "error": "The results differ.", "op": "Sin", "signature": "0" * 16}
    return msgspec.convert(common | {"sketch": {"arguments": [], "tolerance": 0.001} | sketch} | fields, Bug)


def planted_tf2onnx(folder):
    shutil.copytree(site_packages("tf2onnx") / "tf2onnx", folder / "tf2onnx")
    with (folder / "tf2onnx/onnx_opset/math.py").open("a") as file:
        file.write(SINE_AS_COSINE)
    return folder


@on_request
@pytest.mark.parametrize("environment", ["onnx2tf-2", "tf2onnx"])
def test_the_test_fails_with_the_bug_and_passes_without(environment, tmp_path):
    if environment == "tf2onnx":
        root, bug = planted_tf2onnx(tmp_path), bug_with(GRAPHDEF, opset=11)
    else:
        root, bug = planted_copy(environment, tmp_path), bug_with(ONNX, opset=18)
    planned, python = plan_regression(bug, root), converter_python(environment)

    with_the_bug = verify(planned, python)

    assert fails_as_reported(bug, with_the_bug), with_the_bug.log
    assert f"{planned.location.path}:{planned.location.line}" in planned.summary
    assert verify(planned._replace(root=site_packages(environment)), python).verified == "passed"


@on_request
def test_the_command_reduces_a_model_and_writes_a_test_that_raises_its_error(tmp_path, capsys):
    root = planted_copy("tvm", tmp_path / "tvm")
    model = chain(tmp_path / "model.onnx", {3: "OUT = Softplus(IN)", 4: "OUT = Cos(IN)"})
    options = ["--source", str(root), "--python", str(converter_python("tvm")), "--format", "json"]

    assert main(["scaffold", "--reproducer", str(model), *options]) == 0

    report = json.loads(capsys.readouterr().out)
    assert (report["op"], report["result"], report["verified"]) == ("Cos", "regression", "failed")
    assert "ZeroDivisionError" in report["reason"] and report["test_notes"][0] == "It fails as the reproducer did."
    assert "def test_cos_regression" in (root / report["files"][0]).read_text()


@pytest.mark.parametrize("text", ['"""; exit(); """', "ends in a backslash \\", "\" \\\" '' {{ 7 * 7 }}"])
def test_a_models_text_and_names_stay_literals(text):
    sketch = ONNX | {"text": text, "feeds": [ONNX["feeds"][0] | {"name": text + "'''\n"}]}
    [change] = plan_regression(bug_with(sketch), site_packages("tvm")).changes
    test = ast.parse(change.after).body[-1]
    texts = [node.value for node in ast.walk(test) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    assert {text, text + "'''"} <= {found.strip() for found in texts}


def test_another_error_is_not_taken_for_the_reported_one():
    bug = bug_with(ONNX, outcome="fails-to-convert", error="ValueError: Dynamic pads are not supported yet.")
    assert not fails_as_reported(bug, Verification("failed", "AttributeError: no attribute 'parser'"))


def test_an_op_without_a_handler_is_no_regression():
    with pytest.raises(UsageError, match="no handler to test"):
        plan_regression(bug_with(ONNX, op="Det"), site_packages("tvm"))
