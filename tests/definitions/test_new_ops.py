"""An op is called custom only where the definitions are as new as the model."""

import pytest

from bot import scan
from tests.models.samples import binary

GRAPH = """
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_STRING }} }} }}
node {{ name: "used" op: "Identity" input: "x" attr {{ key: "T" value {{ type: DT_STRING }} }} }}
node {{ name: "y" op: "{op}" input: "x" }}
versions {{ producer: {producer} }}
"""
ONNX = """ir_version: 10 opset_import {{ version: {opset} }} opset_import {{ domain: "own" version: 1 }}
graph {{ node {{ op_type: "Novel" domain: "{domain}" input: "x" output: "y" }} output {{ name: "y" }}
        input {{ name: "x" type {{ tensor_type {{ elem_type: 1 shape {{ dim {{ dim_value: 2 }} }} }} }} }} }}"""


def scan_graph(folder, op, producer, **options):
    (folder / "m.pbtxt").write_text(GRAPH.format(op=op, producer=producer))
    return scan(folder / "m.pbtxt", **options).models[0]


def is_called_custom(model):
    return any("does not define" in finding.message for finding in model.findings)


@pytest.mark.parametrize(
    ("op", "producer", "custom"),
    [("DecodeWebP", 2474, False), ("DecodeJxl", 2474, False), ("Novel", 99_999, False), ("Novel", 2129, True)],
)
def test_a_new_tensorflow_op_blocks_but_is_not_called_custom(op, producer, custom, tmp_path):
    model = scan_graph(tmp_path, op, producer)
    assert [finding.op for finding in model.blockers] == [op]
    assert is_called_custom(model) == custom


def test_an_unused_op_of_a_newer_tensorflow_is_unchecked(tmp_path):
    model = scan_graph(tmp_path, "Novel", 99_999, outputs=["used:0"])
    assert [(finding.op, finding.status) for finding in model.findings] == [("Novel", "unchecked")]


@pytest.mark.parametrize(("opset", "domain", "custom"), [(99, "", False), (99, "own", True), (17, "", True)])
def test_an_op_of_a_newer_opset_is_not_called_custom(opset, domain, custom, tmp_path):
    (tmp_path / "m.onnx").write_bytes(binary("onnx", ONNX.format(opset=opset, domain=domain)))
    (model,) = scan(tmp_path / "m.onnx", converter="tvm").models
    assert "Novel" in [finding.op for finding in model.blockers]
    assert is_called_custom(model) == custom
