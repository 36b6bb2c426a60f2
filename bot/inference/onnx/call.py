"""A node with what is known of its inputs, as the rules see it."""

from typing import Any, NamedTuple

from bot.core.graph import Node, Shape, Tensor
from bot.models.limits import MAX_VALUES

# A tensor's elements in row-major order. One of None is not known, as in the shape of a tensor with a dynamic batch.
Elements = tuple[Any, ...]


class Call(NamedTuple):
    """Asking for what is not known raises LookupError, which makes the rule's result unknown too."""

    node: Node
    opset: int
    inputs: list[Tensor]
    contents: list[Elements | None]
    dtype: str | None = None  # of the output whose elements are asked for

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.node.inputs[index] != ""

    def attr(self, name: str, default: Any = None) -> Any:
        return self.node.attrs.get(name, default)

    def shape(self, index: int = 0) -> Shape:
        shape = self.inputs[index].shape
        if shape is None:
            raise LookupError(index)
        return shape

    def all_shapes(self) -> list[Shape]:
        return [self.shape(index) for index in range(len(self.inputs)) if self.has(index)]

    def elements(self, index: int = 0) -> Elements:
        """The elements of an input, of which at least the number is known."""
        elements = self.contents[index]
        if elements is not None:
            return elements
        (length,) = self.shape(index) or (1,)
        if length is None or length > MAX_VALUES:
            raise LookupError(index)
        return (None,) * length

    def given(self, index: int, attribute: str, default: Any = None) -> Any:
        """The elements of an input or, if it is left out, the attribute that older opsets have in its place."""
        if self.has(index):
            return self.elements(index)
        return self.attr(attribute, default)

    def operand(self, index: int, attribute: str = "") -> Elements | None:
        """As `given`, but an input must be wholly known. None if both are left out."""
        elements = self.given(index, attribute)
        if elements is None:
            return None
        if self.has(index) and None in elements:
            raise LookupError(index)
        return tuple(elements)

    def ranges(self) -> list[tuple[int, slice | None]]:
        """The axes of a Slice, each with what is taken of it, if that is known."""
        starts = self.given(1, "starts")
        ends = self.given(2, "ends")
        if starts is None or ends is None:
            raise LookupError("starts")
        axes = self.operand(3, "axes") or range(len(starts))
        steps: Elements = (1,) * len(starts)
        if self.has(4):
            steps = self.elements(4)
        ranges: list[tuple[int, slice | None]] = []
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
            if None in (start, end, step):
                ranges.append((axis, None))
            else:
                ranges.append((axis, slice(start, end, step)))
        return ranges
