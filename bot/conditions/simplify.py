"""Builds terms in a short, normal form, so that dead branches vanish and conditions stay readable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from functools import cache
from typing import Any

from bot.conditions.evaluate import static_value
from bot.conditions.language import COMPARISONS
from bot.conditions.terms import FALSE, NONE, TRUE, UNKNOWN, UNTRANSLATED, Term, literal, term
from bot.conditions.values import FUNCTIONS

MAX_TERM_SIZE = 5_000  # each `if` in a handler can double a term
MAX_FOLDED_ITEMS = 64  # a longer list is shorter as the expression that makes it

_OPPOSITES = {"==": "!=", "!=": "==", "in": "not in", "not in": "in", "is": "is not", "is not": "is"}
_BOOLEAN = {*COMPARISONS, "not", "any", "all", "bool", "constant", "has_attr"}
_LISTS = {"list", "map", "listed", "ints", "sorted", "range", "inputs", "outputs", "concat", "reversed", "zip"}
_INTEGERS = {"int", "len", "opset"}
_NEVER_NONE = _BOOLEAN | _LISTS | _INTEGERS | {"dict", "value", "array", "flat", "float", "str", "closure"}
_NEED_A_VALUE = {"array", "dims", "flat", "index", "int", "ints", "item", "len", "listed", "slice", "tolist"}


def build(head: str, *args: Term, data: Any = None) -> Term:
    """Like `term`, but simplified: by the head's own rewrite if it has one, or by computing what no node affects.

    The arguments are taken to be simplified already, so only the top of the term is looked at.
    """
    if head in FUNCTIONS and head != "replaced" and UNKNOWN in args:
        return UNKNOWN
    if head in _NEED_A_VALUE and args[0].head == "if" and NONE in args[0].args[1:]:
        _, then, otherwise = args[0].args  # the converter would crash on the None, so only the other side matters
        if then is NONE:
            return build(head, otherwise, *args[1:])
        return build(head, then, *args[1:])
    if head in _REWRITES and (rewritten := _REWRITES[head](*args)) is not None:
        return rewritten
    result = term(head, *args, data=data)
    if result.static and head in FUNCTIONS:
        return _folded(result)
    if result.size > MAX_TERM_SIZE and head not in ("and", "or", "list", "dict"):
        return UNKNOWN
    return result


def known_truth(condition: Term) -> bool | None:
    if condition.head == "literal":
        return bool(condition.data)
    if condition.head in ("list", "dict"):
        return bool(condition.args)
    return None


def conjuncts(condition: Term) -> tuple[Term, ...]:
    if condition.head == "and":
        return condition.args
    return (condition,)


def under(known: Set[Term], expression: Term) -> Term:
    """The term without the tests, at its top, that `known` decides."""
    while expression.head == "if":
        test, then, otherwise = expression.args
        answer = known_truth(_decided(known, test))
        if answer is None:
            break
        expression = then if answer else otherwise
    if _is_boolean(expression):
        return _decided(known, expression)
    return expression


def _decided(known: Set[Term], test: Term) -> Term:
    if test in known or negate(test) in known:
        return literal(test in known)
    if test.head in ("and", "or"):
        return build(test.head, *(_decided(known, arg) for arg in test.args))
    return test


@cache
def negate(condition: Term) -> Term:
    head, args = condition.head, condition.args
    if (known := known_truth(condition)) is not None:
        return literal(not known)
    if head in _OPPOSITES:
        return term(_OPPOSITES[head], *args)
    if head == "and":
        return build("or", *map(negate, args))
    if head == "or":
        return build("and", *map(negate, args))
    if head == "not":
        return args[0]
    if condition is UNKNOWN:
        return condition
    if head == "bool":
        return term("not", args[0])
    return term("not", condition)


def all_of(conditions: Iterable[Term]) -> Term:
    return build("and", TRUE, *conditions)


def any_of(conditions: Iterable[Term]) -> Term:
    return build("or", FALSE, *conditions)


@cache
def closed(expression: Term) -> Term:
    """The term with `unknown` for all that no rule translated."""
    if expression.head in UNTRANSLATED:
        return UNKNOWN
    if expression.head == "var":
        return term("var", data=expression.data)
    if expression.args:
        return build(expression.head, *map(closed, expression.args))
    return expression


def _folded(expression: Term) -> Term:
    value = static_value(expression)
    items = value if isinstance(value, list) else [value]
    if len(items) <= MAX_FOLDED_ITEMS and all(isinstance(i, int | float | str | None) for i in items):
        return literal(value)
    return expression


@cache
def _is_boolean(expression: Term) -> bool:
    if expression.head in ("and", "or"):
        return all(map(_is_boolean, expression.args))
    return expression.head in _BOOLEAN or expression in (TRUE, FALSE)


@cache
def _is_integer(expression: Term) -> bool:
    head, args = expression.head, expression.args
    if head == "if":
        return all(map(_is_integer, args[1:]))
    if head in ("+", "-", "*", "//", "%"):
        return all(map(_is_integer, args))
    if head in ("index", "prod"):
        return args[0].head in ("ints", "dims") or (args[0].head == "shape" and NONE not in args[0].args)
    return head in _INTEGERS or (head == "literal" and type(expression.data) is int)


def _junction(head: str, args: tuple[Term, ...]) -> Term:
    """A flat `and` or `or`, without repeats and without the operands that cannot affect it."""
    decisive = head == "or"  # the truth value at which evaluation stops
    parts: list[Term] = []
    for arg in args:
        if arg.head == head:
            parts += arg.args
        else:
            parts.append(arg)
    kept: list[Term] = []
    for position, part in enumerate(parts, 1):
        known = known_truth(part)
        if known is decisive:
            if part in (TRUE, FALSE):
                return part
            kept.append(part)
            break
        if known is None and part not in kept:
            if part.exact and negate(part) in kept:
                return literal(decisive)
            kept.append(part)
        elif known is not None and position == len(parts) and not (kept and part in (TRUE, FALSE)):
            kept.append(part)  # the last operand is the result, as in `axes or []`
    if len(kept) == 1:
        return kept[0]
    return term(head, *kept)


def _choice(test: Term, then: Term, otherwise: Term) -> Term | None:
    if (known := known_truth(test)) is not None:
        if known:
            return then
        return otherwise
    if then.head == "if" and then.args[0] is test and test.exact:
        then = then.args[1]
    if otherwise.head == "if" and otherwise.args[0] is test and test.exact:
        otherwise = otherwise.args[2]
    if then is otherwise:
        return then
    if test.head == "has_attr" and then is term("attr", *test.args):
        return term("attr", *test.args, otherwise)
    if junction := _as_junction(test, then, otherwise):
        return junction
    if test is UNKNOWN and UNKNOWN in (then, otherwise):
        return UNKNOWN
    result = term("if", test, then, otherwise)
    if result.size <= MAX_TERM_SIZE:
        return result
    return UNKNOWN


def _as_junction(test: Term, then: Term, otherwise: Term) -> Term | None:
    """`True if a else b` is `a or b`, and so on, where all three are booleans."""
    if not (_is_boolean(then) and _is_boolean(otherwise) and _is_boolean(test)):
        return None
    if then is TRUE:
        return build("or", test, otherwise)
    if then is FALSE:
        return build("and", negate(test), otherwise)
    if otherwise is TRUE:
        return build("or", negate(test), then)
    if otherwise is FALSE:
        return build("and", test, then)
    return None


def _is(left: Term, right: Term) -> Term | None:
    if right is not NONE:
        return None
    if left.head == "if":
        return build("if", left.args[0], *(build("is", branch, NONE) for branch in left.args[1:]))
    if left.head in _NEVER_NONE:
        return FALSE
    return None


def _index(container: Term, key: Term) -> Term | None:
    head, args = container.head, container.args
    if head == "if" and "list" in (args[1].head, args[2].head):
        return build("if", args[0], build("index", args[1], key), build("index", args[2], key))
    if head == "dict" and key.head == "literal" and key in args[::2]:
        return args[2 * args[::2].index(key) + 1]
    if key.head != "literal" or type(key.data) is not int:
        return None
    if head == "list":
        if -len(args) <= key.data < len(args):
            return args[key.data]
        return UNKNOWN
    if head in ("replaced", "removed") and type(args[1].data) is int and min(key.data, args[1].data) >= 0:
        if head == "removed":
            return build("index", args[0], literal(key.data + (key.data >= args[1].data)))
        if key is args[1]:
            return args[2]
        return build("index", args[0], key)
    return None


def _length(container: Term) -> Term | None:
    head, args = container.head, container.args
    if head == "list":
        return literal(len(args))
    if head in ("listed", "ints", "sorted", "reversed"):
        return build("len", args[0])
    if head == "map" and args[2] is TRUE:
        return build("len", args[1])
    return None


def _dims(array: Term) -> Term | None:
    if array.head == "if":
        return build("if", array.args[0], *(build("dims", branch) for branch in array.args[1:]))
    # A weight's values are not read, but its shape is.
    if array.head == "value":
        return build("shape", array.args[0])
    return None


def _map(variable: Term, sequence: Term, kept: Term, element: Term) -> Term | None:
    if sequence is UNKNOWN or kept is UNKNOWN:
        return UNKNOWN
    if kept is TRUE and element is variable:
        return build("listed", sequence)
    if kept is TRUE and element is term("int", variable):
        return build("ints", sequence)
    return None


def _on_items(function: str, keys: int) -> Callable[..., Term | None]:
    """Applies a function of lists to a list that is written out, whatever its items are."""

    def rewrite(items: Term, *args: Term) -> Term | None:
        if items.head != "list" or any(key.head != "literal" for key in args[:keys]):
            return None
        try:
            return term(
                "list", *FUNCTIONS[function](list(items.args), *(key.data for key in args[:keys]), *args[keys:])
            )
        except (IndexError, ValueError):
            return UNKNOWN

    return rewrite


def _rows(*columns: Term) -> Term | None:
    if any(column.head != "list" for column in columns):
        return None
    return term("list", *(term("list", *row) for row in zip(*(column.args for column in columns), strict=False)))


def _quantifier(junction: Callable[[Iterable[Term]], Term]) -> Callable[[Term], Term | None]:
    def rewrite(items: Term) -> Term | None:
        if items.head == "map" and items.args[3] is UNKNOWN:
            return UNKNOWN
        if items.head == "list":
            return junction(build("bool", item) for item in items.args)
        return None

    return rewrite


@cache
def is_tensor(expression: Term) -> bool:
    """Whether the term may stand for one of the node's inputs or outputs."""
    if expression.head == "if":
        return any(map(is_tensor, expression.args[1:]))
    if expression.head not in ("index", "var") or not expression.args:
        return False
    container = expression.args[0]
    if container.head == "var" and container.args and container.args[0].head in ("enumerate", "zip"):
        pairs = container.args[0]
        if pairs.head == "zip":
            columns = pairs.args
        else:
            columns = (NONE, *pairs.args)
        return any(_holds_tensors(column) and expression.args[-1].data == n for n, column in enumerate(columns))
    return _holds_tensors(container)


