"""Small models for tf2onnx's cases."""

from pathlib import Path

import numpy as np
import onnxruntime
import tensorflow as tf
import tf2onnx

from tests.known_errors.cases.harness import shell

DATA = np.ones((1, 4), "float32")
SIGNATURE = [tf.TensorSpec([None, 4], tf.float32, name="input")]
v1 = tf.compat.v1


def convert(options):
    shell(f"python -m tf2onnx.convert {options} --output model.onnx")


def session(path="model.onnx"):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def assert_runs(data=DATA, path="model.onnx"):
    loaded = session(path)
    [result] = loaded.run(None, {loaded.get_inputs()[0].name: data})
    assert np.isfinite(result).all()


def converted(function=tf.nn.relu, signature=SIGNATURE, **options):
    traced = tf.function(lambda x: function(x), autograph=False)
    return tf2onnx.convert.from_function(traced, signature, output_path="model.onnx", **options)[0]


def functional(layer=None, library=tf.keras, shape=(4,)):
    inputs = library.Input(shape)
    return library.Model(inputs, (layer or library.layers.Dense(2))(inputs))


def sequential():
    return tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(2)])


def saved_model():
    module = tf.Module()
    module.serve = tf.function(lambda x: tf.nn.relu(x), input_signature=SIGNATURE, autograph=False)
    tf.saved_model.save(module, "saved_model", signatures=module.serve)


def frozen_graph():
    with tf.Graph().as_default() as graph:
        tf.nn.relu(v1.placeholder(tf.float32, [None, 4], name="input"), name="output")
    Path("model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return graph.as_graph_def()


def checkpoint(tags=None):
    """A graph with a variable, as model.ckpt and, not frozen, as model.pb. With tags, also as a SavedModel."""
    with tf.Graph().as_default() as graph, v1.Session() as running:
        x = v1.placeholder(tf.float32, [None, 4], name="input")
        y = tf.add(x, v1.Variable(1.0), name="output")
        running.run(v1.global_variables_initializer())
        v1.train.Saver().save(running, "./model.ckpt")
        if tags is not None:
            builder = v1.saved_model.Builder("saved_model")
            signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
            builder.add_meta_graph_and_variables(running, tags, signatures)
            builder.save()
    Path("model.pb").write_bytes(graph.as_graph_def().SerializeToString())
