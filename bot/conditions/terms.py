"""Expression trees. Equal terms are one object, so comparing and hashing them is free."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

# What only the extractor holds: source that no rule has translated yet. None of it reaches a stored condition.
UNTRANSLATED = frozenset({"name", ".", "call", "keyword", "closure", "carried", "assign", "delete", "attrs"})
# A query is what a condition asks of the node, as in `rank(inputs()[0])`. Registry files spell a trait `fact`.
TENSOR_QUERIES = frozenset({"constant", "dtype", "shape", "rank", "value", "fact"})
QUERIES = TENSOR_QUERIES | {"op", "opset", "domain", "inputs", "outputs", "attr", "has_attr"}
_LEAVES = UNTRANSLATED | {"unknown", "var"}
_NOT_STATIC = _LEAVES | QUERIES | {"meta"}


class Term:
    """`head` applied to `args`. `data` is a literal's value, or the name of a variable, attribute or keyword."""

    __slots__ = ("args", "data", "exact", "head", "size", "static")

    def __init__(self, head: str, args: tuple[Term, ...], data: Any) -> None:
        self.head = head
        self.args = args
        self.data = data
        self.size: int = 1 if head in _LEAVES else 1 + sum(arg.size for arg in args)  # when written out
        self.static: bool = head not in _NOT_STATIC and all(arg.static for arg in args)  # the same for every node
        # Two inexact terms that look alike may stand for different things.
        self.exact: bool = head not in UNTRANSLATED and head != "unknown" and all(arg.exact for arg in args)

    def walk(self) -> Iterator[Term]:
        """Each distinct subterm once, left to right."""
        seen, pending = set(), [self]
        while pending:
            current = pending.pop()
            if current not in seen:
                seen.add(current)
                yield current
                if current.head != "var":  # its argument is only the sequence that it runs over
                    pending.extend(reversed(current.args))

    def __repr__(self) -> str:
        parts = [repr(arg) for arg in self.args]
        if self.data is not None:
            parts.insert(0, repr(self.data))
        return f"{self.head}({', '.join(parts)})"


_interned: dict[tuple[Any, ...], Term] = {}


def term(head: str, *args: Term, data: Any = None) -> Term:
    key = (head, args, data, type(data))
    return _interned.get(key) or _interned.setdefault(key, Term(head, args, data))


def literal(value: Any) -> Term:
    if isinstance(value, list | tuple):
        return term("list", *map(literal, value))
    return term("literal", data=value)


TRUE, FALSE, NONE = literal(True), literal(False), literal(None)
UNKNOWN = term("unknown")


def digest(terms: Iterable[Term]) -> str:
    """The same in every run, and different for terms that differ even in their untranslated parts."""
    return hashlib.sha256("".join(map(_digest, terms)).encode()).hexdigest()[:12]


@cache
def _digest(part: Term) -> str:
    data = None  # a closure has no text of its own
    if isinstance(part.data, str | int | float):
        data = part.data
    return hashlib.sha256(f"{part.head}{data!a}{digest(part.args)}".encode()).hexdigest()


@cache
def is_decidable(condition: Term) -> bool:
    """Whether some node could make the condition true, though parts of it are unknown."""
    head, args = condition.head, condition.args
    if condition.exact:
        return True
    if head == "and":
        return all(map(is_decidable, args))
    if head == "or":
        return any(map(is_decidable, args))
    if head == "if":
        return is_decidable(args[0]) and any(map(is_decidable, args[1:]))
    if head in ("list", "dict"):  # its known items may be all that is asked about
        return True
    if head in ("replaced", "attr"):
        return is_decidable(args[0])
    return head != "unknown" and all(map(is_decidable, args))
