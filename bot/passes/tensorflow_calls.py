"""Calls between TensorFlow functions, and a limit on what inlining them may make."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from bot.core.graph import FunctionRef, Graph, Node
from bot.models import limits

CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
MAX_CALL_DEPTH = 100
# Inlining may add this many nodes to any file, or multiply its nodes by MAX_GROWTH if that allows more.
FREE_NODES = 40_000
MAX_GROWTH = 50
# Copying costs by the name, of a node or of a tensor. These say how much of that an ordinary node stands for.
_NAMES_PER_NODE = 4
_CHARACTERS_PER_NAME = 400


class _Outline(NamedTuple):
    """What it takes to copy one function, and where that leads."""

    names: int
    characters: int
    calls: list[tuple[str, Graph]]  # each with the name of its node
    bodies: list[Graph]  # of its loops and branches

    def nodes_when_copied(self, prefix_length: int) -> int:
        characters = self.characters + self.names * prefix_length
        return 1 + max(self.names, characters // _CHARACTERS_PER_NAME) // _NAMES_PER_NODE


def callee(node: Node, functions: Mapping[str, Graph]) -> Graph | None:
    """The function that `node` calls, if it is a call."""
    if node.op not in CALLS:
        return functions.get(node.op)
    reference = node.attrs.get("f")
    if not isinstance(reference, FunctionRef):
        return None
    return functions.get(reference.name)


def check_inlined_size(graph: Graph, functions: Mapping[str, Graph]) -> None:
    """Raise LimitError if inlining would make far more than the file holds, as when each function calls the next twice.

    This follows the calls as inlining does, but only counts. The graph and the bodies of its loops and branches, each
    of which is opened once, share one budget.
    """
    if not functions:
        return
    outline_of = cache(lambda function: _outline(function, functions))
    written = sum(len(function.nodes) for function in (graph, *functions.values()))
    allowed = min(max(FREE_NODES, MAX_GROWTH * written), limits.MAX_NODES)
    budget = limits.Budget(allowed, f"grows by more than {allowed:,} nodes when its functions are inlined")
    opened = {graph}
    pending: list[tuple[Graph, int, tuple[Graph, ...]]] = [(graph, 0, ())]
    while pending:
        function, prefix_length, callers = pending.pop()
        if len(callers) > MAX_CALL_DEPTH:
            raise limits.LimitError(f"nests calls more than {MAX_CALL_DEPTH} deep")
        outline = outline_of(function)
        recursive = []
        for name, called in outline.calls:
            if called in callers:  # it stays a call, and its function is opened like a body
                recursive.append(called)
            else:
                inner_prefix_length = prefix_length + len(name) + 1
                budget.spend(outline_of(called).nodes_when_copied(inner_prefix_length))
                pending.append((called, inner_prefix_length, (*callers, called)))
        for body in (*outline.bodies, *recursive):
            if body not in opened:
                opened.add(body)
                pending.append((body, 0, ()))


def _outline(function: Graph, functions: Mapping[str, Graph]) -> _Outline:
    names = [*function.inputs, *function.outputs, *function.control_outputs]
    calls: list[tuple[str, Graph]] = []
    bodies: list[Graph] = []
    for node in function.nodes:
        names += (node.name, *node.inputs, *node.outputs, *node.controls)
        if called := callee(node, functions):
            calls.append((node.name, called))
        else:
            bodies += (functions[name] for (name,) in node.functions() if name in functions)
    # A node with few names, such as a NoOp, costs as much to scan as any other.
    count = max(len(names), _NAMES_PER_NODE * len(function.nodes))
    return _Outline(names=count, characters=sum(map(len, names)), calls=calls, bodies=list(dict.fromkeys(bodies)))
