"""The one evaluator: a condition and a node in; true, false or unknown out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bot.conditions import values
from bot.conditions.terms import QUERIES, TENSOR_QUERIES, Term
from bot.conditions.values import UNREAD, Array, Unknown
from bot.core.debug import OWN_FAULTS, is_debugging
from bot.core.graph import UNKNOWN_TENSOR, Node, Tensor

# What the converter's own code would crash on. A crash is no deliberate refusal, so it decides nothing.
_ACCIDENTS = (ArithmeticError, LookupError, ValueError)


class Evaluator:
    def __init__(self, node: Node, tensors: Mapping[str, Tensor], opset: int | None) -> None:
        self.node = node
        self.tensors = tensors
        self.opset = opset
        self._bound: dict[str, Any] = {}
        self._known: dict[Term, Any] = {}
        self._rounds = 0  # of all comprehensions together, which may be nested

    def holds(self, condition: Term) -> bool | Unknown:
        head, args = condition.head, condition.args
        if head == "and":
            return values.all_of(map(self.holds, args))
        if head == "or":
            return values.any_of(map(self.holds, args))
        if head == "if":
            answer: bool | Unknown = self._choose(args, self.holds)
            return answer
        return values.truth(self.value(condition))

    def value(self, expression: Term) -> Any:
        if expression.head == "literal":
            return expression.data
        if expression not in self._known:
            try:
                result = self._compute(expression)
            except _ACCIDENTS:
                result = UNREAD
            except OWN_FAULTS:
                if is_debugging():
                    raise
                result = UNREAD
            self._known[expression] = result
        return self._known[expression]

    def _compute(self, expression: Term) -> Any:
        head, args = expression.head, expression.args
        match head:
            case "unknown":
                return UNREAD
            case "var":
                return self._bound[expression.data]
            case "not":
                return values.negation(self.holds(args[0]))
            case "and" | "or":
                return self._first_decisive(expression)
            case "if":
                return self._choose(args, self.value)
            case "map":
                return self._map(*args)
        operands = [self.value(arg) for arg in args]
        if head == "list":
            return values.small(operands)
        if head == "dict":
            keys = operands[::2]
            pairs = zip(keys, operands[1::2], strict=True)
            if values.first_unknown(keys) is not None:
                return UNREAD
            return values.on_operands(dict)(pairs)
        if (unknown := values.first_unknown(_needed(head, operands))) is not None:
            return unknown
        if head == "index" and args[0].head == "inputs" and _is_beyond(*operands):
            return ""  # optional inputs at the end may simply be left off
        if head in QUERIES:
            return self._query(head, *operands)
        return values.call(head, operands)

    def _first_decisive(self, expression: Term) -> Any:
        """Python's `and` and `or`, which give an operand and not a boolean."""
        decisive = expression.head == "or"
        for arg in expression.args[:-1]:
            answer = self.holds(arg)
            if isinstance(answer, Unknown):
                if any(self.value(later) is decisive for later in expression.args):
                    return decisive
                return answer
            if answer is decisive:
                return self.value(arg)
        return self.value(expression.args[-1])

    def _choose(self, args: tuple[Term, ...], evaluate: Any) -> Any:
        test = self.holds(args[0])
        if not isinstance(test, Unknown):
            if test:
                return evaluate(args[1])
            return evaluate(args[2])
        either, other = evaluate(args[1]), evaluate(args[2])
        if type(either) is type(other) and values.equal(either, other) is True:
            return either
        return test

    def _map(self, variable: Term, sequence: Term, kept: Term, element: Term) -> Any:
        items = self.value(sequence)
        if isinstance(items, Unknown):
            return items
        outer_bound, outer_known = self._bound, self._known
        results, size = [], 0
        try:
            for item in values.FUNCTIONS["listed"](items):
                self._rounds = values.bounded(self._rounds + 1)
                self._bound, self._known = {**outer_bound, variable.data: item}, {}
                keep = self.holds(kept)
                if isinstance(keep, Unknown):
                    return keep
                if keep:
                    results.append(self.value(element))
                    size = values.bounded(size + values.weight(results[-1]))
        finally:
            self._bound, self._known = outer_bound, outer_known
        return results

    def _query(self, name: str, *operands: Any) -> Any:
        node = self.node
        if name in TENSOR_QUERIES:
            tensor_name, *options = operands
            if tensor_name != "" and tensor_name not in node.inputs and tensor_name not in node.outputs:
                return UNREAD
            return _tensor_query(name, tensor_name, self.tensors.get(tensor_name, UNKNOWN_TENSOR), *options)
        if name in ("has_attr", "attr") and not isinstance(operands[0], str):
            return UNREAD
        match name:
            case "has_attr":
                return operands[0] in node.attrs
            case "attr":
                key, default = (*operands, None)[:2]
                if key in node.attrs:
                    return _attribute(key, node.attrs[key])
                return default
            case "opset":
                if self.opset is None:
                    return UNREAD
                return self.opset
            case "inputs" | "outputs":
                return list(getattr(node, name))
        return getattr(node, name)


def static_value(expression: Term) -> Any:
    """The value of a term that reads no query."""
    return Evaluator(Node("", ""), {}, None).value(expression)


def _is_beyond(items: Any, index: Any) -> bool:
    return isinstance(index, int) and index >= len(items)


def _needed(head: str, operands: list[Any]) -> list[Any]:
    """The operands that must be known before `head` can be applied."""
    if head in values.STRICT:
        return operands
    # A default, or a new item, may be unknown and never looked at.
    if head == "attr":
        operands = operands[:1]
    elif head == "replaced":
        operands = operands[:2]
    return [operand for operand in operands if isinstance(operand, Unknown)]


def _tensor_query(query: str, name: str, tensor: Tensor, option: Any = None) -> Any:
    lacking = Unknown(query, name) if name else UNREAD
    match query:
        case "constant":
            if not name:
                return False
            if tensor.constant is None:
                return lacking
            return tensor.constant
        case "dtype":
            return tensor.dtype or lacking
        case "fact":
            found = dict(tensor.traits).get(option, Unknown(option, name))
            if isinstance(found, tuple):
                return list(found)
            return found
        case "value":
            if tensor.constant is False:
                return UNREAD
            return _array(tensor, lacking)
    # What a settled tensor lacks, the converter lacks too, and so it is no unknown.
    if tensor.shape is None:
        return None if tensor.settled else lacking
    if query == "rank":
        return len(tensor.shape)
    open_size = option if tensor.settled else lacking
    return [open_size if size is None else size for size in tensor.shape]


def _array(tensor: Tensor, lacking: Unknown) -> Array | Unknown:
    if tensor.values is None or tensor.shape is None or None in tensor.shape:
        return lacking
    return Array(tensor.values, tuple(size or 0 for size in tensor.shape))


def _attribute(key: str, value: Any) -> Any:
    if isinstance(value, Tensor):
        return _array(value, Unknown("value", key))
    if type(value) in (list, tuple):
        return [_attribute(key, item) for item in value]
    if isinstance(value, int | float | str | None):  # a body: present, and no more
        return value
    return object()
