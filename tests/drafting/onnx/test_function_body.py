"""The module that is copied into a converter to expand function bodies."""

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from bot.drafting.onnx.function_body import Step, Value, expand
from bot.drafting.onnx.harness import one_node_case, sample_input

FLOAT = np.dtype("float32")


def expanded(op, opset, inputs, attributes=(), lacking=()):
    node = Step(op, opset, dict(attributes), inputs, [Value("y", None, ())])
    return expand(node, lambda name: name not in lacking)


def evaluate(steps, result, feeds):
    for step in steps:
        feeds |= {value.name: value.constant for value in step.inputs if value.constant is not None}
        inputs, outputs = ([value.name for value in values] for values in (step.inputs, step.outputs))
        node = helper.make_node(step.op, inputs, outputs, **step.attributes)
        feeds |= zip(outputs, ReferenceEvaluator(node, opsets={"": step.opset}).run(None, feeds), strict=True)
    return feeds[result.name]


def test_only_work_on_the_data_is_left():
    inputs = [Value("x", FLOAT, (None, 4, 3)), Value("scale", FLOAT, (3,))]
    steps, _ = expanded("RMSNormalization", 23, inputs)
    assert [step.op for step in steps] == ["Mul", "ReduceMean", "Add", "Sqrt", "Div", "Mul"]
    assert steps[1].inputs[1].constant.tolist() == [2]
    assert steps[1].outputs[0].shape == (None, 4, 1)


def test_constants_are_folded_at_the_bodys_own_opset():
    """At opset 12, Unsqueeze takes its axes as an attribute."""
    inputs = [Value("x", FLOAT, (2, 3)), Value("target", np.dtype("int64"), (2,), np.array([2, 0]))]
    steps, _ = expanded("NegativeLogLikelihoodLoss", 12, inputs)
    assert (steps[0].op, steps[0].inputs[1].constant.tolist()) == ("GatherElements", [[2], [0]])


@pytest.mark.parametrize(("lacking", "kept"), [((), True), (("Elu",), False)])
def test_an_inner_op_without_a_handler_is_expanded_too(lacking, kept):
    data = sample_input("float32", [2, 3])
    steps, [result] = expanded("Celu", 18, [Value("x", FLOAT, data.shape)], {"alpha": 2.0}, lacking)
    assert ("Elu" in [step.op for step in steps]) == kept
    expected = one_node_case("Celu", 18, [data], {"alpha": 2.0})[2][0]
    np.testing.assert_allclose(evaluate(steps, result, {"x": data}), expected, atol=1e-6)


def test_constant_inputs_leave_a_constant():
    steps, [window] = expanded("HannWindow", 17, [Value("size", np.dtype("int64"), (), np.array(4))])
    assert not steps
    np.testing.assert_allclose(window.constant, [0, 0.5, 1, 0.5], atol=1e-5)


@pytest.mark.parametrize(
    ("op", "opset", "inputs", "attributes", "message"),
    [
        ("HannWindow", 17, [Value("size", np.dtype("int64"), ())], {}, "needs constants"),
        (
            "GroupNormalization",
            21,
            [Value("x", FLOAT, (None, 4, 3)), Value("scale", FLOAT, (4,)), Value("bias", FLOAT, (4,))],
            {"num_groups": 2},
            "static shapes",
        ),
        ("Softmax", 11, [Value("x", FLOAT, (2, 3))], {}, "no body for Softmax at opset 11"),
    ],
)
def test_what_cannot_be_expanded_is_refused(op, opset, inputs, attributes, message):
    with pytest.raises(NotImplementedError, match=message):
        expanded(op, opset, inputs, attributes)
