"""TensorFlow's own shape rule for one node. The node is added to a scratch graph that is never run."""

import inspect
import os
from importlib.util import find_spec
from itertools import islice
from typing import Any

from bot.definitions import definition
from bot.inference.tensorflow_call import Call, Values
from bot.models.graph import Node, Shape, Tensor


def is_installed() -> bool:
    return find_spec("tensorflow") is not None


def output_shapes(node: Node, call: Call, inputs: list[Tensor]) -> list[Shape | None] | None:
    """None where TensorFlow does not know the op or rejects the node."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    signature, build = definition("tensorflow", node.op), getattr(tf.raw_ops, node.op, None)
    if signature is None or build is None or any(node.functions()):
        return None
    accepted = inspect.signature(build).parameters
    try:
        with tf.Graph().as_default():
            operands = map(_stand_in, inputs, call.values)
            arguments = {name: value for name, value in node.attrs.items() if name in accepted}
            for argument in signature.inputs:
                count = node.attrs[argument.count_attr] if argument.count_attr else None
                length = len(count) if isinstance(count, list) else count
                arguments[argument.name] = next(operands) if length is None else [*islice(operands, length)]
            outputs = tf.nest.flatten(build(**arguments))[0].op.outputs
    except Exception:  # TensorFlow raises many kinds for a node that it finds invalid
        return None
    return [None if output.shape.rank is None else tuple(output.shape.as_list()) for output in outputs]


def _stand_in(tensor: Tensor, values: Values | None) -> Any:
    import tensorflow as tf

    if values is not None and None not in values:
        return tf.constant(values, tensor.dtype, tensor.shape)
    if values is not None and tensor.shape == (len(values),):
        unknown = tf.compat.v1.placeholder(tensor.dtype, ())
        return tf.stack([unknown if value is None else tf.constant(value, tensor.dtype) for value in values])
    return tf.compat.v1.placeholder(tensor.dtype, tensor.shape)
