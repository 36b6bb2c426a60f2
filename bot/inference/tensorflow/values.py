"""The values of short TensorFlow vectors: enough arithmetic to follow how a model computes shapes and axes."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bot.inference import arithmetic, shapes
from bot.inference.tensorflow.call import Call, NotKnownError, Values, registers

# A rule gets the size of the result, and gives the elements of all the outputs together.
RULES: dict[str, Callable[[Call, int], Values | None]] = {}
rule = partial(registers, RULES)

# Each op's name in `arithmetic.OPERATIONS`.
ELEMENTWISE = {
    "Abs": "abs",
    "Add": "add",
    "AddV2": "add",
    "Equal": "equal",
    "FloorDiv": "floor_divide",
    "FloorMod": "mod",
    "Greater": "greater",
    "GreaterEqual": "greater_equal",
    "Less": "less",
    "LessEqual": "less_equal",
    "LogicalAnd": "logical_and",
    "LogicalNot": "logical_not",
    "LogicalOr": "logical_or",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Mul": "multiply",
    "Neg": "negative",
    "NotEqual": "not_equal",
    "RealDiv": "divide",
    "Sub": "subtract",
}


def _operands(call: Call) -> list[Values]:
    return [call.require(index) for index in range(len(call.values))]


def _elementwise(name: str, call: Call, _: int) -> Values:
    return arithmetic.elementwise(arithmetic.OPERATIONS[name], call.dtype, _operands(call))


RULES.update({op: partial(_elementwise, name) for op, name in ELEMENTWISE.items()})
rule("SelectV2")(lambda call, _: tuple(yes if test else no for test, yes, no in arithmetic.rows(_operands(call))))
rule("Shape")(lambda call, _: call.shapes[0])
rule("Size")(lambda call, _: (shapes.size(call.shape(0)),))
rule("Rank")(lambda call, _: (len(call.shape(0)),))
rule("Identity StopGradient Snapshot Reshape ExpandDims Squeeze")(lambda call, _: call.values[0])
rule("Enter")(lambda call, _: call.values[0] if call.attrs["is_constant"] else None)
rule("Fill")(lambda call, size: call.require(1) * size)
rule("OnesLike")(lambda call, size: (arithmetic.cast(1, call.dtype),) * size)
rule("Prod")(lambda call, _: (arithmetic.total(operator.mul, call.dtype, call.require(0), start=1),))
rule("Sum")(lambda call, _: (arithmetic.total(operator.add, call.dtype, call.require(0), start=0),))
rule("Unpack")(lambda call, _: _vector(call))
rule("Slice")(lambda call, size: _vector(call)[call.require(1)[0] :][:size])
rule("Gather GatherV2")(lambda call, _: tuple(_vector(call)[index] for index in call.require(1)))


def _vector(call: Call) -> Values:
    if len(call.shape(0)) != 1:
        raise NotKnownError
    return call.partial(0)


@rule("Cast")
def _cast(call: Call, _: int) -> Values | None:
    if call.attrs.get("Truncate") and "float" in str(call.dtype):  # it cuts digits off instead of rounding
        return None
    return tuple(arithmetic.cast(value, call.dtype) for value in call.values[0] or ())


@rule("Range")
def _range(call: Call, size: int) -> Values | None:
    """Releases differ in whether they add the step up or multiply it, so only exact elements are known."""
    (start,), (step,) = call.require(0), call.require(2)
    exact = tuple(start + index * step for index in range(size))
    if not all(arithmetic.cast(element, call.dtype) == element for element in exact):
        return None
    return exact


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
    if values is not None and not values:  # its other axes may be of any length
        return ()
    if values is None or len(values) != shapes.size(call.shape(0)):
        return None
    if call.known(1) is None or call.known(2) is None:
        return None
    offsets = [0]  # of the chosen elements in row-major order, over the axes so far
    for dim, entry in (axis for axis in slice_entries(call) if axis):
        indices = range(dim or 0)
        if isinstance(entry, int):
            chosen: Sequence[int] = [indices[entry]]
        else:
            chosen = indices[entry or slice(0)]
        offsets = [offset * len(indices) + index for offset in offsets for index in chosen]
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
