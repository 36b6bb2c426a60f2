"""Walking and editing ONNX graphs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from graphlib import TopologicalSorter
from itertools import count, product
from string import ascii_lowercase
from typing import TypeVar

from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto

Item = TypeVar("Item")


def first_result(node: NodeProto) -> str:
    return next((name for name in node.output if name), node.name)


def key_of(node: NodeProto) -> str:
    """Nodes need no name, but each tensor has its own. A cut may take the leading slash off that."""
    return first_result(node).lstrip("/")


def bodies(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for body in bodies(node):
            yield from all_graphs(body)


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for body in bodies(node):
            yield from all_nodes(body.node)


def reads(node: NodeProto) -> list[str]:
    """Its operands, and the tensors around it that its bodies read."""
    names = [name for name in node.input if name]
    for body in bodies(node):
        own = {value.name for value in body.input} | {tensor.name for tensor in body.initializer}
        own.update(name for inner in body.node for name in inner.output)
        used = [name for inner in body.node for name in reads(inner)] + [value.name for value in body.output]
        names += [name for name in used if name not in own]
    return names


def constant_names(graph: GraphProto) -> set[str]:
    names = {tensor.name for tensor in graph.initializer} | {tensor.values.name for tensor in graph.sparse_initializer}
    return names | {first_result(node) for node in graph.node if node.op_type == "Constant"}


def fed_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """Old exporters list the weights among the inputs."""
    constants = constant_names(graph)
    return [value for value in graph.input if value.name not in constants]


def retain(items: MutableSequence[Item], is_kept: Callable[[Item], bool]) -> None:
    """In place, since assigning to a repeated field copies every weight."""
    for position in reversed(range(len(items))):
        if not is_kept(items[position]):
            del items[position]


def set_nodes(graph: GraphProto, nodes: Iterable[NodeProto]) -> None:
    replacement = GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(replacement.node)


def set_outputs(graph: GraphProto, names: Iterable[str]) -> None:
    """Without types, which onnxruntime works out by itself."""
    outputs = [ValueInfoProto(name=name) for name in dict.fromkeys(names)]
    del graph.output[:]
    graph.output.extend(outputs)


def rename_reads(graph: GraphProto, names: Mapping[str, str]) -> None:
    for node in all_nodes(graph.node):
        for position, name in enumerate(node.input):
            node.input[position] = names.get(name, name)


def prune(model: ModelProto) -> None:
    """Remove all that no output needs."""
    needed = _prune_graph(model.graph)
    retain(model.graph.input, lambda value: value.name in needed)
    functions = {(function.domain, function.name): function for function in model.functions}
    pending = list(all_nodes(model.graph.node))
    called = set()
    for node in pending:
        callee = (node.domain, node.op_type)
        if callee in functions and callee not in called:
            called.add(callee)
            pending.extend(all_nodes(functions[callee].node))
    retain(model.functions, lambda function: (function.domain, function.name) in called)
    domains = {"", "ai.onnx"} | {node.domain for node in pending}
    retain(model.opset_import, lambda opset: opset.domain in domains)


def _prune_graph(graph: GraphProto) -> set[str]:
    needed = {value.name for value in graph.output}
    for position in reversed(range(len(graph.node))):
        node = graph.node[position]
        if needed.isdisjoint(node.output):
            del graph.node[position]
            continue
        for body in bodies(node):
            _prune_graph(body)
        needed.update(reads(node))
    retain(graph.initializer, lambda tensor: tensor.name in needed)
    retain(graph.sparse_initializer, lambda tensor: tensor.values.name in needed)
    results = {name for node in graph.node for name in node.output}
    retain(graph.value_info, lambda value: value.name in results)
    return needed


def sort_nodes(graph: GraphProto) -> bool:
    """Put each node after those that it reads, as the standard asks and not every exporter does. True if any moved."""
    positions = {name: position for position, node in enumerate(graph.node) for name in node.output if name}
    sources = [[positions[name] for name in reads(node) if name in positions] for node in graph.node]
    if all(source < position for position, own in enumerate(sources) for source in own):
        return False
    order = TopologicalSorter(dict(enumerate(sources))).static_order()
    set_nodes(graph, [graph.node[position] for position in order])
    return True


def fresh_input_names(graph: GraphProto) -> Iterator[str]:
    """`fed_a`, `fed_b` and so on. A tensor's own name often holds characters that converters refuse in an input."""
    taken = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    taken.update(name for node in all_nodes(graph.node) for name in node.output)
    suffixes = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return (f"fed_{suffix}" for suffix in suffixes if f"fed_{suffix}" not in taken)


def copied(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy
