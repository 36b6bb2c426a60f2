"""Every kind of command and option that a report on onnx2tf can print, run in the real converter."""

import re
import shlex
import subprocess

import onnx
import pytest

from bot import scan
from bot.catalog.releases import release_source
from bot.converters.table import CONVERTERS
from conformance.labelling import judge
from tests.converters.onnx2tf.cases import Case, blockers, report
from tests.converters.onnx2tf.test_flatbuffer import CASES
from tests.support import converter_python

RELEASES = {"onnx2tf-1": "onnx2tf==1.29.16", "onnx2tf-2": "onnx2tf==2.6.9"}
WEIGHTS = {"w": (4, 4), "k": (4, 4, 1, 1), "g": (4,)}
IMAGE = "(float[1,4,3,3] x) => (float[1,4,3,3] y)"
WITH_HEAD = "(float[2,4] x) => (float[2,4] y) <float[2,4] h>"
HEADS = {"onnx2tf-1": "h = CastLike(x, w)", "onnx2tf-2": "h = my.Sparkle(x)"}


def cuts(head):
    """By name: the model, and the names of its inner tensors where they are not the case's own."""
    both = Case("", f"{head} m = MatMul(h, w) y = my.Glitter(m)", WITH_HEAD, WEIGHTS)
    return {
        "tail": (Case("", "c = Conv(x, k) r = Relu(c) y = my.Glitter(r)", IMAGE, WEIGHTS), {}),
        "head": (Case("", f"{head} y = MatMul(h, w)", WITH_HEAD, WEIGHTS), {}),
        "both_with_exporters_names": (both, {"h": "head:0", "m": "/dense/MatMul_output_0"}),
    }


def save(case, path, names=None):
    names = names or {}
    model = onnx.load(case.save(path))
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    for node in model.graph.node:
        for tensors in (node.input, node.output):
            tensors[:] = [names.get(name, name) for name in tensors]
    for declared in model.graph.value_info:
        declared.name = names.get(declared.name, declared.name)
    onnx.save(model, path)
    return path


def printed_cut(path, converter):
    (model,) = scan(path, converter=converter).models
    assert model.blockers
    return next((fix.command for fix in model.fixes if fix.command.startswith("onnx2tf")), None)


def with_advised_option(case, path, converter, argument=""):
    """The plain command, with the option that the one blocker's advice names."""
    (finding,) = scan(case.save(path), converter=converter).models[0].blockers
    option = re.search("`(--.+?)`", finding.advice)[1]
    return {"file": path.name, "command": f"onnx2tf -i model.onnx {option} {argument}"}


def inlined(folder, environment):
    functions = '<domain: "my", opset_import: ["": 18]> Twice (a) => (b) { b = Add(a, a) }'
    (fix,) = report(Case("", "y = my.Twice(x)", functions=functions), folder, converter=RELEASES[environment]).fixes
    subprocess.run([converter_python(environment), *shlex.split(fix.command)[1:]], cwd=folder, check=True)
    return {"file": "inlined.onnx"}


@pytest.mark.parametrize("environment", RELEASES)
def test_every_kind_of_printed_command_converts(environment, tmp_path):
    converter = RELEASES[environment]
    runs = [inlined(tmp_path, environment)]
    for name, (case, names) in cuts(HEADS[environment]).items():
        path = save(case, tmp_path / f"{name}.onnx", names)
        command = printed_cut(path, converter)
        assert command
        runs.append({"file": path.name, "command": command})
    if environment == "onnx2tf-1":
        runs.append(with_advised_option(Case("", "y = Acos(x)"), tmp_path / "acos.onnx", converter))
    else:
        dynamic = CASES["state_of_dynamic_batch"]
        runs.append(with_advised_option(dynamic, tmp_path / "dynamic.onnx", converter, "x:1,5,4"))
    errors = {run["file"]: label["error"] for run, label in zip(runs, judge(environment, tmp_path, runs), strict=True)}
    assert errors == dict.fromkeys(errors, "")


def test_the_option_that_keeps_the_axes_converts(tmp_path):
    case = Case("", "y = DFT(x)", "(float[1,8,1] x) => (float[1,8,2] y)", opset=17)
    run = with_advised_option(case, tmp_path / "dft.onnx", "onnx2tf==1.29.19", "x")
    (label,) = judge("onnx2tf-1", tmp_path, [run], release_source(CONVERTERS["onnx2tf"], "1.29.19"))
    assert label["error"] == ""


@pytest.mark.parametrize("converter", RELEASES.values())
@pytest.mark.parametrize(
    "body",
    [
        "a = MatMul(x, w) b = my.Sparkle(a) c = MatMul(b, w) y = my.Glitter(c)",  # a blocker stays inside
        "m = MatMul(x, w) i = Identity(m) y = my.Glitter(i)",  # onnxsim removes the tensor
    ],
)
def test_no_cut_is_printed_that_would_fail(body, converter, tmp_path):
    assert printed_cut(save(Case("", body, constants=WEIGHTS), tmp_path / "m.onnx"), converter) is None


def test_an_early_cut_does_not_start_at_a_tensor_that_onnx_cannot_infer(tmp_path):
    case = Case("", "h = ai.onnx.ml.Normalizer(x) y = MatMul(h, w)", WITH_HEAD, WEIGHTS)
    path = save(case, tmp_path / "m.onnx")
    assert printed_cut(path, "onnx2tf==1.29.16") is None
    (finding,) = scan(path, converter="onnx2tf==1.29.16", inputs=["h"]).models[0].findings
    assert (finding.op, finding.status) == ("Normalizer", "unchecked")


def test_a_late_cut_does_not_end_at_a_tensor_that_may_be_renamed(tmp_path):
    case = Case("", "c = Conv(x, k) s = Sigmoid(c) d = Conv(x, k) e = my.Glitter(d) y = Mul(e, s)", IMAGE, WEIGHTS)
    assert printed_cut(save(case, tmp_path / "m.onnx"), "onnx2tf") is None


@pytest.mark.parametrize(("scale", "is_advised"), [("g", True), ("fed", False)])
def test_an_upgrade_is_advised_only_if_the_new_release_takes_the_model(scale, is_advised, tmp_path):
    signature = "(float[1,4,3,3] x, float[4] fed) => (float[1,4,3,3] y)"
    case = Case("", f"y = GroupNormalization<num_groups=2>(x, {scale}, g)", signature, WEIGHTS, 21, 10)
    old = report(case, tmp_path, converter="onnx2tf==1.29.16")
    assert blockers(old) == {"GroupNormalization"}
    assert [fix.command for fix in old.fixes] == ['pip install -U "onnx2tf>=2.6.9"'] * is_advised
    (label,) = judge("onnx2tf-2", tmp_path, [{"file": "model.onnx"}])
    assert (label["outcome"] == "converts") == is_advised
