"""Puts a guard into words: what it requires, what the node has, and what to do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from bot.conditions.evaluate import Evaluator, static_value
from bot.conditions.language import parse
from bot.conditions.simplify import conjuncts, negate
from bot.conditions.terms import NONE, QUERIES, TENSOR_QUERIES, TRUE, Term, literal, term
from bot.conditions.values import Array, first_unknown
from bot.core.registry import Guard
from bot.core.text import code, listing
from bot.definitions.types import OpDefinition

MAX_LENGTH = 220
MAX_CIRCUMSTANCE_LENGTH = 90

# Conversions that a reader need not hear of.
_TRANSPARENT = {
    "array",
    "bool",
    "flat",
    "float",
    "int",
    "ints",
    "item",
    "listed",
    "lower",
    "set",
    "str",
    "tolist",
    "upper",
}
_RELATIONS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_CONVERSES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "over", "//": "over", "%": "modulo"}
_ADVICE = {
    "constant": "Make it a constant when you export the model.",
    "runtime_refusal": "Cast to a type that onnxruntime supports before this op.",
    "dtype": "Cast to a type that the handler accepts before this op.",
    "opset": "Try another opset.",
    "attr": "Export the op with that setting, or compute it from other ops.",
    "rank": "Reshape the tensor to a rank that the handler accepts before this op, and back after it.",
    "shape": "Give the tensor a fixed shape that the handler accepts.",
    "value": "Export the op with such a value, or compute it from other ops.",
}
_DEFAULT_ADVICE = "Export the op in that form, or compute it from other ops."


class _TooInvolvedError(Exception):
    """The condition has no short wording."""


def requirement(guard: Guard, op_definition: OpDefinition | None = None, *, reached_here: bool = False) -> str:
    """`reached_here` says that the guard is known to apply, so a circumstance too involved to word can go unsaid."""
    if guard.message:
        return guard.message
    words, fails = _Words(op_definition), parse(guard.fails)
    if fails is TRUE:
        return "the handler refuses every use at this opset"
    if written := _written_node(fails):
        return f"onnxruntime must be able to run the {code(written.args[0].data or 'node')} that it becomes"
    subjects = listing(words.subjects(fails), limit=4) or "this op"
    text = words.attempt(negate(fails), MAX_LENGTH, "must") or f"the handler's check on {subjects} must pass"
    reached = _without_presence(parse(guard.reached), fails)
    if any(part.head == "upper" and part.args[0].head == "dtype" for part in fails.walk()):
        text = re.sub(r"`[A-Z]+\d*`", lambda name: name[0].lower(), text)  # as the model's own type is shown
    if circumstance := words.attempt(reached, MAX_CIRCUMSTANCE_LENGTH):
        return f"{text} when {circumstance}"
    return text if reached_here or not reached.args else f"{text} in some cases"


def has_plain_words(guard: Guard, op_definition: OpDefinition | None = None) -> bool:
    """Whether `requirement` can say what is required, and not merely that some check must pass."""
    fails = parse(guard.fails)
    if guard.message or fails is TRUE or _written_node(fails):
        return True
    return bool(_Words(op_definition).attempt(negate(fails), MAX_LENGTH, "must"))


def queries_of(guard: Guard) -> frozenset[str]:
    """The queries that decide it, such as `attr` and `shape`. `len` is the number of inputs or outputs."""
    return frozenset(query.head for query in _queries(parse(guard.fails)))


def is_mere_count(guard: Guard) -> bool:
    """Whether its words only give a number of inputs or outputs, which tells a reader nothing."""
    return not guard.message and queries_of(guard) == {"len"}


def observation(guard: Guard, evaluator: Evaluator, op_definition: OpDefinition | None) -> str | None:
    """The queries that the guard looks at, as this node has them."""
    if written := _written_node(parse(guard.fails)):
        return str(evaluator.value(written))
    words, seen = _Words(op_definition), {}
    for query in _queries(parse(guard.fails)):
        try:
            subject = words.noun(query.args[0] if query.head == "constant" else query)
        except _TooInvolvedError:
            continue
        value = evaluator.value(query)
        if query.head == "constant":
            name = evaluator.value(query.args[0])
            if value is False and name:
                seen[subject] = f"{subject} is {code(name)}, which is computed at run time"
        elif query.head == "has_attr":
            seen.setdefault(subject, f"{subject} is {'set' if value else 'not set'}")
        elif query.head == "attr" and value is None:
            if not guard.message:
                seen[subject] = f"{subject} is not set"
        elif first_unknown([value]) is None:
            seen[subject] = f"{subject} is {'not known' if value is None else _shown(value)}"
    text = listing(seen.values(), limit=4)
    if len(seen) == 1 and requirement(guard, op_definition).startswith(f"{(subject := next(iter(seen)))} must"):
        return f"yours{text.removeprefix(subject)}"
    return text or None


def advice(guard: Guard) -> str:
    fails = parse(guard.fails)
    if not guard.advice and fails.head == "is" and fails.args[0].head in ("rank", "shape"):
        return "Export the model so that this tensor's shape is known."
    heads = {part.head for part in fails.walk()}
    return guard.advice or next((text for head, text in _ADVICE.items() if head in heads), _DEFAULT_ADVICE)


def _written_node(condition: Term) -> Term | None:
    return next((part for part in condition.walk() if part.head == "runtime_refusal"), None)


def _queries(condition: Term) -> list[Term]:
    """The queries that a condition reads, leaving out those that only lead to another."""
    found, pending, seen = [], [condition], set()
    while pending:
        part = pending.pop()
        if part in seen:
            continue
        seen.add(part)
        inner = _plain(part.args[0]) if part.head == "len" else part
        if part.head == "len" and inner.head in ("shape", "inputs", "outputs"):
            found.append(term("rank", inner.args[0]) if inner.head == "shape" else part)
        elif part.head in QUERIES - {"inputs", "outputs", "op", "fact"}:
            found.append(term("shape", part.args[0], literal(-1)) if part.head == "shape" else part)
        else:
            pending.extend(reversed(part.args))
    return list(dict.fromkeys(found))


def _shown(value: Any) -> str:
    value = value.tolist() if isinstance(value, Array) else value
    return str(value) if isinstance(value, int) else code(value)


def _without_presence(condition: Term, fails: Term) -> Term:
    """Without its tests that an input, or the attribute that `fails` reads, is there at all: they go without saying."""
    obvious = {term("has_attr", query.args[0]) for query in _queries(fails) if query.head == "attr"}
    kept = (part for part in conjuncts(condition) if any(query.head != "len" for query in _queries(part)))
    return term("and", *(part for part in kept if part not in obvious))


def _plain(value: Term) -> Term:
    while value.head in _TRANSPARENT or (value.head == "or" and value.args[-1].static and len(value.args) == 2):
        value = value.args[0]
    return value


def _merged_choices(junction: Term) -> list[Term]:
    """A junction's parts, with those that compare one subject to single values made into one test of membership."""
    single, several = ("==", "in") if junction.head == "or" else ("!=", "not in")
    groups: dict[Term, list[Term]] = {}
    for part in junction.args:
        if part.head == single and part.args[1].static:
            groups.setdefault(_plain(part.args[0]), []).append(part.args[1])
        elif part.head == several and (options := _plain(part.args[1])).head == "list":
            groups.setdefault(_plain(part.args[0]), []).extend(options.args)
        else:
            groups.setdefault(part, [])
    return [
        term(several, key, term("list", *options)) if options[1:] else term(single, key, *options) if options else key
        for key, options in groups.items()
    ]


