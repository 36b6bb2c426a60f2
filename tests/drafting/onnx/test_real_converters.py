"""Scaffolds for ONNX ops, run in real onnx2tf and TVM."""

import re

import pytest

from bot.catalog.choice import Choice
from bot.core.errors import UsageError
from bot.scaffold import has_working_handler, plan
from tests.drafting.onnx.checkouts import copy_converter, failures, scaffold
from tests.support import converter_python

WORKING = {
    "onnx2tf-1": ["Swish", "CastLike", "CenterCropPad", "GroupNormalization", "RotaryEmbedding"],
    "onnx2tf-2": ["Swish", "RMSNormalization"],
    "tvm": ["Swish", "Celu", "CenterCropPad", "HannWindow", "NegativeLogLikelihoodLoss", "CausalConvWithState"],
}
TEMPLATES = {"onnx2tf-1": ["Scan", "DFT"], "onnx2tf-2": ["Scan"], "tvm": ["Det"]}
# Takes the place of two generated tests.
AFTER_A_TRANSPOSE = """
def after_a_transpose(call):
    model = onnx.parser.parse_model(f'''<ir_version: 9, opset_import: ["": 24]>
        square (float[1, 4, 4] x0) => (float[1, 4, 4] y0) <float[4] scale = {{1, 2, 3, 4}}>
        {{ turned = Transpose<perm = [0, 2, 1]>(x0) y0 = {call} }}''')
    feeds = {"x0": sample_input("float32", [1, 4, 4])}
    check_in_tf_converter(onnx.shape_inference.infer_shapes(model), feeds, reference_outputs(model, feeds))

def test_tf_converter_swish():
    after_a_transpose("Swish(turned)")

def test_tf_converter_rms_normalization():
    after_a_transpose("RMSNormalization(turned, scale)")
"""


@pytest.mark.parametrize("environment", WORKING)
def test_function_bodies_pass_and_templates_fail_with_their_own_message(environment, tmp_path):
    root = copy_converter(environment, tmp_path)
    working, templates = WORKING[environment], TEMPLATES[environment]
    before = Choice(source=root).registry()
    assert [op for op in working + templates if has_working_handler(op, before)] == working

    plans = scaffold(root, working + templates)
    assert [op for op, each in plans.items() if each.result == "working"] == working

    after = Choice(source=root).registry()
    assert [op for op in plans if after.supports(op)] == working
    assert all(after.handlers[op][0].stub for op in templates)
    messages = {op: f"NotImplementedError: The {op} handler is only a template" for op in templates}
    assert failures(environment, root, plans) == dict.fromkeys(working) | messages


def test_a_layout_that_cannot_be_known_is_refused_unless_it_does_not_matter(tmp_path):
    root = copy_converter("onnx2tf-1", tmp_path)
    plans = scaffold(root, ["Swish", "RMSNormalization"])
    tests = root / plans["Swish"].files[-1]
    tests.write_text(tests.read_text() + AFTER_A_TRANSPOSE)
    found = failures("onnx2tf-1", root, plans)
    assert found["Swish"] is None
    assert "Cannot tell the layout of turned" in found["RMSNormalization"]


def test_a_body_converts_at_an_opset_whose_axes_are_attributes(tmp_path):
    root = copy_converter("tvm", tmp_path)
    op = "NegativeLogLikelihoodLoss"
    plans = scaffold(root, [op])
    tests = root / plans[op].files[-1]
    text, count = re.subn(rf'"{op}", \d+', f'"{op}", 12', tests.read_text())
    tests.write_text(text)
    assert (count, failures("tvm", root, plans)) == (1, {op: None})


def test_a_wrong_handler_fails_its_test(tmp_path):
    root = copy_converter("tvm", tmp_path)
    plans = scaffold(root, ["Swish"])
    frontend = root / plans["Swish"].files[0]
    frontend.write_text(frontend.read_text().replace("attributes = dict(attr)", 'attributes = {**attr, "alpha": 1.0}'))
    assert "Not equal to tolerance" in failures("tvm", root, plans)["Swish"]


def test_the_search_proves_a_match_and_refuses_a_likeness(tmp_path):
    root = copy_converter("tvm", tmp_path, without=["Sign", "Scatter", "Asinh"])
    python = converter_python("tvm")
    found = plan("Sign", root, python=python)
    assert (found.result, found.match) == ("working", "relax.op.sign")
    assert plan("Sign", root, match=found.match).changes == found.changes
    assert plan("Sign", root).result == "template"
    assert plan("Det", root, python=python).result == "template"
    with pytest.raises(UsageError, match="not a candidate"):
        plan("Sign", root, match="__import__('os').system")
