"""TensorFlow itself, as the judge of what a graph computes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.inputs import Declared
from bot.reproduce.subject import Obstacle
from bot.reproduce.tensorflow.graphs import GraphDef

MAX_ERROR = 600
# TensorFlow gives these no error type of their own.
NO_KERNEL = ("Op type not registered", "No OpKernel was registered", "No registered '", "only supports NHWC")


class RefusedError(Exception):
    """TensorFlow does not load or run the model."""

    def __init__(self, obstacle: Obstacle, message: str) -> None:
        super().__init__(message)
        self.obstacle = obstacle


@contextmanager
def refusals(obstacle: Obstacle) -> Iterator[None]:
    """Loading and running raise errors of every type, since a model may bring its own Python."""
    try:
        yield
    except (MemoryError, RefusedError):
        raise
    except Exception as error:
        # An error at run time begins with the stack that made the node, and ends with the cause.
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith((" ", "\t"))]
        message = " ".join(line for line in lines if not line.startswith(("Detected at", "Original stack")))
        if isinstance(error, tf.errors.UnimplementedError) or any(text in message for text in NO_KERNEL):
            obstacle = "no-kernel"
        raise RefusedError(obstacle, f"{type(error).__name__}: {message}"[:MAX_ERROR]) from error


class Session:
    """A graph that is run as it is written, with no optimisation. Raises RefusedError."""

    def __init__(self, graph_def: GraphDef, seconds: float = 0) -> None:
        with refusals("invalid"), tf.Graph().as_default() as self.graph:
            tf.import_graph_def(graph_def, name="")
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True, operation_timeout_in_ms=int(seconds * 1000))
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        self._session = tf.compat.v1.Session(graph=self.graph, config=config)

    def tensor(self, name: str) -> Any:
        with refusals("invalid"):
            return self.graph.get_tensor_by_name(name)

    def run(self, names: Sequence[str], feeds: Feeds) -> list[Array]:
        with refusals("no-inputs"):
            return list(map(storable, self._session.run(list(names), dict(feeds))))


def storable(value: Any) -> Array:
    """As an .npz file can hold it without pickling."""
    array = np.asarray(value)
    if array.dtype.kind in "OS":
        texts = [text.decode(errors="replace") for text in array.ravel().tolist()]
        return np.array(texts, str).reshape(array.shape)
    if array.dtype == tf.bfloat16.as_numpy_dtype:
        return array.astype(np.float32)
    return array


def is_plain(dtype: Any) -> bool:
    """Whether such a tensor can be a converted model's input or output, unlike a list, a handle or a complex number."""
    return bool((dtype.is_floating and dtype != tf.bfloat16) or dtype.is_integer or dtype in (tf.bool, tf.string))


def declared(name: str, tensor: Any, index_limit: int | None = None) -> Declared:
    """Of a tensor or its specification. Images have their channels last."""
    dtype = np.dtype(str)
    if tensor.dtype != tf.string:
        dtype = storable(np.zeros(0, tensor.dtype.as_numpy_dtype)).dtype
    has_rank = tensor.shape.rank is not None
    axes: list[int | str] = []
    if has_rank:
        axes = ["" if length is None else length for length in tensor.shape.as_list()]
    if len(axes) >= 4 and axes[-1] == "":
        axes[-1] = "channels"
    return Declared(name=name, dtype=dtype, axes=tuple(axes), index_limit=index_limit, has_rank=has_rank)
