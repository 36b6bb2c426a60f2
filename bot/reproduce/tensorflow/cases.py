"""A case in a folder: a graph, its inputs and its results. Writing one also describes it as a `Case`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tensorflow as tf

from bot.reproduce.arrays import Array, load_arrays, save_arrays, save_results
from bot.reproduce.subject import DATA, EXPECTED, Tensor
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import GraphDef, Network
from bot.reproduce.tensorflow.reference import RefusedError, Session
from bot.reproduce.tensorflow.steps import steps_of

MODEL = "model.pb"
ENDS = "ends.json"  # a GraphDef does not say what its inputs and outputs are
TOLERANCE = 1e-3
HALF_TOLERANCE = 1e-2
PART_SECONDS = 20  # a loop may never end once a node of it is bypassed

Description = dict[str, Any]


def read(folder: str) -> Network:
    ends = json.loads(Path(folder, ENDS).read_bytes())
    graph = tf.compat.v1.GraphDef.FromString(Path(folder, MODEL).read_bytes())
    feeds = dict(zip(ends["inputs"], load_arrays(Path(folder, DATA)).values(), strict=True))
    return Network(graph, feeds, ends["outputs"])


def write_part(network: Network, may_lack_results: bool = False, keeps_inputs: bool = False) -> Description | None:
    """Finish an edited graph. None if it is not valid, or if it does not run and its parent did."""
    graph = network.graph
    graphs.prune(graph, [*network.outputs, *(network.feeds if keeps_inputs else ())])
    nodes = graphs.by_name(graph)
    network.feeds = {name: fed for name, fed in network.feeds.items() if graphs.producer(name) in nodes}
    if not network.feeds or not network.outputs:  # converters need both
        return None
    try:
        return write(network, Session(graph, PART_SECONDS).run(network.outputs, network.feeds))
    except RefusedError as refusal:
        if may_lack_results and refusal.obstacle != "invalid":
            return write(network, refusal)
        return None


def write(network: Network, results: Sequence[Array] | RefusedError, input_names: Sequence[str] = ()) -> Description:
    """`input_names` stand for the graph's own, in the data and towards the converter."""
    names = list(input_names or network.feeds)
    content = network.graph.SerializeToString(deterministic=True)
    ends = json.dumps({"inputs": list(network.feeds), "outputs": network.outputs}).encode()
    Path(MODEL).write_bytes(content)
    Path(ENDS).write_bytes(ends)
    save_arrays(DATA, dict(zip(names, network.feeds.values(), strict=True)))
    nodes = graphs.by_name(network.graph)
    inputs = [
        Tensor(name=name, shape=fed.shape, is_dynamic=not is_fixed(nodes[graphs.producer(tensor)]))
        for name, (tensor, fed) in zip(names, network.feeds.items(), strict=True)
    ]
    description: Description = {
        "model": MODEL,
        "model_format": "graphdef",
        "steps": [asdict(step) for step in steps_of(network)],
        "inputs": list(map(asdict, inputs)),
        "outputs": network.outputs,
        "digest": "".join(hashlib.sha1(part).hexdigest() for part in (content, ends, Path(DATA).read_bytes())),
        "tolerance": HALF_TOLERANCE if _has_halves(network.graph) else TOLERANCE,
    }
    if isinstance(results, RefusedError):
        return description | {"obstacle": results.obstacle, "error": str(results)}
    save_results(EXPECTED, results)
    return description


def is_fixed(placeholder: graphs.NodeDef) -> bool:
    return "shape" in placeholder.attr and bool(tf.TensorShape(placeholder.attr["shape"].shape).is_fully_defined())


def _has_halves(graph: GraphDef) -> bool:
    halves = (tf.float16.as_datatype_enum, tf.bfloat16.as_datatype_enum)
    nodes = (node for nodes in graphs.node_lists(graph) for node in nodes)
    return any(attribute.type in halves for node in nodes for attribute in node.attr.values())
