"""Seeded weights: for a stripped model, which has none, and for a reproducer, which should give none away."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from bot.models.protos import REMOVED_ATTRIBUTE, REMOVED_VERSION
from bot.reproduce.arrays import Array
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import GraphDef

Use = tuple[str, int]  # an op, and the place of an operand

OFFSET_NAME = re.compile(r"(?i)bias|beta|mean")  # dense/bias, bn/moving_mean
SETTING_READERS = re.compile(r"ClipByValue|CropAndResize|FakeQuant|Quantize|Dequantize|.*NonMaxSuppression|PadV2")
MADE_UP_LISTS = {"boundaries": [-1.0, 0.0, 1.0]}


def is_stripped(graph: GraphDef) -> bool:
    return any(
        attribute.tensor.version_number == REMOVED_VERSION or attribute.placeholder == REMOVED_ATTRIBUTE
        for nodes in graphs.node_lists(graph)
        for node in nodes
        for attribute in node.attr.values()
    )


def fill_stripped(graph: GraphDef) -> None:
    """A removed attribute falls back on its default, if it has one."""
    _seed(graph, lambda tensor, _use: tensor.version_number == REMOVED_VERSION)
    for nodes in graphs.node_lists(graph):
        for node in nodes:
            for name in [name for name in node.attr if node.attr[name].placeholder == REMOVED_ATTRIBUTE]:
                del node.attr[name]
                if name in MADE_UP_LISTS:
                    node.attr[name].list.f.extend(MADE_UP_LISTS[name])


def replace_learned(graph: GraphDef) -> None:
    """Scalars, indices and settings, such as the ranges of a quantiser, stay."""

    def is_learned(tensor: Any, use: Use) -> bool:
        is_setting = SETTING_READERS.match(use[0]) and use[1] > 0
        return tf.as_dtype(tensor.dtype).is_floating and math.prod(_shape(tensor)) > 1 and not is_setting

    _seed(graph, is_learned)


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(axis.size for axis in tensor.tensor_shape.dim)


def _seed(graph: GraphDef, is_chosen: Callable[[Any, Use], bool]) -> None:
    random = np.random.default_rng(0)
    for nodes in graphs.node_lists(graph):
        uses: dict[str, Use] = {}
        for node in reversed(nodes):
            for place, reference in enumerate(node.input):
                use = (node.op, place)
                if node.op in ("Identity", "Cast"):
                    use = uses.get(node.name, use)
                uses[graphs.producer(reference)] = use
        for node in nodes:
            use = uses.get(node.name, ("", 0))
            if node.op == "Const" and is_chosen(tensor := node.attr["value"].tensor, use):
                dtype = tf.as_dtype(tensor.dtype)
                tensor.CopyFrom(tf.make_tensor_proto(seeded(node.name, _shape(tensor), dtype, random, use), dtype))


def seeded(name: str, shape: tuple[int, ...], dtype: Any, random: np.random.Generator, use: Use = ("", 0)) -> Array:
    """Scaled so that activations neither die out nor overflow in a deep network."""
    op, place = use
    values: Array
    if dtype == tf.string:
        return np.array([f"word{number}" for number in range(math.prod(shape))], object).reshape(shape)
    if not (dtype.is_floating or dtype.is_complex):
        values = np.asarray(random.integers(0, 2, shape))  # valid as indices
        if op in ("FloorDiv", "FloorMod", "Mod"):
            values += 1
    elif op.startswith("FakeQuant") and place > 0:
        values = np.full(shape, (-3.0, 3.0)[place > 1])
    elif sum(length > 1 for length in shape) > 1:
        fan_in = math.prod(shape[:-1])
        if op.startswith("Depthwise") or "depthwise" in name:
            fan_in = math.prod(shape[:-2])
        values = random.standard_normal(shape, np.float32) / np.float32(math.sqrt(fan_in))
    elif op == "BiasAdd" or OFFSET_NAME.search(name):
        values = random.uniform(-0.2, 0.2, shape)
    else:
        values = random.uniform(0.5, 1.5, shape)  # it may be a variance or a divisor
    return np.asarray(values).astype(dtype.as_numpy_dtype)
