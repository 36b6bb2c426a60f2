"""Bugs planted in the real converters are pinned on their op, in a network of over a hundred nodes."""

import os
import subprocess

import onnx
import pytest

from bot.reproduce import reproduce
from tests.reproduce.networks import chain, in_a_branch, in_a_loop
from tests.reproduce.planting import planted_copy
from tests.support import converter_python

BUGS = {
    "wrong op": ({41: "OUT = Sin(IN)"}, "differs", ["Sin"]),
    "wrong attribute": ({40: "OUT = LeakyRelu<alpha = 0.5>(IN)"}, "differs", ["LeakyRelu"]),
    "does not load": ({27: "OUT = Exp(IN)"}, "fails-to-run", ["Exp"]),
    "abort": ({13: "OUT = Atan(IN)"}, "fails-to-convert", ["Atan"]),
    "pair": ({9: "OUT = Softplus(IN)", 23: "OUT = Cos(IN)"}, "fails-to-convert", ["Softplus", "Cos"]),
    "body": ({43: in_a_loop("Sin")}, "differs", ["Sin"]),
}
WITH_TENSORFLOW = BUGS if os.environ.get("OPTRIAGE_SLOW_TESTS") else ("wrong op",)


@pytest.fixture(scope="module", params=["tvm", "onnx2tf-2", "onnx2tf-1"])
def planted(request, tmp_path_factory):
    source = planted_copy(request.param, tmp_path_factory.mktemp(request.param))
    return {"source": source, "python": converter_python(request.param)}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_pinned_on_its_op(planted, bug, tmp_path):
    if planted["python"] == converter_python("onnx2tf-1") and bug not in WITH_TENSORFLOW:
        pytest.skip("each takes TensorFlow 15 seconds; set OPTRIAGE_SLOW_TESTS=1")
    inserted, outcome, ops = BUGS[bug]
    if bug == "body" and (planted["source"] / "tvm").exists():  # Relax has no Loop
        inserted = {43: in_a_branch("Sin")}

    report = reproduce(chain(tmp_path / "chain.onnx", inserted), **planted, output=tmp_path, quick=True)

    [failure] = report.failures
    assert (report.outcome, failure.op, list(failure.ops)) == (outcome, ops[-1], ops)
    assert failure.node == ("c" if bug == "body" else f"/t{max(inserted) + 1}/{ops[-1]}")
    onnx.checker.check_model(tmp_path / failure.model, full_check=True)
    if bug == "wrong op":  # the script that goes through every stage
        variables = {"PYTHONPATH": str(planted["source"])}
        shown = subprocess.run([planted["python"], tmp_path / failure.script], env=variables, capture_output=True)
        assert b"Mismatched elements" in shown.stderr
