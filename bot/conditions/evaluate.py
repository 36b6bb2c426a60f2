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
            return UNREAD if values.first_unknown(keys) is not None else values.on_operands(dict)(pairs)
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
                return decisive if any(self.value(later) is decisive for later in expression.args) else answer
            if answer is decisive:
                return self.value(arg)
        return self.value(expression.args[-1])

    def _choose(self, args: tuple[Term, ...], evaluate: Any) -> Any:
        test = self.holds(args[0])
        if not isinstance(test, Unknown):
            return evaluate(args[1] if test else args[2])
        either, other = evaluate(args[1]), evaluate(args[2])
        return either if type(either) is type(other) and values.equal(either, other) is True else test

    def _map(self, variable: Term, sequence: Term, kept: Term, element: Term) -> Any:
        items = self.value(sequence)
        if isinstance(items, Unknown):
            return items
        outer, results, size = (self._bound, self._known), [], 0
        try:
            for item in values.FUNCTIONS["listed"](items):
                self._rounds = values.bounded(self._rounds + 1)
                self._bound, self._known = {**outer[0], variable.data: item}, {}
                keep = self.holds(kept)
                if isinstance(keep, Unknown):
                    return keep
                if keep:
                    results.append(self.value(element))
                    size = values.bounded(size + values.weight(results[-1]))
        finally:
            self._bound, self._known = outer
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
                return _attribute(key, node.attrs[key]) if key in node.attrs else default
            case "opset":
                return UNREAD if self.opset is None else self.opset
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
    if head in ("attr", "replaced"):  # a default, or a new item, may be unknown and never looked at
        operands = operands[: 1 if head == "attr" else 2]
    return [operand for operand in operands if isinstance(operand, Unknown)]


def _tensor_query(query: str, name: str, tensor: Tensor, option: Any = None) -> Any:
    shape, lacking = tensor.shape, Unknown(query, name) if name else UNREAD
    match query:
        case "constant":
            return False if not name else lacking if tensor.constant is None else tensor.constant
        case "dtype":
            return tensor.dtype or lacking
        case "fact":
            found = dict(tensor.traits).get(option, Unknown(option, name))
            return list(found) if isinstance(found, tuple) else found
        case "value":
            return UNREAD if tensor.constant is False else _array(tensor, lacking)
    if shape is None:
        return None if tensor.settled else lacking
    if query == "rank":
        return len(shape)
    open_size = option if tensor.settled else lacking
    return [open_size if size is None else size for size in shape]


def _array(tensor: Tensor, lacking: Unknown) -> Array | Unknown:
    if tensor.values is None or tensor.shape is None or None in tensor.shape:
        return lacking
    return Array(tensor.values, tuple(size or 0 for size in tensor.shape))


def _attribute(key: str, value: Any) -> Any:
    if isinstance(value, Tensor):
        return _array(value, Unknown("value", key))
    if type(value) in (list, tuple):
        return [_attribute(key, item) for item in value]
    return value if isinstance(value, int | float | str | None) else object()  # a body: present, and no more
