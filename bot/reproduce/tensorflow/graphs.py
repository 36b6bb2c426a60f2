"""Reading and editing a GraphDef as a message, which also works where TensorFlow would refuse to import it."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

from bot.core.errors import ModelError
from bot.reproduce.arrays import Feeds

GraphDef: TypeAlias = Any
NodeDef: TypeAlias = Any
FunctionDef: TypeAlias = Any

LOOPS = frozenset({"While", "StatelessWhile"})
BRANCHES = frozenset({"If", "StatelessIf", "Case", "StatelessCase"})  # their first operand picks the function
BACK_EDGES = frozenset({"NextIteration", "RefNextIteration"})


@dataclass
class Network:
    """A graph with what it is fed and what is fetched from it, both by tensor name."""

    graph: GraphDef
    feeds: Feeds
    outputs: list[str]


def producer(reference: str) -> str:
    """The node behind `node`, `node:1`, `^node` or, in a function, `node:output:1`."""
    return reference.lstrip("^").partition(":")[0]


def tensor_name(reference: str) -> str:
    """`node` is short for `node:0`."""
    if ":" in reference:
        return reference
    return f"{reference}:0"


def operands(node: NodeDef) -> list[str]:
    """The tensors that a node reads, without its control inputs."""
    return [tensor_name(reference) for reference in node.input if not reference.startswith("^")]


def by_name(graph: GraphDef) -> dict[str, NodeDef]:
    return {node.name: node for node in graph.node}


def in_order(graph: GraphDef) -> list[NodeDef]:
    """Each node after those that it reads, but for a loop's way back. A file that is in order stays so."""
    nodes = by_name(graph)
    forward = {name for name, node in nodes.items() if node.op not in BACK_EDGES}
    sources = {name: [s for s in map(producer, node.input) if s in forward] for name, node in nodes.items()}
    places = {name: place for place, name in enumerate(nodes)}
    if all(places[source] < places[name] for name in nodes for source in sources[name]):
        return list(nodes.values())
    try:
        return [nodes[name] for name in TopologicalSorter(sources).static_order()]
    except CycleError:
        raise ModelError("The graph has a cycle that is no loop.") from None


def ancestors(graph: GraphDef, tensors: Iterable[str]) -> set[str]:
    """The nodes that these tensors need, their own included."""
    nodes = by_name(graph)
    found: set[str] = set()
    pending = list(map(producer, tensors))
    while pending:
        name = pending.pop()
        if name in nodes and name not in found:
            found.add(name)
            pending.extend(map(producer, nodes[name].input))
    return found


def prune(graph: GraphDef, tensors: Iterable[str]) -> None:
    """Leave only the nodes and functions that these tensors need."""
    retain(graph, ancestors(graph, tensors))
    used = {function.signature.name for function in functions_under(graph.node, graph)}
    functions = graph.library.function
    for place in reversed(range(len(functions))):
        if functions[place].signature.name not in used:
            del functions[place]
    del graph.library.gradient[:]


def retain(graph: GraphDef, names: Set[str]) -> None:
    """Remove all other nodes, and the control inputs and placement hints that name them."""
    for place in reversed(range(len(graph.node))):
        if graph.node[place].name not in names:
            del graph.node[place]
    for node in graph.node:
        node.input[:] = [name for name in node.input if not name.startswith("^") or name[1:] in names]
        drop_attribute(node, "_class")


def drop_attribute(node: NodeDef, name: str) -> None:
    if name in node.attr:
        del node.attr[name]


def rename_reads(nodes: Iterable[NodeDef], replacements: Mapping[str, str]) -> None:
    for node in nodes:
        node.input[:] = [replacements.get(name) or replacements.get(tensor_name(name), name) for name in node.input]


def rename_results(function: FunctionDef, replacements: Mapping[str, str]) -> None:
    for name, reference in list(function.ret.items()):
        function.ret[name] = replacements.get(reference, reference)


def tensor_count(node: NodeDef, argument: Any) -> int:
    """One input or output of an op's definition may stand for a list of tensors."""
    if argument.number_attr:
        return int(node.attr[argument.number_attr].i)
    if argument.type_list_attr:
        return len(node.attr[argument.type_list_attr].list.type)
    return 1


def called(node: NodeDef) -> Iterator[str]:
    """The functions in a node's attributes, in the order of those: a loop's `body` comes before its `cond`."""
    for name in sorted(node.attr):
        attribute = node.attr[name]
        if attribute.HasField("func"):
            yield attribute.func.name
        yield from (function.name for function in attribute.list.func)


def functions_under(nodes: Iterable[NodeDef], graph: GraphDef) -> Iterator[FunctionDef]:
    """Every function that these nodes reach, once."""
    unseen = {function.signature.name: function for function in graph.library.function}
    pending = list(nodes)
    while pending and unseen:
        node = pending.pop()
        for name in (node.op, *called(node)):
            if name in unseen:
                function = unseen.pop(name)
                pending.extend(function.node_def)
                yield function


def node_lists(graph: GraphDef) -> Iterator[Any]:
    """The graph's own nodes, and then each function's."""
    yield graph.node
    for function in graph.library.function:
        yield function.node_def


def constant_nodes(nodes: Iterable[NodeDef]) -> set[str]:
    """Constants, and the identities that freezing leaves where a variable was read."""
    constants = set()
    for node in nodes:
        if node.op == "Const" or (node.op == "Identity" and node.input and producer(node.input[0]) in constants):
            constants.add(node.name)
    return constants


def enclosed_nodes(graph: GraphDef) -> set[str]:
    """The nodes whose results exist only inside a TensorFlow 1 loop or branch, and so cannot be fed or fetched."""
    nodes = by_name(graph)
    depths: dict[str, int] = {}
    for node in in_order(graph):
        sources = [nodes[name] for name in map(producer, node.input) if name in nodes]
        depth = max((depths.get(source.name, 0) for source in sources), default=0)
        steers_loop = any(source.op == "LoopCond" or source.op in BACK_EDGES for source in sources)
        op = node.op.removeprefix("Ref")
        if op == "Enter" or (op == "Switch" and not steers_loop):
            depth += 1
        elif op == "Exit" or (op == "Merge" and not steers_loop):
            depth -= 1
        depths[node.name] = depth
    return {name for name, depth in depths.items() if depth > 0}


def fresh_name(graph: GraphDef, stem: str) -> str:
    taken = {node.name for node in graph.node}
    return next(name for number in range(len(taken) + 1) if (name := f"{stem}_{number}") not in taken)


def forget_shapes(graph: GraphDef) -> None:
    """After an edit, the shapes that were recorded on export may be wrong."""
    for nodes in node_lists(graph):
        for node in nodes:
            drop_attribute(node, "_output_shapes")
