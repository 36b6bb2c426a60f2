"""What conditions compute with: Python's values, small arrays, and `Unknown`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from bot.definitions.kernels import refusal

MAX_ITEMS = 100_000  # a model chooses the numbers that a condition may build a list from
MAX_BITS = 4096  # repeated multiplication doubles a number's length


class Unknown:
    """The third answer. `missing` is the query that the file lacks, or None when the source was not understood."""

    __slots__ = ("missing", "tensor")

    def __init__(self, missing: str | None = None, tensor: str | None = None) -> None:
        self.missing = missing
        self.tensor = tensor

    def __bool__(self) -> bool:
        raise TypeError("an unknown is neither true nor false")


UNREAD = Unknown()


class Array(NamedTuple):
    """A constant as NumPy would hold it, since operators on one work by element."""

    items: tuple[Any, ...]
    shape: tuple[int, ...]

    def tolist(self) -> Any:
        rows: list[Any] = list(self.items)
        for axis in range(len(self.shape) - 1, -1, -1):
            width = self.shape[axis]
            rows = [rows[n * width : (n + 1) * width] for n in range(bounded(math.prod(self.shape[:axis])))]
        return rows[0]


def first_unknown(values: Iterable[Any]) -> Unknown | None:
    """The unknown that keeps these values from being used. One that no file could settle comes first."""
    found = None
    for value in values:
        if isinstance(value, list):
            value = first_unknown(value)
        if isinstance(value, Unknown) and (found is None or value.missing is None):
            found = value
    return found


def truth(value: Any) -> bool | Unknown:
    if isinstance(value, Unknown):
        return value
    if isinstance(value, Array):
        if len(value.items) == 1:
            return bool(value.items[0])
        return UNREAD
    return bool(value)


def all_of(values: Iterable[Any]) -> bool | Unknown:
    unknowns = []
    for answer in map(truth, values):
        if answer is False:
            return False
        unknowns.append(answer)
    unknown = first_unknown(unknowns)
    if unknown is None:
        return True
    return unknown


def any_of(values: Iterable[Any]) -> bool | Unknown:
    result: bool | Unknown = False
    for answer in map(truth, values):
        if answer is True:
            return True
        # Here a query that the file lacks could decide alone, so it is the one to report.
        if isinstance(answer, Unknown) and (result is False or answer.missing):
            result = answer
    return result


def negation(value: Any) -> bool | Unknown:
    answer = truth(value)
    if isinstance(answer, Unknown):
        return answer
    return not answer


def equal(left: Any, right: Any) -> Any:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return first_unknown([left, right])
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all_of(map(equal, left, right))
    return _elementwise(operator.eq)(left, right)


def _unequal(left: Any, right: Any) -> Any:
    same = equal(left, right)
    if isinstance(same, Array):
        return Array(tuple(not item for item in same.items), same.shape)
    return negation(same)


def _contains(item: Any, container: Any) -> bool | Unknown:
    if isinstance(container, str):
        return bool(on_operands(operator.contains)(container, item))
    return any_of(equal(item, member) for member in _list(container))


def bounded(count: int) -> int:
    if count > MAX_ITEMS:
        raise OverflowError
    return count


def weight(value: Any) -> int:
    """How much there is of a value, nested items included. Counting stops with an error at the limit."""
    if isinstance(value, list):
        count = 1
        for item in value:
            count = bounded(count + weight(item))
        return count
    if isinstance(value, Array):
        return weight(list(value.items))
    if isinstance(value, str):
        return 1 + len(value) // 8
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise OverflowError
    return 1


def small(value: Any) -> Any:
    """Every result passes here, so that no chain of steps can double one without end."""
    bounded(weight(value))
    return value


def on_operands(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of Python's own operations, whose TypeError is the converter's accident and no fault of ours: `len(None)`."""

    def apply(*operands: Any) -> Any:
        try:
            return function(*operands)
        except TypeError as error:
            raise ValueError(error) from error

    return apply