def _is_absence(test: Term) -> bool:
    return (test.head == "is" and test.args[1] is NONE) or (test.head == "not" and test.args[0].head == "has_attr")


class _Words:
    def __init__(self, op_definition: OpDefinition | None) -> None:
        self.definition = op_definition

    def attempt(self, condition: Term, limit: int, verb: str = "is") -> str | None:
        try:
            text = self.clause(condition, verb) if condition.size <= limit else ""
        except _TooInvolvedError:
            return None
        return text if 0 < len(text) <= limit else None

    def subjects(self, condition: Term) -> Iterable[str]:
        names = []
        for query in _queries(condition):
            try:
                names.append(self.noun(query.args[0] if query.head == "constant" else query))
            except _TooInvolvedError:
                continue
        return dict.fromkeys(names)

    def clause(self, condition: Term, verb: str) -> str:
        if condition.head in ("and", "or"):
            return self._junction(condition, verb)
        subject, positive, predicate = self._statement(condition)
        phrases = ("must be", "must not be") if verb == "must" else ("is", "is not")
        return f"{subject} {phrases[not positive]} {predicate}"

    def _junction(self, condition: Term, verb: str) -> str:
        parts = _merged_choices(condition)
        if condition.head == "or" and verb == "must":  # of course it does not apply to what is absent or not known
            parts = [part for part in parts if not _is_absence(part)] or parts
        if condition.head == "or" and verb == "must" and len(parts) > 1:
            if parts[-1].head == "!=" and {_plain(part.args[0]) for part in parts if part.args} == {
                _plain(parts[-1].args[0])
            }:
                return self.clause(parts[-1], verb)  # the end of an `elif` chain, whose other cases it excludes anyway
            return f"{self.clause(parts[-1], verb)} unless {self.clause(term('or', *parts[:-1]), 'is')}"
        if len(parts) > 1 and any(part.head in ("and", "or") for part in parts):
            raise _TooInvolvedError
        return f" {condition.head} ".join(dict.fromkeys(self.clause(part, verb) for part in parts))

    def _statement(self, condition: Term) -> tuple[str, bool, str]:
        """The subject, whether the statement is positive, and the predicate."""
        positive = condition.head not in ("not", "!=", "not in", "is not")
        test = condition if positive else negate(condition)
        head, args = test.head, test.args
        if head in _RELATIONS and args[0].static and not args[1].static:
            head, args = head.translate(str.maketrans("<>", "><")), args[::-1]
        if head in _RELATIONS:
            return (
                self.noun(args[0]),
                True,
                f"{_RELATIONS[head if positive else _CONVERSES[head]]} {self.noun(args[1])}",
            )
        if head in ("is", "==") and args[1] is NONE:
            subject = _plain(args[0])
            is_shape = _plain(subject.args[0] if subject.head == "index" else subject).head in (
                "shape",
                "rank",
                "dtype",
            )
            return self.noun(args[0]), not positive, "known" if is_shape else "given"
        if head == "==" and args[1] is literal(""):
            return self.noun(args[0]), not positive, "given"
        if head == "==" and args[0].head == "%" and args[1] is literal(0):
            return self.noun(args[0].args[0]), positive, f"a multiple of {self.noun(args[0].args[1])}"
        if head in ("==", "is"):
            return self.noun(args[0]), positive, self.noun(args[1])
        if head == "in":
            return self.noun(args[0]), positive, self._choices(args[1])
        if head == "constant":
            return self.noun(args[0]), positive, "a constant"
        if head == "fact":  # one that is tested on its own is named as a predicate: "a shape"
            return self.noun(args[0]), positive, str(args[1].data)
        if head in ("any", "all") and args[0].head == "map" and args[0].args[2] is TRUE:
            return self._quantified(test, positive)
        attributes = self.definition.attributes if self.definition and _plain(test).head == "attr" else ()
        match [attribute.type for attribute in attributes if attribute.name == _plain(test).args[0].data]:
            case ["bool"]:
                return self.noun(test), True, str(positive)
            case ["int"]:
                return self.noun(test), not positive, "0"
        return self.noun(test), positive, "set"

    def _quantified(self, test: Term, positive: bool) -> tuple[str, bool, str]:
        variable, sequence, _, body = test.args[0].args
        subject, holds, predicate = self._statement(body if positive else negate(body))
        if subject != self.noun(variable):
            raise _TooInvolvedError
        every = (test.head == "all") == positive
        return f"{'each' if every else 'some'} item of {self.noun(sequence)}", holds, predicate

    def _choices(self, options: Term) -> str:
        options = _plain(options)
        return listing(map(self.noun, options.args), "or", 12) if options.head == "list" else f"in {self.noun(options)}"

    def noun(self, value: Term) -> str:
        value = _plain(value)
        head, args = value.head, value.args
        if value.static:
            return _shown(static_value(value))
        if head in TENSOR_QUERIES - {"constant", "fact"}:
            return f"the {'type' if head == 'dtype' else head} of {self.noun(args[0])}"
        if head in _ARITHMETIC:
            return f"{self.noun(args[0])} {_ARITHMETIC[head]} {self.noun(args[1])}"
        match head:
            case "attr" | "has_attr" if args[0].head == "literal":
                return f"attribute {code(args[0].data)}"
            case "fact" if args[1].head == "literal":
                return f"the {args[1].data} of {self.noun(args[0])}"
            case "op" | "opset" | "domain" | "inputs" | "outputs":
                return f"the {head}"
            case "var":
                return "the item"
            case "len":
                return self._length(_plain(args[0]))
            case "prod" if args[0].head in ("shape", "dims"):
                return f"the size of {self.noun(args[0].args[0])}"
            case "index" if type(args[1].data) is int:
                return self._item(_plain(args[0]), args[1].data)
        raise _TooInvolvedError

    def _length(self, items: Term) -> str:
        if items.head in ("shape", "dims"):
            return f"the rank of {self.noun(items.args[0])}"
        return (
            f"the number of {items.head}"
            if items.head in ("inputs", "outputs")
            else f"the length of {self.noun(items)}"
        )

    def _item(self, items: Term, position: int) -> str:
        if items.head in ("inputs", "outputs"):
            arguments = getattr(self.definition, items.head, ())
            # After a list of tensors, a position no longer tells which argument it is.
            before = arguments[: position + 1] if position >= 0 else arguments[position:]
            named = -len(arguments) <= position < len(arguments) and not any(a.variadic or a.count_attr for a in before)
            return f"{items.head[:-1]} {code(arguments[position].name) if named else position}"
        if items.head in ("shape", "dims"):
            return f"dimension {position} of {self.noun(items.args[0])}"
        return f"item {position} of {self.noun(items)}"
