"""The values of short TensorFlow vectors: enough arithmetic to follow how a model computes shapes and axes."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from bot.inference import shapes
from bot.inference.tensorflow_call import Call, NotKnownError, Values, registers

# A rule gets the size of the result, and gives the elements of all the outputs together.
RULES: dict[str, Callable[[Call, int], Values | None]] = {}
rule = partial(registers, RULES)

ELEMENTWISE: dict[str, Callable[..., Any]] = {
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
    result = tuple(function(*elements) for elements in zip(*stretched, strict=True))
    return result if all(abs(value) < 2**63 for value in result) else None


RULES.update({op: partial(_elementwise, function) for op, function in ELEMENTWISE.items()})
rule("Shape")(lambda call, _: call.shapes[0])
rule("Size")(lambda call, _: (shapes.size(call.shape(0)),))
rule("Rank")(lambda call, _: (len(call.shape(0)),))
rule("Identity StopGradient Snapshot Reshape ExpandDims Squeeze")(lambda call, _: call.values[0])
rule("Enter")(lambda call, _: call.values[0] if call.attrs["is_constant"] else None)
rule("Fill")(lambda call, size: call.require(1) * size)
rule("Range")(lambda call, size: tuple(call.scalar(0) + step * call.scalar(2) for step in range(size)))
rule("Prod")(lambda call, _: (math.prod(call.require(0)),))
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
    if call.attrs["ellipsis_mask"] or call.attrs["new_axis_mask"] or len(call.require(1)) != 1:
        return None
    if call.attrs["shrink_axis_mask"]:
        return (_vector(call)[call.scalar(1)],)
    return _vector(call)[axis_slice(call, 0)]


def axis_slice(call: Call, position: int) -> slice:
    """One entry of a StridedSlice."""
    begin = None if call.attrs["begin_mask"] >> position & 1 else call.require(1)[position]
    end = None if call.attrs["end_mask"] >> position & 1 else call.require(2)[position]
    return slice(begin, end, call.require(3)[position])
