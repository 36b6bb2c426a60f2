"""Which source a piece of a converter depends on, judged by the names that it mentions."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cache

from bot.conditions.fingerprints import fingerprint
from bot.conditions.state import changed_names
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.syntax import walk
from bot.core.registry import Location
from bot.core.source import header, statements_around


def mentioned(symbols: Symbols, module: str, tree: ast.AST, cls: Symbol | None = None) -> Iterator[Symbol]:
    """The converter's definitions that `tree` names. `cls` is what `cls`, `self` and `super()` stand for."""
    members = symbols.members(cls) if cls else {}
    for node in walk(tree):
        match node:
            case ast.Attribute(ast.Name("cls" | "self") | ast.Call(ast.Name("super")), name) if name in members:
                yield members[name]
            case ast.Name(name) | ast.Attribute(ast.Name(name)) if symbols.binds(module, name):
                if symbol := symbols.resolve(module, node):
                    yield symbol


def reaches(symbols: Symbols, start: Symbol, target: Symbol, cls: Symbol | None = None) -> bool:
    """Whether running `start` may run `target`, or a method of it."""
    pending, seen = [start], {start.qualified}
    for current in pending:
        if f"{current.qualified}.".startswith(f"{target.qualified}."):
            return True
        for symbol in mentioned(symbols, current.module, current.node, cls):
            if symbol.qualified not in seen:
                seen.add(symbol.qualified)
                pending.append(symbol)
    return False


def guard_fingerprint(symbols: Symbols, place: Location) -> str:
    """A digest of the code that decides a guard, and not of the rest of its function.

    It starts from the guard's statement and the tests around it. It adds each earlier statement of the function that
    changes a variable which these read, until no more are found, and then the converter's definitions that they name.
    """
    around = statements_around(symbols.source.parse(place.path), place.line)
    function = next((statement for statement in around if isinstance(statement, ast.FunctionDef)), None)
    if function is None:
        return fingerprint(*around[-1:])
    chosen = dict.fromkeys(around[around.index(function) + 1 :])
    earlier = [(s, outer) for s, outer in _statements(function.body, ()) if s.lineno < place.line]
    while True:
        read = frozenset[str]().union(*map(_names_read, chosen))
        writers = [(s, outer) for s, outer in earlier if s not in chosen and not read.isdisjoint(_names_written(s))]
        if not writers:
            break
        chosen.update(dict.fromkeys(part for statement, outer in writers for part in (*outer, statement)))
    parts = [_deciding_part(statement) for statement in sorted(chosen, key=lambda s: (s.lineno, s.col_offset))]
    decisive = ast.Module(parts, [])
    named = {symbol.qualified: symbol for symbol in mentioned(symbols, symbols.module_of(place.path), decisive)}
    helpers = [symbol.node for symbol in named.values() if not isinstance(symbol.node, ast.ClassDef)]
    return fingerprint(decisive, *helpers)


def _statements(
    block: Iterable[ast.AST], outer: tuple[ast.stmt, ...]
) -> Iterator[tuple[ast.stmt, tuple[ast.stmt, ...]]]:
    """Each statement, with the statements around it. A nested function counts as one."""
    for node in block:
        if isinstance(node, ast.stmt):
            yield node, outer
            if not isinstance(node, ast.FunctionDef):
                yield from _statements(ast.iter_child_nodes(node), (*outer, node))
        elif isinstance(node, ast.ExceptHandler | ast.match_case):
            yield from _statements(node.body, outer)


def _deciding_part(statement: ast.stmt) -> ast.stmt:
    """What a refusal says does not decide it."""
    match statement:
        case ast.Raise():
            return ast.Raise(None, None)
        case ast.Assert(test):
            return ast.Assert(test, None)
        case ast.FunctionDef():
            return statement
    return header(statement)


@cache
def _names_read(statement: ast.stmt) -> frozenset[str]:
    return frozenset(node.id for node in walk(_deciding_part(statement)) if isinstance(node, ast.Name))


@cache
def _names_written(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, ast.FunctionDef):
        return frozenset({statement.name})
    return changed_names(header(statement))
