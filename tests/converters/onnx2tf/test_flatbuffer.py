"""Each stage of the flatbuffer_direct backend, in twins that it refuses and converts."""

from dataclasses import replace

import numpy as np
import pytest

from bot import scan
from bot.analyzers.analysis import analyze
from bot.catalog.choice import Choice
from bot.converters.onnx2tf.pipeline import command
from bot.converters.onnx2tf.wordings import WORDINGS
from bot.core.prepared import Request
from bot.models.files import read_path
from tests.converters.onnx2tf.cases import MATRIX, Case, blockers, real_blockers, report

DYNAMIC = "(float[N,4] x) => (float[N,4] y)"
DOUBLE = "(double[2,4] x) => (double[2,4] y)"
SWITCHED = "(float[2,4] x, bool c) => (float[2,4] y)"
IMAGE = "(float[1,2,8,8] x) => (float[1,4,6,6] y)"
COLLECTING = "(float[2,4] x) => (float[2,4] y, float[N,2,4] all)"
AXIS_FROM_SHAPE = "s = Shape(x) n = Gather(s, i) a = Sub(n, m) y = CumSum(x, a)"
QUANTIZED = {"q": np.ones((4, 2, 3, 3), np.int8), "s": np.float32(0.1)}
REVERSAL = {"s": [-1], "e": [-(2**63) + 1], "a": [0], "b": [1]}
BATCH = "s = Shape(x) n = Gather(s, first)"
STATE = f"{BATCH} t = Concat<axis=0>(one, n, two) h = ConstantOfShape(t) a = Transpose<perm=[1,0,2]>(x)"
RECURRENT = f"{STATE} y = GRU<hidden_size=2>(a, w, r, , , h)"
GATES = {"first": [0], "one": [1], "two": [2], "w": (1, 6, 4), "r": (1, 6, 2)}
GROUPED = f"{BATCH} t = Concat<axis=0>(n, rest) a = Reshape(x, t) y = Conv<group=2>(a, w)"
BATCHES = "(float[N,4,4,4] x) => (float[N,4,2,8] y)"
FUNCTION = '<domain: "my", opset_import: ["": 18]> Block(a) => (b) { b = Relu(a) }'


def branches(then):
    return f"y = If(c) <then_branch = t() => (float[2,4] r) {{ {then} }}, else_branch = e() => (float[2,4] z) {{ z = Neg(x) }}>"  # noqa: E501


def loop(step, condition="t", collects=False):
    result, declared, computed = (", all", ", float[2,4] each", "each = Neg(r)") if collects else ("", "", "")
    body = f"b(int64 i, bool go, float[2,4] v) => (bool on, float[2,4] r{declared})"
    return f"y{result} = Loop(n, {condition}, x) <body = {body} {{ on = Identity(go) {step} {computed} }}>"


