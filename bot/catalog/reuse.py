"""Takes a handler's guards from the snapshot where all the code that they came from is unchanged.

Beside a converter's snapshots lies a table with the digest of each handler's basis (see `bot.conditions.basis`), and
with the lines that the definitions which hold its guards had in that release.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from bot.catalog.snapshots import read_snapshots
from bot.converters.contract import Converter
from bot.core.registry import Basis, Guard, Handler, Location, Registry, Span

BASES = "bases.json"

# For a digest: each span that holds a guard, as its index in the basis, its path, and its first and last line.
Table = dict[str, list[tuple[int, str, int, int]]]


def with_reused_guards(converter: Converter, registry: Registry) -> Registry:
    handlers = {
        op: tuple(replace(handler, read_guards=partial(_guards, converter, registry, handler)) for handler in versions)
        for op, versions in registry.handlers.items()
    }
    return replace(registry, handlers=handlers)


def bases_json(registries: Sequence[Registry]) -> str:
    table: Table = {}
    for registry in registries:
        for handlers in registry.handlers.values():
            for handler in handlers:
                if basis := handler.read_basis():
                    table[basis.digest] = [
                        (index, *span)
                        for index, span in enumerate(basis.spans)
                        if any(span.holds(guard.source) for guard in handler.guards)
                    ]
    rows = (f"{json.dumps(digest)}: {json.dumps(spans)}" for digest, spans in table.items())
    return "{\n" + ",\n".join(rows) + "\n}\n"


def _guards(converter: Converter, registry: Registry, handler: Handler) -> Sequence[Guard]:
    basis = handler.read_basis()
    if basis and basis.digest in _table(converter):
        stored = _counterpart(converter, registry.backend, handler)
        if stored and (moved := _moved(stored.guards, basis, _table(converter))) is not None:
            return moved
    return handler.guards


def _counterpart(converter: Converter, backend: str, handler: Handler) -> Handler | None:
    for snapshot in read_snapshots(converter):
        if snapshot.backend == backend:
            versions = snapshot.handlers.get(handler.op, ())
            return next((old for old in versions if (old.since, old.domain) == (handler.since, handler.domain)), None)
    return None


def _moved(guards: Sequence[Guard], basis: Basis, table: Table) -> list[Guard] | None:
    """The guards at the lines that they have now. None if one lies outside the basis, so that its line is not known."""
    old_spans = {index: Span(path, first, last) for index, path, first, last in table[basis.digest]}
    moved = []
    for guard in guards:
        index = next((index for index, span in old_spans.items() if span.holds(guard.source)), None)
        if index is None:
            return None
        old, new = old_spans[index], basis.spans[index]
        line = guard.source.line - old.first_line + new.first_line
        moved.append(guard._replace(source=Location(new.path, line)))
    return moved


@cache
def _table(converter: Converter) -> Table:
    try:
        table: Table = json.loads((converter.snapshots / BASES).read_bytes())
    except FileNotFoundError:  # a converter that is being added has no snapshots yet
        return {}
    return table
