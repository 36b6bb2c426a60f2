"""How far a graph's results move through no fault of a converter.

Every computed tensor is shaken by a little more than rounding would, and the graph is run a few times. The shaking also
breaks ties, and tips values over the steps of a quantiser. A result that depends on a random op could be anything.
"""

from collections.abc import Sequence

import tensorflow as tf

from bot.reproduce.arrays import Array
from bot.reproduce.comparison import UNRELATED, gaps
from bot.reproduce.subject import Gap
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.dependence import SELECTING_OP, is_random, jumps, varying_nodes
from bot.reproduce.tensorflow.graphs import GraphDef, Network
from bot.reproduce.tensorflow.reference import RefusedError, Session

RUNS = 4
ROUNDING = {tf.float32: 1e-6, tf.float64: 1e-6, tf.float16: 1e-3}  # as a share of a value
NEAR_A_STEP = 3e-5


def noise(network: Network, wanted: Sequence[Array], tolerance: float) -> list[Gap]:
    """Edits `network`."""
    graph = network.graph
    random = {node.name for node in graph.node if is_random(node, graph)}
    largest = [Gap(size=0.0, share=0.0)] * len(wanted)
    for place, output in enumerate(network.outputs):
        if random & graphs.ancestors(graph, [output]):
            largest[place] = UNRELATED
    try:
        _shake(graph)
        session = Session(graph)
        for _ in range(RUNS):
            found = gaps(wanted, session.run(network.outputs, network.feeds), tolerance, moves_axes=False)
            pairs = zip(largest, found, strict=True)
            largest = [Gap(size=max(old.size, new.size), share=max(old.share, new.share)) for old, new in pairs]
    except RefusedError:
        return [UNRELATED] * len(wanted)
    return largest


def _shake(graph: GraphDef) -> None:
    """Sizes that are computed in floating point stay as they are, like constants."""
    session = Session(graph)
    shakable = varying_nodes(graph) - graphs.enclosed_nodes(graph)
    for node in list(graph.node):
        for place, name in enumerate(graphs.operands(node)):
            dtype = session.tensor(name).dtype
            if dtype not in ROUNDING or graphs.producer(name) not in shakable:
                continue
            extent = ROUNDING[dtype]
            if jumps(node, graph):
                extent = max(extent, NEAR_A_STEP)
            node.input[place] = _shaken(graph, name, dtype, extent, parts_zeros=bool(SELECTING_OP.search(node.op)))


def _shaken(graph: GraphDef, name: str, dtype: tf.DType, extent: float, parts_zeros: bool) -> str:
    """Add `x + x * drawn`, and for an op that selects also a little of `drawn` itself, since zeros tie too."""
    prefix = f"shaken_{len(graph.node)}"

    def add(op: str, *operands: str, **types: tf.DType) -> str:
        node = graph.node.add(name=f"{prefix}/{len(graph.node)}", op=op, input=operands)
        for attribute, held in (types or {"T": dtype}).items():
            node.attr[attribute].type = held.as_datatype_enum
        return str(node.name)

    def constant(value: float) -> str:
        added = add("Const", dtype=dtype)
        graph.node[-1].attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, dtype))
        return added

    uniform = add("RandomUniform", add("Shape", name), T=tf.int32, dtype=dtype)
    graph.node[-1].attr["seed"].i = len(graph.node)
    drawn = add("Mul", add("Sub", uniform, constant(0.5)), constant(2 * extent))
    shaken = add("AddV2", name, add("Mul", name, drawn))
    if parts_zeros:
        return add("AddV2", shaken, add("Mul", drawn, constant(0.003)))
    return shaken
