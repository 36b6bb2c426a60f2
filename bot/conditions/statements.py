"""Reads a handler's statements symbolically, and follows its calls into the converter's other functions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from bot.conditions.dialect import Dialect, attribute, split_keywords
from bot.conditions.expressions import MAX_UNROLLED, Closure, ExpressionReader
from bot.conditions.language import OPERATORS
from bot.conditions.simplify import all_of, any_of, build, known_truth, negate
from bot.conditions.state import (
    MUTATORS,
    AlwaysRaisesError,
    Frame,
    Jump,
    State,
    changed_in_place,
    changed_names,
    forget,
    join,
    outer_changes,
    root_name,
)
from bot.conditions.symbols import Symbol, Symbols, imported_names, own_members
from bot.conditions.syntax import walk
from bot.conditions.terms import NONE, TRUE, UNKNOWN, Term, literal, term

MAX_CALL_DEPTH = 10  # a deeper call counts as not understood
MAX_STATEMENTS = 20_000  # for one handler, with all that it calls
RESULT = "return"  # no variable can have this name


class _JumpedError(Exception):
    """Control left by `return`, `break` or `continue`."""


class StatementReader(ExpressionReader):
    """Runs a function on terms in place of values, and records the path to each refusal.

    Both sides of an `if` are read, each from its own copy of the state, and joined after it. A side that raises or
    jumps unwinds with an exception, and a jump's state waits in the frame for the loop or call that it leaves.
    """

    def __init__(self, symbols: Symbols, dialect: Dialect) -> None:
        super().__init__(symbols, dialect)
        self.steps = 0
        self._running: list[ast.AST] = []

    def call(self, function: Term, args: Sequence[Term]) -> Term | None:
        if function.head == "closure":
            definition, outer = function.data
            frame = Frame(
                outer.module, outer.path, definition, parent=outer, owner=outer.owner, receiver=outer.receiver
            )
            return self._run(definition, frame, args)
        if function is term("name", data="builtins.super"):
            return term("carried", data="super")
        receiver, symbol = None, None
        if function.head == "name":
            symbol, receiver = self.symbols.find(function.data), self.symbols.find(function.data.rpartition(".")[0])
        elif function.head == "." and function.args[0].data == "super" and self.frame.receiver:
            receiver = self.frame.receiver
            symbol = self._inherited(receiver, function.data)
        if symbol is None or not isinstance(symbol.node, ast.FunctionDef):
            return None
        owner = self.symbols.find(symbol.qualified.rpartition(".")[0])
        if receiver and any(ast.unparse(decorator) == "classmethod" for decorator in symbol.node.decorator_list):
            args = [term("name", data=receiver.qualified), *args]
        frame = Frame(symbol.module, symbol.path, symbol.node, owner=owner, receiver=receiver)
        return self._run(symbol.node, frame, args)

    def _inherited(self, receiver: Symbol, name: str) -> Symbol | None:
        """What `super().name` is in the running method."""
        lineage = self.symbols.lineage(receiver)
        if self.frame.owner not in lineage:
            return None
        for base in lineage[lineage.index(self.frame.owner) + 1 :]:
            if member := own_members(base).get(name):
                return member
        return None

    def _run(self, function: ast.FunctionDef | ast.Lambda, frame: Frame, args: Sequence[Term]) -> Term | None:
        if function in self._running or len(self._running) >= MAX_CALL_DEPTH:
            return None
        caller, before, line = self.frame, self.state, self.line
        if not self._running:  # a refusal outside any function is put down to the last one that was entered
            caller.path, line = frame.path, function.lineno
        caller.variables = before.variables
        self.frame, self.state = frame, before._replace(variables={}, answers=dict(before.answers))
        self._running.append(function)
        after = before
        try:
            self._pass_arguments(function.args, args)
            if isinstance(function.body, list):
                body = function.body
            else:
                body = [ast.Return(function.body, lineno=line)]
            self._attempt(self.state, partial(self.block, [*body, ast.Return(None, lineno=line)]))
            if not frame.jumps:
                raise AlwaysRaisesError
            after = join([jump.state for jump in frame.jumps], before.path, exhaustive=True)
            frame.variables = after.variables
            return after.variables[RESULT]
        finally:
            self._running.pop()
            self.frame, self.state, self.line = caller, before._replace(answers=after.answers, known=after.known), line

    def _pass_arguments(self, parameters: ast.arguments, args: Sequence[Term]) -> None:
        positional, keywords = split_keywords(args)
        ordered = [*parameters.posonlyargs, *parameters.args]
        defaults = [None] * (len(ordered) - len(parameters.defaults)) + parameters.defaults + parameters.kw_defaults
        given = dict(zip((parameter.arg for parameter in ordered), positional, strict=False)) | keywords
        variables = self.state.variables
        for parameter, default in zip([*ordered, *parameters.kwonlyargs], defaults, strict=True):
            if parameter.arg in given:
                variables[parameter.arg] = given[parameter.arg]
            elif default:
                variables[parameter.arg] = self.translate(default)
            else:
                variables[parameter.arg] = UNKNOWN
        if parameters.vararg:
            variables[parameters.vararg.arg] = term("list", *positional[len(ordered) :])
        if parameters.kwarg:
            variables[parameters.kwarg.arg] = term("name", data="kwargs")

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.steps += 1
            if self.steps > MAX_STATEMENTS:
                raise AlwaysRaisesError  # stop here: what follows is left unread
            self.line = statement.lineno
            getattr(self, f"_do_{type(statement).__name__.lower()}", self._do_other)(statement)

    def _attempt(self, start: State, read: Callable[[], object]) -> list[State]:
        """The state in which a branch ends, unless it raises or jumps."""
        self.state = start
        with suppress(AlwaysRaisesError, _JumpedError):
            read()
            return [self.state]
        return []

    def _resume(self, ends: Sequence[State], start: State, jumps_before: int) -> None:
        jumped = len(self.frame.jumps) > jumps_before
        if not ends:
            self.state = start
            if jumped:
                raise _JumpedError
            raise AlwaysRaisesError
        self.state = join(ends, start.path, exhaustive=not jumped)

    def _take_jumps(self, kind: str, since: int) -> list[State]:
        recent = self.frame.jumps[since:]
        self.frame.jumps[since:] = [jump for jump in recent if jump.kind != kind]
        return [jump.state for jump in recent if jump.kind == kind]

    def _do_other(self, node: ast.stmt) -> None:
        forget(self.state, node)
        if any(isinstance(inner, ast.Return | ast.Break | ast.Continue) for inner in walk(node)):
            self.state = self.state.assuming(UNKNOWN)
            self.frame.jumps.append(Jump("return", self.state._replace(variables={RESULT: UNKNOWN})))

    def _do_expr(self, node: ast.Expr) -> None:
        self.translate(node.value)

    def _call(self, node: ast.Call) -> Term:
        result = super()._call(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS and result.head == "call":
            name = root_name(node.func.value)
            if name and self._is_container(name):
                old = self.state.variables[name]
                if isinstance(node.func.value, ast.Name):
                    self.state.variables[name] = _mutated(old, node.func.attr, result.args[1:])
                else:
                    self.state.variables[name] = UNKNOWN
                self._forget_aliases(name, old)
        self._forget_changed_arguments(node)
        return result

    def _forget_aliases(self, name: str, old: Term) -> None:
        """A list that is changed through one name is no longer known by its others."""
        for other in self.frame.aliases.get(name, set()) - {name}:
            if self.state.variables.get(other) is old:
                self.state.variables[other] = UNKNOWN

    def _forget_changed_arguments(self, node: ast.Call) -> None:
        """Nor is one that the function just called has changed through its parameter."""
        if not self.frame.function:
            return
        function = self._function_named(node.func)
        if not isinstance(function, ast.FunctionDef):
            return
        parameters = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
        if parameters[:1] in (["cls"], ["self"]):
            del parameters[0]
        passed = [*zip(parameters, node.args, strict=False), *((key.arg, key.value) for key in node.keywords)]
        for parameter, argument in passed:
            if (
                isinstance(argument, ast.Name)
                and self._is_container(argument.id)
                and parameter in changed_in_place(function)
            ):
                self._forget_aliases(argument.id, self.state.variables[argument.id])
                self.state.variables[argument.id] = UNKNOWN

    def _function_named(self, reference: ast.expr) -> ast.AST | None:
        match reference:
            case ast.Name(name) if self.state.variables.get(name, UNKNOWN).head == "closure":
                closure: Closure = self.state.variables[name].data
                return closure.function
            case ast.Attribute(ast.Name("cls"), name) if self.frame.receiver:
                symbol = self.symbols.find(f"{self.frame.receiver.qualified}.{name}")
            case ast.Name(name) | ast.Attribute(ast.Name(name)) if name not in self.state.variables:
                symbol = self.symbols.resolve(self.frame.module, reference)
            case _:
                symbol = None
        if not symbol:
            return None
        return symbol.node

    def _is_container(self, name: str) -> bool:
        return name in self.state.variables and self.state.variables[name].head not in ("name", "attrs")

    def store(self, target: ast.expr, value: Term | None) -> None:
        if isinstance(target, ast.Attribute):
            place = attribute(self.translate(target.value), target.attr)
        elif isinstance(target, ast.Subscript):
            place = term("index", self.translate(target.value), self.translate(target.slice))
        else:
            return
        if value is None:
            self.apply_rules(term("delete", place))
        else:
            self.apply_rules(term("assign", place, value))
        if isinstance(target, ast.Subscript) and (name := root_name(target)) and self._is_container(name):
            if value is None:
                changed = build("removed", *place.args)
            else:
                changed = build("replaced", *place.args, value)
            self._forget_aliases(name, self.state.variables[name])
            if isinstance(target.value, ast.Name):
                self.state.variables[name] = changed
            else:
                self.state.variables[name] = UNKNOWN

    def _do_assign(self, node: ast.Assign) -> None:
        value = self.translate(node.value)
        for target in node.targets:
            self.bind(target, value)
        names = [part.id for part in (*node.targets, node.value) if isinstance(part, ast.Name)]
        if len(names) > 1:
            group = set(names).union(*(self.frame.aliases.get(name, ()) for name in names))
            self.frame.aliases.update(dict.fromkeys(group, group))

    def _do_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.translate(node.value))

    def _do_augassign(self, node: ast.AugAssign) -> None:
        operands = self.translate(node.target), self.translate(node.value)
        result = UNKNOWN
        if sign := OPERATORS.get(type(node.op)):
            result = self.build(sign, *operands)
        self.bind(node.target, result)

    def _do_delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.store(target, None)

    def _do_functiondef(self, node: ast.FunctionDef) -> None:
        self.frame.volatile |= outer_changes(node)
        self.state.variables[node.name] = term("closure", data=Closure(node, self.frame))

    def _do_classdef(self, node: ast.ClassDef) -> None:
        self.state.variables[node.name] = UNKNOWN

    def _do_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, qualified in imported_names(node, self.frame.module.rpartition(".")[0]):
            self.state.variables[name] = self.named(qualified)

    _do_importfrom = _do_import

    def _do_with(self, node: ast.With) -> None:
        for item in node.items:
            forget(self.state, item)
        self.block(node.body)

    def _do_raise(self, node: ast.Raise) -> None:
        self.refuse(TRUE)

    def _do_assert(self, node: ast.Assert) -> None:
        failure = negate(self.translate(node.test))
        self.line = node.lineno
        self.refuse(failure)

    def _do_return(self, node: ast.Return) -> None:
        value = self.translate(node.value)
        self.state.variables[RESULT] = value
        self.frame.jumps.append(Jump("return", self.state))
        raise _JumpedError

    def _do_break(self, node: ast.Break) -> None:
        self.frame.jumps.append(Jump("break", self.state))
        raise _JumpedError

    def _do_continue(self, node: ast.Continue) -> None:
        self.frame.jumps.append(Jump("continue", self.state))
        raise _JumpedError

    def _do_if(self, node: ast.If) -> None:
        test = self.translate(node.test)
        if (known := known_truth(test)) is not None:
            self.block(node.body if known else node.orelse)
            return
        start, jumps = self.state, len(self.frame.jumps)
        ends = self._attempt(start.assuming(test), partial(self.block, node.body))
        ends += self._attempt(start.assuming(negate(test)), partial(self.block, node.orelse))
        self._resume(ends, start, jumps)

    def _do_try(self, node: ast.Try) -> None:
        """If some `except` clause recovers, the body's refusals are none: they become the condition of the clauses."""
        start, jumps = self.state, len(self.frame.jumps)
        refusals, unread_calls = len(self.refusals), self.unread_calls
        ends = self._attempt(start.assuming(), partial(self.block, node.body))
        caught = [refusal_condition(refusal.path[len(start.path) :]) for refusal in self.refusals[refusals:]]
        causes = list(caught)
        if self.unread_calls > unread_calls:
            causes.append(UNKNOWN)
        raised = any_of(causes)
        if known_truth(raised) is False and any(isinstance(part, ast.Import | ast.ImportFrom) for part in node.body):
            raised = UNKNOWN
        if any(not _ends_in_refusal(handler) for handler in node.handlers):
            del self.refusals[refusals:]
            ends = [_unless(end, start, raised) for end in ends]
            self.frame.jumps[jumps:] = [
                Jump(kind, _unless(end, start, raised)) for kind, end in self.frame.jumps[jumps:]
            ]
        elif caught:
            raised = UNKNOWN  # the refusals in the body stand, and the handlers only repeat them
        ends = [after for end in ends for after in self._attempt(end, partial(self.block, node.orelse))]
        if known_truth(raised) is not False:
            ends = self._read_except_clauses(node.handlers, start, raised) + ends
        self._resume(ends, start, jumps)
        self.block(node.finalbody)

    def _read_except_clauses(self, clauses: Sequence[ast.ExceptHandler], start: State, raised: Term) -> list[State]:
        ends: list[State] = []
        for clause in clauses:
            entry = start.assuming(raised)
            if len(clauses) > 1:  # the exception's type is not known
                entry = entry.assuming(UNKNOWN)
            if clause.name:
                entry.variables[clause.name] = UNKNOWN
            ends = self._attempt(entry, partial(self.block, clause.body)) + ends
        return ends

    def _do_while(self, node: ast.While) -> None:
        self._loop(node, UNKNOWN)

    def _do_for(self, node: ast.For) -> None:
        sequence = self.translate(node.iter)
        if sequence.head != "list" or len(sequence.args) > MAX_UNROLLED:
            self._loop(node, sequence)
            return
        start, jumps = self.state, len(self.frame.jumps)

        def unrolled() -> None:
            for item in sequence.args:
                self.bind(node.target, item)
                self._iterate(node)
            self.block(node.orelse)

        ends = self._attempt(start.assuming(), unrolled)
        self._resume(self._take_jumps("break", jumps) + ends, start, jumps)

    def _iterate(self, node: ast.For | ast.While) -> None:
        start, jumps = self.state, len(self.frame.jumps)
        ends = self._attempt(start.assuming(), partial(self.block, node.body))
        self._resume(self._take_jumps("continue", jumps) + ends, start, jumps)

    def _loop(self, node: ast.For | ast.While, sequence: Term) -> None:
        """A loop of unknown length: its body is read once, for any item."""
        start, jumps, refusals = self.state, len(self.frame.jumps), len(self.refusals)
        with self.each(sequence) as variable:
            inside = start.assuming(term("each", variable, sequence))
            changed = [name for name in changed_names(node) if name in start.variables and self._is_container(name)]
            carried = {name: term("carried", data=(name, node)) for name in changed}
            inside.variables.update(carried)
            self.state = inside
            if isinstance(node, ast.For):
                self.bind(node.target, variable)
            ends = self._attempt(self.state, partial(self._iterate, node))
        exits = self.frame.jumps[jumps:]
        del self.frame.jumps[jumps:]
        if exits:  # an earlier item may have ended the loop
            self.refusals[refusals:] = [r._replace(path=(UNKNOWN, *r.path)) for r in self.refusals[refusals:]]
        self.state = after = start.assuming()
        after.variables.update(dict.fromkeys(changed_names(node) - (start.variables.keys() - set(changed)), UNKNOWN))
        for end in (*ends, *(jump.state for jump in exits)):
            after.answers.update(
                {query: UNKNOWN for query, new in end.answers.items() if start.answers.get(query) is not new}
            )
        if ends and not exits:
            for name, before in carried.items():
                after.variables[name] = _accumulated(start.variables[name], before, ends[0].variables[name], variable)
        self._leave_loop(exits, len(start.path), variable)
        if exits and node.orelse:
            self._do_if(ast.If(ast.Constant(...), node.orelse, []))  # `...` reads as unknown
        else:
            self.block(node.orelse)

    def _leave_loop(self, exits: Sequence[Jump], depth: int, variable: Term) -> None:
        """Account for the `return` statements in a loop's body."""
        if not any(jump.kind == "return" for jump in exits):
            return
        returns, result = UNKNOWN, UNKNOWN
        results = {jump.state.variables.get(RESULT) if jump.kind == "return" else None for jump in exits}
        if len(results) == 1:
            returns = any_of(refusal_condition(jump.state.path[depth:]) for jump in exits)
            result = results.pop() or NONE
        leaving = self.state.assuming(returns)
        if variable in result.walk():
            leaving.variables[RESULT] = UNKNOWN
        else:
            leaving.variables[RESULT] = result
        self.frame.jumps.append(Jump("return", leaving))
        self.state = self.state.assuming(negate(returns))


