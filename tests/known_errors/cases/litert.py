"""Runs onnx2tf, of either release, and then its result."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tests.known_errors.cases.harness import shell
from tests.known_errors.cases.onnx_models import expected, sample, save_model

FLOAT32 = "saved_model/model_float32.tflite"


def convert(options=""):
    shell(f"onnx2tf -i model.onnx {options}")


def without_downloads():
    """Its sample images come back as the page that a host sends for a file that is gone."""
    return patch("requests.get", return_value=SimpleNamespace(content=b"Not Found"))


def convolution(channels=2, attributes="<kernel_shape = [3, 3]>"):
    graph = f"(float[1,{channels},6,5] input) => (float[1,4,4,3] y) {{ y = Conv {attributes} (input, w) }}"
    return save_model(graph, {"w": (4, channels, 3, 3)})


def residual_on_a_chunk():
    """A block of YOLOv8: channels are cut in two, and one half is added to a convolution of itself."""
    graph = """(float[1,2,6,6] input) => (float[1,24,6,6] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
        wide = Conv <kernel_shape = [1, 1]> (input, w)
        gate = Sigmoid(wide)
        gated = Mul(wide, gate)
        shape = Shape(gated)
        channels = Gather(shape, one)
        half = Div(channels, two)
        first = Slice(gated, zero, half, one)
        second = Slice(gated, half, channels, one)
        mixed = Conv <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (second, v)
        mixed_gate = Sigmoid(mixed)
        mixed_gated = Mul(mixed, mixed_gate)
        sum = Add(second, mixed_gated)
        y = Concat <axis = 1> (first, second, sum) }"""
    return save_model(graph, {"w": (16, 2, 1, 1), "v": (8, 8, 3, 3)}, opset=11)


def run(data, path=FLOAT32, resize=False):
    interpreter = Interpreter(path)
    index = interpreter.get_input_details()[0]["index"]
    if resize:
        interpreter.resize_tensor_input(index, data.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, data)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def assert_same_values(shape, tolerance=1e-4):
    """In whichever order the converter left the axes."""
    data = fed = sample(shape)
    if tuple(Interpreter(FLOAT32).get_input_details()[0]["shape"]) != shape:
        fed = np.moveaxis(data, 1, -1)
    np.testing.assert_allclose(np.sort(run(fed), axis=None), np.sort(expected(data), axis=None), atol=tolerance)