CASES = {
    "fixed_length": Case("", AXIS_FROM_SHAPE, DYNAMIC, {"i": 1, "m": 3}),
    "dynamic_length": Case("CumSum", AXIS_FROM_SHAPE, DYNAMIC, {"i": 0, "m": 1}),
    "size_is_not_folded": Case("CumSum", "n = Size(x) a = Sub(n, m) y = CumSum(x, a)", constants={"m": 7}),
    "folded": Case("", "a = Mod<fmod=1>(k, k) y = Add(x, a)", constants={"k": (4,)}),
    "random": Case("Mod", "k = RandomUniform<shape=[4]>() a = Mod<fmod=1>(k, k) y = Add(x, a)"),
    "contrib_op": Case("QuickGelu", "a = com.microsoft.QuickGelu(k) y = Add(x, a)", constants={"k": (4,)}),
    "simplified": Case("", "a = Sinh(k) b = PRelu(x, a) y = Gelu(b)", constants={"k": (4,)}, opset=20),
    "not_simplified": Case("PRelu", "a = Sinh(k) b = PRelu(x, a) y = Gelu(b)", constants={"k": (4,)}, opset=17),
    "unsorted": Case("PRelu", "y = PRelu(x, a) a = Sinh(k)", constants={"k": (4,)}),
    "dead_without_onnxsim": Case("", "unused = Sparkle(x) y = Relu(x)"),
    "dequantized_weights": Case("", "w = DequantizeLinear(q, s) y = Conv(x, w)", IMAGE, QUANTIZED),
    "computed_weights": Case("Conv", "v = DequantizeLinear(q, s) w = Relu(v) y = Conv(x, w)", IMAGE, QUANTIZED),
    "whole_power": Case("", "y = Pow(x, k)", DOUBLE, {"k": 2.0}),
    "other_power": Case("Pow", "y = Pow(x, k)", DOUBLE, {"k": 2.5}),
    "empty_padding": Case("", 'a = Pad<mode="wrap">(x, k) y = Neg(a)', constants={"k": [0] * 4}, opset=19),
    "one_reversal": Case("", "y = Slice(x, s, e, a, s)", constants=REVERSAL),
    "joined_reversals": Case("Slice", "r = Slice(x, s, e, a, s) y = Slice(r, s, e, b, s)", constants=REVERSAL),
    "slope_of_input": Case("", "y = PRelu(x, k)", "(float[3,4,5] x) => (float[3,4,5] y)", {"k": (5,)}),
    "slope_inside": Case("PRelu", "a = Neg(x) y = PRelu(a, k)", "(float[3,4,5] x) => (float[3,4,5] y)", {"k": (5,)}),
    "same_lower_1d": Case(
        "Conv", 'y = Conv<auto_pad="SAME_LOWER">(x, w)', "(float[1,2,8] x) => (float[1,4,8] y)", {"w": (4, 2, 2)}
    ),
    "implicit_einsum": Case("Einsum", 'y = Einsum<equation="ij,jk">(x, w)', constants={"w": (4, 4)}),
    "simple_branch": Case("", branches("r = Relu(x)"), SWITCHED),
    "other_branch": Case("If", branches("r = Exp(x)"), SWITCHED),
    "branch_not_taken": Case("", branches("r = Mod<fmod=1>(x, x)"), constants={"c": False}),
    "branch_taken": Case("Mod", branches("r = Mod<fmod=1>(x, x)"), constants={"c": True}),
    "captured_constant": Case("ReduceSum", branches("s = ReduceSum(x, a) r = Add(x, s)"), SWITCHED, {"a": [1]}),
    "while_loop": Case("", loop("r = Exp(v)"), constants={"n": 2, "t": True}),
    "while_counter": Case("CumSum", loop("r = CumSum(v, i)"), constants={"n": 2, "t": True}),
    "while_shared_axis": Case(
        "CumSum", f"z = CumSum(x, a) {loop('r = CumSum(z, a)')}", constants={"n": 2, "t": True, "a": 1}
    ),
    "unrolled_counter": Case("", loop("r = CumSum(v, i)", collects=True), COLLECTING, {"n": 2, "t": True}),
    "no_condition": Case("Loop", loop("r = Exp(v)", condition=""), constants={"n": 2}),
    "lone_part": Case("", "a = Concat<axis=0>(x) y = Neg(a)"),
    "empty_part": Case("", "a = Concat<axis=0>(x, k) y = Neg(a)", constants={"k": (0, 4)}),
    "empty_part_at_the_edges": Case("Concat", "y = Concat<axis=0>(x, k)", constants={"k": (0, 4)}),
    "number_folded": Case("", "k = Constant<value_float=2.0>() y = Add(x, k)"),
    "sparse_axis": Case("CumSum", "y = CumSum(x, k)", sparse={"k": [1]}),
    "lone_part_at_the_edges": Case("Concat", "y = Concat<axis=0>(x)"),
    "state_of_fixed_batch": Case("", RECURRENT, "(float[3,5,4] x) => (float[5,1,3,2] y)", GATES),
    "state_of_dynamic_batch": Case("GRU", RECURRENT, "(float[N,5,4] x) => (float[5,1,N,2] y)", GATES),
    "state_of_declared_shape": Case("GRU", RECURRENT, "(float[N,5,4] x) => (float[5,1,N,2] y) <float[1,N,2] h>", GATES),
    "one_computed_length": Case("", GROUPED, BATCHES, {"first": [0], "rest": [4, 2, 8], "w": (4, 2, 1, 1)}),
    "two_computed_lengths": Case("Conv", GROUPED, BATCHES, {"first": [0], "rest": [-1, 2, 8], "w": (4, 2, 1, 1)}),
    "fold_with_kernel": Case("", "a = Softsign(k) y = Add(x, a)", constants={"k": (4,)}, opset=17),
    "fold_without_kernel": Case("Softsign", "a = Softsign(k) y = Add(x, a)", DOUBLE, {"k": np.ones(4)}, opset=17),
    "failed_fold_undoes_the_others": Case(
        "Erf PRelu",
        "a = Erf(d) b = Cast<to=1>(a) c = Add(x, b) s = Sinh(k) y = PRelu(c, s)",
        constants={"d": np.ones(4), "k": (4,)},
    ),
    "failed_fold_that_nothing_needs": Case("", "a = Erf(d) s = Sinh(k) y = PRelu(x, s)", MATRIX, {"d": 1.0, "k": (4,)}),
    "float_condition": Case(
        "Mod", f"a = Sqrt(k) c = Less(a, k) {branches('r = Mod<fmod=1>(x, x)')}", constants={"k": np.float32(2)}
    ),
    "foreign_op_in_constant_branch": Case("If", branches("r = com.microsoft.FastGelu(x)"), constants={"c": True}),
    "captured_shape": Case("Reshape", branches("a = Reshape(x, s) r = Neg(a)"), SWITCHED, {"s": [2, 4]}),
    "sequence_in_loop": Case(
        "Loop", loop("s = SequenceConstruct(v) r = SequenceAt(s, i)"), constants={"n": 1, "t": True}
    ),
    "function": Case("Block", "y = my.Block(x)", functions=FUNCTION),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name, tmp_path):
    assert blockers(report(CASES[name], tmp_path)) == set(CASES[name].blockers.split())