def refusal_condition(path: Sequence[Term]) -> Term:
    """A path as one condition. The part inside a loop must hold for some item."""
    result = TRUE
    for step in reversed(path):
        if step.head == "each":
            result = build("any", build("map", *step.args, TRUE, result))
        else:
            result = all_of([step, result])
    return result


def _mutated(container: Term, method: str, args: Sequence[Term]) -> Term:
    """A list or set after one of its methods has changed it."""
    if method == "append":
        return build("+", container, term("list", *args))
    if method == "extend" and args:
        return build("+", container, build("listed", args[0]))
    if method == "add" and container.head == "set":
        return build("set", build("+", container.args[0], term("list", *args)))
    return UNKNOWN


def _unless(state: State, start: State, raised: Term) -> State:
    return state._replace(path=(*start.path, negate(raised), *state.path[len(start.path) :]))


def _ends_in_refusal(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    leaves = any(isinstance(node, ast.Return | ast.Break | ast.Continue) for node in walk(handler))
    return not leaves and (isinstance(last, ast.Raise) or ast.unparse(last).startswith("sys.exit("))


def _accumulated(initial: Term, before: Term, after: Term, variable: Term) -> Term:
    """A variable's value once a loop is over, from what one iteration does to it: append to it, or set a flag."""

    def appended(value: Term) -> Term:
        if value is before:
            return literal([])
        if value.head == "if":
            return build("if", value.args[0], *map(appended, value.args[1:]))
        if value.head == "+":
            return build("+", appended(value.args[0]), value.args[1])
        return UNKNOWN

    def over_items(body: Term) -> Term:
        return build("map", variable, variable.args[0], TRUE, body)

    if after is before:
        return initial
    if after.head == "if" and after.args[1].head == "literal" and after.args[2] is before:
        return build("if", build("any", over_items(after.args[0])), after.args[1], initial)
    if initial.head != "list":
        return UNKNOWN
    items = appended(after)
    if items.head == "list" and len(items.args) == 1:
        added = over_items(items.args[0])
    else:
        added = build("concat", over_items(items))
    if initial.args:
        return build("+", initial, added)
    return added
