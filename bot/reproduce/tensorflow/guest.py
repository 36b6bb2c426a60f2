"""What `SandboxedSubject` calls in the sandbox. Each call reads a case's folder and writes into the current one."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from bot.core.errors import ModelError, UsageError
from bot.reproduce.arrays import load_arrays
from bot.reproduce.comparison import gaps
from bot.reproduce.inputs import reseeded_feeds
from bot.reproduce.subject import EXPECTED, Boundary
from bot.reproduce.tensorflow import bypassing, cases, cutting, graphs, weights
from bot.reproduce.tensorflow import whole as whole_model
from bot.reproduce.tensorflow.cases import Description
from bot.reproduce.tensorflow.graphs import Network
from bot.reproduce.tensorflow.noise import noise
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tensorflow.rewrites import REWRITES


def whole(
    model: str, inputs: list[str], outputs: list[str], signature: str | None, data: str | None, sizes: object
) -> Description:
    """`sizes` come from options that only converters of ONNX models have."""
    try:
        return whole_model.prepare(Path(model), inputs, outputs, data, signature)
    except ModelError as error:
        return {"model_error": str(error)}
    except UsageError as error:
        return {"usage_error": str(error)}


def cut(case: str, keep: list[str], boundary: Boundary) -> Description | None:
    return _edited(case, lambda network: cutting.cut(network, set(keep), boundary))


def bypass(case: str, keys: list[str]) -> Description | None:
    return _edited(case, lambda network: bypassing.bypass(network, set(keys)))


def opened(case: str, key: str, position: int) -> Description | None:
    return _edited(case, lambda network: cutting.open_body(network, key, position))


def reseeded(case: str, with_inputs: bool) -> Description | None:
    def reseed(network: Network) -> None:
        weights.replace_learned(network.graph)
        if hasattr(network.graph, "debug_info"):  # Older TensorFlows lack it. It holds the paths of the model's source.
            network.graph.ClearField("debug_info")
        for nodes in graphs.node_lists(network.graph):
            for node in nodes:
                node.ClearField("experimental_debug_info")
        if with_inputs:
            network.feeds = reseeded_feeds(network.feeds)

    return _edited(case, reseed)


def control(case: str) -> Description | None:
    with tf.Graph().as_default() as graph:
        tf.nn.relu(tf.compat.v1.placeholder(tf.float32, (1, 2), "x"), "y")
    return cases.write_part(Network(graph.as_graph_def(), {"x:0": np.array([[-1, 2]], np.float32)}, ["y:0"]))


def exposed(case: str) -> Description | None:
    return _edited(case, cutting.expose)


def measure_noise(case: str, tolerance: float) -> list[dict[str, Any]]:
    wanted = list(load_arrays(Path(case, EXPECTED)).values())
    return [asdict(gap) for gap in noise(cases.read(case), wanted, tolerance)]


def rewritten(case: str, rewrite: str, tolerance: float) -> Description | None:
    network = cases.read(case)
    before = [(node.name, node.SerializeToString(deterministic=True)) for node in network.graph.node]
    try:
        REWRITES[rewrite](network)
    except RefusedError:
        return None
    after = [(node.name, node.SerializeToString(deterministic=True)) for node in network.graph.node]
    if rewrite != "freeze" and before == after:
        return None
    description = cases.write_part(network, keeps_inputs=True)
    if description is None:
        return None
    wanted, results = (list(load_arrays(path).values()) for path in (Path(case, EXPECTED), EXPECTED))
    if any(gap.size > tolerance / 10 for gap in gaps(wanted, results, tolerance, moves_axes=False)):
        return None
    return description


def _edited(case: str, edit: Callable[[Network], bool | None]) -> Description | None:
    """An edit returns False if it had nothing to do."""
    network = cases.read(case)
    try:
        if edit(network) is False:
            return None
    except RefusedError:
        return None
    return cases.write_part(network, may_lack_results=not Path(case, EXPECTED).exists())
