"""Running a model in TensorFlow's interpreter, without the delegates that would change its rounding."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from bot.models.tflite.schema import Record
from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.inputs import Declared
from bot.reproduce.subject import Obstacle
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tflite.network import Network, declared_sizes

NO_KERNEL = re.compile(r"unresolved custom op|Didn't find op|not supported by this interpreter|Op type not registered")
UNFEEDABLE = ("RESOURCE", "VARIANT", "INT2", "INT4", "UINT4", "BFLOAT16")


def run(content: bytes, network: Network, feeds: Feeds, wanted: Sequence[int]) -> list[Array]:
    """The values of these tensors of the main subgraph. `content` is the network's file."""
    with _refusals("invalid"):
        interpreter = tf.lite.Interpreter(
            model_content=content,
            num_threads=1,
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=not set(wanted) <= set(network.main["outputs"]),
        )
    with _refusals("no-inputs"):
        fed = {index: feeds[network.tensor(index)["name"]] for index in network.main["inputs"]}
        for index, values in fed.items():
            interpreter.resize_tensor_input(index, list(values.shape))
        interpreter.allocate_tensors()
        for index, values in fed.items():
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [_as_array(interpreter.get_tensor(index)) for index in wanted]


@contextmanager
def _refusals(obstacle: Obstacle) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        if NO_KERNEL.search(str(error)):
            obstacle = "no-kernel"
        raise RefusedError(obstacle, " ".join(str(error).split())) from error


def _as_array(value: Any) -> Array:
    """Text comes as objects, which an .npz file cannot hold."""
    array = np.asarray(value)
    if array.dtype.kind in "OS":
        return np.char.decode(array.astype(bytes), errors="replace")
    return array


def can_be_fed(tensor: Record) -> bool:
    kind = tensor.get("type", "FLOAT32")
    return isinstance(kind, str) and kind not in UNFEEDABLE and not kind.startswith("FLOAT8")


def dtype_of(tensor: Record) -> np.dtype[Any]:
    kind: str = tensor.get("type", "FLOAT32")
    return np.dtype(kind.lower().replace("string", "str"))


def declared(tensor: Record) -> Declared:
    axes = tuple(size if size >= 0 else "" for size in declared_sizes(tensor))
    return Declared(name=tensor["name"], dtype=dtype_of(tensor), axes=axes)
