"""Copies of a model that compute the same, and that a converter may find easier. Each is a frozen graph."""

from collections.abc import Callable

from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.cutting import fix_inputs, stand_ins
from bot.reproduce.tensorflow.graphs import Network
from bot.reproduce.tensorflow.observing import Observer


def _freeze(network: Network) -> None:
    """A network is frozen already."""


def _fold(network: Network) -> None:
    """Let TensorFlow compute all that follows from constants and fixed shapes."""
    observer = Observer(network)
    nodes = graphs.in_order(network.graph)
    constants = graphs.constant_nodes(nodes)
    read = [name for node in nodes if not observer.is_constant(node.name) for name in graphs.operands(node)]
    foldable = [
        name
        for name in dict.fromkeys(read)
        if observer.is_constant(name) and observer.can_cut_at(name) and graphs.producer(name) not in constants
    ]
    graphs.rename_reads(network.graph.node, stand_ins(network, foldable, observer, "folded"))


def _fix_shapes(network: Network) -> None:
    fix_inputs(network)
    _fold(network)


REWRITES: dict[str, Callable[[Network], None]] = {"freeze": _freeze, "fold": _fold, "fix-shapes": _fix_shapes}