_python_list: Callable[[Any], list[Any]] = on_operands(list)


def call(name: str, operands: list[Any]) -> Any:
    function = FUNCTIONS[name]
    try:
        return small(function(*operands))
    except TypeError as error:
        # With no frame below this one, a built-in refused the operands, or there were too many for the function.
        if error.__traceback__ and error.__traceback__.tb_next is None:
            raise ValueError(error) from error
        raise


def _array(value: Any) -> Array:
    if isinstance(value, Array):
        return value
    if not isinstance(value, list):
        return Array((value,), ())
    rows = [_array(row) for row in value]
    (inner,) = {row.shape for row in rows} or {()}
    return Array(tuple(item for row in rows for item in row.items), (len(rows), *inner))


def _list(value: Any) -> list[Any]:
    """The items that iterating over the value gives. The rows of an array stay arrays."""
    if not isinstance(value, Array):
        return _python_list(value)
    return [_array(row) if isinstance(row, list) else row for row in _python_list(value.tolist())]


def _flat(value: Any) -> Array:
    items = _array(value).items
    return Array(items, (len(items),))


def _item(value: Any) -> Any:
    (only,) = _array(value).items
    return only


def _scalar(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    convert = on_operands(convert)

    def apply(value: Any) -> Any:
        if isinstance(value, Array):
            value = _item(value)
        return convert(value)

    return apply


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    function = on_operands(function)

    def apply(*operands: Any) -> Any:
        if not any(isinstance(operand, Array) for operand in operands):
            return function(*operands)
        arrays = [_array(operand) for operand in operands]
        (shape,) = {array.shape for array in arrays if array.shape} or {()}
        columns = [array.items if array.shape else array.items * math.prod(shape) for array in arrays]
        return Array(tuple(map(function, *columns)), shape)

    return apply


def _multiply(left: Any, right: Any) -> Any:
    for sequence, count in ((left, right), (right, left)):
        if isinstance(sequence, list | str):
            bounded(len(sequence) * count)
    return left * right


def _index(container: Any, key: Any) -> Any:
    if isinstance(container, Array):
        container = _list(container)
    return on_operands(operator.getitem)(container, key)


def _slice(sequence: Any, *bounds: Any) -> Any:
    part = _index(sequence, on_operands(slice)(*bounds))
    if isinstance(sequence, Array):
        return _array(part)
    return part


def _replaced(container: Any, key: Any, value: Any) -> Any:
    if isinstance(container, Array):
        return _array(_replaced(_list(container), key, value))
    copy = _copy(container)
    on_operands(operator.setitem)(copy, key, value)
    return copy


def _removed(container: Any, key: Any) -> Any:
    copy = _copy(container)
    on_operands(operator.delitem)(copy, key)
    return copy


def _copy(container: Any) -> Any:
    if not isinstance(container, list | dict):
        raise ValueError(container)
    return container.copy()


def _product(values: Any) -> Any:
    result = 1
    for item in _flat(values).items:
        result = small(on_operands(_multiply)(result, item))
    return result


def _replace(text: Any, old: Any, new: Any, count: Any = -1) -> str:
    if isinstance(text, str):
        bounded(len(text) + text.count(old) * len(new))
    return str.replace(text, old, new, count)


def _range(*bounds: int) -> list[int]:
    numbers = on_operands(range)(*bounds)
    bounded(len(numbers))
    return list(numbers)


def _extreme(choose: Callable[[Any], Any]) -> Callable[..., Any]:
    """Both `max(a, b)` and `max(items)`."""

    def apply(*values: Any) -> Any:
        if len(values) > 1:
            return on_operands(choose)(values)
        return on_operands(choose)(_list(values[0]))

    return apply


def _length(value: Any) -> Any:
    if isinstance(value, Array):
        return value.shape[0]
    return on_operands(len)(value)


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, str):  # it formats a message
        return UNREAD
    return left % right


def _text(value: Any) -> str | Unknown:
    if isinstance(value, str | int | None):
        return str(value)
    return UNREAD  # NumPy and protobuf print their values in their own ways


