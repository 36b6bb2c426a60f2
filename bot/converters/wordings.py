"""Gives plain words to guards whose conditions are too long to read, while their source is unchanged."""

import ast
from collections.abc import Iterable, Iterator, Mapping

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.registry import Guard

# By a definition's name and fingerprint, and then by position among its `raise` and `assert` statements:
# the requirement, or that and the advice.
Wordings = Mapping[tuple[str, str], Mapping[int, str | tuple[str, str]]]


def reworded(guards: Iterable[Guard], wordings: Wordings, symbols: Symbols) -> Iterator[Guard]:
    for guard in guards:
        words = _words(guard, wordings, symbols)
        message, advice = (words, guard.advice) if isinstance(words, str) else words or (guard.message, guard.advice)
        yield guard._replace(message=message, advice=advice)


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
