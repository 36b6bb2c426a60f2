"""The elements of small tensors, for the ops with which exporters compute shapes."""

import itertools
import math
import operator
from collections.abc import Callable

from bot.inference import arithmetic, shapes
from bot.inference.onnx.call import Call, Elements
from bot.models.limits import MAX_VALUES

ValueFunction = Callable[[Call], Elements | None]


def _elementwise(name: str) -> ValueFunction:
    return lambda call: arithmetic.elementwise(arithmetic.OPERATIONS[name], call.dtype, _columns(call))


def _columns(call: Call) -> list[Elements]:
    return [_vector(call, index) for index in range(len(call.inputs))]


def _vector(call: Call, index: int = 0) -> Elements:
    if len(call.shape(index)) > 1:
        raise LookupError(index)
    return call.elements(index)


def _mod(call: Call) -> Elements | None:
    if call.attr("fmod"):
        return None
    return _elementwise("mod")(call)


def _where(call: Call) -> Elements:
    chosen: list[object] = []
    for test, if_true, if_false in arithmetic.rows(_columns(call)):
        if test is None:
            chosen.append(None)
        elif test:
            chosen.append(if_true)
        else:
            chosen.append(if_false)
    return tuple(chosen)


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
    if None in shape:
        raise LookupError(shape)
    return [range(0, math.prod(shape[axis:]), math.prod(shape[axis + 1 :])) for axis in range(len(shape))]


def _picked(call: Call, offsets: list[range]) -> Elements:
    elements = call.elements()
    if not all(offsets):
        return ()
    _bounded(math.prod(map(len, offsets)))
    return tuple(elements[sum(steps)] for steps in itertools.product(*offsets))


def _shape(call: Call) -> Elements:
    return call.shape()[call.attr("start", 0) : call.attr("end")]


def _fill(call: Call) -> Elements:
    (length,) = call.operand(0) or (1,)
    element: object = 0.0
    if "value" in call.node.attrs:
        (element,) = call.attr("value").values or (None,)
    return (element,) * _bounded(length)


def _range(call: Call) -> Elements | None:
    bounds = [call.elements(index)[0] for index in range(3)]
    if not all(isinstance(bound, int) for bound in bounds):
        return None
    _bounded(len(range(*bounds)))
    return tuple(range(*bounds))


def _concat(call: Call) -> Elements:
    parts = _columns(call)
    _bounded(sum(map(len, parts)))
    return tuple(itertools.chain.from_iterable(parts))


def _product(call: Call) -> Elements | None:
    if call.attr("noop_with_empty_axes"):
        return None
    return (arithmetic.total(operator.mul, call.dtype, _vector(call), start=1),)


def _cast(call: Call) -> Elements:
    return tuple(arithmetic.cast(element, call.dtype) for element in call.elements())


def _bounded(count: int) -> int:
    """Every rule that can give more elements than it was given asks first, or a chain of nodes could double them."""
    if count > MAX_VALUES:
        raise OverflowError(count)
    return count


# These rules only move elements.
MOVING = frozenset(
    {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice", "Concat", "Where"}
)

RULES: dict[str, ValueFunction] = {
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"), Call.elements),
    "Shape": _shape,
    "Size": lambda call: (shapes.size(call.shape()),),
    "Gather": _gather,
    "Slice": _slice,
    "Transpose": _transpose,
    "Concat": _concat,
    "Where": _where,
    "ConstantOfShape": _fill,
    "Range": _range,
    "ReduceProd": _product,
    "Cast": _cast,
    "CastLike": _cast,
    "Mod": _mod,
    "Add": _elementwise("add"),
    "Sub": _elementwise("subtract"),
    "Mul": _elementwise("multiply"),
    "Div": _elementwise("divide"),
    "Neg": _elementwise("negative"),
    "Abs": _elementwise("abs"),
    "Floor": _elementwise("floor"),
    "Ceil": _elementwise("ceil"),
    "Sqrt": _elementwise("sqrt"),
    "Min": _elementwise("minimum"),
    "Max": _elementwise("maximum"),
    "Equal": _elementwise("equal"),
    "Less": _elementwise("less"),
    "LessOrEqual": _elementwise("less_equal"),
    "Greater": _elementwise("greater"),
    "GreaterOrEqual": _elementwise("greater_equal"),
    "Not": _elementwise("logical_not"),
    "And": _elementwise("logical_and"),
    "Or": _elementwise("logical_or"),
}
