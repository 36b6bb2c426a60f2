"""Each rewrite keeps a model's inputs and results, and does what its remedy says."""

import numpy as np
import onnx
import pytest

from bot.reproduce import reproduce
from bot.reproduce.onnx import guest
from tests.reproduce.networks import write
from tests.support import converter_python

SPECTRUM = """spectrum (float[1, 40, 1] signal) => (float[1, 7, 9, 2] bins) {
    step = Constant<value = int64 {4}>()  bins = STFT(signal, step, window) }"""
WINDOW = {"window": np.hanning(16).astype("float32")}
PARTS = """parts (float[batch, 6, 4] x, float[2] unused) => (float[batch, 8, 4] y) {
    shape = Shape<start = 1, end = 2>(x)
    one = Constant<value = int64[1] {1}>()
    back = Constant<value = int64[1] {-2}>()
    odd = Slice(x, shape, one, one, back)
    left, right = Split<axis = 1>(x)
    soft = Celu(left)
    joined = Concat<axis = 1>(odd, soft, right)
    y = Relu(joined) }"""


@pytest.fixture
def rewritten(tmp_path, monkeypatch):
    def rewritten(text, rewrite, weights=None):
        """The ops of the copy, or None. `guest.rewritten` itself compares the results."""
        for folder in ("whole/given", "copy"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / "whole")
        whole = guest.whole(str(write(tmp_path / "whole/given/m.onnx", text, weights)), [], [], None, None, {})
        monkeypatch.chdir(tmp_path / "copy")
        copy = guest.rewritten(str(tmp_path / "whole"), rewrite, 1e-3)
        if copy is None:
            return None
        assert [value["name"] for value in copy["inputs"]] == [value["name"] for value in whole["inputs"]]
        onnx.checker.check_model("model.onnx", full_check=True)
        return [step["op"] for step in copy["steps"]]

    return rewritten


def test_a_shape_is_folded_only_once_it_is_fixed(rewritten):
    assert rewritten(PARTS, "fold") is None
    assert rewritten(PARTS, "fix-shapes fold") == ["Slice", "Split", "Celu", "Concat", "Relu"]


def test_slices_and_splits_become_gathers(rewritten):
    assert rewritten(PARTS, "fix-shapes fold gather-parts") == [*["Gather"] * 3, "Celu", "Concat", "Relu"]


def test_operands_are_fenced(rewritten):
    assert rewritten(PARTS, "fix-shapes fold fence-Relu")[-5:] == ["Reshape", "Neg", "Neg", "Reshape", "Relu"]


def test_an_op_is_written_out_if_it_has_a_definition(rewritten):
    assert "Celu" not in rewritten(PARTS, "expand-Celu")
    assert rewritten(PARTS, "expand-Split") is None
    assert "Conv" in rewritten(SPECTRUM, "expand-STFT", WINDOW)


def test_a_rewrite_that_changes_the_results_is_dropped(rewritten, monkeypatch):
    def corrupt(model, _feeds):
        model.graph.node[-1].op_type = "Abs"
        return model

    monkeypatch.setitem(guest.rewrites.REWRITES, "corrupt", corrupt)

    assert rewritten(PARTS, "corrupt") is None


def test_only_the_remedy_that_works_is_reported(tmp_path):
    model = write(tmp_path / "m.onnx", SPECTRUM, WINDOW)

    report = reproduce(model, python=converter_python("onnx2tf-2"), output=tmp_path, offline=True)

    assert [failure.op for failure in report.failures] == ["STFT"]
    [remedy] = [remedy for remedy in report.remedies if remedy.kind != "backend"]  # that depends on the cache
    assert (remedy.kind, remedy.model, remedy.command) == ("rewrite", "fixed.onnx", "onnx2tf -i fixed.onnx")
    assert "`STFT`" in remedy.text


def test_a_model_is_cut_before_an_op_that_nothing_helps_with(tmp_path):
    text = "net (float[2, 3, 3] x) => (float[2] y) { a = Relu(x)  b = Tanh(a)  y = Det(b) }"

    report = reproduce(write(tmp_path / "m.onnx", text), python=converter_python("tvm"), output=tmp_path)

    [remedy] = report.remedies
    assert (remedy.kind, remedy.model, remedy.file) == ("cut", None, "part.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / remedy.file).graph.node] == ["Relu", "Tanh"]


def test_names_lose_their_leading_slash(rewritten):
    assert rewritten(PARTS, "plain-names")
    assert not any(node.name.startswith("/") for node in onnx.load("model.onnx").graph.node)
