"""Shape arithmetic for both frameworks. A dimension of None is not known.

Shapes that do not fit together raise one of `MISFITS`, which callers take to mean that the result is not known.
"""

import math
from collections.abc import Iterable, Sequence

from bot.core.graph import Shape

Dim = int | None
MISFITS = (ArithmeticError, LookupError, ValueError)


def size(shape: Sequence[Dim]) -> Dim:
    """The number of elements."""
    return None if None in shape else math.prod(dim or 0 for dim in shape)


def positive(axis: int, rank: int) -> int:
    return range(rank)[axis]


def replaced(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """`shape` with `dims`, of which there may be none or several, in place of one axis."""
    axis = positive(axis, len(shape))
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def merged(first: Shape | None, second: Shape | None) -> Shape | None:
    """What two descriptions of one tensor say together. The first wins where they disagree."""
    if first is None or second is None or len(first) != len(second):
        return second if first is None else first
    return tuple(b if a is None else a for a, b in zip(first, second, strict=True))


def either(first: Shape | None, second: Shape | None) -> Shape | None:
    """What is true of a tensor that has one shape or the other."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result: list[Dim] = []
    for dims in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        stretched = set(dims) - {1, None}
        if len(stretched) > 1:
            raise ValueError(dims)
        result.append(stretched.pop() if stretched else None if None in dims else 1)
    return tuple(result)


def reshape(shape: Shape | None, target: Sequence[Dim]) -> Shape:
    """`target` with its -1, if it has one, worked out."""
    if -1 not in target:
        return tuple(target)
    total, rest = None if shape is None else size(shape), size([dim for dim in target if dim != -1])
    missing = total // rest if total is not None and rest else None
    return tuple(missing if dim == -1 else dim for dim in target)


def reduce(shape: Shape, axes: Iterable[int], keep: bool = False) -> Shape:
    reduced = {positive(axis, len(shape)) for axis in axes}
    return tuple(1 if axis in reduced else dim for axis, dim in enumerate(shape) if keep or axis not in reduced)


def squeeze(shape: Shape, axes: Sequence[int] | None) -> Shape | None:
    """Without axes, every dimension of 1 goes, so all must be known."""
    if axes:
        return reduce(shape, axes)
    return None if None in shape else tuple(dim for dim in shape if dim != 1)


def unsqueeze(shape: Shape, axes: Sequence[int]) -> Shape:
    dims = list(shape)
    for axis in sorted(positive(axis, len(shape) + len(axes)) for axis in axes):
        dims.insert(axis, 1)
    return tuple(dims)


def transpose(shape: Shape, order: Iterable[int] | None) -> Shape:
    return shape[::-1] if order is None else tuple(shape[axis] for axis in order)


def concat(shapes: Sequence[Shape | None], axis: int) -> Shape | None:
    common, lengths = None, []
    for shape in shapes:
        common = merged(common, shape)
        lengths.append(None if shape is None else shape[axis])
    return common and replaced(common, axis, total(lengths))


def total(dims: Sequence[Dim]) -> Dim:
    return None if None in dims else sum(dim or 0 for dim in dims)


def matmul(left: Shape, right: Shape) -> Shape:
    """As in NumPy: batches broadcast, and a vector loses its axis."""
    return (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))


def windows(length: Dim, kernel: Dim, stride: int, dilation: int = 1, padding: int | None = 0) -> Dim:
    """How often a kernel fits along an axis. `padding` is that of both ends together, or None for "SAME"."""
    if length is not None and padding is None:
        return -(-length // stride)
    if length is None or kernel is None or padding is None:
        return None
    room = length + padding - (kernel - 1) * dilation - 1
    return room // stride + 1 if room >= 0 else None
