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
    if None in shape:
        return None
    return math.prod(dim or 0 for dim in shape)


def positive(axis: int, rank: int) -> int:
    """The axis counted from the front. One that is out of range raises IndexError."""
    return range(rank)[axis]


def replaced(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """`shape` with `dims`, of which there may be none or several, in place of one axis."""
    axis = positive(axis, len(shape))
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def merged(first: Shape | None, second: Shape | None) -> Shape | None:
    """What two descriptions of one tensor say together. The first wins where they disagree."""
    if first is None:
        return second
    if second is None or len(first) != len(second):
        return first
    return tuple(other if dim is None else dim for dim, other in zip(first, second, strict=True))


def either(first: Shape | None, second: Shape | None) -> Shape | None:
    """What is true of a tensor that has one shape or the other."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    aligned = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    result: list[Dim] = []
    for dims in zip(*aligned, strict=True):
        stretched = set(dims) - {1, None}
        if len(stretched) > 1:
            raise ValueError(dims)
        if stretched:
            result.append(stretched.pop())
        elif None in dims:
            result.append(None)
        else:
            result.append(1)
    return tuple(result)


def reshape(shape: Shape | None, target: Sequence[Dim]) -> Shape:
    """`target` with its -1, if it has one, worked out."""
    if -1 not in target:
        return tuple(target)
    missing = None
    if shape is not None:
        whole = size(shape)
        rest = size([dim for dim in target if dim != -1])
        if whole is not None and rest:
            missing = whole // rest
    return tuple(missing if dim == -1 else dim for dim in target)


def reduce(shape: Shape, axes: Iterable[int], keep: bool = False) -> Shape:
    reduced = {positive(axis, len(shape)) for axis in axes}
    dims = []
    for axis, dim in enumerate(shape):
        if axis not in reduced:
            dims.append(dim)
        elif keep:
            dims.append(1)
    return tuple(dims)


def squeeze(shape: Shape, axes: Sequence[int] | None) -> Shape | None:
    """Without axes, every dimension of 1 goes, so all must be known."""
    if axes:
        return reduce(shape, axes)
    if None in shape:
        return None
    return tuple(dim for dim in shape if dim != 1)


def unsqueeze(shape: Shape, axes: Sequence[int]) -> Shape:
    dims = list(shape)
    for axis in sorted(positive(axis, len(shape) + len(axes)) for axis in axes):
        dims.insert(axis, 1)
    return tuple(dims)


def transpose(shape: Shape, order: Iterable[int] | None) -> Shape:
    if order is None:
        return shape[::-1]
    return tuple(shape[axis] for axis in order)


def concat(shapes: Sequence[Shape | None], axis: int) -> Shape | None:
    common = None
    lengths: list[Dim] = []
    for shape in shapes:
        common = merged(common, shape)
        if shape is None:
            lengths.append(None)
        else:
            lengths.append(shape[axis])
    if not common:
        return common
    return replaced(common, axis, total(lengths))


def total(dims: Sequence[Dim]) -> Dim:
    if None in dims:
        return None
    return sum(dim or 0 for dim in dims)


def matmul(left: Shape, right: Shape) -> Shape:
    """As in NumPy: batches broadcast, and a vector loses its axis."""
    dims = list(broadcast(left[:-2], right[:-2]))
    if len(left) > 1:
        dims.append(left[-2])
    if len(right) > 1:
        dims.append(right[-1])
    return tuple(dims)


def windows(length: Dim, kernel: Dim, stride: int, dilation: int = 1, padding: int | None = 0) -> Dim:
    """How often a kernel fits along an axis. `padding` is that of both ends together, or None for "SAME"."""
    if length is not None and padding is None:
        return -(-length // stride)
    if length is None or kernel is None or padding is None:
        return None
    room = length + padding - (kernel - 1) * dilation - 1
    if room < 0:
        return None
    return room // stride + 1
