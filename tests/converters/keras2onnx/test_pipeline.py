from itertools import pairwise

import pytest

from tests.converters.tvm.graphs import findings, node

RELEASE = "keras2onnx==1.7.0"


@pytest.mark.parametrize(
    ("name", "op", "status"),
    [
        ("flip", "ReverseV2", "violated"),
        ("model/lambda_1/ReverseV2", "ReverseV2", "violated"),
        ("model/bidirectional_1/ReverseV2", "ReverseV2", None),
        ("bidirectional_1/ReverseV2", "ReverseV2", None),
        ("tagger/bidirectional_1/ReverseV2", "ReverseV2", "unchecked"),  # the model may be subclassed
        ("model/encoder/ReverseV2", "ReverseV2", "unchecked"),
        ("model/encoder/Zeta", "Zeta", "violated"),
    ],
)
def test_an_op_needs_a_handler_only_outside_the_layers_that_convert_whole(tmp_path, name, op, status):
    assert findings(tmp_path, node(name, op, "x", "c"), converter=RELEASE).get(op) == status


@pytest.mark.parametrize(("name", "status"), [("rate", "violated"), ("keras_learning_phase", "unchecked")])
def test_an_input_with_a_default_has_no_handler(tmp_path, name, status):
    nodes = node(name, "PlaceholderWithDefault", "c"), node("y", "Mul", "x", name)
    assert findings(tmp_path, *nodes, converter=RELEASE) == {"PlaceholderWithDefault": status}


@pytest.mark.parametrize(("axis", "expected"), [("c", {}), ("x", {"ExpandDims": "violated"})])
def test_a_value_that_a_handler_reads_must_be_constant(tmp_path, axis, expected):
    assert findings(tmp_path, node("y", "ExpandDims", "x", axis), converter=RELEASE) == expected


@pytest.mark.parametrize(("opset", "expected"), [(10, {"GatherNd": "violated"}), (11, {}), (None, {})])
def test_the_opset_is_checked_when_it_is_given(tmp_path, opset, expected):
    assert findings(tmp_path, node("y", "GatherNd", "x", "c"), converter=RELEASE, opset=opset) == expected


@pytest.mark.parametrize(("length", "expected"), [(14, {}), (15, {"ExpandDims": "unchecked"})])
def test_a_long_constant_expression_may_not_be_evaluated(tmp_path, length, expected):
    names = ["c", *(f"step{number}" for number in range(1, length))]
    steps = [node(name, "Identity", source) for source, name in pairwise(names)]
    assert findings(tmp_path, *steps, node("y", "ExpandDims", "x", names[-1]), converter=RELEASE) == expected
