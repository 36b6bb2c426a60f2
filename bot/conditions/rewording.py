"""Gives plain words to guards whose conditions are too long to read, while their source is unchanged."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.conditions.written import lapse_of
from bot.core.registry import Guard, Lapse

# By a definition's name and fingerprint, and then by position among its `raise` and `assert` statements:
# the requirement, or that and the advice.
Wordings = Mapping[tuple[str, str], Mapping[int, str | tuple[str, str]]]


def reworded(guards: Iterable[Guard], wordings: Wordings, symbols: Symbols) -> Iterator[Guard]:
    for guard in guards:
        words = _words(guard, wordings, symbols)
        message, advice = (words, guard.advice) if isinstance(words, str) else words or (guard.message, guard.advice)
        yield guard._replace(message=message, advice=advice)


def lapsed_wordings(wordings: Wordings, symbols: Symbols, paths: Sequence[str]) -> Iterator[Lapse]:
    """`paths` are the files that may hold the definitions. A guard whose wording has lapsed still works."""
    for name in dict.fromkeys(name for name, _ in wordings):
        opening = re.compile(rf"^(?:def|class) {re.escape(name.partition('.')[0])}\b", re.MULTILINE)
        path = next((path for path in paths if opening.search(symbols.source.text(path))), paths[0])
        known = [expected for other, expected in wordings if other == name]
        yield from lapse_of(
            "wording", "plain words for its guards", f"{symbols.module_of(path)}.{name}", known, symbols
        )


def _words(guard: Guard, wordings: Wordings, symbols: Symbols) -> str | tuple[str, str] | None:
    path, line = guard.source
    enclosing = symbols.source.enclosing(path, line)
    for (name, expected), by_position in wordings.items():
        if name.partition(".")[0] != enclosing:  # finding a function parses it
            continue
        symbol = symbols.find(f"{symbols.module_of(path)}.{name}")
        if symbol and symbol.path == path and symbol.node.lineno <= line <= (symbol.node.end_lineno or 0):
            lines = sorted(node.lineno for node in ast.walk(symbol.node) if isinstance(node, ast.Raise | ast.Assert))
            if line in lines and fingerprint(symbol.node) == expected:
                return by_position.get(lines.index(line))
    return None
