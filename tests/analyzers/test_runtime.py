import json
import subprocess

import onnxruntime
import pytest
import tensorflow as tf
from onnx import TensorProto

from bot import scan
from tests.analyzers.builders import write_graphdef, write_onnx
from tests.support import converter_python, triage_model

DTYPES = [
    getattr(TensorProto, name) for name in ("FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "INT8", "INT16", "INT32", "UINT8")
]


def runtime_findings(path, **options):
    return [finding for finding in scan(path, **options).models[0].findings if finding.kind == "runtime"]


def loads(path):
    try:
        onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    except Exception:
        return False
    return True


@pytest.mark.parametrize(("op", "arity"), [("Atan", 1), ("Relu", 1), ("Elu", 1), ("Add", 2), ("Max", 2), ("Pow", 2)])
def test_a_kernel_is_missing_just_when_onnxruntime_refuses_the_model(tmp_path, op, arity):
    refused = 0
    for opset in (13, 17):
        for dtype in DTYPES:
            path = write_onnx(tmp_path / "m.onnx", op, opset, {f"x{n}": (dtype, [2]) for n in range(arity)})
            refused += not loads(path)
            assert bool(runtime_findings(path, converter="tvm")) != loads(path), (opset, dtype)
    assert refused


@pytest.mark.parametrize("opset", [18, 22])
def test_a_function_body_stands_in_for_a_kernel_until_the_schema_outgrows_it(tmp_path, opset):
    path = write_onnx(tmp_path / "m.onnx", "Elu", opset, {"x": (TensorProto.DOUBLE, [2])})
    assert loads(path) == (opset == 18) == (not runtime_findings(path, converter="tvm"))


@pytest.mark.parametrize("shape", [[4], [4, 1]])
def test_reverse_sequence_needs_two_axes(tmp_path, shape):
    inputs = {"x": (TensorProto.FLOAT, shape), "lengths": (TensorProto.INT64, [1])}
    path = write_onnx(tmp_path / "m.onnx", "ReverseSequence", 13, inputs)
    expected = [] if loads(path) else [("ReverseSequence", "violated")]
    assert bool(expected) == (len(shape) == 1)
    assert [(finding.op, finding.status) for finding in runtime_findings(path)] == expected
    assert ("onnxruntime needs an input of rank 2" in triage_model(path, "onnx2tf")) == bool(expected)


CONVERT_AND_LOAD = """
import json, sys, onnxruntime, tensorflow as tf, tf2onnx
def loads(path):
    graph = tf.compat.v1.GraphDef.FromString(open(path, "rb").read())
    model, _ = tf2onnx.convert.from_graph_def(graph, input_names=["x:0"], output_names=["y:0"], opset=15)
    try:
        return bool(onnxruntime.InferenceSession(model.SerializeToString()))
    except Exception:
        return False
print(json.dumps([loads(path) for path in sys.argv[1:]]))
"""


def test_the_nodes_that_tf2onnx_writes_are_judged_as_onnxruntime_judges_them(tmp_path):
    cases = [
        (tf.math.erf, tf.float32),
        (tf.math.erf, tf.float64),
        (lambda x: tf.math.atan2(x, x + 1), tf.float64),  # made of several nodes
        (lambda x: tf.reduce_sum(x, 1), tf.uint8),
        (lambda x: tf.reshape(x, [-1]), tf.int32),  # the handler casts the shape
        (lambda x: tf.nn.max_pool2d(x, 2, 2, "SAME"), tf.int16),  # and here the data
        (lambda x: tf.bitwise.left_shift(x, x), tf.int32),
    ]
    paths = [
        write_graphdef(tmp_path / f"{n}.pb", build, x=(dtype, [1, 4, 4, 2])) for n, (build, dtype) in enumerate(cases)
    ]
    command = [converter_python("tf2onnx"), "-c", CONVERT_AND_LOAD, *paths]
    loaded = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert set(loaded) == {True, False}
    assert [not runtime_findings(path) for path in paths] == loaded
