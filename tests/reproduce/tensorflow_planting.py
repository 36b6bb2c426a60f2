"""A copy of tf2onnx with a bug in each of a few handlers, and a long graph to meet them in.

`Sin` computes a cosine. `LeakyRelu` misreads its attribute. `Exp` gives a result that does not load. `Atan` aborts.
`Cos` raises, but only after a `Softplus`.
"""

import shutil

import numpy as np
import tensorflow as tf

from tests.support import site_packages

BUGS = """
import os

_seen = []


def _plant(op, change):
    tf_op(op)(type(op, (), {"version_13": classmethod(lambda cls, ctx, node, **_: change(node))}))


_plant("Sin", lambda node: setattr(node, "type", "Cos"))
_plant("LeakyRelu", lambda node: node.set_attr("alpha", 0.01))
_plant("Exp", lambda node: setattr(node, "type", "Not"))
_plant("Atan", lambda node: os.abort())
_plant("Softplus", _seen.append)
_plant("Cos", lambda node: _seen and 1 / 0)
"""


def planted_copy(folder):
    shutil.copytree(site_packages("tf2onnx") / "tf2onnx", folder / "tf2onnx")
    with (folder / "tf2onnx" / "onnx_opset" / "math.py").open("a") as file:
        file.write(BUGS)
    return folder


def chain(path, inserted):
    """36 layers of three nodes each. `inserted` has functions to apply after some, by the layer's number."""
    random = np.random.default_rng(0)
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, (None, 8), "x")
        for layer in range(36):
            rotation, _ = np.linalg.qr(random.standard_normal((8, 8)))
            x = tf.tanh(x @ (1.2 * rotation).astype("float32") + random.normal(0, 0.05, 8).astype("float32"))
            with tf.name_scope(f"layer{layer}"):
                x = inserted.get(layer, lambda x: x)(x)
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def in_a_loop(x):
    def body(count, x):
        return count + 1, tf.tanh(tf.sin(x * 1.5) - 0.1)

    return tf.while_loop(lambda count, _: count < 3, body, (0, x))[1]
