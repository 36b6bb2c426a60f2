"""Cases as frozen graphs. A case is valid if TensorFlow runs it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from bot.core.registry import Registry
from bot.definitions import definition
from bot.drafting.tensorflow.arguments import keyword_of
from conformance import tensorflow_seeds
from conformance.cases import Built, Case, Operand

SUFFIX = ".pb"
LOWEST_OPSET = 9
tf.get_logger().setLevel("ERROR")


def seeds(op: str, registry: Registry) -> Iterator[Case]:
    signature = definition("tensorflow", op)
    if signature and signature.outputs and hasattr(tf.raw_ops, op) and registry.default_opset:
        handles = (("resource",), ("variant",))
        if not any(argument.dtypes in handles for argument in (*signature.inputs, *signature.outputs)):
            yield from tensorflow_seeds.seeds(signature, registry.default_opset)


def opsets(op: str, registry: Registry) -> list[int]:
    """Each side of every change of handler, and the highest."""
    edges = {handler.since - step for handler in registry.handlers.get(op, ()) for step in (0, 1)}
    return sorted(opset for opset in {*edges, LOWEST_OPSET, registry.max_opset or 0} if opset >= LOWEST_OPSET)


def build(case: Case) -> Built:
    _apply(case, lambda operand, array: tf.constant(array))
    feeds: dict[str, Any] = {}

    def tensor(operand: Operand, array: Any) -> Any:
        if operand.form == "measured":
            return tf.raw_ops.Shape(input=tensor(operand.measured(), operand.measured().value), out_type=array.dtype)
        if operand.is_fed:
            fed = tf.compat.v1.placeholder(tf.as_dtype(array.dtype), operand.declared_shape(array), f"x{len(feeds)}")
            feeds[fed.name] = array.real.tolist()
            return fed
        constant = tf.constant(array)
        return tf.raw_ops.Reshape(tensor=constant, shape=tf.shape(constant)) if operand.form == "computed" else constant

    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(_apply(case, tensor))
        if case.dead or not feeds:
            other = tensor(Operand(None), np.ones([1], "float32"))
            number = tf.equal(results[0], "") if results[0].dtype == tf.string else results[0]
            results = [tf.nn.relu(other) if case.dead else other + tf.cast(number, "float32")]
        # The converters drop the statistics that some ops return for training, as a real model does.
        results = results[:1] if "BatchNorm" in case.definition.name else results
        outputs = [tf.identity(result, f"y{index}").name for index, result in enumerate(results)]
    feeds = {other.name: feeds[other.name]} if case.dead else feeds
    options = {"opset": case.opset, "inputs": list(feeds), "outputs": outputs, "feeds": feeds}
    return Built(graph.as_graph_def().SerializeToString(deterministic=True), options)


def _apply(case: Case, tensor: Any) -> Any:
    arguments: Mapping[str, Any] = {
        argument.name: tf.nest.map_structure(lambda array, operand=operand: tensor(operand, array), operand.value)
        for argument, operand in zip(case.definition.inputs, filter(None, case.operands), strict=True)
    }
    keywords = {keyword_of(case.definition, name): value for name, value in {**arguments, **case.attributes}.items()}
    return getattr(tf.raw_ops, case.definition.name)(**keywords)
