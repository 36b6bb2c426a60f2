"""What the extractor knows at one point of a handler, and how branches come together again."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from bot.conditions.simplify import all_of, any_of, build, conjuncts, is_tensor
from bot.conditions.symbols import Symbol
from bot.conditions.syntax import walk
from bot.conditions.terms import TENSOR_QUERIES, UNKNOWN, Term, term

MUTATORS = frozenset(
    {
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "remove",
        "reverse",
        "setdefault",
        "sort",
        "update",
    }
)


class State(NamedTuple):
    variables: dict[str, Term]
    answers: dict[Term, Term]  # by query, where the handler has changed the node, as by setting an attribute
    path: tuple[Term, ...]  # what must hold for control to be here
    known: frozenset[Term] = frozenset()  # the path's exact tests, and that no refusal so far has applied

    def assuming(self, *conditions: Term) -> State:
        return State(dict(self.variables), dict(self.answers), (*self.path, *conditions), self.knowing(*conditions))

    def answer(self, query: Term) -> Term:
        """The answer to a query, for the node as the handler has left it so far."""
        if query.head not in TENSOR_QUERIES or not any(changed.head == query.head for changed in self.answers):
            return self.answers.get(query, query)
        tensor, *options = query.args
        if tensor.head == "if":
            return build("if", tensor.args[0], *(self.answer(term(query.head, t, *options)) for t in tensor.args[1:]))
        # A tensor that is picked at run time may be one that was changed, or may have been changed in its place.
        if _is_fixed(tensor) and term(query.head) not in self.answers:
            return self.answers.get(query, query)
        return UNKNOWN

    def set_answer(self, query: Term, value: Term) -> None:
        if query.head not in TENSOR_QUERIES or _is_fixed(query.args[0]):
            self.answers[query] = value
        elif query.args[0].head == "if":
            for tensor in query.args[0].args[1:]:
                self.set_answer(term(query.head, tensor, *query.args[1:]), UNKNOWN)
        elif is_tensor(query.args[0]):
            self.answers[term(query.head)] = UNKNOWN

    def knowing(self, *conditions: Term) -> frozenset[Term]:
        return self.known.union(part for condition in conditions for part in conjuncts(condition) if part.exact)


def _is_fixed(tensor: Term) -> bool:
    return tensor.head == "index" and tensor.args[0].head in ("inputs", "outputs") and tensor.args[1].head == "literal"


class Jump(NamedTuple):
    kind: Literal["return", "break", "continue"]
    state: State


@dataclass(eq=False)
class Frame:
    """One running function."""

    module: str
    path: str
    function: ast.AST | None = None
    parent: Frame | None = None  # where a nested function was defined
    owner: Symbol | None = None  # the class that defines the method, for `super()`
    receiver: Symbol | None = None  # the class that it was called on
    variables: dict[str, Term] = field(default_factory=dict)  # as of its latest call, for nested functions to read
    volatile: set[str] = field(default_factory=set)  # changed by nested functions, so never known
    aliases: dict[str, set[str]] = field(default_factory=dict)  # names that may hold one list, after `b = a`
    jumps: list[Jump] = field(default_factory=list)


class AlwaysRaisesError(Exception):
    """Control does not get past the code being read."""


def join(states: Sequence[State], base: tuple[Term, ...], exhaustive: bool) -> State:
    """One state for branches that began at `base`.

    A branch that ends in a refusal is simply absent: the node is blocked there anyway, so later guards need not
    exclude it. `exhaustive` says that no other branch left by a jump.
    """
    tests = [all_of(state.path[len(base) :]) for state in states]
    variables, answers = dict(states[-1].variables), dict(states[-1].answers)
    for state, test in zip(states[-2::-1], tests[-2::-1], strict=True):
        for name, value in state.variables.items():
            if variables.setdefault(name, value) is not value:
                variables[name] = build("if", test, value, variables[name])
        for query in {**answers, **state.answers}:
            answers[query] = build("if", test, state.answers.get(query, query), answers.get(query, query))
    if exhaustive:
        path = base
    elif len(states) == 1:
        path = states[0].path
    else:
        path = (*base, any_of(tests))
    return State(variables, answers, path, frozenset.intersection(*(state.known for state in states)))


def forget(state: State, block: ast.AST) -> None:
    state.variables.update(dict.fromkeys(changed_names(block) & state.variables.keys(), UNKNOWN))


@cache
def changed_names(block: ast.AST) -> frozenset[str]:
    """The variables that a block assigns or changes in place."""
    found = set()
    for node in walk(block):
        changed = None
        if isinstance(node, ast.Name | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed = root_name(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS:
            changed = root_name(node.func.value)
        if changed:
            found.add(changed)
    return frozenset(found)


@cache
def changed_in_place(function: ast.AST) -> frozenset[str]:
    """The variables whose list or dict a function changes without binding them anew, so that its caller sees it."""
    nodes = walk(function)
    rebound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return changed_names(function) - rebound


@cache
def outer_changes(function: ast.AST) -> frozenset[str]:
    """The variables of the enclosing function that a nested one changes."""
    nodes = walk(function)
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    shared = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    return changed_names(function) - (own - shared)


def root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript):
        node = node.value
    if not isinstance(node, ast.Name):
        return None
    return node.id
