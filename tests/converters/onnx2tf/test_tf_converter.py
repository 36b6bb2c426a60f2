"""The tf_converter backend, in the releases that added Scan and DFT and rewrote Col2Im."""

import shutil

import pytest

from bot.catalog.releases import release_source
from bot.converters.table import CONVERTERS
from tests.converters.onnx2tf.cases import Case, blockers, real_blockers, report


def dft(blocked, shape, body="y = DFT(x)"):
    return Case("DFT" * blocked, body, f"(float[{shape}] x) => (float[A,B,2] y)", opset=17)


def col2im(blocked, shape, result, image, block):
    signature = f"(float[{shape}] x) => (float[{result}] y)"
    return Case("Col2Im" * blocked, "y = Col2Im(x, image, block)", signature, {"image": image, "block": block})


def loop(blocked, trips, condition):
    body = "b(int64 i, bool go, float[2,4] v) => (bool on, float[2,4] r) { on = Not(go) r = Neg(v) }"
    return Case("Loop" * blocked, f"y = Loop({trips}, {condition}, x) <body = {body}>", constants={"n": 2, "t": True})


def scanning_loop(blocked, start):
    results = "(bool on, float[2,4] r, float[2,4] s) { on = Identity(go) r = Neg(v) s = Abs(v) }"
    body = f"a, all = Loop(n, t, {start}) <body = b(int64 i, bool go, float[2,4] v) => {results}> y = Add(x, a)"
    return Case("Loop" * blocked, body, constants={"n": 2, "t": True, "k": (2, 4)})


INDICES = "(float[2,4] x) => (int64[1,4] y)"
CASES = {
    "first_index": Case("", "y = ArgMax(x)", INDICES),
    "last_largest": Case("ArgMax", "y = ArgMax<select_last_index=1>(x)", INDICES),
    "last_smallest": Case("ArgMin", "y = ArgMin<select_last_index=1>(x)", INDICES),
    "reflected": Case("", 'y = Pad<mode="reflect">(x, p)', "(float[2,3] x) => (float[2,4] y)", {"p": [0, 0, 0, 1]}),
    "wrapped": Case("Pad", 'y = Pad<mode="wrap">(x, p)', "(float[2,3] x) => (float[2,4] y)", {"p": [0, 0, 0, 1]}, 19),
    "k_as_attribute": Case("TopK", "y, i = TopK<k=4>(x)", opset=9),
    "whole_loop": loop(False, "n", "t"),
    "for_loop": loop(True, "n", '""'),
    "while_loop": loop(True, '""', "t"),
    "scan_output": scanning_loop(True, "x"),
    "scan_output_of_constants": scanning_loop(False, "k"),
    "tensor": Case("", "k = Constant<value=float{2}>() a = Neg(k) y = Add(x, a)"),
    "number": Case("Constant", "k = Constant<value_float=2.0>() a = Neg(k) y = Add(x, a)"),
    "unused_number": Case("", "k = Constant<value_float=2.0>() y = Neg(x)"),
    "dft_real": dft(True, "1,8,1"),
    "dft_complex": dft(True, "1,8,2"),
    "dft_after_relu": dft(True, "1,8,1", "a = Relu(x) y = DFT(a)"),
    "dft_two_channels": dft(False, "1,2,3"),
    "col2im_square": col2im(False, "1,5,5", "1,1,5,5", [5, 5], [1, 5]),
    "col2im_oblong": col2im(True, "1,4,9", "1,1,4,4", [4, 4], [2, 2]),
    "col2im_3d": col2im(True, "1,10,12", "1,2,3,4,5", [3, 4, 5], [1, 1, 5]),
}
SCAN_AND_DFT = Case(
    "",
    "y, sums = Scan <num_scan_inputs = 1, body = b(float[1,2,2] sum, float[1,2,2] item) => (float[1,2,2] next, "
    "float[1,2,2] out) { spectrum = DFT(item) next = Add(sum, spectrum) out = Neg(next) }> (start, x)",
    "(float[1,2,2] start, float[3,1,2,2] x) => (float[1,2,2] y, float[3,1,2,2] sums)",
    opset=17,
)


