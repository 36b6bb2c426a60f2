"""The elements of small tensors, for the ops with which exporters compute shapes."""

import itertools
import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from bot.inference import shapes
from bot.inference.onnx.call import Call, Elements

Rule = Callable[[Call], Elements | None]

_INTEGER_LIMITS = {"int64": 2**63, "int32": 2**31}
# One operation in Python's doubles, then rounded, gives just what it gives in float32. Narrow integers would wrap.
_COMPUTED = (*_INTEGER_LIMITS, "bool", "float32", "float64")


def _elementwise(function: Callable[..., Any]) -> Rule:
    def rule(call: Call) -> Elements | None:
        if not all(tensor.dtype in _COMPUTED for tensor in call.inputs):
            return None
        return tuple(None if None in row else function(*row) for row in _rows(call))

    return rule


def _rows(call: Call) -> list[Elements]:
    """The inputs' elements side by side, broadcast."""
    columns = [_vector(call, index) for index in range(len(call.inputs))]
    length = max(map(len, columns))
    return list(zip(*(column * length if len(column) == 1 else column for column in columns), strict=True))


def _vector(call: Call, index: int = 0) -> Elements:
    if len(call.shape(index)) > 1:
        raise LookupError(index)
    return call.elements(index)


def _divide(left: float, right: float) -> float:
    if isinstance(left, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _mod(call: Call) -> Elements | None:
    return None if call.attr("fmod") else _elementwise(operator.mod)(call)


def _where(call: Call) -> Elements:
    return tuple(None if test is None else yes if test else no for test, yes, no in _rows(call))


def _gather(call: Call) -> Elements:
    data = _vector(call)
    return tuple(None if index is None else data[index] for index in call.elements(1))


def _slice(call: Call) -> Elements | None:
    offsets = _offsets(call.shape())
    for axis, part in call.ranges():
        if part is None:
            return None
        offsets[axis] = offsets[axis][part]
    return _picked(call, offsets)


def _transpose(call: Call) -> Elements | None:
    offsets = _offsets(call.shape())
    return _picked(call, [offsets[axis] for axis in call.attr("perm") or reversed(range(len(offsets)))])


def _offsets(shape: Elements) -> list[range]:
    """For each axis, how far into the elements each of its indices leads."""
    return [range(0, math.prod(shape[axis:]), math.prod(shape[axis + 1 :])) for axis in range(len(shape))]


def _picked(call: Call, offsets: list[range]) -> Elements:
    elements = call.elements()
    return tuple(elements[sum(steps)] for steps in itertools.product(*offsets))


def _shape(call: Call) -> Elements:
    return call.shape()[call.attr("start", 0) : call.attr("end")]


def _fill(call: Call) -> Elements:
    (length,) = call.operand(0) or (1,)
    return tuple(call.attr("value").values * length if "value" in call.node.attrs else (0.0,) * length)


def _product(call: Call) -> Elements | None:
    if call.attr("noop_with_empty_axes") or call.inputs[0].dtype not in _INTEGER_LIMITS:
        return None
    return (math.prod(_vector(call)),)


def cast(elements: Elements, dtype: str | None) -> Elements | None:
    """`elements` as a tensor of `dtype` holds them, or None if it would wrap them or its rounding is not modelled."""
    if dtype not in _COMPUTED:
        return None
    if (limit := _INTEGER_LIMITS.get(dtype or "")) and any(
        element and not abs(element) < limit for element in elements
    ):
        return None
    convert = int if limit else bool if dtype == "bool" else single if dtype == "float32" else float
    return tuple(None if element is None else convert(element) for element in elements)


def single(number: float) -> float:
    """Rounded to float32."""
    return float(struct.unpack("f", struct.pack("f", number))[0])


# These rules only move elements. What the others compute goes through `cast`.
MOVING = frozenset(
    {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice", "Concat", "Where"}
)

RULES: dict[str, Rule] = {
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "CastLike"), Call.elements),
    "Shape": _shape,
    "Size": lambda call: (shapes.size(call.shape()),),
    "Gather": _gather,
    "Slice": _slice,
    "Transpose": _transpose,
    "Concat": lambda call: tuple(element for index in range(len(call.inputs)) for element in _vector(call, index)),
    "Where": _where,
    "ConstantOfShape": _fill,
    "Range": lambda call: tuple(range(*(call.elements(index)[0] for index in range(3)))),
    "ReduceProd": _product,
    "Add": _elementwise(operator.add),
    "Sub": _elementwise(operator.sub),
    "Mul": _elementwise(operator.mul),
    "Div": _elementwise(_divide),
    "Mod": _mod,
    "Neg": _elementwise(operator.neg),
    "Abs": _elementwise(abs),
    "Floor": _elementwise(math.floor),
    "Ceil": _elementwise(math.ceil),
    "Sqrt": _elementwise(math.sqrt),
    "Min": _elementwise(lambda *row: min(row)),
    "Max": _elementwise(lambda *row: max(row)),
    "Equal": _elementwise(operator.eq),
    "Less": _elementwise(operator.lt),
    "LessOrEqual": _elementwise(operator.le),
    "Greater": _elementwise(operator.gt),
    "GreaterOrEqual": _elementwise(operator.ge),
    "Not": _elementwise(operator.not_),
    "And": _elementwise(operator.and_),
    "Or": _elementwise(operator.or_),
}
