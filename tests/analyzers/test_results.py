"""An ONNX file that tf2onnx or keras2onnx wrote, judged as onnxruntime judges it."""

import onnx
import onnxruntime
import pytest

from bot import scan
from tests.support import SHARED, needs_shared


def save(folder, nodes, *, opset=15, inputs="float[2] x", output="float[2] y", writer="tf2onnx", version="1.17.0 None"):
    header = f'ir_version: 8, opset_import: ["": {opset}], producer_name: "{writer}", producer_version: "{version}"'
    onnx.save(onnx.parser.parse_model(f"<{header}> g ({inputs}) => ({output}) {{ {nodes} }}"), folder / "m.onnx")
    return folder / "m.onnx"


def report(path, converter="tf2onnx"):
    return scan(path, converter=converter).models[0]


def loads(path):
    try:
        onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors share no other base
        return False
    return True


BRANCHES = "then_branch = a () => (float[2] t) { t = Erfc(x) }, else_branch = b () => (float[2] e) { e = Relu(x) }"
# name: (nodes, options of `save`, the finding's op and kind)
CASES = {
    "sound": ("y = Relu(x)", {}, None),
    "no_handler": ("y = Erfc(x)", {}, ("Erfc", "unsupported")),
    "tflite": ("y = TFL_GELU(x)", {}, ("TFL_GELU", "unsupported")),
    "custom": ("y = MyOwnOp(x)", {}, ("MyOwnOp", "unsupported")),
    "in_a_branch": (f"y = If(c) <{BRANCHES}>", {"inputs": "float[2] x, bool c"}, ("Erfc", "unsupported")),
    "low_opset": ("y = Cumsum(x, x)", {"opset": 9}, ("Cumsum", "opset")),
    "refused_by_its_handler": ("y = Relu6(x)", {}, ("Relu6", "runtime")),
    "tensorflow_attribute": ("y = Squeeze<squeeze_dims=[0]>(x)", {"inputs": "float[1,2] x"}, ("Squeeze", "runtime")),
    "no_kernel": ("y = Erf(x)", {"inputs": "double[2] x", "output": "double[2] y"}, ("Erf", "runtime")),
    "of_the_runtime": ("y = LayerNormalization(x, x)", {}, None),
    "saved_again": ("y = Erfc(x)", {"writer": "onnx.quantize"}, ("Erfc", "unsupported")),
}


@pytest.mark.parametrize("name", CASES)
def test_there_is_a_finding_just_where_onnxruntime_refuses_the_file(name, tmp_path):
    nodes, options, expected = CASES[name]
    path = save(tmp_path, nodes, **options)
    found = report(path)
    assert found.is_result
    assert [(finding.op, finding.kind) for finding in found.findings] == ([expected] if expected else [])
    assert loads(path) == (expected is None)


def test_only_an_op_of_the_framework_needs_a_handler(tmp_path):
    findings = report(save(tmp_path, "a = Erfc(x) b = TFL_GELU(a) y = MyOwnOp(b)")).findings
    assert {finding.op: finding.needs_handler for finding in findings} == {
        "Erfc": True,
        "TFL_GELU": True,
        "MyOwnOp": False,
    }


def test_an_op_that_came_after_the_file_s_release_is_cured_by_an_upgrade(tmp_path):
    (old,) = report(save(tmp_path, "y = Atan2(x, x)", version="1.5.1")).findings
    (new,) = report(save(tmp_path, "y = Atan2(x, x)")).findings
    assert old.advice.endswith("upgrade.")
    assert "original model" in new.advice


def test_keras2onnx_s_result_is_judged_by_its_own_handlers(tmp_path):
    (finding,) = report(save(tmp_path, "y = Zeta(x, x)", writer="keras2onnx"), "keras2onnx").blockers
    assert finding.op == "Zeta"


def test_another_exporter_s_model_is_still_the_wrong_format(tmp_path):
    found = report(save(tmp_path, "y = Relu(x)", writer="pytorch"))
    assert found.verdict == "unreadable"
    assert "ONNX's format" in found.error


@needs_shared
def test_a_real_result_with_a_leftover():
    assert [finding.op for finding in report(SHARED / "field/faults/converted_with_leftover.zip").blockers] == [
        "TFL_GELU"
    ]
