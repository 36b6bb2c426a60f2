"""What was written down about a converter's code, and holds only while that code is unchanged."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbol, Symbols
from bot.core.registry import Guard, Lapse, Location
from bot.core.source import SourceTree, header, statements_around


class WrittenRule(NamedTuple):
    """A limit that is beyond extraction."""

    ops: tuple[str, ...]
    describes: str  # the qualified name of a function or class
    fingerprints: tuple[str, ...]  # of each version of it that the rule was checked against
    fails: str
    message: str
    advice: str | None = None
    kind: Literal["constraint", "runtime"] = "constraint"
    stands_for: str | None = None  # code in the guard that it stands in for, if there is one
    lifted: bool = False  # a later release has no such limit, so other versions of the code are not in doubt


class WrittenStage(NamedTuple):
    """A step that the converter takes before its handlers, and that its pipeline here restates."""

    title: str
    path: str
    mark: str  # code in the statement that takes the step; "def name(" stands for a whole function
    fingerprints: Mapping[str, str]  # by the release that it was checked against, oldest first
    ops: tuple[str, ...] = ()  # it matters to models with one of these; empty for every model


def written_guards(
    rules: Iterable[WrittenRule],
    symbols: Symbols,
    op: str,
    handler: Location | None = None,
    is_used: Callable[[Symbol], bool] = lambda _: True,
) -> list[Guard]:
    """The op's rules. One has lapsed if its code has changed, is gone, or is not used by the handler any more."""
    guards = []
    for rule in rules:
        if op not in rule.ops:
            continue
        symbol = symbols.find(rule.describes)
        source = symbol.location if symbol else handler
        if source is None:
            continue
        guard = Guard(rule.fails, source, origin="lapsed", kind=rule.kind, message=rule.message)
        if symbol and fingerprint(symbol.node) in rule.fingerprints and is_used(symbol):
            if rule.stands_for:
                source = _statement_with(rule.stands_for, symbol, symbols.source)
            guards.append(guard._replace(source=source, origin="written", advice=rule.advice))
        elif not rule.lifted:
            guards.append(guard)
    return guards


def described_for(op: str, rules: Iterable[WrittenRule]) -> list[str]:
    """The definitions that `written_guards` looks at for this op."""
    return [rule.describes for rule in rules if op in rule.ops]


def _statement_with(snippet: str, symbol: Symbol, source: SourceTree) -> Location:
    line = source.find(symbol.path, snippet, symbol.node.lineno, symbol.node.end_lineno)
    if line and (around := statements_around(symbol.node, line)):
        return Location(symbol.path, around[-1].lineno)
    return symbol.location


def lapsed_rules(rules: Iterable[WrittenRule], symbols: Symbols) -> Iterator[Lapse]:
    for rule in rules:
        if not rule.lifted:
            yield from lapse_of(
                kind="rule",
                title=rule.message,
                describes=rule.describes,
                fingerprints=rule.fingerprints,
                symbols=symbols,
                ops=rule.ops,
            )


def lapse_of(
    kind: Literal["rule", "wording"],
    title: str,
    describes: str,
    fingerprints: Iterable[str],
    symbols: Symbols,
    ops: tuple[str, ...] = (),
) -> list[Lapse]:
    """Empty while the definition has one of these fingerprints."""
    lapse = Lapse(kind=kind, title=title, describes=describes, ops=ops)
    symbol = symbols.find(describes)
    if symbol is None:
        return [lapse]
    found = fingerprint(symbol.node)
    if found in fingerprints:
        return []
    return [lapse._replace(fingerprint=found, source=symbol.location)]


def lapsed_stages(stages: Iterable[WrittenStage], source: SourceTree, version: str | None) -> Iterator[Lapse]:
    for stage in stages:
        if not _is_held_to(stage, version):
            continue
        lapse = Lapse("stage", stage.title, f"{stage.mark} in {stage.path}", stage.ops)
        line = source.find(stage.path, stage.mark)
        if line is None:
            if version is not None:  # without a version, the source may be older than the stage
                yield lapse
            continue
        *outer, statement = statements_around(source.parse(stage.path), line)
        tests = [header(around) for around in outer if isinstance(around, ast.If)]
        found = fingerprint(*tests, statement)
        if found not in stage.fingerprints.values():
            start = Location(stage.path, statement.lineno)
            yield lapse._replace(fingerprint=found, source=start, last_line=statement.end_lineno or 0)


def _is_held_to(stage: WrittenStage, version: str | None) -> bool:
    """The releases that were checked are, and whatever comes after them. An earlier one is read as it is found."""
    if version is None or version in stage.fingerprints:
        return True
    from packaging.version import InvalidVersion, Version

    try:
        return Version(version).release >= Version([*stage.fingerprints][-1]).release
    except InvalidVersion:
        return True
