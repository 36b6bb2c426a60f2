"""Seeded weights: for a stripped model, which has none, and for a reproducer, which should give none away."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bot.models.tflite.schema import Record
from bot.reproduce.tensorflow.weights import seeded
from bot.reproduce.tflite.network import Network
from bot.reproduce.tflite.reference import can_be_fed, dtype_of


def fill_stripped(network: Network) -> bool:
    """Whether there was anything to fill."""
    return _seed(network, lambda tensor, data: data == b"" and math.prod(tensor.get("shape", ())) > 0)


def replace_learned(network: Network) -> None:
    """Scalars and indices stay. So do the scales of quantised tensors, without which the model would not run."""

    def is_learned(tensor: Record, data: bytes) -> bool:
        is_weight = dtype_of(tensor).kind == "f" or bool(_scales(tensor))
        return bool(data) and is_weight and math.prod(tensor.get("shape", ())) > 1

    _seed(network, is_learned)


def _scales(tensor: Record) -> list[float]:
    return list(tensor.get("quantization", {}).get("scale", ()))


def _seed(network: Network, is_chosen: Callable[[Record, bytes], bool]) -> bool:
    random, has_changed = np.random.default_rng(0), False
    buffers = network.model.get("buffers") or [{}]
    for subgraph in network.model["subgraphs"]:
        for tensor in subgraph["tensors"]:
            buffer = buffers[tensor.get("buffer", 0)]
            is_plain = can_be_fed(tensor) and tensor.get("type") != "STRING" and "sparsity" not in tensor
            if "data" in buffer and is_plain and is_chosen(tensor, buffer["data"]):
                buffer["data"], has_changed = _seeded(tensor, random), True
                _give_each_channel_a_scale(tensor)
    return has_changed


def _seeded(tensor: Record, random: np.random.Generator) -> bytes:
    shape, dtype = tuple(tensor.get("shape", ())), dtype_of(tensor)
    if _scales(tensor):
        return random.integers(-100 * (dtype.kind == "i"), 100, shape).astype(dtype).tobytes()
    # TensorFlow Lite has a kernel's output channels first, and TensorFlow last.
    return seeded(tensor["name"], shape[::-1], tf.as_dtype(dtype), random).tobytes()


def _give_each_channel_a_scale(tensor: Record) -> None:
    """A stripped model keeps only two."""
    if len(_scales(tensor)) < 2:
        return
    quantisation = tensor["quantization"]
    channels = tensor["shape"][quantisation.get("quantized_dimension", 0)]
    for field in ("scale", "zero_point"):
        quantisation[field] = np.resize(quantisation.get(field, [0]), channels).tolist()
