"""What a scan does not predict of Relax is unchecked, and an input that needs folding is said to."""

import subprocess

import onnx
import pytest

from bot import scan
from conformance.labelling import judge
from tests.support import converter_python

CONSTANTS = "int64[2,2] table = {0,1,0,1}, int64[1] rest = {-1}, float[4,4] w = {1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1}"
# name: (the op that is unchecked, and at which the real importer fails; inputs; nodes)
CASES = {
    "two_names": ("Sum", "float[p,4] a, float[q,4] b", "y = Sum(a, b)"),
    "two_names_further_on": ("Min", "float[p,4] a, float[q,4] b", "r = Relu(a) m = MatMul(b, w) y = Min(r, m)"),
    "third_input": ("Mean", "float[p,4] a, float[3,4] b", "y = Mean(a, a, b)"),
    "one_name": (None, "float[p,4] a, float[p,4] b", "r = Relu(a) m = MatMul(b, w) s = Add(r, m) y = Max(s, a)"),
    "no_names": (None, "float[?,4] a, float[?,4] b", "y = Max(a, b)"),
    "broadcast": (None, "float[p,1] a, float[1,q] b", "y = Max(a, b)"),
    "quantized_to_4_bits": ("QuantizeLinear", "float[2] a, float s, int4 z", "y = QuantizeLinear(a, s, z)"),
    "quantized_to_8_bits": (None, "float[2] a, float s, int8 z", "y = QuantizeLinear(a, s, z)"),
    "half_precision": ("Selu", "float16[2] a", "y = Selu(a)"),
    "integer_norm": ("ReduceL2", "int32[2] a", "y = ReduceL2(a)"),
}


def save(path, inputs, nodes, output="y"):
    text = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => ({output}) <{CONSTANTS}> {{ {nodes} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def constraints(path):
    return [finding for finding in scan(path, converter="tvm").models[0].findings if finding.kind == "constraint"]


def test_the_real_importer_fails_where_a_finding_is_expected(tmp_path):
    files = [{"file": save(tmp_path / f"{name}.onnx", *case[1:]).name} for name, case in CASES.items()]
    refused = [label["blockers"] for label in judge("tvm", tmp_path, files)]
    assert refused == [[op] if op else [] for op, *_ in CASES.values()]


@pytest.mark.parametrize("name", CASES)
def test_what_is_not_predicted_is_unchecked(name, tmp_path):
    op, inputs, nodes = CASES[name]
    found = [(finding.op, finding.status) for finding in constraints(save(tmp_path / "m.onnx", inputs, nodes))]
    assert found == ([(op, "unchecked")] if op else [])


def test_an_input_that_follows_from_constants_needs_folding_and_that_works(tmp_path):
    nodes = "t = ReduceMax<keepdims=0>(table, rest) p = Tile(t, two) y = Pad(x, p)"
    path = save(tmp_path / "m.onnx", "float[2,2] x", f"two = Constant<value=int64[1] {{2}}>() {nodes}", "float[4,4] y")
    (finding,) = constraints(path)
    assert finding.found == "`p` follows from constants alone, but the converter does not fold it"
    assert "onnxsim" in finding.advice
    folding = [converter_python("onnx2tf-2"), "-m", "onnxsim", path, tmp_path / "folded.onnx"]
    subprocess.run(folding, check=True, capture_output=True)
    labels = judge("tvm", tmp_path, [{"file": path.name}, {"file": "folded.onnx"}])
    assert [label["outcome"] for label in labels] == ["blocked", "converts"]


def test_an_input_that_depends_on_the_data_is_computed_at_run_time(tmp_path):
    (finding,) = constraints(save(tmp_path / "m.onnx", "float[2,2] x, int64[4] n", "p = Abs(n) y = Pad(x, p)"))
    assert "computed at run time" in finding.found
