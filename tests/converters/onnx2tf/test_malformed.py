"""A file may hold any nodes at all, and each stage must still end with a report."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, defs, helper, numpy_helper

from bot.catalog.choice import Choice
from bot.core.prepared import Request
from bot.models.files import read_stream
from bot.scanning import scan_model

OPS = """ArgMax BatchNormalization Concat Constant Conv Dropout Erf Expand Flatten Gather Identity If Inverse Log Loop
MaxPool Pad Pow Reshape Shape Slice Split"""
CONSTANTS = {"zero": [0], "pads": [0, 0, 1, 1] * 2, "text": np.array(["a"], object), "nan": [np.nan], "empty": []}

SCHEMAS = defs.get_all_schemas()

names = st.lists(st.sampled_from(["", "x", "t0", "t1", *CONSTANTS]), max_size=4)
values = st.sampled_from([0, 1.5, "text", [1, 1], ["a"], numpy_helper.from_array(np.zeros(2))])
attributes = st.dictionaries(st.sampled_from(["axis", "pads", "mode", "ratio", "value"]), values, max_size=1)


def declared(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2, "N", 4])


@st.composite
def graphs(draw, nested=False):
    nodes = []
    for op in draw(st.lists(st.sampled_from(OPS.split()), min_size=1, max_size=3)):
        keys = {"If": ["then_branch", "else_branch"], "Loop": ["body"]}.get(op, [])
        bodies = {key: draw(graphs(nested=True)) for key in keys if not nested and draw(st.integers(0, 4))}
        # Most nodes form a chain that ONNX's checker accepts, or onnxsim's stage would never run.
        least, most = next(((s.min_input, s.max_input) for s in SCHEMAS if s.name == op), (1, 1))
        operands = [nodes[-1].name if nodes else "x"][:most]
        operands += draw(
            st.lists(st.sampled_from([*CONSTANTS, "x"]), min_size=max(least - 1, 0), max_size=max(min(most, 5) - 1, 0))
        )
        name = f"t{len(nodes)}"
        node = helper.make_node(op, operands, [name], name, **bodies)
        if draw(st.integers(0, 4)) == 4:
            node = helper.make_node(op, draw(names), draw(names), name, **draw(attributes), **bodies)
        nodes.append(node)
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in CONSTANTS.items() if not nested]
    return helper.make_graph(nodes, "g", [declared("x")], [declared(nodes[-1].name)], weights)


@pytest.mark.parametrize("backend", ["flatbuffer_direct", "tf_converter"])
@settings(max_examples=100)
@given(graph=graphs(), opset=st.sampled_from([10, 18]))
def test_any_graph_gets_a_verdict(backend, graph, opset):
    proto = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)])
    (model,) = read_stream(io.BytesIO(proto.SerializeToString()), "model.onnx")
    assert scan_model(model, Choice("onnx2tf", backend=backend), Request()).verdict in ("blocked", "clear")
