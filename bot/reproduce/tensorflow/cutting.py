"""Smaller graphs from a larger one: a set of its nodes, or the body of one. Each edits the network that it is given."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any

import tensorflow as tf

from bot.reproduce.arrays import Array
from bot.reproduce.subject import Boundary
from bot.reproduce.tensorflow import graphs, inlining
from bot.reproduce.tensorflow.cases import is_fixed
from bot.reproduce.tensorflow.graphs import GraphDef, Network, NodeDef
from bot.reproduce.tensorflow.observing import Observer
from bot.reproduce.tensorflow.steps import inner_prefix, steps_of


def cut(network: Network, keep: Set[str], boundary: Boundary) -> None:
    graph = network.graph
    observer = Observer(network)
    nodes = graphs.in_order(graph)
    given = graphs.constant_nodes(nodes) | {node.name for node in nodes if node.op == "Placeholder"}
    kept = _with_inseparable(nodes, keep, given, observer)
    read_inside = dict.fromkeys(name for node in nodes if node.name in kept for name in graphs.operands(node))
    read_outside = [name for node in nodes if node.name not in kept for name in graphs.operands(node)]
    leaving = [*network.outputs, *(name for name in read_outside if name not in read_inside)]
    network.outputs = [name for name in dict.fromkeys(leaving) if graphs.producer(name) in kept]
    entering = [name for name in read_inside if graphs.producer(name) not in kept | given]
    graphs.retain(graph, kept | given)
    graphs.rename_reads(graph.node, stand_ins(network, entering, observer, boundary))
    if boundary == "fixed":
        fix_inputs(network)


def _with_inseparable(nodes: Sequence[NodeDef], keep: Set[str], given: Set[str], observer: Observer) -> set[str]:
    """Nodes stay together where what passes between them cannot be fed, such as a tensor list or a loop's state."""
    partners = defaultdict(list)
    for node in nodes:
        for name in graphs.operands(node):
            source = graphs.producer(name)
            if source in given or observer.can_cut_at(name):
                continue
            partners[node.name].append(source)
            if observer.tensor(name) is not None:  # an unknown op's result cannot be fed, but can be an output
                partners[source].append(node.name)
    kept: set[str] = set()
    pending = list(keep)
    while pending:
        name = pending.pop()
        if name not in kept:
            kept.add(name)
            pending += partners[name]
    return kept


def stand_ins(network: Network, names: Sequence[str], observer: Observer, boundary: Boundary) -> dict[str, str]:
    """Add a constant or an input for each of these tensors, with the value that it had."""
    replacements = {}
    for name, value in observer.values(names).items():
        tensor = observer.tensor(name)
        assert tensor is not None
        is_folded = boundary == "folded" and observer.is_constant(name)
        if is_folded or (boundary == "fixed" and observer.follows_from_shapes(name)):
            replacements[name] = f"{_add_constant(network.graph, tensor.dtype, value).name}:0"
        else:
            replacements[name] = f"{add_placeholder(network.graph, tensor.dtype, tensor.shape).name}:0"
            network.feeds[replacements[name]] = value
    return replacements


def add_placeholder(graph: GraphDef, dtype: Any, shape: Any) -> NodeDef:
    node = graph.node.add(name=graphs.fresh_name(graph, "input"), op="Placeholder")
    node.attr["dtype"].type = dtype.base_dtype.as_datatype_enum
    node.attr["shape"].shape.CopyFrom(shape.as_proto())
    return node


def _add_constant(graph: GraphDef, dtype: Any, value: Array) -> NodeDef:
    node = graph.node.add(name=graphs.fresh_name(graph, "constant"), op="Const")
    node.attr["dtype"].type = dtype.base_dtype.as_datatype_enum
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, dtype))
    return node


def fix_inputs(network: Network) -> None:
    """Give each input the shape of what it is fed."""
    for node in network.graph.node:
        fed = network.feeds.get(f"{node.name}:0")
        if fed is not None and not is_fixed(node):
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(fed.shape).as_proto())
            graphs.drop_attribute(node, "_output_shapes")


def expose(network: Network) -> None:
    """Make an output of every result that can be one."""
    observer = Observer(network)
    results = [
        name for step in steps_of(network) if not step.is_static and not step.is_plumbing for name in step.results
    ]
    network.outputs = list(filter(observer.can_cut_at, results))


def open_body(network: Network, key: str, position: int) -> bool:
    """Leave only one of a node's functions, as it is first called. False if there is none at that position.

    Each comes twice: with its operands as inputs, as a converter sees a body, and then with constant ones folded.
    """
    graph = network.graph
    node = graphs.by_name(graph)[key]
    boundaries: tuple[Boundary, ...] = ("fed", "folded")
    choices = [(name, boundary) for boundary in boundaries for name in graphs.called(node)]
    if position >= len(choices):
        return False
    name, boundary = choices[position]
    function = inlining.function_named(graph, name)
    if function is None:
        return False
    operands = graphs.operands(node)
    if node.op in graphs.BRANCHES:
        del operands[0]
    observer = Observer(network)
    fed = stand_ins(network, list(filter(observer.can_cut_at, dict.fromkeys(operands))), observer, boundary)
    prefix = inner_prefix(function)
    network.outputs = inlining.insert(graph, function, prefix, [fed.get(operand, operand) for operand in operands])
    graphs.prune(graph, network.outputs)
    network.outputs = _fetchable(network, network.outputs, prefix)
    return True


def _fetchable(network: Network, results: Iterable[str], prefix: str) -> list[str]:
    """What a body computes. In place of a tensor list comes what is put into it, and what is only passed on is left."""
    observer = Observer(network)
    nodes = graphs.by_name(network.graph)
    constants = graphs.constant_nodes(graphs.in_order(network.graph))
    found = []
    seen = set()
    pending = list(results)
    while pending:
        name = graphs.tensor_name(pending.pop(0))
        node = nodes[graphs.producer(name)]
        if name in seen or not name.startswith(prefix) or node.name in constants:
            continue
        seen.add(name)
        if observer.can_cut_at(name) and node.op != "Identity":
            found.append(name)
        else:
            pending += graphs.operands(node)
    return found