def release(version):
    return release_source(CONVERTERS["onnx2tf"], version)


@pytest.mark.parametrize(("version", "missing"), [("1.29.16", "Scan DFT"), ("1.29.18", "DFT"), ("1.29.19", "")])
def test_scan_and_dft_are_missing_until_their_releases(version, missing, tmp_path):
    model = report(SCAN_AND_DFT, tmp_path, converter=f"onnx2tf=={version}")
    assert {(f.op, f.kind) for f in model.blockers} == {(op, "unsupported") for op in missing.split()}


@pytest.mark.parametrize("name", CASES)
def test_verdict_in_1_29_19(name, tmp_path):
    assert blockers(report(CASES[name], tmp_path, converter="onnx2tf==1.29.19")) == set(CASES[name].blockers.split())


def test_the_real_1_29_19_gives_these_verdicts(tmp_path):
    found = real_blockers(CASES, tmp_path, "onnx2tf-1", "--disable_model_save", source=release("1.29.19"))
    assert found == {name: set(case.blockers.split()) for name, case in CASES.items()}


def test_the_export_folds_what_onnxsim_left(tmp_path):
    cases = {
        "fed": Case("Acos", "a = Tanh(x) y = Acos(a)", ir_version=11),
        "unfed": Case("", "a = Tanh(k) b = Acos(a) y = Add(x, b)", constants={"k": (4,)}, ir_version=11),
    }
    ours = {name: blockers(report(case, tmp_path, converter="onnx2tf==1.29.16")) for name, case in cases.items()}
    assert ours == {"fed": {"Acos"}, "unfed": set()}
    assert [name for name, ops in real_blockers(cases, tmp_path, "onnx2tf-1").items() if ops] == ["fed"]


def test_a_finding_tells_of_the_moved_axes(tmp_path):
    (finding,) = report(CASES["dft_real"], tmp_path, converter="onnx2tf==1.29.19").findings
    assert "`[1, 1, 8]`, once onnx2tf has moved its channels last" in finding.found


def test_axes_in_an_open_order_are_unchecked(tmp_path):
    case = dft(False, "1,8", "a = Unsqueeze(x, axes) y = DFT(a)")._replace(constants={"axes": [2]})
    assert {f.status for f in report(case, tmp_path, converter="onnx2tf==1.29.19").findings} == {"unchecked"}


@pytest.mark.parametrize(("ir_version", "left"), [(10, set()), (11, {"CenterCropPad"})])
def test_nothing_is_folded_in_a_file_too_new_for_onnxsim(ir_version, left, tmp_path):
    case = Case("", "a = CenterCropPad(k, s) y = Add(x, a)", constants={"k": (6,), "s": [4]}, ir_version=ir_version)
    assert blockers(report(case, tmp_path, converter="onnx2tf==1.29.16")) == left


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("dft_real", "DFT.py", "last_dim_static == 2:\n            real", "last_dim_static >= 2:\n            real"),
        ("col2im_3d", "Col2Im.py", "k_h = input_block_shape[0]", "k_h = input_block_shape[-2]"),
    ],
)
def test_extracted_and_written_guards_follow_an_edit(name, file, old, new, tmp_path):
    source = shutil.copytree(release("1.29.19"), tmp_path / "source")
    assert report(CASES[name], tmp_path, source=source).blockers
    edited = shutil.copytree(source, tmp_path / "edited")
    handler = edited / "onnx2tf" / "ops" / file
    handler.write_text(handler.read_text().replace(old, new))
    assert not report(CASES[name], tmp_path, source=edited).blockers


def test_an_op_that_crashes_inside_tensorflow_is_unchecked(tmp_path):
    case = Case("", "y = ReduceSumSquare(x)", "(float[2,4] x) => (float[1,1] y)")
    findings = report(case, tmp_path, converter="onnx2tf==1.29.16").findings
    assert [(finding.op, finding.status) for finding in findings] == [("ReduceSumSquare", "unchecked")]
