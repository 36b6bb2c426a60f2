"""Blockers in a model's pre- or post-processing, which other inputs or outputs would cut off."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bot.core.graph import Graph, Node, reach

# The ops that make a graph a network. What has none of them before it, or none after it, lies at the edge.
_CORE = re.compile("Conv|MatMul|Gemm|Einsum|LSTM|GRU|RNN|Attention|While|Loop|PartitionedCall")
MAX_TENSORS = 8  # a cut through more is no edge


class Cut(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    ops: frozenset[str]  # the blockers that it leaves out altogether


def edge_cut(graph: Graph, blockers: dict[str, set[str]], inputs: Iterable[str], outputs: Iterable[str]) -> Cut | None:
    """`blockers` holds the names of the blocking nodes, by op."""
    inputs, outputs = tuple(inputs), tuple(outputs)
    producers = {name: node for node in graph.nodes for name in node.outputs if name not in inputs}

    def sources(node: Node) -> Iterable[Node]:
        return (producers[name] for name in node.inputs if name in producers)

    used = reach((producers[name] for name in outputs if name in producers), sources)
    consumers = defaultdict(list)
    for node in used:
        for name in node.inputs:
            consumers[name].append(node)

    def users(node: Node) -> Iterable[Node]:
        return (user for name in node.outputs for user in consumers[name])

    fed = reach([*(user for name in inputs for user in consumers[name]), *(n for n in used if _is_source(n))], users)
    core = [node for node in fed if _CORE.search(node.op)]
    after_core, before_core = reach(core, users), reach(core, sources)
    head, tail, freed = list[Node](), list[Node](), set()
    for op, names in blockers.items():
        nodes = [node for node in used if node.name in names]
        if len(nodes) == len(names) and all(n in fed and (n in after_core) != (n in before_core) for n in nodes):
            freed.add(op)
            head += (node for node in nodes if node in before_core)
            tail += (node for node in nodes if node in after_core)
    if not freed:
        return None
    early, late = reach(head, sources).keys() & fed.keys(), reach(tail, users)
    entering = (name for node in late for name in node.inputs if producers.get(name) in after_core)
    ends = [name for name in (*outputs, *entering) if producers.get(name) not in late]
    kept = reach((producers[name] for name in ends if name in producers), lambda n: () if n in early else sources(n))
    starts = [
        name for n in kept if n not in early for name in n.inputs if name in inputs or producers.get(name) in early
    ]
    cut = Cut(tuple(dict.fromkeys(starts)), tuple(dict.fromkeys(ends)), frozenset(freed))
    sound = not any(producers.get(name) in early for name in ends) and cut.inputs and cut.outputs
    return cut if sound and max(len(cut.inputs), len(cut.outputs)) <= MAX_TENSORS else None


def _is_source(node: Node) -> bool:
    """An op that brings data in from outside the graph, as an iterator or a queue does."""
    return not node.inputs and not node.op.startswith(("Const", "Var", "Random", "NoOp"))
