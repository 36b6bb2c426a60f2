"""Arithmetic on single elements, as a tensor of a given dtype does it, for both frameworks and without NumPy.

An operation is done exactly or in Python's doubles, and its result is then wrapped or rounded to the dtype. For one
addition, subtraction, multiplication, division or root, that gives just what the narrower type gives. None stands for
an element that is not known, which is also the answer wherever runtimes differ: for NaN, for numbers so small that
some flush them to zero, for a division by zero, and for a float that no integer of the dtype can hold.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

Element = bool | int | float | None
Operation = Callable[..., Any]

_INTEGERS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2**bits) for bits in (8, 16, 32, 64)},  # the lowest, and how many there are
    **{f"uint{bits}": (0, 2**bits) for bits in (8, 16, 32, 64)},
}
# The code for `struct`, and the smallest normal number.
_FLOATS = {"float16": ("<e", 2.0**-14), "float32": ("<f", 2.0**-126), "float64": ("<d", 2.0**-1022)}
# Every whole number up to these is held exactly.
_EXACT_IN_A_HALF = 2**11
_EXACT_IN_A_SINGLE = 2**24
_EXACT_IN_A_DOUBLE = 2**53


def cast(element: object, dtype: str | None) -> Element:
    if not isinstance(element, int | float) or (isinstance(element, float) and math.isnan(element)):
        return None
    if dtype == "bool":
        return bool(element)
    if dtype in _INTEGERS:
        lowest, count = _INTEGERS[dtype]
        if isinstance(element, int):
            return int((element - lowest) % count + lowest)
        if lowest - 1 < element < lowest + count:
            return int(element)
        return None
    if dtype in _FLOATS:
        return _rounded(element, dtype)
    return None


def _rounded(number: float, dtype: str) -> float | None:
    layout, smallest = _FLOATS[dtype]
    if isinstance(number, int) and abs(number) > _EXACT_IN_A_DOUBLE and dtype != "float64":
        return None  # it would be rounded twice
    if 0 < abs(number) < smallest:
        return None
    try:
        return float(struct.unpack(layout, struct.pack(layout, float(number)))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def compute(operation: Operation, dtype: str | None, *operands: Any) -> Element:
    """`dtype` is that of the result."""
    if any(cast(operand, "bool") is None for operand in operands):
        return None
    try:
        return cast(operation(*operands), dtype)
    except (ArithmeticError, ValueError):
        return None


def elementwise(operation: Operation, dtype: str | None, columns: Sequence[Sequence[Any]]) -> tuple[Element, ...]:
    return tuple(compute(operation, dtype, *row) for row in rows(columns))


def rows(columns: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """The elements side by side. A column of one is repeated; other lengths must agree."""
    length = next((len(column) for column in columns if len(column) != 1), 1)
    stretched = []
    for column in columns:
        if len(column) == 1:
            column = [*column] * length
        stretched.append(column)
    return list(zip(*stretched, strict=True))


def total(operation: Operation, dtype: str | None, elements: Sequence[Any], start: int) -> Element:
    """A sum or a product. That of more than two floats depends on the order, which is each runtime's own choice."""
    if dtype in _FLOATS and len(elements) > 2 and not _is_exact(operation, dtype, elements):
        return None
    return reduce(lambda left, right: compute(operation, dtype, left, right), elements, cast(start, dtype))


def _is_exact(operation: Operation, dtype: str, elements: Sequence[Any]) -> bool:
    """Whole numbers are never rounded while every partial result is small."""
    if not all(isinstance(element, float) and element.is_integer() for element in elements):
        return False
    largest: float = reduce(operation, (max(abs(element), 1.0) for element in elements))
    if dtype == "float16":
        return largest <= _EXACT_IN_A_HALF
    return largest <= _EXACT_IN_A_SINGLE


def divide(left: float, right: float) -> float:
    """Integers are divided towards zero."""
    if isinstance(left, float):
        return left / right
    quotient = abs(left) // abs(right)
    if (left < 0) != (right < 0):
        return -quotient
    return quotient


def floor_divide(left: float, right: float) -> float | None:
    """For floats, not known where the floor of the rounded quotient may differ from that of the exact one."""
    if isinstance(left, float) and left % right:
        quotient = left / right
        if abs(quotient - round(quotient)) < abs(quotient) / 512:  # within the rounding of a float16
            return None
    return left // right


def single(number: float) -> float:
    """Rounded to float32."""
    return float(struct.unpack("f", struct.pack("f", number))[0])


OPERATIONS: dict[str, Operation] = {
    "abs": abs,
    "add": operator.add,
    "ceil": math.ceil,
    "divide": divide,
    "equal": operator.eq,
    "floor": math.floor,
    "floor_divide": floor_divide,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "less": operator.lt,
    "less_equal": operator.le,
    "logical_and": lambda left, right: left and right,
    "logical_not": operator.not_,
    "logical_or": lambda left, right: left or right,
    "maximum": lambda *row: max(row),
    "minimum": lambda *row: min(row),
    "mod": operator.mod,
    "multiply": operator.mul,
    "negative": operator.neg,
    "not_equal": operator.ne,
    "sqrt": math.sqrt,
    "subtract": operator.sub,
}
