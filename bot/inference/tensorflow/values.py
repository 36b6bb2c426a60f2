"""The values of short TensorFlow vectors: enough arithmetic to follow how a model computes shapes and axes."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bot.inference import shapes
from bot.inference.tensorflow.call import Call, NotKnownError, Values, registers

# A rule gets the size of the result, and gives the elements of all the outputs together.
RULES: dict[str, Callable[[Call, int], Values | None]] = {}
rule = partial(registers, RULES)

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Abs": abs,
    "Add": operator.add,
    "AddV2": operator.add,
    "Equal": operator.eq,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "LogicalAnd": operator.and_,
    "LogicalNot": operator.not_,
    "LogicalOr": operator.or_,
    "Maximum": max,
    "Minimum": min,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "NotEqual": operator.ne,
    "RealDiv": operator.truediv,
    "SelectV2": lambda condition, first, second: first if condition else second,
    "Sub": operator.sub,
}


def _elementwise(function: Callable[..., Any], call: Call, size: int) -> Values | None:
    operands = [call.require(index) for index in range(len(call.values))]
    stretched = (values * size if len(values) == 1 else values for values in operands)
    return tuple(function(*elements) for elements in zip(*stretched, strict=True))


RULES.update({op: partial(_elementwise, function) for op, function in ELEMENTWISE.items()})
rule("Shape")(lambda call, _: call.shapes[0])
rule("Size")(lambda call, _: (shapes.size(call.shape(0)),))
rule("Rank")(lambda call, _: (len(call.shape(0)),))
rule("Identity StopGradient Snapshot Reshape ExpandDims Squeeze")(lambda call, _: call.values[0])
rule("Enter")(lambda call, _: call.values[0] if call.attrs["is_constant"] else None)
rule("Fill")(lambda call, size: call.require(1) * size)
rule("OnesLike")(lambda _, size: (1,) * size)
rule("Range")(lambda call, size: tuple(call.scalar(0) + step * call.scalar(2) for step in range(size)))
rule("Prod")(lambda call, _: (math.prod(call.require(0)),))
rule("Sum")(lambda call, _: (sum(call.require(0)),))
rule("Unpack")(lambda call, _: _vector(call))
rule("Slice")(lambda call, size: _vector(call)[call.require(1)[0] :][:size])
rule("Gather GatherV2")(lambda call, _: tuple(_vector(call)[index] for index in call.require(1)))


def _vector(call: Call) -> Values:
    if len(call.shape(0)) != 1:
        raise NotKnownError
    return call.partial(0)


@rule("Cast")
def _cast(call: Call, _: int) -> Values | None:
    convert = {"int32": int, "int64": int, "float32": float, "float64": float, "bool": bool}[call.attrs["DstT"]]
    return tuple(None if value is None else convert(value) for value in call.values[0] or ())


@rule("Pack")
def _pack(call: Call, size: int) -> Values | None:
    each = size // len(call.values)
    if each > 1 and call.attrs["axis"] != 0:
        return None
    return tuple(value for values in call.values for value in values or (None,) * each)


@rule("ConcatV2")
def _concat(call: Call, _: int) -> Values | None:
    if call.scalar(-1) != 0 and len(call.shape(0)) != 1:
        return None
    return tuple(value for index in range(len(call.values) - 1) for value in call.partial(index))


@rule("StridedSlice")
def _strided_slice(call: Call, _: int) -> Values | None:
    values = call.values[0]
    if values is None or call.known(1) is None or call.known(2) is None:
        return None
    offsets = [0]
    for dim, entry in (axis for axis in slice_entries(call) if axis):
        chosen = [range(dim or 0)[entry]] if isinstance(entry, int) else range(dim or 0)[entry or slice(0)]
        offsets = [offset * (dim or 0) + index for offset in offsets for index in chosen]
    return tuple(values[offset] for offset in offsets)


def slice_entries(call: Call) -> Iterator[tuple[shapes.Dim, int | slice | None] | None]:
    """A StridedSlice by axis: None for a new one, or its size with an index, a slice, or None if that is not known."""
    remaining, strides = list(call.shape(0)), call.require(3)
    begins, ends = (call.known(index) or (None,) * len(strides) for index in (1, 2))
    masks = [call.attrs[f"{name}_mask"] for name in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")]
    for position, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True)):
        ellipsis, new_axis, shrink, from_start, to_end = (mask >> position & 1 for mask in masks)
        if ellipsis:
            later = sum(not masks[1] >> other & 1 for other in range(position + 1, len(strides)))
            yield from ((remaining.pop(0), slice(None)) for _ in range(len(remaining) - later))
        elif new_axis:
            yield None
        elif shrink:
            yield remaining.pop(0), begin or 0
        elif (begin is None and not from_start) or (end is None and not to_end):
            yield remaining.pop(0), None
        else:
            yield remaining.pop(0), slice(None if from_start else begin, None if to_end else end, stride)
    yield from ((dim, slice(None)) for dim in remaining)
