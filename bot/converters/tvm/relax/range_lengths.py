"""TVM gives the length of a computed Range a new symbol. This follows each such symbol to the axes that have it.

A huge number stands in for the symbol, so that ONNX's own shape rules tell where it goes.
"""

from collections.abc import Container
from itertools import permutations

from bot.core.graph import Node, Shape, Tensor
from bot.inference.onnx import shapes_after_folding

MAX_RANGES = 64  # models have a few; each one that is followed costs memory for every later tensor
_FIRST_STAND_IN = 2**40  # longer than any real axis


class RangeLengths:
    def __init__(self, opset: int, broadcasting: Container[str], axis_moving: Container[str]) -> None:
        self._opset = opset
        self._broadcasting = broadcasting
        self._axis_moving = axis_moving
        self._ranges: dict[int | None, Node] = {}  # by stand-in
        self._shapes: dict[str, Shape] = {}  # of the tensors that have a stand-in on some axis
        self._upstream: dict[str, frozenset[int]] = {}  # by tensor, the stand-ins of all Ranges that it depends on

    def add(self, node: Node) -> None:
        if len(self._ranges) == MAX_RANGES:
            return
        stand_in = _FIRST_STAND_IN + len(self._ranges)
        self._ranges[stand_in] = node
        for name in node.outputs:
            self._shapes[name] = (stand_in,)
            self._upstream[name] = self._upstream.get(name, frozenset()) | {stand_in}

    def visit(self, node: Node, inputs: list[Tensor]) -> Node | None:
        """Returns the Range whose symbol this node broadcasts against another length, if it does."""
        if not self._ranges:
            return None
        upstream = frozenset[int]().union(*(self._upstream.get(name, ()) for name in node.inputs))
        if next(node.bodies(), None):  # a body may read any tensor
            upstream = frozenset(filter(None, self._ranges))
        for name in node.outputs:
            self._upstream[name] = upstream
            self._shapes.pop(name, None)
        if node.op not in self._axis_moving or self._shapes.keys().isdisjoint(node.inputs):
            return None
        marked = [
            tensor._replace(shape=self._shapes.get(name, tensor.shape))
            for name, tensor in zip(node.inputs, inputs, strict=True)
        ]
        if node.op in self._broadcasting and (mismatched := self._mismatch(node, marked)):
            return mismatched
        for name, shape in zip(node.outputs, shapes_after_folding(node, self._opset, marked), strict=False):
            if any(length in self._ranges for length in shape):
                self._shapes[name] = shape
        return None

    def _mismatch(self, node: Node, marked: list[Tensor]) -> Node | None:
        operands = list(zip(node.inputs, marked, strict=True))[:3]  # Where has the most
        for (_, one), (other_name, other) in permutations(operands, 2):
            for symbol, length in zip(reversed(one.shape or ()), reversed(other.shape or ()), strict=False):
                if symbol not in self._ranges or length in (1, symbol):
                    continue
                # A tensor that depends on the same Range may have its symbol by a way that is not followed here.
                if length in self._ranges or symbol not in self._upstream.get(other_name, ()):
                    return self._ranges[symbol]
        return None
