"""onnx2tf's TensorFlow backend."""

import os
from subprocess import check_output  # as it is before `prepare` replaces it
from unittest.mock import patch

import numpy as np
import onnx2tf  # noqa: F401  (once, before the forks)

from bot.converters.onnx2tf.running.command_line import fork_onnxsim
from tests.known_errors.cases.harness import complaining, failing, follow
from tests.known_errors.cases.litert import (
    assert_same_values,
    convert,
    convolution,
    residual_on_a_chunk,
    run,
    without_downloads,
)
from tests.known_errors.cases.onnx_models import sample, save_model


def prepare():
    fork_onnxsim()
    without_downloads().start()


def input_channel_order():
    save_model(
        """(float[5,8,7] input) => (float[1,4,6,5] y) <int64[1] first = {0}> {
            batch = Unsqueeze(input, first)
            y = Conv <kernel_shape = [3, 3]> (batch, w) }""",
        {"w": (4, 5, 3, 3)},
    )
    with failing():
        convert()
    follow()
    assert_same_values((5, 8, 7))


def unknown_sizes_in_reshape():
    save_model("(float[n,m,6] input) => (float[n,1,1,m,6] y) <int64[2] axes = {1, 2}> { y = Unsqueeze(input, axes) }")
    with failing():
        convert()
    follow()
    assert_same_values((1, 4, 6))


def unknown_size_in_arithmetic():
    for node in ("MaxPool <kernel_shape = [2], strides = [2], ceil_mode = 1>", "Hardmax"):
        save_model(f"(float[1,4,n] input) => (float[1,4,m] y) {{ y = {node} (input) }}")
        with failing():
            convert()
    follow()
    assert_same_values((1, 4, 6))


def axes_out_of_order():
    save_model(
        """(float[1,4,6] input) => (float[1,4,9] y) <int64[3] to = {1, 8, 3}, int64[1] zero = {0}, int64[1] four = {4},
            int64[1] one = {1}> {
            reshaped = Reshape(input, to)
            part = Slice(reshaped, zero, four, one)
            y = Concat <axis = 2> (input, part) }"""
    )
    with failing():
        convert()


def sample_images_not_downloaded():
    convolution(channels=3)
    with failing():
        convert()
    follow()
    convert()
    assert_same_values((1, 3, 6, 5))


def int8_needs_calibration_data():
    save_model("(int64[1,8] input) => (float[1,8,4] y) { y = Gather(table, input) }", {"table": (300, 4)})
    with failing():
        convert("-oiqt")
    follow()
    assert run(np.ones((1, 8), "int64"), "saved_model/model_dynamic_range_quant.tflite").size == 32


def calibration_needs_mean_and_std():
    save_model("(float[1,4] input) => (float[1,2] y) { y = MatMul(input, w) }", {"w": (4, 2)})
    np.save("samples.npy", sample((5, 4)))
    with failing():
        convert("-oiqt -cind input samples.npy")
    follow()
    assert run(sample((1, 4)), "saved_model/model_integer_quant.tflite").shape == (1, 2)


def litert_flex_op():
    save_model("(float[1,2,4,4,4] input) => (float[1,2,3,3,3] y) { y = MaxPool <kernel_shape = [2, 2, 2]> (input) }")
    convert()
    assert_same_values((1, 2, 4, 4, 4))  # TensorFlow brings the Flex delegate; release 2's environment has none


def no_tflite_op():
    save_model("(float[1,4] input) => (float[1,4] y) { y = Asin(input) }")
    with failing():
        convert()
    follow()
    assert_same_values((1, 4), tolerance=0.1)


def litert_shapes_disagree():
    residual_on_a_chunk()
    convert()
    assert_same_values((1, 2, 6, 6))


def onnxsim_missing():
    """Only onnxsim makes a constant of the kernel."""
    save_model(
        """(float[1,2,6,5] input) => (float[1,4,4,3] y) <int64[4] to = {4, 2, 3, 3}> {
            kernel = Reshape(w, to)
            y = Conv <kernel_shape = [3, 3]> (input, kernel) }""",
        {"w": (72,)},
    )
    with patch.dict(os.environ, PATH=""), patch("subprocess.check_output", check_output), failing():
        convert()
    convert()
    assert_same_values((1, 2, 6, 5))


def int16_variant_failed():
    save_model("(float[1,4] input) => (float[1,4] y) { y = Elu(input) }")
    data = sample((1, 4))
    np.save("samples.npy", data)
    with complaining():
        convert("-oiqt -cind input samples.npy 0 1")
    np.testing.assert_allclose(run(data, "saved_model/model_integer_quant.tflite"), data, atol=0.02)
    assert run(np.ones((1, 4), "int8"), "saved_model/model_full_integer_quant.tflite").shape == (1, 4)
