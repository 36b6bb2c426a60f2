"""Digests of source code that change when it may behave differently, and not when it is only written differently.

The syntax tree is written out as nested text, and hashed. Left out are docstrings, annotations, the names of local
variables, the words of messages, and whatever differs between the parsers of Python 3.11 and later.
"""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

from bot.conditions.syntax import walk

_IGNORED_FIELDS = frozenset({"annotation", "ctx", "kind", "returns", "type_comment", "type_params"})
_MESSAGE = "message"


def fingerprint(*trees: ast.AST) -> str:
    text = "".join(map(_written_out, trees))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@lru_cache(maxsize=512)  # a function is asked about for each of its guards
def _written_out(tree: ast.AST) -> str:
    return _Writer(tree).write(tree)


def does_nothing(statement: object) -> bool:
    """True for a docstring, any other string that serves as a comment, `pass`, `...` and a bare `size: int`."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False


class _Writer:
    def __init__(self, tree: ast.AST) -> None:
        self._locals = _local_names(tree)
        self._numbers: dict[str, int] = {}

    def write(self, node: object) -> str:
        match node:
            case list():
                return f"[{','.join(self.write(item) for item in node if not does_nothing(item))}]"
            case ast.FunctionDef() | ast.ClassDef():
                return self._write_scope(node)
            case ast.Name(name) if name in self._locals:
                return f"local{self._numbers.setdefault(name, len(self._numbers))}"
            case ast.Constant(value):
                return ascii(value)
            case ast.AST():
                return self._write_fields(_plainer(node))
        return ascii(node)

    def _write_scope(self, definition: ast.FunctionDef | ast.ClassDef) -> str:
        """Each method has its own local variables, while a nested function shares those around it."""
        if self._locals:
            return self._write_fields(definition)
        return _Writer(definition)._write_fields(definition)

    def _write_fields(self, node: ast.AST) -> str:
        if isinstance(node, ast.Constant):
            return ascii(node.value)
        # A field that a later Python adds is empty in code that an earlier one can parse.
        fields = [
            f"{name}={self.write(value)}"
            for name, value in sorted(ast.iter_fields(node))
            if name not in _IGNORED_FIELDS and not _is_empty(value)
        ]
        return f"{type(node).__name__}({','.join(fields)})"


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list) and all(map(does_nothing, value)))


def _local_names(tree: ast.AST) -> set[str]:
    """The variables that a function or statement assigns. Parameters and globals are seen from outside by name."""
    if isinstance(tree, ast.ClassDef):
        return set()
    assigned: set[str] = set()
    public: set[str] = set()
    for node in walk(tree):
        match node:
            case ast.Name(name, ast.Store()):
                assigned.add(name)
            case ast.arg(name) | ast.ExceptHandler(name=str() as name):
                public.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                public.update(names)
    return assigned - public


def _plainer(node: ast.AST) -> ast.AST:
    """One spelling for what can be spelled in several ways. The given tree is left as it is."""
    match node:
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return ast.Assign([target], value)
        case ast.BoolOp(operator):
            return ast.BoolOp(operator, list(_operands(node, type(operator))))
        case ast.JoinedStr(parts):
            return _joined(parts)
        case ast.Delete([ast.Tuple(targets)]):
            return ast.Delete(targets)
        case ast.ImportFrom(module, names, level):
            return ast.ImportFrom(module, sorted(names, key=lambda alias: alias.name), level)
        case ast.Assert(test):
            return ast.Assert(test, None)
        case ast.Raise(ast.Call() as call, cause):
            return ast.Raise(_without_messages(call), cause)
        case ast.Expr(ast.Call() as call):
            return ast.Expr(_without_messages(call))
    return node


def _operands(node: ast.expr, operator: type[ast.boolop]) -> Iterator[ast.expr]:
    """`(a and b) and c` is `a and b and c`."""
    if isinstance(node, ast.BoolOp) and isinstance(node.op, operator):
        for value in node.values:
            yield from _operands(value, operator)
    else:
        yield node


def _joined(parts: Iterable[ast.expr]) -> ast.expr:
    """Parsers cut the text of an f-string in different places, and some leave empty pieces."""
    merged: list[ast.expr] = []
    text = ""
    for part in parts:
        if isinstance(part, ast.Constant):
            text += str(part.value)
        else:
            merged += [ast.Constant(text), part]
            text = ""
    if not merged:
        return ast.Constant(text)
    return ast.JoinedStr([*merged, ast.Constant(text)])


def _without_messages(call: ast.Call) -> ast.Call:
    """For a call whose result is raised or dropped, such as `check(rank == 4, "needs an image")`."""

    def hide(argument: ast.expr) -> ast.expr:
        if _is_message(argument):
            return ast.Constant(_MESSAGE)
        return argument

    keywords = [ast.keyword(keyword.arg, hide(keyword.value)) for keyword in call.keywords]
    return ast.Call(call.func, [hide(argument) for argument in call.args], keywords)


def _is_message(value: ast.expr) -> bool:
    """Text of more than one word, however it is put together."""
    match value:
        case ast.Constant(str() as text):
            return " " in text
        case ast.JoinedStr(parts):
            return any(map(_is_message, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _is_message(left) or _is_message(right)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return _is_message(template)
    return False