def test_the_real_converter_gives_these_verdicts(tmp_path):
    expected = {name: set(case.blockers.split()) for name, case in CASES.items()}
    assert real_blockers(CASES, tmp_path, "onnx2tf-2") == expected


def test_a_constant_given_as_a_number_blocks_where_onnxsim_gives_up(tmp_path):
    case = CASES["number_folded"]._replace(signature="(float[2,4] x) => (float[] y)")
    assert blockers(report(case, tmp_path)) == {"Constant"}
    assert real_blockers({"number": case}, tmp_path, "onnx2tf-2")["number"]  # its error names no op


def test_a_refused_if_names_the_op_inside_it(tmp_path):
    (finding,) = report(CASES["other_branch"], tmp_path).findings
    assert finding.message.endswith("here a branch holds `Exp`")


def test_a_branch_on_a_value_that_is_not_computed_is_unchecked(tmp_path):
    case = Case("", f"a = Log(k) c = Less(a, k) {branches('r = Mod<fmod=1>(x, x)')}", constants={"k": np.float32(2)})
    assert [(f.op, f.status) for f in report(case, tmp_path).findings] == [("Mod", "unchecked")]


@pytest.mark.parametrize(("name", "exits_0"), [("other_power", True), ("random", False), ("same_lower_1d", False)])
def test_placeholders_are_mentioned_where_the_converter_writes_them(name, exits_0, tmp_path):
    assert any("status 0" in note for note in report(CASES[name], tmp_path).notes) == exits_0


def test_a_failing_onnxsim_is_explained(tmp_path):
    assert "it knows no `Gelu` at opset 17" in report(CASES["not_simplified"], tmp_path).notes[0]


def test_a_local_function_needs_inlining_and_no_handler(tmp_path):
    model = report(CASES["function"], tmp_path)
    assert not model.findings[0].needs_handler
    assert "inline_local_functions" in model.fixes[0].command


def test_a_type_that_tflite_lacks_blocks(tmp_path):
    (finding,) = report(Case("", "y = Relu(x)", "(bfloat16[2] x) => (bfloat16[2] y)"), tmp_path).blockers
    assert finding.found == "one is `bfloat16`"


def test_every_wording_belongs_to_a_guard_of_the_current_release():
    registry = Choice("onnx2tf").registry("onnx")
    used = {guard.message for (handler,) in registry.handlers.values() for guard in handler.guards}
    assert {words.requirement for wordings in WORDINGS for words in wordings.by_test.values()} <= used


def test_a_long_condition_has_plain_words(tmp_path):
    (finding,) = report(CASES["joined_reversals"], tmp_path).blockers
    assert finding.message == "a negative step is taken only to reverse one whole axis"


@pytest.mark.parametrize(
    ("last", "backend", "left"),
    [
        ("my.Sparkle(b)", "flatbuffer_direct", set()),
        ("Mod<fmod=1>(b, b)", "flatbuffer_direct", {"Mod"}),  # lowered before the cut, and it has no placeholder
        ("my.Sparkle(b)", "tf_converter", set()),
    ],
)
def test_a_cut_leaves_out_what_lies_beyond_it(last, backend, left, tmp_path):
    case = Case("", f"a = my.Glitter(x) b = Relu(a) y = {last}")
    assert blockers(report(case, tmp_path, backend=backend, inputs=["a"], outputs=["b"])) == left


def test_a_cut_at_an_unknown_tensor_spoils_only_that_model(tmp_path):
    paths = [CASES[name].save(tmp_path / f"{name}.onnx") for name in ("whole_power", "folded")]
    without, having = scan(paths, outputs=["a"]).models
    assert ("no tensor `a" in without.error, having.error) == (True, None)


def test_another_opset_is_said_to_be_ignored(tmp_path):
    assert [len(report(CASES["folded"], tmp_path, opset=opset).notes) for opset in (18, 9)] == [0, 1]


def test_a_registry_without_facts_is_enough(tmp_path):
    bare = replace(Choice("onnx2tf").registry("onnx"), facts={})
    (model,) = read_path(CASES["while_loop"].save(tmp_path / "model.onnx"))
    assert not analyze(model, bare, Request(outputs=("y",))).blockers


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("captured_shape", "`s` is a constant from outside the branch"),
        ("state_of_dynamic_batch", "--overwrite_input_shape"),
        ("two_computed_lengths", "--overwrite_input_shape"),
    ],
)
def test_a_finding_gives_the_cause_that_the_guard_does_not_know(name, said, tmp_path):
    (finding,) = report(CASES[name], tmp_path).blockers
    assert said in f"{finding.found} {finding.advice}"


def test_the_command_quotes_names_and_names_a_backend_that_is_not_the_default():
    registry = Choice("onnx2tf", backend="tf_converter").registry("onnx")
    assert command(registry, "onnx", Request(outputs=("a b",))) == (
        "onnx2tf -i model.onnx --tflite_backend tf_converter --output_names_to_interrupt_model_conversion 'a b'"
    )
