"""What a shape rule or a value rule sees of one TensorFlow node."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from bot.core.graph import Shape
from bot.inference.shapes import merged

Values = tuple[Any, ...]  # row-major, with None for an element that is not known
MAX_VALUES = 64
MAX_RANK = 254  # TensorFlow's own
_Rule = TypeVar("_Rule")


class NotKnownError(LookupError):
    """A rule needs a rank or a value that is not known, and without which TensorFlow gives up too."""


class Call(NamedTuple):
    attrs: dict[str, Any]
    shapes: list[Shape | None]
    values: list[Values | None]
    demands: dict[int, Shape]  # filled by the rule: what the op requires of inputs whose rank is not known
    dtype: str | None = None  # of the first output

    def shape(self, index: int) -> Shape:
        shape = self.shapes[index]
        if shape is None:
            raise NotKnownError
        return shape

    def ranked(self, index: int, rank: int) -> Shape:
        """The shape of an input whose rank the op fixes."""
        shape = self.shapes[index]
        if shape is None:
            return self.demands.setdefault(index, (None,) * rank)
        return shape

    def alike(self, *shapes: Shape | None) -> Shape | None:
        """The one shape of all the inputs and of `shapes`."""
        shape = reduce(merged, (*shapes, *self.shapes))
        if shape is not None:
            self.demands.update(dict.fromkeys(range(len(self.shapes)), shape))
        return shape

    def known(self, index: int) -> Values | None:
        values = self.values[index]
        if values is None or None in values:
            return None
        return values

    def require(self, index: int) -> Values:
        values = self.known(index)
        if values is None:
            raise NotKnownError
        return values

    def scalar(self, index: int) -> Any:
        return (self.values[index] or (None,))[0]

    def partial(self, index: int) -> Values:
        """The elements of a short vector, as far as they are known."""
        values = self.values[index]
        if values is not None:
            return values
        (length,) = self.ranked(index, 1)
        if length is None or length > MAX_VALUES:
            raise NotKnownError
        return (None,) * length


def registers(rules: dict[str, _Rule], ops: str) -> Callable[[_Rule], _Rule]:
    """A decorator that enters a rule for each of the space-separated ops."""

    def register(rule: _Rule) -> _Rule:
        rules.update(dict.fromkeys(ops.split(), rule))
        return rule

    return register
