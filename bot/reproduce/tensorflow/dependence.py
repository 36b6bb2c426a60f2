"""What a node's results depend on, and how steadily."""

import re

import tensorflow as tf

from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import GraphDef, NodeDef

SHAPE_READERS = frozenset({"Rank", "Shape", "ShapeN", "Size"})
RANDOM_OP = re.compile(r"Random|Multinomial|TruncatedNormal|Shuffle")  # also StatelessRandomUniformV2
SELECTING_OP = re.compile(r"Arg(Max|Min)|TopK|NonMaxSuppression|CTC\w+Decoder|Unique")
STEPPING_OP = re.compile(r"Quant|Bucketize|Bound$|^(Ceil|Floor.*|Mod|Round|Rint|Sign|Greater.*|Less.*|(Not)?Equal)$")


def varying_nodes(graph: GraphDef) -> set[str]:
    """Those that do not follow from constants and shapes alone."""
    varying = graphs.enclosed_nodes(graph)
    for node in graphs.in_order(graph):
        reads_values = node.op not in SHAPE_READERS and not varying.isdisjoint(
            map(graphs.producer, graphs.operands(node))
        )
        if reads_values or node.op == "Placeholder" or is_random(node, graph):
            varying.add(node.name)
    return varying


def is_random(node: NodeDef, graph: GraphDef) -> bool:
    return any(RANDOM_OP.search(each.op) for each in _with_inner(node, graph))


def jumps(node: NodeDef, graph: GraphDef) -> bool:
    """Whether a rounding error can change its result by much. A comparison of integers, as in a loop, cannot."""
    for each in _with_inner(node, graph):
        types = {name: tf.as_dtype(attribute.type) for name, attribute in each.attr.items() if attribute.type}
        if each.op == "Cast" and types["SrcT"].is_floating and not types["DstT"].is_floating:
            return True
        if SELECTING_OP.search(each.op) or (STEPPING_OP.search(each.op) and types.get("T", tf.float32).is_floating):
            return True
    return False


def _with_inner(node: NodeDef, graph: GraphDef) -> list[NodeDef]:
    return [node, *(inner for function in graphs.functions_under([node], graph) for inner in function.node_def)]
