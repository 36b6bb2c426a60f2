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
