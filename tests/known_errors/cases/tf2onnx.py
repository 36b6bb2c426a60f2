"""tf2onnx's own errors, and those of Keras files."""

import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
import tf_keras

from tests.known_errors.cases.harness import failing, follow
from tests.known_errors.cases.tensorflow_models import (
    SIGNATURE,
    assert_runs,
    checkpoint,
    convert,
    converted,
    frozen_graph,
    functional,
    saved_model,
    sequential,
    v1,
)

NAMES = "--inputs input:0 --outputs output:0"


def keras_weights_only():
    model = functional()
    model.save_weights("model.weights.h5")
    with failing():
        keras.models.load_model("model.weights.h5")
    follow(model=model)
    assert keras.models.load_model("model.h5").count_params() == model.count_params()


def keras_2_file_in_keras_3():
    for layer in (tf_keras.layers.SimpleRNN(2), tf.abs):
        functional(layer, library=tf_keras, shape=(3, 4)).save("model.h5")
        with failing():
            keras.models.load_model("model.h5")
    follow()
    assert_runs(np.ones((1, 3, 4), "float32"))


def keras_3_file_in_keras_2():
    functional().save("model.h5")
    with failing():
        tf_keras.models.load_model("model.h5")
    follow()
    assert_runs()


def keras_custom_layer():
    class MyLayer(keras.layers.Layer):
        def call(self, x):
            return x * 2

    for name in ("model.h5", "model.keras"):
        functional(MyLayer()).save(name)
        with failing():
            keras.models.load_model(name)
    follow(keras=keras, MyLayer=MyLayer)
    assert_runs()


def keras_3_given_a_saved_model():
    saved_model()
    with failing():
        keras.models.load_model("saved_model")
    follow()
    assert_runs()


def keras_lambda_refused():
    model = functional(keras.layers.Lambda(lambda x: x * 2))
    model.save("model.keras")
    with failing():
        keras.models.load_model("model.keras")
    follow(model=model)
    assert_runs()


def keras_3_tensor_name():
    model = sequential()
    with failing():
        tf2onnx.convert.from_keras(model)
    follow(model=model)
    assert_runs()


def from_keras_given_a_saved_model():
    saved_model()
    for given in (tf.saved_model.load("saved_model"), "saved_model"):
        with failing():
            tf2onnx.convert.from_keras(given)
    follow()
    assert_runs()


def no_from_saved_model():
    saved_model()
    with failing():
        tf2onnx.convert.from_saved_model("saved_model")
    follow()
    assert_runs()


def input_signature_not_a_list():
    model = functional()
    for signature in (SIGNATURE[0], [np.ones((1, 4), "float32")]):
        with failing():
            tf2onnx.convert.from_keras(model, input_signature=signature)
    follow(model=model, tf=tf, tf2onnx=tf2onnx)
    assert_runs()


def from_function_arguments():
    def function(x):
        return x * 2

    with failing():
        tf2onnx.convert.from_function(tf.function(function))
    with failing():
        tf2onnx.convert.from_function(function, SIGNATURE)
    follow(function=function, tf=tf, tf2onnx=tf2onnx)
    assert_runs()


def result_is_a_pair():
    model = functional()
    with failing():
        onnx.save(tf2onnx.convert.from_keras(model), "model.onnx")
    follow(model=model, onnx=onnx, tf2onnx=tf2onnx)
    assert_runs()


def process_tf_graph_given_a_graph_def():
    graph_def = frozen_graph()
    with failing():
        tf2onnx.tfonnx.process_tf_graph(graph_def, input_names=["input:0"], output_names=["output:0"])
    follow(graph_def=graph_def, tf2onnx=tf2onnx)
    assert_runs()


def tensorflow_1_script():
    names = ("Session", "GraphDef", "gfile", "placeholder", "reset_default_graph")
    for name in names:
        with failing():
            getattr(tf, name)
    old_tf = follow()["tf"]
    assert all(hasattr(old_tf, name) for name in names)
    x = old_tf.placeholder(tf.float32)
    assert old_tf.Session().run(x * 2, {x: 1}) == 2


def name_not_in_graph():
    frozen_graph()
    with failing():
        convert("--graphdef model.pb --inputs input:0 --outputs result:0")
    found = follow()
    convert(f"--graphdef model.pb --inputs {','.join(found['inputs'])} --outputs {','.join(found['outputs'])}")
    assert_runs()


def name_without_port():
    frozen_graph()
    with failing():
        convert("--graphdef model.pb --inputs input --outputs output")
    follow()
    assert_runs()


def inputs_and_outputs_required():
    frozen_graph()
    with failing():
        convert("--graphdef model.pb")
    follow()
    assert_runs()


def fold_const_removed():
    frozen_graph()
    with failing():
        convert(f"--graphdef model.pb {NAMES} --fold_const")
    convert(f"--graphdef model.pb {NAMES}")
    assert_runs()


def opset_unknown_to_tf2onnx():
    frozen_graph()
    with failing():
        convert(f"--graphdef model.pb {NAMES} --opset 19")
    convert(f"--graphdef model.pb {NAMES} --opset 18")
    assert_runs()


def saved_model_is_a_folder():
    saved_model()
    with failing():
        convert("--saved-model saved_model/saved_model.pb")
    follow()
    assert_runs()


