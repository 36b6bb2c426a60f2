"""Small ONNX models, in ONNX's text syntax."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime


def save_model(graph, weights=None, opset=17):
    """`weights` gives the shape of each random initializer."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> net {graph}')
    for name, shape in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(sample(shape), name))
    for number, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{number}"
    onnx.save(model, "model.onnx")
    return model


def sample(shape):
    return np.random.default_rng(0).random(shape, "float32")


def expected(data):
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    return session.run(None, {"input": data})[0]
