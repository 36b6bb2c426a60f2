"""One graph or function body on its way through tf2onnx."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bot.converters.tf2onnx.stages import Pattern
from bot.core.graph import UNKNOWN_TENSOR, Node, Scalar, Tensor, reach
from bot.passes.tensorflow_pruning import Pruner, producer, rewire

_COMMUTATIVE = frozenset({"Add", "AddV2", "Fill", "Mul"})  # for the patterns that allow inputs in any order


@dataclass
class Scope:
    nodes: list[Node]  # each after its inputs
    outputs: tuple[str, ...]
    tensors: dict[str, Tensor]
    rewritten: set[Node] = field(default_factory=set)  # these stand for ONNX nodes, which no handler sees
    doubts: dict[Node, str] = field(default_factory=dict)
    originals: list[Node] = field(default_factory=list)  # before folding and rewriting, to infer shapes from
    opened_by: tuple[Scope, Node] | None = None  # of a function: the first node that names it, and where that is
    variables: frozenset[str] = frozenset()  # the arguments of a function that were variables before freezing
    pruner: Pruner = field(default_factory=Pruner)

    @cached_property
    def by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def consumers(self) -> dict[str, list[Node]]:
        consumers: dict[str, list[Node]] = {}
        for node in self.nodes:
            for name in node.inputs:
                if name in consumers:
                    consumers[name].append(node)
                else:
                    consumers[name] = [node]  # an empty list would grow to hold four
        return consumers

    @cached_property
    def in_loops(self) -> set[Node]:
        """The nodes inside TensorFlow 1 loops. The search goes back from the end of each step, as far as an Enter."""

        def earlier(node: Node) -> list[Node]:
            if node.op == "TensorArrayReadV3" and node in self.rewritten:  # it reads its rows from outside by now
                return self.sources(node)[:1]
            if node.op == "Enter":
                return []
            return self.sources(node)

        return set(reach(self.of_type("NextIteration", "LoopCond"), earlier))

    def callers(self) -> Iterator[tuple[Scope, Node]]:
        """The nodes that this scope lies in, from the inside out, each after its own scope."""
        scope = self
        while scope.opened_by:
            yield scope.opened_by
            scope = scope.opened_by[0]

    def is_used(self, name: str) -> bool:
        return name in self.consumers or name in self.outputs

    def of_type(self, *ops: str) -> list[Node]:
        wanted = frozenset(ops)
        return [node for node in self.nodes if node.op in wanted]

    def source(self, node: Node | None, index: int = 0, *ops: str) -> Node | None:
        """The node behind one of `node`'s inputs, provided that it is one of `ops`, if any are given."""
        if node is None or index >= len(node.inputs):
            return None
        found = self.by_name.get(producer(node.inputs[index]))
        if found and (not ops or found.op in ops):
            return found
        return None

    def sources(self, node: Node) -> list[Node]:
        return [self.by_name[name] for name in map(producer, node.inputs) if name in self.by_name]

    def users(self, node: Node) -> list[Node]:
        return [user for name in node.outputs for user in self.consumers.get(name, ())]

    def tensor(self, node: Node | None) -> Tensor:
        """A node's first output."""
        if node and node.outputs:
            return self.tensors.get(node.outputs[0], UNKNOWN_TENSOR)
        return UNKNOWN_TENSOR

    def values(self, node: Node | None) -> tuple[Scalar, ...] | None:
        tensor = self.tensor(node)
        if not tensor.constant:
            return None
        return tensor.values

    def rewrite(self, node: Node, inputs: Iterable[str] | None = None) -> None:
        """Record that a rewriter replaces `node` with ONNX nodes that read only `inputs`."""
        self.rewritten.add(node)
        if inputs is not None:
            node.inputs = tuple(inputs)

    def note(self, node: Node, trait: str, value: bool) -> None:
        for name in node.outputs[:1]:
            self.tensors[name] = self.tensors[name]._replace(traits=(*self.tensors[name].traits, (trait, value)))

    def prune(self, aliases: dict[str, str] | None = None) -> None:
        self.outputs = rewire(self.nodes, aliases or {}, self.outputs)
        self.nodes = self.pruner.prune(self.nodes, self.outputs)
        for index in ("by_name", "consumers", "in_loops"):
            self.__dict__.pop(index, None)

    def match(self, pattern: Pattern, node: Node | None) -> dict[str | None, Node] | None:
        """The pattern's nodes by their names, and by their op types."""
        if node is None or (pattern.ops and (node.op not in pattern.ops or node in self.rewritten)):
            return None
        found = {pattern.name: node}
        if pattern.ops:
            found[node.op] = node
        if not pattern.inputs:
            return found
        if len(pattern.inputs) != len(node.inputs):
            return None
        orders = [pattern.inputs]
        if node.op in _COMMUTATIVE:
            orders.append(pattern.inputs[::-1])
        for inputs in orders:
            parts = [self.match(child, self.source(node, index)) for index, child in enumerate(inputs)]
            if None not in parts:
                return {name: inner for part in parts for name, inner in (part or {}).items()} | found
        return None
