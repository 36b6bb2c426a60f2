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

    def operand(self, index: int, attribute: str = "") -> Elements | None:
        """A wholly known input, which older opsets take as an attribute. None if it is left out."""
        if not self.has(index):
            return None if self.attr(attribute) is None else tuple(self.attr(attribute))
        elements = self.elements(index)
        if None in elements:
            raise LookupError(index)
        return elements

    def ranges(self) -> list[tuple[int, slice | None]]:
        """The axes of a Slice, each with what is taken of it, if that is known."""
        starts, ends = (self.elements(i) if self.has(i) else self.attr(n) for i, n in ((1, "starts"), (2, "ends")))
        if starts is None or ends is None:
            raise LookupError("starts")
        axes = self.operand(3, "axes") or range(len(starts))
        steps = self.elements(4) if self.has(4) else (1,) * len(starts)
        bounds = zip(starts, ends, steps, strict=True)
        return [(axis, None if None in part else slice(*part)) for axis, part in zip(axes, bounds, strict=True)]
