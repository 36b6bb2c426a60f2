"""onnx2tf's direct backend, and what LiteRT says about its results."""

from pathlib import Path

import onnx
import onnx2tf.onnx2tf
import onnx2tf.tflite_builder  # noqa: F401  (once, before the forks)
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bot.converters.onnx2tf.running.command_line import fork_onnxsim
from tests.known_errors.cases.harness import failing, follow
from tests.known_errors.cases.litert import FLOAT32, assert_same_values, convert, convolution, residual_on_a_chunk, run
from tests.known_errors.cases.onnx_models import sample, save_model

IMAGE = (1, 2, 6, 5)
CHANNELS_LAST = (1, 6, 5, 2)
BATCH_OF_TWO_ONLY = "(float[n,4,6] input) => (float[6,8] y) <int64[2] to = {6, 8}> { y = Reshape(input, to) }"


def prepare():
    fork_onnxsim()


def allocate_without_xnnpack():
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    Interpreter(FLOAT32, experimental_op_resolver_type=plain).allocate_tensors()


def input_channel_order():
    """The model is the one that release 1 has just failed on."""
    convert()
    assert_same_values((5, 8, 7))


def axes_out_of_order():
    """The model is the one that release 1 has just failed on."""
    convert()
    assert_same_values((1, 4, 6))


def not_an_onnx_file():
    Path("model.onnx").write_text("<!DOCTYPE html><title>Sign in</title>")
    with failing():
        convert()
    convolution()
    follow()
    convert()
    assert_same_values(IMAGE)


def external_weights_missing():
    onnx.save(convolution(), "model.onnx", save_as_external_data=True, location="model.onnx.data", size_threshold=0)
    Path("model.onnx.data").rename("elsewhere")
    with failing():
        convert()
    Path("elsewhere").rename("model.onnx.data")
    convert()
    assert_same_values(IMAGE)


def replacement_file_not_json():
    convolution()
    Path("replace.json").write_text('{"format_version": 1, "operations": [],}')
    with failing():
        convert("-prf replace.json")
    Path("replace.json").write_text('{"format_version": 1, "operations": []}')
    convert("-prf replace.json")
    assert_same_values(IMAGE)


def litert_placeholder_op():
    save_model("(float[5,5] input) => (float y) { kept = Relu(input) y = Det(kept) }")
    convert()
    with failing():
        run(sample((5, 5)))
    convert("-onimc kept")
    assert (run(sample((5, 5))) == sample((5, 5))).all()


def litert_input_shape():
    convolution()
    convert()
    with failing():
        run(sample(IMAGE))
    assert run(follow(data=sample(IMAGE))["data"]).size == 48


def litert_input_type():
    convolution()
    convert()
    data = sample(CHANNELS_LAST).astype("float64")
    with failing():
        run(data)
    assert run(follow(data=data, interpreter=Interpreter(FLOAT32))["data"]).size == 48


def litert_float16_model():
    convolution()
    convert()
    with failing():
        run(sample(CHANNELS_LAST), "saved_model/model_float16.tflite")
    assert_same_values(IMAGE)


def litert_reshape_size():
    save_model(BATCH_OF_TWO_ONLY)
    convert()
    with failing():
        allocate_without_xnnpack()
    follow()
    assert_same_values((2, 4, 6))


def litert_not_a_tflite_file():
    convolution()
    convert()
    with failing():
        Interpreter(model_content=b"This is no model, whatever its name says.")
    assert_same_values(IMAGE)


def tensorflow_extra_missing():
    convolution()
    with failing():
        convert("-tb tf_converter")
    convert()
    assert_same_values(IMAGE)


def litert_flex_op():
    """Release 1 has just converted the model."""
    with failing():
        run(sample((1, 4, 4, 4, 2)))


def litert_shapes_disagree():
    residual_on_a_chunk()
    convert()
    with failing():
        allocate_without_xnnpack()


def litert_xnnpack_shapes():
    save_model(BATCH_OF_TWO_ONLY)
    convert()
    with failing():
        Interpreter(FLOAT32).allocate_tensors()
    with pytest.raises(RuntimeError, match="RESHAPE"):
        follow()


def wrong_direction():
    """The model is the one that tf2onnx was just asked to convert back."""
    convert()
    assert_same_values((1, 4))
