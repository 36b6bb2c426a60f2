"""What the tensors inside a graph are: their types, their values, and whether they follow from constants alone."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from bot.reproduce.arrays import Feeds
from bot.reproduce.inputs import seeded_like
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.dependence import SHAPE_READERS, varying_nodes
from bot.reproduce.tensorflow.graphs import GraphDef, Network, NodeDef
from bot.reproduce.tensorflow.reference import RefusedError, Session, declared, is_plain


class Observer:
    """Raises RefusedError if the graph is not valid. It sees the graph as it was when the observer was made."""

    def __init__(self, network: Network) -> None:
        self._feeds = dict(network.feeds)
        self._session = Session(_importable_part(network.graph))
        self._enclosed = graphs.enclosed_nodes(network.graph)
        self._varying = varying_nodes(network.graph)
        self._dynamic = self._dynamic_nodes(network.graph)

    def tensor(self, name: str) -> Any | None:
        """None if an unknown op comes before it."""
        with suppress(RefusedError):
            return self._session.tensor(name)
        return None

    def can_cut_at(self, name: str) -> bool:
        tensor = self.tensor(name)
        return tensor is not None and is_plain(tensor.dtype) and graphs.producer(name) not in self._enclosed

    def follows_from_shapes(self, name: str) -> bool:
        """And from constants, but not from the values of the inputs."""
        return graphs.producer(name) not in self._varying

    def is_constant(self, name: str) -> bool:
        """Whatever the lengths of the dynamic axes."""
        return graphs.producer(name) not in self._dynamic

    def values(self, names: Sequence[str]) -> Feeds:
        """Where the graph does not run, they are seeded."""
        feeds = {name: fed for name, fed in self._feeds.items() if self.tensor(name) is not None}
        try:
            return dict(zip(names, self._session.run(names, feeds), strict=True))
        except RefusedError:
            if len(names) > 1:
                return {name: self.values([name])[name] for name in names}
        return {name: seeded_like(declared(name, self.tensor(name))) for name in names}

    def _dynamic_nodes(self, graph: GraphDef) -> set[str]:
        """Those that depend on the values of the inputs, or on a dynamic axis."""
        dynamic = set(self._varying)
        for node in graphs.in_order(graph):
            operands = graphs.operands(node)
            if node.op in SHAPE_READERS:
                tensors = map(self.tensor, operands)
                if not all(tensor is not None and tensor.shape.is_fully_defined() for tensor in tensors):
                    dynamic.add(node.name)
            elif not dynamic.isdisjoint(map(graphs.producer, operands)) and not self._picks_fixed_axis(node):
                dynamic.add(node.name)
        return dynamic

    def _picks_fixed_axis(self, node: NodeDef) -> bool:
        """As `tf.shape(x)[1]` does where only the batch is dynamic."""
        tensor = self.tensor(f"{node.name}:0")
        if node.op != "StridedSlice" or tensor is None or tensor.op.inputs[0].op.type != "Shape":
            return False
        shape = tensor.op.inputs[0].op.inputs[0].shape
        begin = tf.get_static_value(tensor.op.inputs[1])
        if not tensor.op.get_attr("shrink_axis_mask") or begin is None or shape.rank is None:
            return False
        return shape[int(begin[0])] is not None


def _importable_part(graph: GraphDef) -> GraphDef:
    """Without the ops that this TensorFlow does not know, and what comes after them."""
    functions = {function.signature.name for function in graph.library.function}

    def is_known(node: NodeDef) -> bool:
        return node.op in functions or op_def_registry.get(node.op) is not None

    if all(is_known(node) for nodes in graphs.node_lists(graph) for node in nodes):
        return graph
    known: set[str] = set()
    for node in graphs.in_order(graph):
        inner = [each for function in graphs.functions_under([node], graph) for each in function.node_def]
        if all(map(is_known, [node, *inner])) and known.issuperset(map(graphs.producer, node.input)):
            known.add(node.name)
    part = tf.compat.v1.GraphDef()
    part.CopyFrom(graph)
    graphs.prune(part, known)
    return part
