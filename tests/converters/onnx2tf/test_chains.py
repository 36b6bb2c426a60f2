"""Verdicts of flatbuffer_direct that take more than one op, each checked against the real converter."""

import numpy as np
import pytest

from bot.catalog.choice import Choice
from bot.converters.onnx2tf.pipeline import prepare
from bot.core.prepared import Request
from bot.models.files import read_path
from conformance.labelling import judge
from tests.converters.onnx2tf.cases import Case, blockers, report

IMAGE = "(float[1,4,3,3] x) => (float[1,4,3,3] y)"
NORMALIZED = "GroupNormalization<num_groups=2>(x, w, w)"
BOXES = "(float[1,6,4] boxes, float[1,3,6] classes) => (int64[n,3] y, float[6,1] flat)"
CONSTANTS = {"w": (4,), "most": [2], "at1": [1], "column": [6, 1], "row": [1, 6]}


def normalization(blocked, body, signature=IMAGE):
    return Case(blocked, body, signature, CONSTANTS, opset=21, ir_version=10)


def suppression(blocked, best, flat="Flatten<axis=2>(best)"):
    body = f"best = {best} scores = Unsqueeze(best, at1) y = NonMaxSuppression(boxes, scores, most) flat = {flat}"
    return Case(blocked, body, BOXES, CONSTANTS)


BEST = "ReduceMean<keepdims=0>(classes, at1)"
CASES = {
    "normalized_inside": normalization("GroupNormalization", f"n = {NORMALIZED} y = Sigmoid(n)"),
    "normalized_last": normalization("", f"n = {NORMALIZED} y = Identity(n)"),
    "normalized_and_output": normalization("", f"n = {NORMALIZED} y = Sigmoid(n)", f"{IMAGE[:-1]}, float[1,4,3,3] n)"),
    "scores_flattened": suppression("NonMaxSuppression", BEST),
    "scores_reshaped": suppression("", BEST, "Reshape(best, column)"),
    "fold_of_an_expanded_op": Case(
        "HardSwish",
        "a = HardSwish(k) c = Cast<to=1>(a) y = Add(x, c)",
        "(float[4] x) => (float[4] y)",
        {"k": np.ones(4)},
        opset=17,
    ),
    "pooled_and_flattened": Case(
        "LpPool",
        "p = LpPool<kernel_shape=[2,2]>(x) y = Flatten<axis=4>(p)",
        "(float[1,4,3,3] x) => (float[16,1] y)",
    ),
}
# The scan cannot decide these, and the converter refuses each.
OPEN = {
    "narrowed": Case(
        "BitwiseXor", "i = Cast<to=7>(x) y = BitwiseXor(i, j)", "(float[2] x, int64[2] j) => (int64[2] y)"
    ),
    "axis_handed_on": Case(
        "NonMaxSuppression",
        "best = ReduceMax(classes, at1) scores = Mul(best, half) y = NonMaxSuppression(boxes, scores, most)"
        " flat = Flatten<axis=3>(best)",
        BOXES,
        CONSTANTS | {"half": np.float32(0.5)},
    ),
}


def test_the_expected_blockers_are_those_of_the_real_converter(tmp_path):
    cases = CASES | OPEN
    files = [{"file": case.save(tmp_path / f"{name}.onnx").name} for name, case in cases.items()]
    labels = dict(zip(cases, judge("onnx2tf-2", tmp_path, files), strict=True))
    assert {name: " ".join(label["blockers"]) for name, label in labels.items()} == {
        name: case.blockers for name, case in cases.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_a_refusal_that_takes_a_second_op_is_named(name, tmp_path):
    assert blockers(report(CASES[name], tmp_path)) == set(CASES[name].blockers.split())


@pytest.mark.parametrize("name", OPEN)
def test_what_is_not_predicted_is_unchecked(name, tmp_path):
    findings = [f for f in report(OPEN[name], tmp_path).findings if f.kind == "constraint"]
    assert [(finding.op, finding.status) for finding in findings] == [(OPEN[name].blockers, "unchecked")]


def test_the_op_after_a_placeholder_is_unchecked_although_its_shape_is_declared(tmp_path):
    signature = "(float[1,4,3,3] x) => (float[1,4,2,2] y) <float[1,4,3,3] a>"
    model = report(Case("", "a = my.Glitter(x) y = LpPool<kernel_shape=[2,2]>(a)", signature), tmp_path)
    assert [(f.op, f.status) for f in model.findings] == [("Glitter", "violated"), ("LpPool", "unchecked")]


@pytest.mark.parametrize(("other", "expected"), [(2, [("If", "unchecked")]), (3, [])])
def test_a_constant_branch_that_reads_one_of_two_equal_constants_is_unchecked(other, expected, tmp_path):
    body = """m = Mul(x, a) y = If(c) <then_branch = t () => (float[2,4] r) { r = Add(m, b) },
        else_branch = e () => (float[2,4] s) { s = Neg(m) }>"""
    case = Case("", body, constants={"c": True, "a": np.float32(2), "b": np.float32(other)})
    assert [(f.op, f.status) for f in report(case, tmp_path).findings] == expected


def test_a_pooling_of_one_axis_is_checked_in_the_form_that_its_builder_passes_on(tmp_path):
    case = Case("", "y = LpPool<kernel_shape=[2], pads=[1,0]>(x)", "(float[1,2,5] x) => (float[1,2,5] y)")
    (model,) = read_path(case.save(tmp_path / "model.onnx"))
    (variant,) = prepare(model, Choice("onnx2tf").registry("onnx"), Request()).variants()
    node, tensors, _ = variant.site
    assert (node.op, node.attrs) == ("AveragePool", {"kernel_shape": [1, 2], "pads": [0, 1, 0, 0]})
    assert (tensors["x"].shape, variant.twist.is_certain) == ((1, 2, 1, 5), False)
