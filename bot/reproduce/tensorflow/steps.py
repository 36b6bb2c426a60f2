"""A graph's nodes, as the steps that the reducer works with."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.reproduce.subject import Step
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.dependence import is_random, jumps, varying_nodes
from bot.reproduce.tensorflow.graphs import FunctionDef, GraphDef, Network, NodeDef

PLUMBING = frozenset({"Identity", "IdentityN", "NoOp", "StopGradient", "PartitionedCall", "StatefulPartitionedCall"})
INNER_PREFIX = re.compile(r"^in\.[^/]*/")  # in.while_body_12/while/mul


def inner_prefix(function: FunctionDef) -> str:
    """What makes a key of the name of a function's node. It is that node's name once the function is opened."""
    return f"in.{re.sub(r'[^A-Za-z0-9_]', '_', function.signature.name)}/"


def steps_of(network: Network) -> Iterator[Step]:
    graph = network.graph
    nodes = graphs.in_order(graph)
    constants = graphs.constant_nodes(nodes)
    results: dict[str, dict[str, None]] = defaultdict(dict)  # ordered sets
    for tensor in [*(tensor for node in nodes for tensor in graphs.operands(node)), *network.outputs]:
        results[graphs.producer(tensor)][tensor] = None
    varying = varying_nodes(graph)
    earlier: set[str] = set()
    for node in nodes:
        if node.name in constants or node.op == "Placeholder" or node.name not in results:
            continue
        sources = dict.fromkeys(map(graphs.producer, graphs.operands(node)))
        yield Step(
            key=node.name,
            name=INNER_PREFIX.sub("", node.name),
            op=node.op,
            reads=tuple(source for source in sources if source in earlier),
            results=tuple(results[node.name]),
            inner=tuple(_inner_steps(node, graph)),
            is_plumbing=node.op in PLUMBING,
            is_static=node.name not in varying,
            is_erratic=is_random(node, graph) or jumps(node, graph),
        )
        earlier.add(node.name)


def _inner_steps(outer: NodeDef, graph: GraphDef) -> Iterator[Step]:
    for function in graphs.functions_under([outer], graph):
        constants = graphs.constant_nodes(function.node_def)
        for node in function.node_def:
            if node.name not in constants:
                key = inner_prefix(function) + node.name
                yield Step(key=key, name=node.name, op=node.op, is_plumbing=node.op in PLUMBING)
