"""The messages that a module's code raises, and the code that belongs to one of its definitions."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

Definition = ast.FunctionDef | ast.ClassDef

PLACEHOLDER = re.compile(r"%[-\d.]*[a-z]|\{[^{}]*\}|\0")  # %s, {} or {name}, and our own mark for a computed part
SHORTEST_MESSAGE = 16  # characters of fixed words; fewer turn up in other programs' errors


class Raised(NamedTuple):
    pieces: tuple[str, ...]  # the message's fixed words, as they read in a log without markup
    lines: range
    test: frozenset[str]  # the names and constants in the tests that lead to it


def raises_in(tree: ast.AST) -> Iterator[Raised]:
    """Each `raise`, `assert` and `make_sure` whose message has enough fixed words to be recognised by."""
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            # A raise that stands alone is reached when every test before it has failed.
            every_test = [node.test for node in ast.walk(function) if isinstance(node, ast.If)]
            for statement, tests in _statements(function, []):
                if message := _message(statement):
                    pieces = _pieces(message)
                    if sum(map(len, pieces)) >= SHORTEST_MESSAGE:
                        lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
                        yield Raised(pieces, lines, _words([*tests, *_own_test(statement)] or every_test))


def definitions_in(module: ast.Module) -> dict[str, Definition]:
    return {node.name: node for node in module.body if isinstance(node, Definition)}


def with_helpers(name: str, definitions: dict[str, Definition]) -> list[Definition]:
    """A definition, and those of its module that it names, directly or not: its base classes and helpers."""
    names = [name]
    for current in names:
        used = {node.id for node in ast.walk(definitions[current]) if isinstance(node, ast.Name)}
        names += sorted(used.intersection(definitions).difference(names))
    return [definitions[each] for each in names]


def _statements(parent: ast.AST, tests: list[ast.expr]) -> Iterator[tuple[ast.stmt, list[ast.expr]]]:
    """Each statement with the tests around it, leaving out nested functions."""
    if isinstance(parent, ast.If):
        tests = [*tests, parent.test]
    for child in ast.iter_child_nodes(parent):
        if isinstance(child, ast.stmt):
            yield child, tests
        if not isinstance(child, ast.expr | ast.FunctionDef):
            yield from _statements(child, tests)


def _message(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Raise(exc=ast.Call(args=[message, *_])):
            return message
        case ast.Raise(exc=ast.Call(keywords=keywords)):
            return next((keyword.value for keyword in keywords if keyword.arg == "message"), None)
        case ast.Assert(msg=text):
            return text
        case ast.Expr(ast.Call(ast.Attribute(attr="make_sure") | ast.Name("make_sure"), [_, message, *_])):
            return message
    return None


def _own_test(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assert(test) | ast.Expr(ast.Call(args=[test, *_])):
            return [test]
    return []


def _words(tests: list[ast.expr]) -> frozenset[str]:
    """Without the operators, so that `assert a == b` and `if a != b: raise` are the same check."""
    words = set()
    for node in (node for test in tests for node in ast.walk(test)):
        match node:
            case ast.Name(word) | ast.Attribute(attr=word):
                words.add(word)
            case ast.Constant(value):
                words.add(repr(value))
    return frozenset(words)


def _pieces(message: ast.expr) -> tuple[str, ...]:
    parts = PLACEHOLDER.split(_template(message).replace("`", ""))
    return tuple(" ".join(part.split()) for part in parts if part.strip())


def _template(message: ast.expr) -> str:
    match message:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_template, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _template(left) + _template(right)
        case ast.BinOp(text_part, ast.Mod()) | ast.Call(ast.Attribute(text_part, "format")):
            return _template(text_part)
    return "\0"
