"""Blockers in a model's pre- or post-processing, which other inputs or outputs would cut off."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from bot.core.graph import Graph, Node, reach

# The ops that make a graph a network. What has none of them before it, or none after it, lies at the edge.
# It matches a part of a name, as in `DepthwiseConv2dNative` or `BatchMatMulV2`.
_CORE = re.compile(
    "Conv|MatMul|Gemm|Einsum|LSTM|GRU|RNN|Attention|While|Loop|PartitionedCall|CONV|MATMUL|FULLY_CONNECTED|WHILE"
)
MAX_TENSORS = 8  # a cut through more is no edge


class Cut(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    ops: frozenset[str]  # the blockers that it leaves out altogether


def edge_cut(graph: Graph, blockers: dict[str, set[str]], inputs: Iterable[str], outputs: Iterable[str]) -> Cut | None:
    """`blockers` holds the names of the blocking nodes, by op.

    A node that lies only before the core ops is pre-processing, and one that lies only after them post-processing.
    An op can be cut off if each of its blocking nodes is one or the other. The cut then drops those nodes, with all
    that leads to the early ones and all that follows from the late ones.
    """
    core_ops = set(filter(_CORE.search, {node.op for node in graph.nodes}))
    if not core_ops:
        return None
    flow = _Flow(graph, core_ops, tuple(inputs), tuple(outputs))
    at_edge = flow.fed & (flow.before_core ^ flow.after_core)
    ops = set()
    dropped: list[Node] = []
    for op, names in blockers.items():
        nodes = [node for node in flow.used if node.name in names]
        if len(nodes) == len(names) and at_edge.issuperset(nodes):
            ops.add(op)
            dropped += nodes
    if not ops:
        return None
    early = flow.fed.intersection(reach((node for node in dropped if node in flow.before_core), flow.sources))
    late = reach((node for node in dropped if node in flow.after_core), flow.users)
    ends = flow.outputs_without(late)
    if any(flow.producers.get(name) in early for name in ends):
        return None
    starts = flow.inputs_without(early, ends)
    if not starts or not ends or max(len(starts), len(ends)) > MAX_TENSORS:
        return None
    return Cut(starts, ends, frozenset(ops))


class _Flow:
    """How data passes from a graph's inputs, through its core ops, to its outputs."""

    def __init__(self, graph: Graph, core_ops: set[str], inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
        self._inputs = inputs
        self._outputs = outputs
        self.producers = {name: node for node in graph.nodes for name in node.outputs if name not in inputs}
        self.used = reach(self._producers_of(outputs), self.sources)
        self._consumers = defaultdict[str, list[Node]](list)
        for node in self.used:
            for name in node.inputs:
                self._consumers[name].append(node)
        entries = [*self._consumers_of(inputs), *filter(_is_source, self.used)]
        self.fed = set(reach(entries, self.users))  # the others follow from constants alone
        core = [node for node in self.fed if node.op in core_ops]
        self.before_core = set(reach(core, self.sources))
        self.after_core = set(reach(core, self.users))

    def sources(self, node: Node) -> Iterable[Node]:
        return filter(None, map(self.producers.get, node.inputs))

    def users(self, node: Node) -> Iterable[Node]:
        if len(node.outputs) == 1:  # nearly always
            return self._consumers.get(node.outputs[0], ())
        return self._consumers_of(node.outputs)

    def outputs_without(self, late: Collection[Node]) -> tuple[str, ...]:
        """The outputs that stay, and the network's results that the late nodes read."""
        read = [name for node in late for name in node.inputs if self.producers.get(name) in self.after_core]
        ends = (name for name in (*self._outputs, *read) if self.producers.get(name) not in late)
        return tuple(dict.fromkeys(ends))

    def inputs_without(self, early: set[Node], ends: tuple[str, ...]) -> tuple[str, ...]:
        """The inputs that `ends` still need, and the early nodes' results that they need instead of the others."""

        def kept_sources(node: Node) -> Iterable[Node]:
            return (source for source in self.sources(node) if source not in early)

        kept = reach(self._producers_of(ends), kept_sources)
        read = (name for node in kept for name in node.inputs)
        starts = (name for name in read if name in self._inputs or self.producers.get(name) in early)
        return tuple(dict.fromkeys(starts))

    def _producers_of(self, names: Iterable[str]) -> Iterable[Node]:
        return (self.producers[name] for name in names if name in self.producers)

    def _consumers_of(self, names: Iterable[str]) -> Iterable[Node]:
        return (node for name in names for node in self._consumers[name])


def _is_source(node: Node) -> bool:
    """An op that brings data in from outside the graph, as an iterator or a queue does."""
    return not node.inputs and not node.op.startswith(("Const", "Var", "Random", "NoOp"))