def not_a_frozen_graph():
    saved_model()
    functional().save("model.h5")
    with failing():
        convert(f"--graphdef model.h5 {NAMES}")
    convert("--keras model.h5")
    assert_runs()
    follow()
    assert_runs()


def no_signatures():
    class Doubling(tf.Module):
        def __call__(self, x):
            return x * 2

    model = Doubling()
    tf.saved_model.save(model, "saved_model")
    with failing():
        convert("--saved-model saved_model")
    follow(model=model, tf=tf)
    convert("--saved-model saved_model")
    assert_runs()


def signature_not_in_model():
    saved_model()
    with failing():
        convert("--saved-model saved_model --signature_def predict")
    convert("--saved-model saved_model")
    assert_runs()


def tag_not_in_model():
    for tags, option in ((["train"], "train"), ([], '""')):
        shutil.rmtree("saved_model", ignore_errors=True)
        checkpoint(tags)
        with failing():
            convert("--saved-model saved_model")
        convert(f"--saved-model saved_model --tag {option}")
        assert_runs()


def checkpoint_needs_meta_file():
    checkpoint()
    for path in ("model.ckpt", "model.ckpt.index"):
        with failing():
            convert(f"--checkpoint {path} {NAMES}")
    follow()
    assert_runs()


def graph_not_frozen():
    checkpoint()
    with failing():
        convert(f"--graphdef model.pb {NAMES}")
    follow()
    assert_runs()


def variable_updated():
    def freeze(training):
        with tf.Graph().as_default() as graph, v1.Session() as running:
            x = v1.placeholder(tf.float32, [None, 4], name="input")
            mean = v1.Variable(0.0, use_resource=False)
            if training:
                mean = v1.assign_add(mean, tf.reduce_mean(x))
            tf.subtract(x, mean, name="output")
            running.run(v1.global_variables_initializer())
            frozen = v1.graph_util.convert_variables_to_constants(running, graph.as_graph_def(), ["output"])
        Path("model.pb").write_bytes(frozen.SerializeToString())

    freeze(training=True)
    with failing():
        convert(f"--graphdef model.pb {NAMES}")
    freeze(training=False)
    convert(f"--graphdef model.pb {NAMES}")
    assert_runs()


def large_model_on_numpy_2():
    with failing():
        converted(lambda x: x @ np.ones((4, 1000), "float32"), large_model=True)
    follow()
    converted(lambda x: x @ np.ones((4, 1000), "float32"), large_model=True)
    assert "__MODEL_PROTO.onnx" in zipfile.ZipFile("model.onnx").namelist()


def not_a_tflite_file():
    functional().save("model.h5")
    with failing():
        convert("--tflite model.h5")
    convert("--keras model.h5")
    assert_runs()


def wrong_direction():
    """onnx2tf's case of this name goes on with the model."""
    model = converted()
    for module in (tf2onnx, tf2onnx.convert):
        with failing():
            module.from_onnx(model)


def variable_frozen_in_part():
    def export(compute):
        shutil.rmtree("saved_model", ignore_errors=True)
        with tf.Graph().as_default(), v1.Session() as running:
            x = v1.placeholder(tf.float32, [None, 4], name="input")
            variable = v1.Variable(np.ones(4, "float32"), use_resource=True)
            y = compute(x, variable)
            running.run(variable.initializer)
            v1.saved_model.simple_save(running, "saved_model", {"x": x}, {"y": y})

    def shape_of_variable(x, variable):
        return x + tf.cast(tf.raw_ops.VariableShape(input=variable.handle), tf.float32)

    def shape_of_value(x, variable):
        return x + tf.cast(tf.shape(variable.read_value()), tf.float32)

    def loop(x, variable):
        return tf.while_loop(lambda step, _: step < 2, lambda step, total: (step + 1, total + variable), [0, x])[1]

    export(shape_of_variable)
    with failing():
        convert("--saved-model saved_model")
    for compute in (shape_of_value, loop):
        export(compute)
        convert("--saved-model saved_model")
        assert_runs()


def reference_type():
    with tf.Graph().as_default() as graph, v1.Session() as running:
        x = v1.placeholder(tf.float32, [None, 4], name="input")
        tf.add(x, v1.Variable(1.0, use_resource=False), name="output")
        running.run(v1.global_variables_initializer())
        v1.train.Saver().save(running, "./model.ckpt")
    with failing():
        tf2onnx.tfonnx.process_tf_graph(graph, input_names=["input:0"], output_names=["output:0"])
    follow()
    assert_runs()


def slice_below_opset_10():
    def without_last_column(x):
        return tf.slice(x, [0, 0], tf.shape(x) - [0, 1])

    with failing():
        converted(without_last_column, opset=9)
    converted(without_last_column, opset=10)
    assert_runs()


def quantized_tensorflow_graph():
    from onnxruntime.quantization import quantize_dynamic

    def with_quantized_weights(x):
        weights = tf.constant(np.ones((4, 2), "uint8"), tf.quint8)
        return x @ tf.quantization.dequantize(weights, 0.0, tf.reduce_max(x))

    with failing():
        converted(with_quantized_weights)
    converted(lambda x: x @ np.ones((4, 2), "float32"))
    quantize_dynamic("model.onnx", "quantized.onnx")
    assert "MatMulInteger" in {node.op_type for node in onnx.load("quantized.onnx").graph.node}
    assert_runs(path="quantized.onnx")
