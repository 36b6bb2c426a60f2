"""Verdicts on small models, each checked against what the real importer does."""

import onnx
import pytest

from bot import scan
from bot.converters.tvm import RELAX_FRONTEND
from bot.converters.tvm.relax.rules import RULES
from conformance.labelling import judge
from tests.converters.onnx2tf.cases import Case
from tests.converters.tvm.frontends import relax_checkout
from tests.support import site_packages

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64[1] at0 = {0}, int64[1] at1 = {1}, int64[1] at2 = {2},
    int64[1] at4 = {4}, int64[1] rest = {-1}, int64[8] pads = {0,0,0,0,0,0,1,1}, int64[4] big = {1,4,12,12},
    int64[2] wide = {12,12}, float half = {0.5}, float[2] onoff = {0,1}, float[4] ones = {1,1,1,1},
    float[2] twice = {2,2}, float[4] scales = {1,1,2,2}, float[0] none = {}, float[6] row = {1,2,3,4,5,6},
    int64[0] nothing = {}"""
FIXED, BATCHED, OPEN = "float[1,4,6,6] x", "float[N,4,6,6] x", "float[N,4,H,W] x"
BRANCHES = "y = If(c) <then_branch = a () => (t) {{ {} }}, else_branch = b () => (e) {{ e = Identity(x) }}>"
SIZES = "s = Shape(x) lead = Slice(s, at0, at2) sizes = Concat<axis=0>(lead, wide) y = Resize(x, , , sizes)"

# name: (the op that blocks, opset, inputs, nodes)
CASES = {
    "k_input": ("TopK", 17, f"{FIXED}, int64[1] k", "y, i = TopK(x, k)"),
    "k_added": (None, 17, FIXED, "k = Add(at1, at1) y, i = TopK(x, k)"),
    "k_reduced": ("TopK", 17, FIXED, "k = ReduceMax(at2) y, i = TopK(x, k)"),
    "k_concatenated": ("TopK", 17, FIXED, "k = Concat<axis=0>(at2) y, i = TopK(x, k)"),
    "k_fixed_dimension": (None, 17, BATCHED, "s = Shape(x) k = Slice(s, at1, at2) y, i = TopK(x, k)"),
    "k_open_dimension": ("TopK", 17, BATCHED, "s = Shape(x) k = Slice(s, at0, at1) y, i = TopK(x, k)"),
    "shape_multiplied": ("Mul", 17, FIXED, "s = Shape(x) y = Mul(s, at2)"),
    "shape_cast_first": (None, 17, FIXED, "s = Shape(x) c = Cast<to=7>(s) y = Mul(c, at2)"),
    "reshape_by_dimensions": (
        None,
        17,
        BATCHED,
        "s = Shape(x) n = Gather(s, zero) u = Unsqueeze(n, at0) t = Concat<axis=0>(u, rest) y = Reshape(x, t)",
    ),
    "reshape_by_input": ("Reshape", 17, f"{FIXED}, int64[2] t", "y = Reshape(x, t)"),
    "unused_op": ("Det", 17, FIXED, "d = Det(x) y = Relu(x)"),
    "op_in_branch": ("Det", 17, f"{FIXED}, bool c", BRANCHES.format("t = Det(x)")),
    "outer_constant_in_branch": (None, 17, f"{FIXED}, bool c", BRANCHES.format("t = CumSum(x, one)")),
    "guard_in_branch": ("CumSum", 17, f"{FIXED}, bool c, int64 k", BRANCHES.format("t = CumSum(x, k)")),
    "wrap_too_early": ("Pad", 18, FIXED, 'y = Pad<mode="wrap">(x, pads)'),
    "wrap": (None, 19, FIXED, 'y = Pad<mode="wrap">(x, pads)'),
    "pad_value_input": ("Pad", 18, f"{FIXED}, float v", "y = Pad(x, pads, v)"),
    "squeeze_open": ("Squeeze", 17, BATCHED, "r = Relu(x) y = Squeeze(r, at0)"),
    "squeeze_fixed": (None, 17, FIXED, "r = Relu(x) y = Squeeze(r, at0)"),
    "unknown_rank": ("LRN", 17, "float[] x", "r = Relu(x) y = LRN<size=3>(r)"),
    "cast_to_string": ("Cast", 17, FIXED, "y = Cast<to=8>(x)"),
    "constant_as_number": ("Constant", 17, FIXED, "y = Constant<value_int=3>()"),
    "empty_list": ("ReduceMean", 17, FIXED, "y = ReduceMean<axes: ints = []>(x)"),
    "strings": ("Identity", 17, "string[2] x", "y = Identity(x)"),
    "shift": (None, 17, "uint8[2] x", 'y = BitShift<direction="LEFT">(x, x)'),
    "scatter_deprecated": ("Scatter", 11, "float[2] x, int64[2] i", "y = Scatter(x, i, x)"),
    "slice_by_attributes": ("Slice", 9, FIXED, "y = Slice<starts=[0], ends=[1]>(x)"),
    "pool_indices": ("MaxPool", 17, FIXED, "y, i = MaxPool<kernel_shape=[2,2]>(x)"),
    "max_pool_same": ("MaxPool", 17, BATCHED, 'y = MaxPool<kernel_shape=[2,2], auto_pad="SAME_UPPER">(x)'),
    "average_pool_same": (None, 17, BATCHED, 'y = AveragePool<kernel_shape=[2,2], auto_pad="SAME_UPPER">(x)'),
    "training_outputs": (
        "BatchNormalization",
        9,
        FIXED,
        "y, a, b, c, d = BatchNormalization(x, ones, ones, ones, ones)",
    ),
    "skip_sum": ("SkipLayerNormalization", 17, FIXED, "y, a, b, c = SkipLayerNormalization(x, x, row, row, row)"),
    "pow_mixed": ("Pow", 17, FIXED, "y = Pow(x, one)"),
    "pow": (None, 17, FIXED, "y = Pow(x, half)"),
    "resize_fixed": (None, 17, FIXED, SIZES),
    "resize_batched": ("Resize", 17, BATCHED, SIZES),
    "resize_axes": ("Resize", 18, FIXED, "y = Resize<axes=[2,3]>(x, , twice)"),
    "resize_empty_scales": ("Resize", 11, FIXED, "y = Resize(x, none, none, big)"),
    "upsample": ("Upsample", 9, FIXED, "y = Upsample(x, scales)"),
    "expand_open": ("Expand", 17, BATCHED, "y = Expand(x, at1)"),
    "max_open": ("Max", 17, OPEN, "y = Max(x, row)"),
    "max_batched": (None, 17, BATCHED, "y = Max(x, row)"),
    "unpool_size": ("MaxUnpool", 17, f"{FIXED}, int64[1,4,6,6] i", "y = MaxUnpool<kernel_shape=[2,2]>(x, i, big)"),
    "one_hot_float": ("OneHot", 17, "int64[2] x", "d = Add(half, half) y = OneHot(x, d, onoff)"),
    "constant_in_sequence": (None, 17, FIXED, "s = SequenceConstruct(at1) k = SequenceAt(s, zero) y, i = TopK(x, k)"),
    "input_in_sequence": (
        "TopK",
        17,
        f"{FIXED}, int64[1] n",
        "s = SequenceConstruct(n) k = SequenceAt(s, zero) y, i = TopK(x, k)",
    ),
    "filled_scalar": ("ConstantOfShape", 17, FIXED, "y = ConstantOfShape<value=float[1] {1}>(nothing)"),
    "filled_vector": (None, 17, FIXED, "y = ConstantOfShape<value=float[1] {1}>(at2)"),
    "dimension_times_vector": ("Mul", 17, BATCHED, "s = Shape(x) n = Gather(s, zero) y = Mul(n, wide)"),
    "dimension_times_number": (None, 17, BATCHED, "s = Shape(x) n = Gather(s, zero) m = Mul(n, one) y = Relu(x)"),
    "onnx_attention": ("Attention", 23, FIXED, "y = Attention(x, x, x)"),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relax")
    for name, (_, opset, inputs, nodes) in CASES.items():
        text = f'<ir_version: 9, opset_import: ["": {opset}]> g ({inputs}) => (y) <{CONSTANTS}> {{ {nodes} }}'
        onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    return folder


def blockers(path, **choice):
    (report,) = scan(path, **choice).models
    return [finding.op for finding in report.blockers]


def test_the_expected_verdicts_are_those_of_the_real_importer(models):
    labels = judge("tvm", models, [{"file": f"{name}.onnx"} for name in CASES])
    converts = {name: label["outcome"] == "converts" for name, label in zip(CASES, labels, strict=True)}
    assert converts == {name: op is None for name, (op, *_) in CASES.items()}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_names_the_op_that_blocks(models, name):
    op = CASES[name][0]
    assert blockers(models / f"{name}.onnx", converter="tvm") == ([op] if op else [])


def test_a_finding_names_the_input_and_links_the_guard(models):
    (finding,) = scan(models / "k_input.onnx", converter="tvm").models[0].blockers
    line = (site_packages("tvm") / finding.source.path).read_text().splitlines()[finding.source.line - 1]
    assert (finding.message, line.split()[0]) == ("input `K` must be a constant", "raise")


def test_a_sparse_initializer_blocks_the_op_that_reads_it(tmp_path):
    path = Case("Tile", "y = Tile(x, k)", sparse={"k": [1, 1]}).save(tmp_path / "sparse.onnx")
    (label,) = judge("tvm", tmp_path, [{"file": path.name}])
    assert blockers(path, converter="tvm") == label["blockers"] == ["Tile"]


def test_a_long_condition_has_plain_words(models):
    (finding,) = scan(models / "squeeze_open.onnx", converter="tvm").models[0].blockers
    assert finding.message == "an axis that it removes must have a fixed length of 1"


def test_every_written_rule_applies_to_the_current_release(models):
    registry = scan(models / "pow.onnx", source=site_packages("tvm")).models[0].registry
    for rule in RULES:
        assert all(rule.fails in [guard.fails for guard in registry.handler(op).guards] for op in rule.ops)


def test_verdicts_follow_edits_of_the_frontend(models, tmp_path):
    text = (site_packages("tvm") / RELAX_FRONTEND).read_text()
    folding = "class ReduceMax(OnnxOpConverter):\n"
    folding += "    @classmethod\n    def _impl_v13(cls, bb, inputs, attr, params):\n        return relax.const(2)\n"
    text = text.replace("class ReduceMax(OnnxOpConverter):\n", folding)
    text = text.replace("shape_compatible_ops = [", 'shape_compatible_ops = ["Mul",')
    text = text.replace("class Pow(BinaryBase):\n", "class Pow(BinaryBase):\n    casts = True\n")
    paths = [models / f"{name}.onnx" for name in ("k_reduced", "shape_multiplied", "pow_mixed", "k_input")]
    reports = scan(paths, source=relax_checkout(tmp_path, text)).models
    assert [report.verdict for report in reports] == ["clear", "clear", "clear", "blocked"]
