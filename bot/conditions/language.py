"""Conditions as text: a small subset of Python's expressions, parsed into terms and never executed."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from bot.conditions.syntax import walk
from bot.conditions.terms import NONE, QUERIES, TRUE, UNKNOWN, Term, literal, term
from bot.conditions.values import FUNCTIONS
from bot.core.errors import RegistryError
from bot.core.text import code

MIN_NAMED_SIZE = 10  # a smaller part is easier to read twice than by a name

_ARITHMETIC: dict[str, type[ast.operator]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "**": ast.Pow,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "^": ast.BitXor,
    ">>": ast.RShift,
    "<<": ast.LShift,
}
COMPARISONS: dict[str, type[ast.cmpop]] = {
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "in": ast.In,
    "not in": ast.NotIn,
    "is": ast.Is,
    "is not": ast.IsNot,
}
_JUNCTIONS: dict[str, type[ast.boolop]] = {"and": ast.And, "or": ast.Or}
OPERATORS: dict[type[ast.AST], str] = {
    kind: sign for table in (_ARITHMETIC, COMPARISONS, _JUNCTIONS) for sign, kind in table.items()
}
VOCABULARY = QUERIES | {name for name in FUNCTIONS if name.isidentifier()}


class Translator:
    """Python's expression syntax as terms. Subclasses say what names, attributes and calls mean."""

    def __init__(self) -> None:
        self.variables: dict[str, Term] = {}

    def build(self, head: str, *args: Term, data: Any = None) -> Term:
        return term(head, *args, data=data)

    def translate(self, node: ast.AST | None) -> Term:
        if node is None:
            return NONE
        method = getattr(self, f"_{type(node).__name__.lower()}", self.unsupported)
        result: Term = method(node)
        return result

    def unsupported(self, node: ast.AST) -> Term:
        raise ValueError(f"{code(ast.unparse(node))} is not part of the condition language")

    def _constant(self, node: ast.Constant) -> Term:
        value = node.value
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, int | float | str | None):
            return literal(value)
        return self.unsupported(node)

    def _name(self, node: ast.Name) -> Term:
        if node.id == "unknown":
            return UNKNOWN
        return self.variables.get(node.id) or self.unsupported(node)

    def _call(self, node: ast.Call) -> Term:
        if not isinstance(node.func, ast.Name) or node.func.id not in VOCABULARY or node.keywords:
            return self.unsupported(node)
        return self.build(node.func.id, *map(self.translate, node.args))

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Term:
        return self.build("list", *map(self.translate, node.elts))

    def _tuple(self, node: ast.Tuple) -> Term:
        return self._list(node)

    def _set(self, node: ast.Set) -> Term:
        return self.build("set", self._list(node))

    def _dict(self, node: ast.Dict) -> Term:
        if None in node.keys:
            return self.unsupported(node)
        pairs = zip(node.keys, node.values, strict=True)
        return self.build("dict", *(self.translate(part) for pair in pairs for part in pair))

    def _subscript(self, node: ast.Subscript) -> Term:
        container, key = self.translate(node.value), node.slice
        if isinstance(key, ast.Slice):
            return self.build("slice", container, *map(self.translate, (key.lower, key.upper, key.step)))
        return self.build("index", container, self.translate(key))

    def _binop(self, node: ast.BinOp) -> Term:
        if type(node.op) not in OPERATORS:
            return self.unsupported(node)
        return self.build(OPERATORS[type(node.op)], self.translate(node.left), self.translate(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Term:
        operand = self.translate(node.operand)
        if isinstance(node.op, ast.Not):
            return self.build("not", operand)
        if not isinstance(node.op, ast.USub):
            return self.unsupported(node)
        if operand.head == "literal" and isinstance(operand.data, int | float):
            return literal(-operand.data)
        return self.build("-", literal(0), operand)

    def _compare(self, node: ast.Compare) -> Term:
        operands = [self.translate(operand) for operand in (node.left, *node.comparators)]
        links = [self.build(OPERATORS[type(op)], *operands[n : n + 2]) for n, op in enumerate(node.ops)]
        if len(links) == 1:
            return links[0]
        return self.build("and", *links)

    def _boolop(self, node: ast.BoolOp) -> Term:
        return self.build(OPERATORS[type(node.op)], *map(self.translate, node.values))

    def _ifexp(self, node: ast.IfExp) -> Term:
        return self.build("if", *map(self.translate, (node.test, node.body, node.orelse)))

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Term:
        (loop, *others), outer = node.generators, self.variables
        if others or not isinstance(loop.target, ast.Name) or len(loop.ifs) > 1:
            return self.unsupported(node)
        sequence = self.translate(loop.iter)
        variable = term("var", data=loop.target.id)
        self.variables = {**outer, loop.target.id: variable}
        kept = TRUE
        if loop.ifs:
            kept = self.translate(loop.ifs[0])
        result = self.build("map", variable, sequence, kept, self.translate(node.elt))
        self.variables = outer
        return result

    def _generatorexp(self, node: ast.GeneratorExp) -> Term:
        return self._listcomp(node)


class _StoredTranslator(Translator):
    """`(a := ...)` names a part that a condition repeats. The name may be used before that place."""

    def __init__(self, named: dict[str, ast.expr]) -> None:
        super().__init__()
        self._named = named
        self._parts: dict[str, Term] = {}

    def _name(self, node: ast.Name) -> Term:
        if node.id in self._named:
            self._parts[node.id] = self.translate(self._named.pop(node.id))
        return self._parts.get(node.id) or super()._name(node)

    def _namedexpr(self, node: ast.NamedExpr) -> Term:
        return self._name(node.target)


@cache
def parse(text: str) -> Term:
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        named = {}
        if ":=" in text:
            named = {part.target.id: part.value for part in walk(tree) if isinstance(part, ast.NamedExpr)}
        return _StoredTranslator(named).translate(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise RegistryError(f"The condition {code(text)} cannot be read: {error}.") from error


def unparse(condition: Term) -> str:
    """The text that `parse` reads. A long part that recurs is written once as `(t1 := ...)`, and then as `t1`."""
    uses = Counter(arg for part in condition.walk() for arg in part.args)
    names: dict[Term, str] = {}

    def write(part: Term) -> ast.expr:
        if part in names:
            return ast.Name(names[part])
        syntax = _syntax(part, write)
        if uses[part] < 2 or part.size < MIN_NAMED_SIZE or _free_variables(part):
            return syntax
        names[part] = f"t{len(names) + 1}"
        return ast.NamedExpr(ast.Name(names[part]), syntax)

    return ast.unparse(write(condition))


@cache
def _free_variables(part: Term) -> frozenset[Term]:
    if part.head == "var":
        return frozenset([part])
    inner = frozenset[Term]().union(*map(_free_variables, part.args))
    if part.head == "map":
        return (inner - {part.args[0]}) | _free_variables(part.args[1])
    return inner


def _syntax(condition: Term, write: Callable[[Term], ast.expr]) -> ast.expr:
    head, data = condition.head, condition.data
    if head == "literal":
        if isinstance(data, float) and math.isnan(data):
            return ast.Name("unknown")
        return ast.Constant(data)
    if head in ("var", "unknown"):
        return ast.Name(data or head)
    args = [write(arg) for arg in condition.args]
    if head in _ARITHMETIC:
        return ast.BinOp(args[0], _ARITHMETIC[head](), args[1])
    if head in COMPARISONS:
        return ast.Compare(args[0], [COMPARISONS[head]()], args[1:])
    match head:
        case "and" | "or":
            return ast.BoolOp(_JUNCTIONS[head](), args)
        case "not":
            return ast.UnaryOp(ast.Not(), args[0])
        case "if":
            return ast.IfExp(*args)
        case "list":
            return ast.List(args)
        case "dict":
            return ast.Dict(list(args[::2]), args[1::2])
        case "index":
            return ast.Subscript(args[0], args[1])
        case "slice":
            bounds = (None if bound is NONE else arg for bound, arg in zip(condition.args[1:], args[1:], strict=True))
            return ast.Subscript(args[0], ast.Slice(*bounds))
        case "map":
            variable, sequence, kept, element = args
            loop = ast.comprehension(target=variable, iter=sequence, ifs=[], is_async=0)
            if condition.args[2] is not TRUE:
                loop.ifs.append(kept)
            return ast.ListComp(element, [loop])
    return ast.Call(ast.Name(head), args, [])