def _holds_tensors(expression: Term) -> bool:
    head, args = expression.head, expression.args
    if head == "list":
        return any(map(is_tensor, args))
    if head == "map":
        return is_tensor(args[3])
    if head in ("slice", "replaced", "removed", "listed", "reversed", "+", "if"):
        return any(map(_holds_tensors, args))
    return head in ("inputs", "outputs")


def _concatenation(left: Term, right: Term) -> Term | None:
    if left.head == right.head == "list":
        return term("list", *left.args, *right.args)
    return None


def _membership(item: Term, container: Term) -> Term | None:
    if container.head == "dict":
        return build("in", item, term("list", *container.args[::2]))
    return None


def _runtime_refusal(_op: Term, _opset: Term, dtypes: Term) -> Term | None:
    if set(dtypes.args) == {UNKNOWN}:
        return UNKNOWN
    return None


def _query(subject: Term, *_options: Term) -> Term | None:
    if subject is UNKNOWN:
        return UNKNOWN
    return None


def _idle_if(is_converted: Callable[[Term], bool]) -> Callable[[Term], Term | None]:
    """For a conversion that does nothing to some values: `int(len(x))` is `len(x)`."""

    def rewrite(value: Term) -> Term | None:
        if is_converted(value):
            return value
        return None

    return rewrite


