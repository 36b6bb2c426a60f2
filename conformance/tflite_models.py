"""TensorFlow Lite files, as TensorFlow's own converter writes them. All are picked blindly: no scan chooses among them.

Most hold one TensorFlow op, which may become several builtin ops or a Flex op. The rest are small networks.
"""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from io import StringIO
from random import Random
from typing import Any

import numpy as np
import tensorflow as tf

from bot.catalog.choice import Choice
from bot.definitions import op_names
from conformance import tensorflow_models
from conformance.cases import Built, Changes
from conformance.generation import Sample

SUFFIX = ".tflite"
NETWORK_SHARE = 0.25
FLEX_SHARE = 0.15  # of the single ops, those that are taken whether or not TensorFlow Lite has them
OPSETS = [11, 12, 13, 15, 15, 15, 18]
MAX_CHANGES = 3
SECONDS_PER_MODEL = 60
IMAGE = (1, 8, 8, 4)
QUANTISATIONS = ("float32", "float16", "dynamic range", "int8", "int16")


def generate(converter: str, count: int, seed: int) -> list[Sample]:
    random = Random(f"{converter} tflite {seed}")
    samples: dict[bytes, Sample] = {}
    while len(samples) < count:
        make = _network if random.random() < NETWORK_SHARE else _single_op
        # In a child process, since a kernel or the converter may abort.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker, suppress(BrokenProcessPool):
            if sample := worker.submit(_attempt, make, converter, random.getrandbits(32)).result():
                samples[sample.model.content] = sample
    return list(samples.values())


def _attempt(make: Callable[[str, Random], Sample], converter: str, seed: int) -> Sample | None:
    signal.alarm(SECONDS_PER_MODEL)
    try:
        with redirect_stdout(StringIO()):
            return make(converter, Random(seed))
    except Exception:  # TensorFlow refuses an invalid node with errors of every class
        return None


def _single_op(converter: str, random: Random) -> Sample:
    registry = Choice(converter).registry()
    op = random.choice(_candidate_ops(converter, random))
    case = random.choice(list(tensorflow_models.seeds(op, registry)))
    changes = Changes(random, OPSETS, [])
    for _ in range(random.randint(0, MAX_CHANGES)):
        case = changes.apply(case)
    frozen = tensorflow_models.build(case)
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(frozen.content), name="")
        inputs, outputs = ([*map(graph.get_tensor_by_name, frozen.options[end])] for end in ("inputs", "outputs"))
        content = _converted(tf.compat.v1.lite.TFLiteConverter.from_session(session, inputs, outputs))
    return Sample("one op", op, Built(content, {"opset": random.choice(OPSETS)}))


def _candidate_ops(converter: str, random: Random) -> list[str]:
    """Mostly TensorFlow's namesakes of the builtin ops, such as `ReverseV2` for `TFL_REVERSE_V2`."""
    if random.random() < FLEX_SHARE:
        return sorted(op_names("tensorflow").intersection(Choice(converter).registry().handlers))
    builtin = {op.removeprefix("TFL_").replace("_", "") for op in op_names("tflite")}
    return sorted(op for op in op_names("tensorflow") if {op.upper(), op.upper().removesuffix("V2")} & builtin)


def _converted(converter: Any) -> bytes:
    converter.target_spec.supported_ops |= {tf.lite.OpsSet.SELECT_TF_OPS}
    return bytes(converter.convert())


def _layers(numbers: np.random.Generator) -> dict[str, Callable[[Any], Any]]:
    """Each takes and gives images of the shape IMAGE."""

    def weights(*shape: int) -> Any:
        return tf.constant(numbers.normal(size=shape).astype("float32") / 4)

    def convolution(x: Any) -> Any:
        return tf.nn.conv2d(x, weights(3, 3, 4, 4), 1, "SAME") + weights(4)

    def transposed(x: Any) -> Any:
        smaller = tf.nn.max_pool2d(x, 2, 2, "SAME")
        return tf.nn.conv2d_transpose(smaller, weights(2, 2, 4, 4), tf.shape(x), 2)

    def dense(x: Any) -> Any:
        return tf.reshape(tf.reshape(x, [-1, 256]) @ weights(256, 256) + weights(256), tf.shape(x))

    def loop(x: Any) -> Any:
        return tf.while_loop(lambda step, _: step < 3, lambda step, y: (step + 1, tf.tanh(y)), (0, x))[1]

    return {
        "relu": lambda x: tf.nn.relu(convolution(x)),
        "relu6": lambda x: tf.nn.relu6(convolution(x)),
        "clip to 1": lambda x: tf.clip_by_value(convolution(x), -1, 1),
        "gelu": lambda x: tf.nn.gelu(convolution(x)),
        "swish": lambda x: tf.nn.silu(convolution(x)),
        "depthwise": lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 1), [1, 1, 1, 1], "SAME"),
        "dilated": lambda x: tf.nn.conv2d(x, weights(3, 3, 4, 4), 1, "SAME", dilations=2),
        "transposed": transposed,
        "dense": dense,
        "resize": lambda x: tf.image.resize(tf.nn.avg_pool2d(x, 2, 2, "VALID"), IMAGE[1:3]),
        "excitation": lambda x: x * tf.sigmoid(tf.reduce_mean(x, [1, 2], keepdims=True)),
        "attention": lambda x: tf.nn.softmax(tf.matmul(x, x, transpose_b=True)) @ x,
        "shuffle": lambda x: tf.concat(tf.split(x, 2, -1)[::-1], -1),
        "padded": lambda x: tf.pad(x[:, 1:-1], [[0, 0], [1, 1], [0, 0], [0, 0]], "REFLECT"),
        "loop": loop,
        "branch": lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: tf.exp(x), lambda: tf.nn.gelu(x)),
    }


def _network(_converter: str, random: Random) -> Sample:
    numbers = np.random.default_rng(random.getrandbits(32))
    layers = random.sample(list(_layers(numbers).values()), 3)
    quantisation = random.choice(QUANTISATIONS)

    def network(x: Any) -> Any:
        for layer in layers:
            x = layer(x)
        return x

    def examples() -> Iterator[list[Any]]:
        yield [numbers.normal(size=IMAGE).astype("float32")]

    images = tf.TensorSpec([random.choice([1, None]), *IMAGE[1:]])
    function = tf.function(network, autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(images)])
    if quantisation != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if quantisation == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if quantisation in ("int8", "int16"):
        converter.representative_dataset = examples
    if quantisation == "int16":
        converter.target_spec.supported_ops |= {
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        }
    return Sample(f"network: {quantisation}", "network", Built(_converted(converter), {"opset": random.choice(OPSETS)}))
