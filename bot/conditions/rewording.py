"""Gives plain words to extracted guards whose conditions are too involved to be worded from their parts.

A wording is found by code in its guard's test, in any layout. A guard that loses its wording keeps its effect.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.conditions.written import lapse_of
from bot.core.registry import Guard, Lapse, Location
from bot.core.source import SourceTree, in_any_layout, statements_around


class Words(NamedTuple):
    requirement: str
    advice: str | None = None  # None where the general advice for such a condition fits


class Wordings(NamedTuple):
    """Words by the code of a test. The first piece of code that a guard's test holds decides.

    Words that say more than the test shows are tied to the definition around it, and lapse when that changes.
    """

    by_test: Mapping[str, Words]
    within: str | None = None  # the name of a top-level function or class
    fingerprint: str | None = None  # of that definition


def reworded(guards: Iterable[Guard], table: Sequence[Wordings], symbols: Symbols) -> Iterator[Guard]:
    for guard in guards:
        if words := _words_for(guard.source, table, symbols):
            yield guard._replace(message=words.requirement, advice=words.advice)
        else:
            yield guard


def _words_for(place: Location, table: Sequence[Wordings], symbols: Symbols) -> Words | None:
    for wordings in table:
        tree = _tree_in_scope(wordings, place, symbols)
        if tree is None:
            continue
        test = _test_at(place, tree, symbols.source)
        for snippet, words in wordings.by_test.items():
            if _longest_word(snippet) in test and in_any_layout(snippet).search(test):
                return words
    return None


def lapsed_wordings(table: Iterable[Wordings], symbols: Symbols, paths: Sequence[str]) -> Iterator[Lapse]:
    """`paths` are the files that may hold the definitions."""
    for wordings in table:
        if wordings.within is None or wordings.fingerprint is None:
            continue
        opening = re.compile(rf"^(?:def|class) {re.escape(wordings.within)}\b", re.MULTILINE)
        path = next((path for path in paths if opening.search(symbols.source.text(path))), paths[0])
        yield from lapse_of(
            kind="wording",
            title="plain words for its guards",
            describes=f"{symbols.module_of(path)}.{wordings.within}",
            fingerprints=[wordings.fingerprint],
            symbols=symbols,
        )


def _tree_in_scope(wordings: Wordings, place: Location, symbols: Symbols) -> ast.AST | None:
    """The syntax around a guard, or None if these wordings are not for the code there."""
    if wordings.within is None:
        return symbols.source.parse(place.path)
    if wordings.within != symbols.source.enclosing(*place):  # asked first, since finding a function parses it
        return None
    symbol = symbols.find(f"{symbols.module_of(place.path)}.{wordings.within}")
    if symbol is None or symbol.path != place.path or fingerprint(symbol.node) != wordings.fingerprint:
        return None
    return symbol.node


@cache
def _longest_word(snippet: str) -> str:
    """Looking for it first spares compiling most of the patterns."""
    return max(re.split(r"\W+", snippet), key=len)


def _test_at(place: Location, tree: ast.AST, source: SourceTree) -> str:
    """The code of the statement there, without any block under it. A `raise` comes with the `if` above it."""
    match statements_around(tree, place.line):
        case []:
            return ""
        case [*_, ast.If() as branch, ast.Raise() as refusal] if refusal in branch.body:
            test = source.code(place.path, branch.lineno, branch.body[0].lineno - 1)
            return test + source.code(place.path, refusal.lineno, refusal.end_lineno)
        case [*_, ast.If() as branch]:
            first, last = branch.lineno, branch.body[0].lineno - 1
        case [*_, statement] if hasattr(statement, "body"):
            first, last = place.line, place.line
        case [*_, statement]:
            first, last = place.line, statement.end_lineno or place.line
    return source.code(place.path, first, last)