def _overriding(head: str, inner_heads: tuple[str, ...]) -> Callable[[Term], Term | None]:
    """For a conversion that makes an earlier one needless: `flat(array(x))` is `flat(x)`."""

    def rewrite(value: Term) -> Term | None:
        if value.head in inner_heads:
            return build(head, value.args[0])
        return None

    return rewrite


def _is_text(value: Term) -> bool:
    return value.head in ("str", "lower", "upper", "dtype", "op") or is_tensor(value)


# By head. A rewrite gets the arguments, and returns None to leave the term as it is.
_REWRITES: dict[str, Callable[..., Term | None]] = {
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
    "enumerate": lambda items: _rows(literal(list(range(len(items.args)))), items),
    "zip": _rows,
    "slice": _on_items("slice", 3),
    "removed": _on_items("removed", 1),
    "replaced": _on_items("replaced", 1),
    "reversed": _on_items("reversed", 0),
    "runtime_refusal": _runtime_refusal,
    "in": _membership,
    "any": _quantifier(any_of),
    "all": _quantifier(all_of),
    "+": _concatenation,
    "array": _idle_if(lambda value: value.head in ("value", "array", "flat")),
    "bool": _idle_if(_is_boolean),
    "int": _idle_if(_is_integer),
    "listed": _idle_if(lambda value: value.head in _LISTS),
    "str": _idle_if(_is_text),
    "flat": _overriding("flat", ("array", "flat")),
    "ints": _overriding("ints", ("ints", "listed")),
    **dict.fromkeys(("constant", "dtype", "shape", "rank", "value", "fact", "attr", "has_attr"), _query),
}
