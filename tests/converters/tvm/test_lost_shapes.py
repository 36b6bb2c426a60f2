"""Where TVM loses a shape, which ops pass that on, and which then crash: each is tried on the real importer."""

import shlex
import subprocess

import onnx
import pytest

from bot import scan
from bot.converters.tvm import RELAX_FRONTEND
from bot.converters.tvm.relax import lost_shapes
from bot.converters.tvm.relax.shape_needs import SHAPE_NEEDS
from conformance.labelling import judge
from tests.converters.tvm.frontends import relax_checkout
from tests.support import converter_python, site_packages

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64[1] at0 = {0}, int64[1] at1 = {1}, int64[1] at2 = {2},
    int64[2] flat = {4,-1}, int64[2] copied = {0,16}, int64[4] whole = {1,4,2,2}, int64[4] twice = {1,1,2,2},
    int64[8] pads = {0,0,0,0,0,0,1,1}, int64[1,1] spot = {0}, float half = {0.5}, float[4] ones = {1,1,1,1},
    float[2] two = {1,1}, float[4] scales = {1,1,2,2}, float[4,1,1,1] w = {1,1,1,1}, float[2,2] square = {1,0,0,1},
    int8 level = {0}, int64[1,1,1,1] corner = {0}, float[1,1,1,1] dot = {1}, float[1,1,1,2] grid = {0,0}"""
# `a` is half of `x`, as PyTorch writes `chunk`. `m` is half of a matrix.
CHUNKS = """s = Shape(x) c = Gather(s, at1) end = Div(c, at2) a = Slice(x, at0, end, at1) m = Slice(p, at0, end, at1)
    b = Cast<to=9>(a)"""
INPUTS = "float[1,8,2,2] x, float[2,8] p, float[1,4,2,2] u"
MEASURE = "k = Shape(a)"

# By op: nodes that make `t` of a tensor without a shape.
PASSING = {
    **{op: f"t = {op}(a)" for op in lost_shapes.UNARY},
    **{op: f"t = {op}(u, a)" for op in lost_shapes.FROM_ANY_INPUT},
    **{op: f"t = {op}(b, b)" for op in ("And", "Or", "Xor")},
    **{op: f"t = {op}(a, at0)" for op in lost_shapes.WITH_GIVEN_AXES},
    "Cast": "t = Cast<to=11>(a)",
    "Not": "t = Not(b)",
    "Mod": "t = Mod<fmod=1>(u, a)",
    "Where": "t = Where(b, u, u)",
    "Concat": "t = Concat<axis=1>(u, a)",
    "Gather": "i = Cast<to=7>(m) t = Gather(u, i)",
    "Gemm": "t = Gemm(square, m)",
    "GridSample": "t = GridSample(a, grid)",
    "BatchNormalization": "t = BatchNormalization(a, ones, ones, ones, ones)",
    "Conv": "t = Conv<group=4>(a, w)",
    "ConvTranspose": "t = ConvTranspose(a, w)",
    "CumSum": "t = CumSum(a, one)",
    "QuantizeLinear": "t = QuantizeLinear(a, half, level)",
    "DequantizeLinear": "q = QuantizeLinear(a, half, level) t = DequantizeLinear(q, half, level)",
    "Dropout": "t = Dropout(a)",
    "LayerNormalization": "t = LayerNormalization(a, two, two)",
    "ScatterElements": "t = ScatterElements(a, corner, dot)",
    "ScatterND": "t = ScatterND(a, spot, u)",
    "Slice": "t = Slice(a, at0, at1, at1)",
    "Split": "r, t = Split<axis=1, num_outputs=2>(a)",
    "TopK": "r, t = TopK(a, at1)",
    "Transpose": "t = Transpose(a)",
}
# name: (the op that crashes, nodes)
CASES = {
    **{f"through_{op}": ("Flatten", f"{nodes} y = Flatten(t)") for op, nodes in PASSING.items()},
    **{op: (op, f"y = {op}(a)") for op in ("ArgMax", "ArgMin", "GlobalAveragePool", "GlobalMaxPool", "Hardmax")},
    **{op: (op, f"y = {op}<kernel_shape=[2,2]>(a)") for op in ("AveragePool", "LpPool", "MaxPool")},
    **{op: (op, f"y = {op}<blocksize=2>(a)") for op in ("DepthToSpace", "SpaceToDepth")},
    "Clip": ("Clip", "y = Clip(a, half)"),
    "Conv": ("Conv", 'y = Conv<group=4, auto_pad="SAME_UPPER">(a, w)'),
    "Einsum": ("Einsum", 'y = Einsum<equation="ij,jk->ik">(square, m)'),
    "Expand": ("Expand", "y = Expand(a, whole)"),
    "GroupNormalization": ("GroupNormalization", "y = GroupNormalization<num_groups=2>(a, ones, ones)"),
    "InstanceNormalization": ("InstanceNormalization", "y = InstanceNormalization(a, ones, ones)"),
    "PRelu": ("PRelu", "y = PRelu(a, dot)"),
    "Pad": ("Pad", "y = Pad(a, pads)"),
    "Pad_reflect": ("Pad", 'y = Pad<mode="reflect">(a, pads)'),
    "Pad_edge": ("Pad", 'y = Pad<mode="edge">(a, pads)'),
    "Resize": ("Resize", "y = Resize(a, , scales)"),
    "Tile": ("Tile", "y = Tile(a, twice)"),
    "Reshape_rest": ("Reshape", "y = Reshape(a, flat)"),
    "Reshape_copy": ("Reshape", "y = Reshape(a, copied)"),
    "Reshape_joined": ("Reshape", "j = Concat<axis=0>(at1, flat) y = Reshape(a, j)"),
    "measured_Cast": ("Cast", f"{MEASURE} y = Cast<to=1>(k)"),
    "measured_Concat": ("Concat", f"{MEASURE} y = Concat<axis=0>(k, at1)"),
    "measured_ConstantOfShape": ("ConstantOfShape", f"{MEASURE} y = ConstantOfShape(k)"),
    "measured_Expand": ("Expand", f"{MEASURE} y = Expand(dot, k)"),
    "measured_Gather": ("Gather", f"{MEASURE} y = Gather(k, one)"),
    "measured_Slice": ("Slice", f"{MEASURE} y = Slice(k, at0, at1)"),
    "measured_Reshape": (None, f"{MEASURE} y = Reshape(u, k)"),
    "restated": (None, "t = Reshape(a, whole) y = Flatten(t)"),
    "reduced_wholly": (None, "t = ReduceSum(a) y = Flatten(t)"),
    "unclipped": (None, "y = Clip(a)"),
    "constant_bounds": (None, "t = Slice(x, at0, at2, at1) y = Flatten(t)"),
    "shape_and_tensor": ("Concat", "y = Concat<axis=0>(s, end)"),
}
POSITIONS = "s = Shape(x) n = Gather(s, one) r = Range(zero, n, one) f = Cast<to=1>(r) column = Unsqueeze(f, at1)"
RANGE_CASES = {
    "positions_added": ("Flatten", "t = Add(x, f) y = Flatten(t)"),
    "positions_multiplied_out": (
        "Flatten",
        "row = Unsqueeze(f, at0) o = MatMul(dot, row) t = Mul(o, x) y = Flatten(t)",
    ),
    "two_ranges": ("Flatten", "again = Range(zero, n, one) t = Less(r, again) y = Flatten(t)"),
    "one_range": (None, "t = Less(f, column) v = Add(f, column) z = Mul(v, v) y = Flatten(z)"),
    "measured_range": (None, "k = Shape(r) e = Expand(half, k) t = Add(e, f) y = Flatten(t)"),
    "against_one": (None, "t = Add(dot, f) y = Flatten(t)"),
}


def save(path, inputs, nodes, output="y"):
    text = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => ({output}) <{CONSTANTS}> {{ {nodes} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def findings(path, **options):
    return scan(path, **options or {"converter": "tvm"}).models[0].findings


def test_every_entry_of_the_tables_has_a_case():
    passing = lost_shapes.FROM_ANY_INPUT | lost_shapes.FROM_FIRST_INPUT | lost_shapes.WITH_GIVEN_AXES
    assert passing - PASSING.keys() == {"Shape"}  # which the measured cases have
    assert {op for rule in SHAPE_NEEDS for op in rule.ops} == {op for op, _ in CASES.values() if op}


def test_the_scan_and_the_real_importer_stop_at_the_same_op(tmp_path):
    expected = {}
    for name, (op, nodes) in CASES.items():
        expected[save(tmp_path / f"{name}.onnx", INPUTS, f"{CHUNKS} {nodes}")] = op
    for name, (op, nodes) in RANGE_CASES.items():
        for kind, inputs in {"fixed": "float[2,5] x", "open": "float[b,t] x"}.items():
            expected[save(tmp_path / f"{name}_{kind}.onnx", inputs, f"{POSITIONS} {nodes}")] = op
    wanted = {path.name: [op] if op else [] for path, op in expected.items()}
    labels = judge("tvm", tmp_path, [{"file": name} for name in wanted])
    assert {name: label["blockers"] for name, label in zip(wanted, labels, strict=True)} == wanted
    reports = scan(list(expected), converter="tvm").models
    assert {report.name: [finding.op for finding in report.blockers] for report in reports} == wanted


def test_the_finding_names_the_place_of_the_loss_and_its_remedy_works(tmp_path):
    fixed = save(tmp_path / "fixed.onnx", INPUTS, f"{CHUNKS} t = Relu(a) y = Flatten(t)", "float[1,16] y")
    dynamic = save(tmp_path / "open.onnx", "float[b,t] x", f"{POSITIONS} t = Add(x, f) y = Flatten(t)", "float[b,t] y")
    for path, place in ((fixed, "`Slice` node `a`"), (dynamic, "`Add` node `t`")):
        (finding,) = findings(path)
        assert place in finding.found
        command = finding.advice.split("`")[1].replace("NAME:1,3,224,224", "x:2,5")
        command = command.replace("model.onnx", path.name).replace("folded.onnx", f"folded_{path.name}")
        python = converter_python("onnx2tf-2")
        subprocess.run([python, "-m", *shlex.split(command)], cwd=tmp_path, check=True, capture_output=True)
    labels = judge("tvm", tmp_path, [{"file": "folded_fixed.onnx"}, {"file": "folded_open.onnx"}])
    assert [label["outcome"] for label in labels] == ["converts", "converts"]


def test_folding_is_not_advised_for_bounds_that_depend_on_the_data(tmp_path):
    path = save(tmp_path / "m.onnx", f"{INPUTS}, int64[1] n", "a = Slice(x, at0, n, at1) y = Flatten(a)")
    (finding,) = findings(path)
    assert "`Reshape`" in finding.advice
    assert "onnxsim" not in finding.advice


def test_one_loss_is_reported_once(tmp_path):
    path = save(tmp_path / "m.onnx", INPUTS, f"{CHUNKS} t = Tile(a, twice) y = Flatten(a)")
    assert [finding.op for finding in findings(path)] == ["Tile"]


@pytest.mark.parametrize(("nodes", "doubted"), [("y = Relu(a)", ["Relu"]), ("y = Reshape(a, whole)", [])])
def test_an_op_that_computes_without_a_shape_may_not_compile(nodes, doubted, tmp_path):
    path = save(tmp_path / "m.onnx", INPUTS, f"{CHUNKS.removesuffix('b = Cast<to=9>(a)')} {nodes}")
    assert [(finding.op, finding.status) for finding in findings(path)] == [(op, "unchecked") for op in doubted]


def test_nothing_is_lost_once_the_handler_states_its_result_s_shape(tmp_path):
    text = (site_packages("tvm") / RELAX_FRONTEND).read_text()
    text = text.replace("return relax.op.dynamic_strided_slice(", "return with_shape(")
    path = save(tmp_path / "m.onnx", INPUTS, f"{CHUNKS} y = Flatten(a)")
    assert not findings(path, source=relax_checkout(tmp_path, text))
