"""TensorFlow's own shape rule for one node. The node is added to a scratch graph that is never run."""

import inspect
import os
from itertools import islice
from typing import Any

from bot.core.graph import Node, Shape, Tensor
from bot.definitions import definition
from bot.inference.tensorflow.call import Call, Values


def output_shapes(node: Node, call: Call, inputs: list[Tensor]) -> list[Shape | None] | None:
    """None where TensorFlow does not know the op or rejects the node. Raises ImportError without TensorFlow."""
    outputs = _outputs(node, inputs, call.values)
    if outputs is None:
        return None
    return [_shape_of(output) for output in outputs]


def _shape_of(output: Any) -> Shape | None:
    if output.shape.rank is None:
        return None
    return tuple(output.shape.as_list())


def rejects(node: Node, inputs: list[Tensor]) -> bool:
    """Whether the node cannot be built on these inputs. Raises ImportError without TensorFlow."""
    return _outputs(node, inputs, [tensor.values for tensor in inputs]) is None


def _outputs(node: Node, inputs: list[Tensor], values: list[Values | None]) -> list[Any] | None:
    signature = definition("tensorflow", node.op)
    if signature is None or not node.outputs or any(node.functions()):
        return None
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    if (build := getattr(tf.raw_ops, node.op, None)) is None:
        return None
    accepted = inspect.signature(build).parameters
    try:
        with tf.Graph().as_default():
            operands = map(_stand_in, inputs, values)
            arguments = {name: value for name, value in node.attrs.items() if name in accepted}
            for argument, keyword in zip(signature.inputs, accepted, strict=False):  # Python renames a few
                if not argument.count_attr:
                    arguments[keyword] = next(operands)
                    continue
                count = node.attrs[argument.count_attr]
                if isinstance(count, list):  # of the tensors' types
                    count = len(count)
                arguments[keyword] = list(islice(operands, count))
            return list(tf.nest.flatten(build(**arguments))[0].op.outputs)
    except Exception:  # TensorFlow raises many kinds for a node that it finds invalid
        return None


def _stand_in(tensor: Tensor, values: Values | None) -> Any:
    import tensorflow as tf

    if values is not None and None not in values:
        return tf.constant(values, tensor.dtype, tensor.shape)
    if values is not None and tensor.shape == (len(values),):
        unknown = tf.compat.v1.placeholder(tensor.dtype, ())
        return tf.stack([unknown if value is None else tf.constant(value, tensor.dtype) for value in values])
    return tf.compat.v1.placeholder(tensor.dtype, tensor.shape)
