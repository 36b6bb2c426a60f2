"""How a converter's own API translates into conditions: a list of patterns. See docs/conditions.md."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from bot.conditions.language import VOCABULARY, Translator
from bot.conditions.simplify import is_tensor
from bot.conditions.terms import UNKNOWN, Term, term

Bindings = dict[str, Term]

_METAVARIABLE = re.compile(r"[A-Z]\d?|_")  # X, T2, _
_REST = term("meta", data="...")


class Rule(NamedTuple):
    pattern: str
    means: str | Callable[[Bindings], Term | None] = "unknown"  # a function declines by returning None
    refuses: str | None = None  # the code raises when this holds
    sets: Mapping[str, str] | None = None  # the queries that it changes for the code after it


class _PatternTranslator(Translator):
    def _name(self, node: ast.Name) -> Term:
        if _METAVARIABLE.fullmatch(node.id):
            return term("meta", data=node.id)
        if node.id == "unknown":
            return UNKNOWN
        return self.variables.get(node.id) or term("name", data=node.id)

    def _constant(self, node: ast.Constant) -> Term:
        if node.value is Ellipsis:
            return _REST
        return super()._constant(node)

    def _attribute(self, node: ast.Attribute) -> Term:
        return attribute(self.translate(node.value), node.attr)

    def _call(self, node: ast.Call) -> Term:
        args = [self.translate(arg) for arg in node.args]
        if isinstance(node.func, ast.Name) and node.func.id in {*VOCABULARY, "attrs"}:
            return term(node.func.id, *args)
        keywords = (term("keyword", self.translate(keyword.value), data=keyword.arg) for keyword in node.keywords)
        return term("call", self.translate(node.func), *args, *keywords)

    def _assign(self, node: ast.Assign) -> Term:
        return term("assign", self.translate(node.targets[0]), self.translate(node.value))

    def _delete(self, node: ast.Delete) -> Term:
        return term("delete", self.translate(node.targets[0]))

    def _expr(self, node: ast.Expr) -> Term:
        return self.translate(node.value)


@cache
def pattern(text: str) -> Term:
    """The term for a rule's text, in which names and calls from the converter's source may stand."""
    return _PatternTranslator().translate(ast.parse(text.strip()).body[0])


def attribute(owner: Term, name: str) -> Term:
    if owner.head == "name":
        return term("name", data=f"{owner.data}.{name}")
    return term(".", owner, data=name)


class Dialect:
    """Rules in order of priority. `bot.conditions.python.RULES` belongs at the end of every dialect."""

    def __init__(self, *rules: Iterable[Rule]) -> None:
        self._rules: dict[tuple[str, str | None], list[tuple[Term, Rule]]] = defaultdict(list)
        for rule in (rule for group in rules for rule in group):
            self._rules[_key(pattern(rule.pattern))].append((pattern(rule.pattern), rule))

    def matches(self, code: Term) -> Iterator[tuple[Rule, Bindings]]:
        for wanted, rule in self._rules.get(_key(code), ()):
            bindings: Bindings = {}
            if _match(wanted, code, bindings):
                yield rule, bindings


def _key(code: Term) -> tuple[str, str | None]:
    """The head and the last name, as in `("call", "get_shape")`. Only the rules with the same key can match."""
    named = code
    if code.head == "call":
        named = code.args[0]
    if named.head in ("name", "."):
        return code.head, named.data.rpartition(".")[2]
    return code.head, None


def _match(wanted: Term, code: Term, bindings: Bindings) -> bool:
    """Whether `code` has the form of the pattern. A metavariable that is used twice must match one term."""
    if wanted.head == "meta":
        name = wanted.data
        if name.startswith("T") and not is_tensor(code):
            return False
        return name in ("_", "...") or bindings.setdefault(name, code) is code
    if wanted.head != code.head:
        return False
    if wanted.head == "name":
        return bool(code.data == wanted.data or code.data.endswith(f".{wanted.data}"))
    if wanted.head == "literal":
        return wanted is code
    if wanted.data != code.data:
        return False
    (wanted_args, wanted_keywords), (args, keywords) = split_keywords(wanted.args), split_keywords(code.args)
    if _REST in wanted_args:
        wanted_args = wanted_args[: wanted_args.index(_REST)]
        args, keywords = args[: len(wanted_args)], {key: keywords[key] for key in wanted_keywords if key in keywords}
    if len(wanted_args) != len(args) or wanted_keywords.keys() != keywords.keys():
        return False
    pairs = [*zip(wanted_args, args, strict=True), *((wanted_keywords[key], keywords[key]) for key in keywords)]
    return all(_match(part, actual, bindings) for part, actual in pairs)


def split_keywords(args: Iterable[Term]) -> tuple[list[Term], dict[str, Term]]:
    positional, keywords = [], {}
    for arg in args:
        if arg.head == "keyword":
            keywords[arg.data] = arg.args[0]
        else:
            positional.append(arg)
    return positional, keywords


def names(prefix: str, meanings: Mapping[str, object]) -> list[Rule]:
    """Rules for a family of constants, as in `names("numpy", {"int64": "int64"})`."""
    return [Rule(f"{prefix}.{name}", repr(value)) for name, value in meanings.items()]
