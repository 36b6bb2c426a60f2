"""Builds terms in a short, normal form, so that dead branches vanish and conditions stay readable."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import COMPARISONS
from bot.conditions.terms import FALSE, NONE, TRUE, UNKNOWN, UNTRANSLATED, Term, literal, term
from bot.conditions.values import FUNCTIONS
from bot.models.graph import Node

MAX_TERM_SIZE = 800

_OPPOSITES = {"==": "!=", "!=": "==", "in": "not in", "not in": "in", "is": "is not", "is not": "is"}
_BOOLEAN = {*COMPARISONS, "not", "any", "all", "bool", "constant", "has_attr"}
_LISTS = {"list", "map", "listed", "ints", "sorted", "range", "inputs", "outputs", "concat", "reversed", "zip"}
_INTEGERS = {"int", "len", "opset"}
_NEVER_NONE = _BOOLEAN | _LISTS | _INTEGERS | {"dict", "value", "array", "flat", "float", "str", "closure"}


def build(head: str, *args: Term, data: Any = None) -> Term:
    if head in FUNCTIONS and head != "replaced" and UNKNOWN in args:
        return UNKNOWN
    result = _RULES[head](*args) if head in _RULES else None
    if result is not None:
        return result
    result = term(head, *args, data=data)
    if result.static and head in FUNCTIONS:
        return _folded(result)
    return UNKNOWN if result.size > MAX_TERM_SIZE and head not in ("and", "or", "list", "dict") else result


def known_truth(condition: Term) -> bool | None:
    if condition.head == "literal":
        return bool(condition.data)
    return bool(condition.args) if condition.head in ("list", "dict") else None


def negate(condition: Term) -> Term:
    head, args = condition.head, condition.args
    if (known := known_truth(condition)) is not None:
        return literal(not known)
    if head in _OPPOSITES:
        return term(_OPPOSITES[head], *args)
    if head in ("and", "or"):
        return build("or" if head == "and" else "and", *map(negate, args))
    if head == "not":
        return args[0]
    return condition if condition is UNKNOWN else term("not", args[0] if head == "bool" else condition)


def all_of(conditions: Iterable[Term]) -> Term:
    return build("and", TRUE, *conditions)


def any_of(conditions: Iterable[Term]) -> Term:
    return build("or", FALSE, *conditions)


def closed(expression: Term) -> Term:
    """The term with `unknown` for all that no rule translated."""
    done: dict[Term, Term] = {}

    def visit(current: Term) -> Term:
        if current.head in UNTRANSLATED:
            return UNKNOWN
        if current.head == "var":
            return term("var", data=current.data)
        if current not in done:
            done[current] = build(current.head, *map(visit, current.args)) if current.args else current
        return done[current]

    return visit(expression)


def _folded(expression: Term) -> Term:
    value = Evaluator(Node("", ""), {}, None).value(expression)
    items = value if isinstance(value, list) else [value]
    return (
        literal(value)
        if len(items) <= 64 and all(isinstance(i, int | float | str | None) for i in items)
        else expression
    )


def _is_boolean(expression: Term) -> bool:
    if expression.head in ("and", "or"):
        return all(map(_is_boolean, expression.args))
    return expression.head in _BOOLEAN or expression in (TRUE, FALSE)


def _junction(head: str, args: tuple[Term, ...]) -> Term:
    decisive, kept = head == "or", list[Term]()
    parts = [part for arg in args for part in (arg.args if arg.head == head else (arg,))]
    for position, part in enumerate(parts, 1):
        known = known_truth(part)
        if known is decisive:
            if part in (TRUE, FALSE):
                return part
            kept.append(part)
            break
        if known is None and part not in kept:
            if part is not UNKNOWN and negate(part) in kept:
                return literal(decisive)
            kept.append(part)
        elif known is not None and position == len(parts) and not (kept and part in (TRUE, FALSE)):
            kept.append(part)  # the last operand is the result, as in `axes or []`
    return kept[0] if len(kept) == 1 else term(head, *kept)


def _choice(test: Term, then: Term, otherwise: Term) -> Term | None:
    if (known := known_truth(test)) is not None:
        return then if known else otherwise
    then = then.args[1] if then.head == "if" and then.args[0] is test is not UNKNOWN else then
    otherwise = otherwise.args[2] if otherwise.head == "if" and otherwise.args[0] is test is not UNKNOWN else otherwise
    if then is otherwise:
        return then
    if test.head == "has_attr" and then is term("attr", *test.args):
        return term("attr", *test.args, otherwise)
    if _is_boolean(then) and _is_boolean(otherwise) and _is_boolean(test):
        if then in (TRUE, FALSE):
            return build("or", test, otherwise) if then is TRUE else build("and", negate(test), otherwise)
        if otherwise in (TRUE, FALSE):
            return build("or", negate(test), then) if otherwise is TRUE else build("and", test, then)
    if test is UNKNOWN and UNKNOWN in (then, otherwise):
        return UNKNOWN
    result = term("if", test, then, otherwise)
    return result if result.size <= MAX_TERM_SIZE else UNKNOWN


def _is(left: Term, right: Term) -> Term | None:
    if right is not NONE:
        return None
    if left.head == "if":
        return build("if", left.args[0], *(build("is", branch, NONE) for branch in left.args[1:]))
    return FALSE if left.head in _NEVER_NONE else None


def _index(container: Term, key: Term) -> Term | None:
    head, args = container.head, container.args
    if head == "if" and "list" in (args[1].head, args[2].head):
        return build("if", args[0], build("index", args[1], key), build("index", args[2], key))
    if head == "dict" and key.head == "literal" and key in args[::2]:
        return args[2 * args[::2].index(key) + 1]
    if key.head != "literal" or type(key.data) is not int:
        return None
    if head == "list":
        return args[key.data] if -len(args) <= key.data < len(args) else UNKNOWN
    if head in ("replaced", "removed") and type(args[1].data) is int and min(key.data, args[1].data) >= 0:
        if head == "removed":
            return build("index", args[0], literal(key.data + (key.data >= args[1].data)))
        return args[2] if key is args[1] else build("index", args[0], key)
    return None


def _length(container: Term) -> Term | None:
    head, args = container.head, container.args
    if head == "list":
        return literal(len(args))
    if head in ("listed", "ints", "sorted", "reversed"):
        return build("len", args[0])
    return build("len", args[1]) if head == "map" and args[2] is TRUE else None


def _dims(array: Term) -> Term | None:
    # A weight's values are not read, but its shape is.
    return build("shape", array.args[0]) if array.head == "value" else None


def _map(variable: Term, sequence: Term, kept: Term, element: Term) -> Term | None:
    if sequence is UNKNOWN or kept is UNKNOWN:
        return UNKNOWN
    if kept is TRUE and element is variable:
        return build("listed", sequence)
    return build("ints", sequence) if kept is TRUE and element is term("int", variable) else None


def _quantifier(junction: Callable[[Iterable[Term]], Term]) -> Callable[[Term], Term | None]:
    def rule(items: Term) -> Term | None:
        if items.head == "map" and items.args[3] is UNKNOWN:
            return UNKNOWN
        return junction(build("bool", item) for item in items.args) if items.head == "list" else None

    return rule


_RULES: dict[str, Callable[..., Term | None]] = {
    "and": lambda *args: _junction("and", args),
    "or": lambda *args: _junction("or", args),
    "not": negate,
    "if": _choice,
    "is": _is,
    "is not": lambda left, right: negate(build("is", left, right)),
    "index": _index,
    "len": _length,
    "dims": _dims,
    "map": _map,
    "any": _quantifier(any_of),
    "all": _quantifier(all_of),
    "+": lambda left, right: term("list", *left.args, *right.args) if left.head == right.head == "list" else None,
    "array": lambda value: value if value.head in ("value", "array", "flat") else None,
    "bool": lambda value: value if _is_boolean(value) else None,
    "flat": lambda value: build("flat", value.args[0]) if value.head in ("array", "flat") else None,
    "int": lambda value: value if value.head in _INTEGERS else None,
    "ints": lambda items: build("ints", items.args[0]) if items.head in ("ints", "listed") else None,
    "listed": lambda items: items if items.head in _LISTS else None,
    "str": lambda value: value if value.head in ("str", "lower", "upper", "dtype", "op") or is_tensor(value) else None,
    **dict.fromkeys(
        ("constant", "dtype", "shape", "rank", "value", "fact", "attr", "has_attr"),
        lambda first, *_: UNKNOWN if first is UNKNOWN else None,
    ),
}


def is_tensor(expression: Term) -> bool:
    """Whether the term may stand for one of the node's inputs or outputs."""
    if expression.head == "if":
        return any(map(is_tensor, expression.args[1:]))
    return expression.head in ("index", "var") and bool(expression.args) and _holds_tensors(expression.args[0])


def _holds_tensors(expression: Term) -> bool:
    head, args = expression.head, expression.args
    if head in ("list", "map"):
        return any(map(is_tensor, args if head == "list" else args[3:]))
    if head in ("slice", "replaced", "removed", "listed", "reversed", "+", "if"):
        return any(map(_holds_tensors, args))
    return head in ("inputs", "outputs")