def _integers(value: Any) -> list[Any]:
    return [item if isinstance(item, Unknown) else _scalar(int)(item) for item in _list(value)]


_PLAIN_TYPES = ("complex", "bool", "float", "int", "string", "uint")


def _runtime_refusal(op: str, opset: int, dtypes: list[Any]) -> str | None:
    """A converter gives lists and tables a form of its own, so only plain types are judged."""
    if not (isinstance(op, str) and isinstance(opset, int) and isinstance(dtypes, list)):
        return None
    plain = (dtype if isinstance(dtype, str) and dtype.startswith(_PLAIN_TYPES) else None for dtype in dtypes)
    return refusal(op, opset, tuple(plain))


_KINDS: dict[type, str] = {
    type(None): "none",
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    list: "list",
    Array: "array",
}

# These work on a list with unknown items, such as a shape of known rank.
LENIENT: dict[str, Callable[..., Any]] = {
    "==": equal,
    "!=": _unequal,
    "in": _contains,
    "not in": lambda item, container: negation(_contains(item, container)),
    "is": lambda left, right: type(left) is type(right) and equal(left, right),
    "is not": lambda left, right: type(left) is not type(right) or _unequal(left, right),
    "+": _elementwise(operator.add),
    "index": _index,
    "slice": _slice,
    "all": lambda values: all_of(_list(values)),
    "any": lambda values: any_of(_list(values)),
    "bool": truth,
    "concat": lambda lists: [item for items in _list(lists) for item in _list(items)],
    "enumerate": lambda values: [list(pair) for pair in enumerate(_list(values))],
    "ints": _integers,
    "kind": lambda value: _KINDS[type(value)],
    "len": _length,
    "listed": _list,
    "removed": _removed,
    "replaced": _replaced,
    "reversed": lambda values: _list(values)[::-1],
    "runtime_refusal": _runtime_refusal,
    "zip": lambda *lists: [list(row) for row in zip(*map(_list, lists), strict=False)],
}
# These need every operand to be known throughout.
STRICT: dict[str, Callable[..., Any]] = {
    "<": _elementwise(operator.lt),
    "<=": _elementwise(operator.le),
    ">": _elementwise(operator.gt),
    ">=": _elementwise(operator.ge),
    "-": _elementwise(operator.sub),
    "*": _elementwise(_multiply),
    "/": _elementwise(operator.truediv),
    "//": _elementwise(operator.floordiv),
    "%": _elementwise(_remainder),
    "**": _elementwise(math.pow),
    "&": _elementwise(operator.and_),
    "|": _elementwise(operator.or_),
    "^": _elementwise(operator.xor),
    ">>": _elementwise(operator.rshift),
    "<<": on_operands(lambda number, places: number << min(places, 64)),
    "abs": _elementwise(abs),
    "array": _array,
    "ceil": _elementwise(math.ceil),
    "count": lambda values, item: _list(values).count(item),
    "dims": lambda value: list(_array(value).shape),
    "endswith": str.endswith,
    "flat": _flat,
    "float": _scalar(float),
    "floor": _elementwise(math.floor),
    "int": _scalar(int),
    "isfinite": _elementwise(math.isfinite),
    "item": _item,
    "lower": str.lower,
    "max": _extreme(max),
    "min": _extreme(min),
    "position": lambda values, item: _list(values).index(item),
    "prod": _product,
    "range": _range,
    "replace": on_operands(_replace),
    "round": _scalar(round),
    "set": lambda values: on_operands(frozenset)(_list(values)),
    "sorted": lambda values: on_operands(sorted)(_list(values)),
    "split": str.split,
    "startswith": str.startswith,
    "str": _text,
    "strip": str.strip,
    "sum": lambda values: on_operands(sum)(_list(values)),
    "tolist": lambda value: _array(value).tolist(),
    "upper": str.upper,
}
FUNCTIONS = LENIENT | STRICT
