"""Graphs of a chosen weight and length, from `x` to `y`. Each ends with one op that its usual converter lacks."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

SIDE = 512  # a square matrix of float32 with this side takes 1 MiB


class Size(NamedTuple):
    megabytes: int = 0  # one dense layer each
    small_nodes: int = 0  # in a chain after the layers


def matrices(size: Size) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed=0)
    for _ in range(size.megabytes):
        yield random.standard_normal((SIDE, SIDE), dtype=np.float32)


def chain(size: Size) -> Iterator[str]:
    """Two ops in turn, which TensorFlow and ONNX name alike and no optimiser merges."""
    return islice(cycle(["Tanh", "Sin"]), size.small_nodes)


def write_graphdef(size: Size, path: Path) -> None:
    """tf2onnx 1.17.0 lacks the closing Xlogy."""
    import tensorflow as tf

    graph = tf.Graph()
    with graph.as_default():
        last = tf.raw_ops.Placeholder(dtype=tf.float32, shape=[None, SIDE], name="x")
        for matrix in matrices(size):
            last = tf.raw_ops.Relu(features=tf.raw_ops.MatMul(a=last, b=matrix))
        for op in chain(size):
            last = getattr(tf.raw_ops, op)(x=last)
        tf.raw_ops.Identity(input=tf.raw_ops.Xlogy(x=last, y=last), name="y")
    path.write_bytes(graph.as_graph_def().SerializeToString())


def write_onnx(size: Size, path: Path) -> None:
    """onnx2tf 1.29.16 lacks the closing DFT."""
    import onnx.parser

    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> main (float[1,{SIDE}] x) => (float[1,{SIDE},2] y) {{}}'
    )
    graph = model.graph

    def append(op: str, constant: np.ndarray | None = None) -> None:
        name = f"n{len(graph.node)}"
        inputs = [graph.node[-1].output[0] if graph.node else "x"]
        if constant is not None:
            inputs.append(f"{name}_constant")
            graph.initializer.append(onnx.numpy_helper.from_array(constant, inputs[-1]))
        graph.node.add(name=name, op_type=op, input=inputs, output=[f"{name}_out"])

    for matrix in matrices(size):
        append("MatMul", matrix)
        append("Relu")
    for op in chain(size):
        append(op)
    append("Unsqueeze", np.array([-1], np.int64))
    append("DFT")
    graph.node[-1].output[0] = "y"
    path.write_bytes(model.SerializeToString())
