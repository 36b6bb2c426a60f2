"""Steps for the errors that need other releases. Each runs in a new process, and imports only what it needs.

They run on Python 3.8 too.
"""

import os
import subprocess
import sys
from importlib import import_module

from tests.known_errors.cases.harness import follow, shell


def _models():
    return import_module("tests.known_errors.cases.tensorflow_models")


def _litert():
    return import_module("tests.known_errors.cases.litert")


def import_onnx():
    assert import_module("onnx").ModelProto


def import_onnx_mapping():
    assert import_module("onnx.mapping").TENSOR_TYPE_MAP


def run_onnxruntime():
    models = import_module("tests.known_errors.cases.onnx_models")
    models.save_model("(float[2] input) => (float[2] y) { y = Relu(input) }")
    assert models.expected(models.sample(2)).shape == (2,)


def import_tvm():
    assert import_module("tvm").IRModule


def resolve_with_newer_protobuf():
    """For the release that is installed."""
    release = import_module("importlib.metadata").version("tf2onnx")
    command = [sys.executable, "-m", "pip", "install", "--dry-run", f"tf2onnx=={release}", "protobuf>=4"]
    subprocess.run(command, check=True)


def start_tf2onnx():
    assert import_module("tf2onnx.convert").main


def convert_saved_model():
    import_module("tf2onnx")
    models = _models()
    models.saved_model()
    models.convert("--saved-model saved_model")
    models.assert_runs()


def convert_sequential():
    import_module("tf2onnx").convert.from_keras(_models().sequential())


def convert_functional():
    import_module("tf2onnx").convert.from_keras(_models().functional(), output_path="model.onnx")
    _models().assert_runs()


def convert_keras_file():
    _models().functional().save("model.h5")
    _models().convert("--keras model.h5")


def load_compiled_model():
    model = _models().functional()
    model.compile(loss="mse")
    model.save("model.h5")
    import_module("keras").models.load_model("model.h5")


def follow_with_sequential():
    follow(model=_models().sequential())
    _models().assert_runs()


def follow_with_functional():
    follow(model=_models().functional(), tf=import_module("tensorflow"), tf2onnx=import_module("tf2onnx"))
    _models().assert_runs()


def open_without_providers():
    import_module("tests.known_errors.cases.onnx_models").save_model("(float input) => (float y) { y = Relu(input) }")
    import_module("onnxruntime").InferenceSession("model.onnx")


def follow_to_a_session():
    assert follow(onnxruntime=import_module("onnxruntime"))["session"].get_inputs()


def open_string_model():
    import onnx
    import tensorflow as tf

    extra_opset = [onnx.helper.make_opsetid("ai.onnx.contrib", 1)]
    _models().converted(lambda x: tf.strings.join([x, x]), [tf.TensorSpec([1], tf.string)], extra_opset=extra_opset)
    _models().session()


def convert_convolution():
    import_module("onnx2tf")
    _litert().convolution()
    _convert_model()


def convert_without_kernel_shape():
    _litert().convolution(attributes="")
    _convert_model()


def follow_and_convert():
    follow()
    _convert_model()


def convert_grouped_convolution(options=""):
    graph = "(float[1,4,6,5] input) => (float[1,6,4,3] y) { y = Conv <kernel_shape = [3, 3], group = 2> (input, w) }"
    _litert().save_model(graph, {"w": (6, 2, 3, 3)})
    shell(f"onnx2tf -i model.onnx --not_use_onnxsim -osd {options}")
    assert import_module("tensorflow").saved_model.load("saved_model").signatures


def convert_ungrouped():
    convert_grouped_convolution("-dgc")


def convert_erf():
    _litert().save_model("(float[1,4] input) => (float[1,4] y) { y = Erf(input) }")
    shell("onnx2tf -i model.onnx --not_use_onnxsim")
    _run_without_flex()


def follow_without_flex():
    follow()
    _run_without_flex()


def _run_without_flex():
    """In a process that has not imported TensorFlow, which brings the Flex delegate."""
    program = "from tests.known_errors.cases.litert import assert_same_values; assert_same_values((1, 4), 1e-3)"
    subprocess.run([sys.executable, "-c", program], check=True)


def _convert_model():
    with _litert().without_downloads():
        shell("onnx2tf -i model.onnx --not_use_onnxsim")
    _litert().assert_same_values((1, 2, 6, 5))


def _keras_model():
    import tensorflow as tf

    return tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(4,))])


def _assert_opens():
    assert import_module("onnxruntime").InferenceSession("model.onnx").get_outputs()


def keras2onnx_convert():
    import keras2onnx

    keras2onnx.save_model(keras2onnx.convert_keras(_keras_model()), "model.onnx")
    _assert_opens()


def keras2onnx_on_standalone_keras():
    os.environ["TF_KERAS"] = "0"  # as it chooses by itself on TensorFlow 1
    keras2onnx_convert()


def keras2onnx_follow_and_convert():
    follow()
    keras2onnx_convert()


def keras2onnx_save_keras_model():
    import_module("keras2onnx").save_model(_keras_model(), "model.onnx")


def keras2onnx_high_opset():
    import_module("keras2onnx").convert_keras(_keras_model(), target_opset=15)


def keras2onnx_follow():
    names = follow(keras2onnx=import_module("keras2onnx"), model=_keras_model())
    if "onnx_model" in names:
        names["keras2onnx"].save_model(names["onnx_model"], "model.onnx")
    _assert_opens()
