"""Run in tf2onnx's environment: writes the models of graphs.py, and says what the converter's registry holds."""

from pathlib import Path

import graphs
import numpy as np
import tensorflow as tf
import unpredicted_graphs  # noqa: F401 - it adds its own to those of graphs.py
from tf2onnx import handler, tfonnx  # noqa: F401 - importing it registers the handlers

CHECKED_ONLY_IN_A_RUN = {"Split", "SplitV", "Roll", "ClipByValue"}  # by onnxruntime, which loads them regardless


def write_models():
    """Into the current folder. Returns a case for each."""
    cases = []
    for write, models in ((_write_saved_model, graphs.SAVED_MODELS), (_write_graph, graphs.GRAPHS)):
        for name, (build, opset) in models.items():
            cases.append({"file": name, "opset": opset} | write(Path(name), build))
    return cases


def _write_graph(path, build):
    with tf.Graph().as_default() as graph:
        case = {"outputs": [tf.identity(build(), "output").name]}
        if all(op.type != "Placeholder" for op in graph.get_operations()):
            tf.compat.v1.placeholder(tf.float32, ())  # the command line insists on an input
    path.write_bytes(graph.as_graph_def().SerializeToString())
    inputs = [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]
    if any(op.type in CHECKED_ONLY_IN_A_RUN for op in graph.get_operations()):
        case |= _ones(inputs)
    return case | {"inputs": [x.name for x in inputs]}


def _write_saved_model(path, build):
    module = build()
    tf.saved_model.save(module, str(path), module.run)
    if "lstm" in path.name:  # onnxruntime checks an LSTM's types only in a run
        return _ones([tf.TensorSpec.from_spec(spec, "x") for spec in module.run.input_signature])
    return {}


def _ones(inputs):
    feeds = {x.name: np.ones([length or 4 for length in x.shape]).tolist() for x in inputs}
    return {"feeds": feeds, "dtypes": {x.name: x.dtype.name for x in inputs}}


def registry():
    opsets = handler.tf_op.get_opsets()
    return [
        [op, domain, since, options.get("onnx_op"), function.__func__.__code__.co_firstlineno]
        for domain in opsets
        for since, handlers in enumerate(opsets[domain])
        for op, (function, options) in handlers.items()
    ]
