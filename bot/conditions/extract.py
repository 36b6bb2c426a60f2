"""A handler's function in, its guards out."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.conditions.dialect import Dialect, pattern
from bot.conditions.expressions import Refusal
from bot.conditions.language import unparse
from bot.conditions.simplify import all_of, closed, known_truth
from bot.conditions.state import AlwaysRaisesError, Frame, State
from bot.conditions.statements import StatementReader, refusal_condition
from bot.conditions.symbols import Symbols
from bot.conditions.terms import QUERIES, UNKNOWN, Term, digest, is_decidable, literal
from bot.core.registry import Guard

MAX_UNREAD_STEP = 40  # in terms: a longer test is not worth storing for a guard that cannot be decided
_MARK = "_pattern_"


class Extractor:
    def __init__(self, symbols: Symbols, dialect: Dialect) -> None:
        self.symbols = symbols
        self.dialect = dialect

    def guards(self, *calls: str, module: str, given: Mapping[str, object] | None = None) -> list[Guard]:
        """The refusals that the calls would meet, one after the other.

        A call is Python as written in `module`, in which `$` marks a pattern's names: `Relu.version_1($ctx, $node)`,
        `_impl($inputs(), $attrs())`. `given` fixes queries, as in `{"op()": "Relu"}`.
        """
        reader, _ = self._read(calls, module, given or {})
        distinct: dict[Guard, Guard] = {}
        for guard in filter(None, map(_guard, reader.refusals)):
            distinct.setdefault(guard._replace(unread=None), guard)
        return list(distinct.values())

    def result(self, call: str, *, module: str, given: Mapping[str, object] | None = None) -> Term:
        """What the call returns, with the source that no rule translated left in."""
        return self._read([call], module, given or {})[1]

    def restated(self, condition: str, *calls: str, module: str, given: Mapping[str, object]) -> Term:
        """A condition on the node as the calls leave it, in terms of the node that they were given."""
        reader, _ = self._read(calls, module, given)
        return closed(reader.fill(pattern(condition), {}))

    def _read(self, calls: Sequence[str], module: str, given: Mapping[str, object]) -> tuple[StatementReader, Term]:
        reader, result = StatementReader(self.symbols, self.dialect), UNKNOWN
        reader.frame = Frame(module, "")
        reader.state = State({}, {pattern(query): literal(value) for query, value in given.items()}, ())
        with suppress(AlwaysRaisesError):
            for call in calls:
                syntax = _MarkedArguments(reader).visit(ast.parse(call.replace("$", _MARK), mode="eval").body)
                result = reader.translate(syntax)
        return reader, result


class _MarkedArguments(ast.NodeTransformer):
    """Turns each `$pattern` into a variable that holds its term."""

    def __init__(self, reader: StatementReader) -> None:
        self.reader = reader

    def visit(self, node: ast.AST) -> ast.AST:
        text = ast.unparse(node)
        if not text.startswith(_MARK):
            return self.generic_visit(node)
        self.reader.state.variables[text] = self.reader.fill(pattern(text.replace(_MARK, "")), {})
        return ast.Name(text)


def _guard(refusal: Refusal) -> Guard | None:
    """Splits a refusal's path into `reached` and `fails`. None if no node can get there."""
    path = refusal.path
    loop = next((n for n, step in enumerate(path) if step.head == "each"), len(path))
    steps = [*map(closed, path[:loop]), closed(refusal_condition(path[loop:]))]
    steps = [step for step in steps if known_truth(step) is not True]
    whole = all_of(steps)
    if known_truth(whole) is False:
        return None
    if not is_decidable(whole):
        # Only where it lies is kept, and the readable part of its path, which can still rule it out.
        reached = all_of(step for step in steps if step.exact and step.size <= MAX_UNREAD_STEP)
        return Guard("unknown", refusal.source, unparse(reached), unread=digest(path))
    start = _last_topic(steps)
    guard = Guard(unparse(all_of(steps[start:])), refusal.source, unparse(all_of(steps[:start])))
    if whole.exact:
        return guard
    return guard._replace(unread=digest(path))


def _last_topic(steps: Sequence[Term]) -> int:
    """Where the trailing tests on one subject begin: an `elif` chain that ends in a refusal is one requirement."""
    topics = [{part for part in step.walk() if part.head in QUERIES} for step in steps]
    start = max(len(steps) - 1, 0)
    while start and topics[start - 1] == topics[-1]:
        start -= 1
    return start
