"""Reads a handler's expressions symbolically: each becomes a term over the queries of the node being converted."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from bot.conditions import simplify
from bot.conditions.dialect import Bindings, Dialect, attribute, pattern
from bot.conditions.language import OPERATORS, Translator
from bot.conditions.simplify import known_truth, negate
from bot.conditions.state import AlwaysRaisesError, Frame, State
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.terms import FALSE, NONE, QUERIES, UNKNOWN, Term, literal, term
from bot.core.registry import Location

MAX_UNROLLED = 24  # a loop over a longer list is read once, for any item


_AFFIRMATIVES = {"not in": "in", "is not": "is"}  # rules are written for these forms only


class Refusal(NamedTuple):
    path: tuple[Term, ...]
    source: Location


class Closure(NamedTuple):
    function: ast.FunctionDef | ast.Lambda
    frame: Frame


class ExpressionReader(Translator):
    """Each piece of syntax is offered to the dialect's rules once its operands are terms.

    What no rule takes stays in the term as it was written, since a rule may still match the expression around it.
    """

    def __init__(self, symbols: Symbols, dialect: Dialect) -> None:
        self.symbols = symbols
        self.dialect = dialect
        self.state = State({}, {}, ())
        self.frame = Frame("", "")
        self.refusals: list[Refusal] = []
        self.line = 0
        self.loop_depth = 0
        self.unread_calls = 0  # how many calls were not understood, and so might raise
        self._constants: dict[str, Term] = {}

    def call(self, function: Term, args: Sequence[Term]) -> Term | None:
        """The result of a function in the converter's source; None if it is not one."""
        raise NotImplementedError

    def unsupported(self, node: ast.AST) -> Term:
        return UNKNOWN

    def refuse(self, condition: Term) -> None:
        """Record that the code raises here if the condition holds, and go on for the nodes for which it does not."""
        condition = self.simplest(condition)
        holds = known_truth(condition)
        if holds is False:
            return
        place = Location(self.frame.path, self.line)
        if holds:
            self.refusals.append(Refusal(self.state.path, place))
            raise AlwaysRaisesError
        self.refusals.append(Refusal((*self.state.path, condition), place))
        self.state = self.state._replace(known=self.state.knowing(negate(condition)))

    def simplest(self, value: Term) -> Term:
        return simplify.under(self.state.known, value)

    def translate(self, node: ast.AST | None) -> Term:
        return self.simplest(super().translate(node))

    def build(self, head: str, *args: Term, data: Any = None) -> Term:
        if head in _AFFIRMATIVES:
            return negate(self.build(_AFFIRMATIVES[head], *args))
        if head == "index" and args[0].head == "if" and not args[0].exact:
            return self._by_branch(args[0], lambda branch: self.build(head, branch, args[1]))
        code = term(head, *args, data=data)
        result = self.apply_rules(code)
        if result is not None:
            return result
        if head == "is" and args[1] is NONE and self._is_object(args[0]):
            return FALSE
        return self._current(head, *args, data=data)

    def apply_rules(self, code: Term) -> Term | None:
        for rule, found in self.dialect.matches(code):
            if callable(rule.means):
                result = rule.means(found)
            else:
                result = self.fill(pattern(rule.means), found)
            if result is None:
                continue
            if rule.refuses:
                self.refuse(self.fill(pattern(rule.refuses), found))
            changes = [(pattern(query), self.fill(pattern(new), found)) for query, new in (rule.sets or {}).items()]
            for query, new in changes:
                self.state.set_answer(term(query.head, *(self.fill(arg, found) for arg in query.args)), new)
            return result
        return None

    def fill(self, template: Term, found: Bindings) -> Term:
        if template.head == "meta":
            return found[template.data]
        if template.head == "var":  # renamed, so that it cannot capture a variable of the source
            return term("var", data=f"{template.data}_")
        return self._current(template.head, *(self.fill(arg, found) for arg in template.args), data=template.data)

    def _current(self, head: str, *args: Term, data: Any = None) -> Term:
        """A term in which queries are as the handler has left them so far."""
        if head == "attr" and len(args) == 2:
            return simplify.build("if", self._current("has_attr", args[0]), self._current("attr", args[0]), args[1])
        result = simplify.build(head, *args, data=data)
        if result.head in QUERIES:
            return self.state.answer(result)
        return result

    def _is_object(self, value: Term) -> bool:
        """Whether it is a function, a class or the attributes, none of which can be None."""
        if value.head != "name":
            return value.head in ("closure", "attrs")
        symbol = self.symbols.find(value.data)
        return symbol is not None and not isinstance(symbol.node, ast.expr)

    @contextmanager
    def assuming(self, *conditions: Term) -> Iterator[None]:
        """Read an operand that runs only under some conditions."""
        path, known = self.state.path, self.state.known
        self.state = self.state._replace(path=(*path, *conditions), known=self.state.knowing(*conditions))
        with suppress(AlwaysRaisesError):
            yield
        self.state = self.state._replace(path=path, known=known)

    def _provided(self, condition: Term, read: Callable[[], Term]) -> Term:
        if known_truth(condition):
            return read()
        if known_truth(condition) is None:
            with self.assuming(condition):
                return read()
        return UNKNOWN

    def _either(self, test: Term, then: Callable[[], Term], otherwise: Callable[[], Term]) -> Term:
        return simplify.build("if", test, self._provided(test, then), self._provided(negate(test), otherwise))

    def _by_branch(self, choice: Term, read: Callable[[Term], Term]) -> Term:
        test, then, otherwise = choice.args
        return self._either(test, lambda: read(then), lambda: read(otherwise))

    def _ifexp(self, node: ast.IfExp) -> Term:
        test = self.translate(node.test)
        return self._either(test, lambda: self.translate(node.body), lambda: self.translate(node.orelse))

    def _boolop(self, node: ast.BoolOp) -> Term:
        head = OPERATORS[type(node.op)]
        result = self.translate(node.values[0])
        for operand in node.values[1:]:
            goes_on = result if head == "and" else negate(result)
            result = simplify.build(head, result, self._provided(goes_on, partial(self.translate, operand)))
        return result

    def _name(self, node: ast.Name) -> Term:
        name, frame, variables = node.id, self.frame, self.state.variables
        while name not in variables and frame.parent:
            frame = frame.parent
            variables = frame.variables
        if name in variables:
            if name in frame.volatile:
                return UNKNOWN
            return variables[name]
        if self.symbols.binds(frame.module, name):
            return self.named(self.symbols.qualify(frame.module, name))
        if hasattr(builtins, name):
            return self.named(f"builtins.{name}")
        if frame.function:  # assigned only where the reading did not go
            return UNKNOWN
        return self.named(name)

    def named(self, qualified: str) -> Term:
        code = term("name", data=qualified)
        result = self.apply_rules(code)
        if result is not None:
            return result
        symbol = self.symbols.find(qualified)
        if symbol and isinstance(symbol.node, ast.expr):
            return self._constant_value(symbol)
        return code

    def _constant_value(self, symbol: Symbol) -> Term:
        if symbol.qualified not in self._constants:
            self._constants[symbol.qualified] = UNKNOWN  # in case it refers to itself
            outer = self.state, self.frame, self.refusals
            self.state, self.frame, self.refusals = State({}, {}, ()), Frame(symbol.module, symbol.path), []
            with self.assuming(UNKNOWN):
                value = self.translate(symbol.node)
                # An empty container at the top of a module is there to be filled later.
                if value.args or value.head not in ("list", "dict"):
                    self._constants[symbol.qualified] = value
            self.state, self.frame, self.refusals = outer
        return self._constants[symbol.qualified]

    def _attribute(self, node: ast.Attribute) -> Term:
        return self.member(self.translate(node.value), node.attr)

    def member(self, owner: Term, name: str) -> Term:
        if owner.head == "name":
            return self.named(f"{owner.data}.{name}")
        if result := self.apply_rules(attribute(owner, name)):
            return result
        if owner.head == "if":
            return self._by_branch(owner, lambda branch: self.member(branch, name))
        if owner is UNKNOWN:
            return UNKNOWN
        return attribute(owner, name)

    def _call(self, node: ast.Call) -> Term:
        if isinstance(node.func, ast.Attribute):
            target, method = self.translate(node.func.value), node.func.attr
        else:
            target, method = self.translate(node.func), None
        args = self._items(node.args)
        args += [term("keyword", self.translate(key.value), data=key.arg) for key in node.keywords if key.arg]
        if self.frame.function:
            self.line = node.lineno
        return self.invoke(target, method, args)

    def invoke(self, target: Term, method: str | None, args: Sequence[Term]) -> Term:
        """A rule for the call comes first. Without one, the function is read, if it is the converter's own."""
        function = target
        if method:
            function = attribute(target, method)
        if method and target.head == "name":
            function = self.named(function.data)
        code = term("call", function, *args)
        result = self._reflection(function, args) or self.apply_rules(code)
        if result is None and target.head == "if":
            return self._by_branch(target, lambda branch: self.invoke(branch, method, args))
        result = result or self.call(function, args)
        if result is None or result is UNKNOWN:
            self.unread_calls += 1
        return result or code

    def _reflection(self, function: Term, args: Sequence[Term]) -> Term | None:
        """The builtins that take a type or a member's name, so that rules need to cover only the plain form."""
        if function.head != "name" or len(args) < 2:
            return None
        if function.data == "builtins.isinstance" and args[1].head in ("list", "|"):
            return simplify.any_of(self.invoke(function, None, [args[0], kind]) for kind in args[1].args)
        if function.data == "builtins.isinstance" and args[0].head == "if":
            return self._by_branch(args[0], lambda branch: self.invoke(function, None, [branch, args[1]]))
        if function.data == "builtins.getattr" and args[1].head == "literal" and isinstance(args[1].data, str):
            return self.apply_rules(term("call", function, *args)) or self.member(args[0], args[1].data)
        return None

    def _items(self, nodes: Sequence[ast.expr]) -> list[Term]:
        items: list[Term] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.translate(node))
            elif (spread := self.translate(node.value)).head == "list":
                items += spread.args
            else:  # it may fill any of the parameters that are left
                items += [term("carried", data="*")] * MAX_UNROLLED
        return items

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Term:
        if not any(isinstance(item, ast.Starred) for item in node.elts):
            return super()._list(node)
        parts = []
        for item in node.elts:
            if isinstance(item, ast.Starred):
                parts.append(self.translate(item.value))
            else:
                parts.append(term("list", self.translate(item)))
        return simplify.build("concat", term("list", *parts))

    def _lambda(self, node: ast.Lambda) -> Term:
        return term("closure", data=Closure(node, self.frame))

    def _namedexpr(self, node: ast.NamedExpr) -> Term:
        value = self.state.variables[node.target.id] = self.translate(node.value)
        return value

    def _setcomp(self, node: ast.SetComp) -> Term:
        return simplify.build("set", self._comprehension(node.elt, node.generators))

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Term:
        return self._comprehension(node.elt, node.generators)

    def _comprehension(self, element: ast.expr, loops: Sequence[ast.comprehension]) -> Term:
        loop, *inner_loops = loops
        outer = self.state.variables
        sequence = self.translate(loop.iter)
        self.state = self.state._replace(variables=dict(outer))

        def read(item: Term) -> tuple[Term, Term]:
            self.bind(loop.target, item)
            kept = simplify.all_of(map(self.translate, loop.ifs))
            if inner_loops:
                return kept, self._provided(kept, lambda: self._comprehension(element, inner_loops))
            return kept, self._provided(kept, lambda: self.translate(element))

        result = UNKNOWN
        if sequence.head == "list" and len(sequence.args) <= MAX_UNROLLED and not loop.ifs:
            result = term("list", *(read(item)[1] for item in sequence.args))
        else:
            with self.each(sequence) as variable, self.assuming(term("each", variable, sequence)):
                result = simplify.build("map", variable, sequence, *read(variable))
        self.state = self.state._replace(variables=outer)
        if inner_loops:
            return simplify.build("concat", result)
        return result

    @contextmanager
    def each(self, sequence: Term) -> Iterator[Term]:
        """A variable that runs over a sequence. It holds the sequence, which tells whether it is a tensor."""
        self.loop_depth += 1
        try:
            yield term("var", sequence, data=f"x{self.loop_depth}")
        finally:
            self.loop_depth -= 1

    def bind(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self.state.variables[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            offset = 0  # after a starred name, positions count from the end
            for position, part in enumerate(target.elts):
                if isinstance(part, ast.Starred):
                    offset = -len(target.elts)
                    bounds = literal(position), literal(position + 1 + offset or None), NONE
                    self.bind(part.value, self.build("slice", value, *bounds))
                else:
                    self.bind(part, self.build("index", value, literal(position + offset)))
        else:
            self.store(target, value)

    def store(self, target: ast.expr, value: Term | None) -> None:
        """Assign to an item or a member, or delete it."""
        raise NotImplementedError
