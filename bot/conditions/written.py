"""Written guards, for limits beyond extraction. Each holds only while the source it describes is unchanged."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbol, Symbols
from bot.registry import Guard, Location


class WrittenRule(NamedTuple):
    ops: tuple[str, ...]
    describes: str  # the qualified name of a function or class
    fingerprints: tuple[str, ...]  # of each version of it that the rule was checked against
    fails: str
    message: str
    advice: str | None = None
    kind: Literal["constraint", "runtime"] = "constraint"
    stands_for: str | None = None  # text on the line of the guard that it stands in for, if there is one


def written_guards(rules: Iterable[WrittenRule], symbols: Symbols, op: str) -> list[Guard]:
    guards = []
    for rule in rules:
        symbol = symbols.find(rule.describes) if op in rule.ops else None
        if symbol and fingerprint(symbol.node) in rule.fingerprints:
            source = _line_of(rule.stands_for, symbol, symbols) if rule.stands_for else symbol.location
            guards.append(Guard(rule.fails, source, "True", "written", rule.kind, rule.message, rule.advice))
    return guards


def _line_of(text: str, symbol: Symbol, symbols: Symbols) -> Location:
    lines = symbols.source.lines(symbol.path)
    numbers = range(symbol.node.lineno, (symbol.node.end_lineno or 0) + 1)
    return Location(symbol.path, next((n for n in numbers if text in lines[n - 1]), symbol.node.lineno))
