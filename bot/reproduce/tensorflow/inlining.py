"""Putting a function's nodes into the graph that calls it."""

from collections.abc import Sequence

from tensorflow.python.framework import op_def_registry

from bot.core.errors import ModelError
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import FunctionDef, GraphDef, NodeDef

CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
MAX_NODES = 200_000  # a small file can double its nodes with each level of calls


def function_named(graph: GraphDef, name: str) -> FunctionDef | None:
    return next((function for function in graph.library.function if function.signature.name == name), None)


def insert(graph: GraphDef, function: FunctionDef, prefix: str, arguments: Sequence[str]) -> list[str]:
    """Add the function's nodes, reading these tensors. Returns the tensors that it returns."""
    given = {
        parameter.name: argument for parameter, argument in zip(function.signature.input_arg, arguments, strict=False)
    }
    nodes = {node.name: node for node in function.node_def}

    def outer(reference: str) -> str:
        source = graphs.producer(reference)
        if reference.startswith("^"):
            return "^" + graphs.producer(given.get(source, prefix + source))
        if source not in nodes:
            return given.get(source, prefix + source)
        return f"{prefix}{source}:{_place(nodes[source], reference)}"

    for node in function.node_def:
        copy = graph.node.add()
        copy.CopyFrom(node)
        copy.name = prefix + node.name
        copy.input[:] = map(outer, node.input)
    return [outer(function.ret[result.name]) for result in function.signature.output_arg]


def _place(node: NodeDef, reference: str) -> int:
    """A function names a result as `node:indices:0`, by its op's output. A graph counts through all the outputs."""
    _, name, index = [*reference.split(":"), "0", "0"][:3]
    definition = op_def_registry.get(node.op)
    place = int(index)
    for output in getattr(definition, "output_arg", ()):
        if output.name == name:
            break
        place += graphs.tensor_count(node, output)
    return place


def inline_calls(graph: GraphDef) -> None:
    """Each call becomes an IdentityN of its function's results, whose nodes are named as TensorFlow would name them."""
    place = 0
    while place < len(graph.node):  # the nodes that are added are looked at too
        node = graph.node[place]
        place += 1
        if node.op not in CALLS:
            continue
        function = function_named(graph, node.attr["f"].func.name)
        if function and not _writes_state(function):
            _replace_by_identities(node, insert(graph, function, f"{node.name}/", graphs.operands(node)))
        if len(graph.node) > MAX_NODES:
            raise ModelError(f"With its functions inlined, the graph has more than {MAX_NODES:,} nodes.")


def _writes_state(function: FunctionDef) -> bool:
    """Inlined, its nodes would lose their order."""
    return any(node.op.startswith(("Assign", "ResourceScatter")) for node in function.node_def)


def _replace_by_identities(call: NodeDef, results: list[str]) -> None:
    types = list(call.attr["Tout"].list.type)
    call.ClearField("attr")
    call.op = "IdentityN"
    call.attr["T"].list.type.extend(types)
    call.input[:] = results
