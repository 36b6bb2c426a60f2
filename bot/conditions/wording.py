"""Puts a guard into words: what it requires, what the node has, and what to do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from bot.conditions.evaluate import Evaluator, static_value
from bot.conditions.language import parse
from bot.conditions.simplify import conjuncts, negate
from bot.conditions.terms import NONE, QUERIES, TRUE, Term, literal, term
from bot.conditions.values import Array, first_unknown
from bot.core.registry import Guard
from bot.core.text import code, listing
from bot.definitions.types import OpDefinition

# In characters. A longer text is no easier to read than the source line that the finding links to.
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
_NOUNS = {"dtype": "type", "shape": "shape", "rank": "rank", "value": "value"}
_VERBS = {("is", True): "is", ("is", False): "is not", ("must", True): "must be", ("must", False): "must not be"}
# By a head that the condition holds. The first that applies is given.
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
        if op := written.args[0].data:
            return f"onnxruntime must be able to run the {code(op)} that it becomes"
        return "onnxruntime must be able to run the node that it becomes"
    subjects = listing(words.subjects(fails), limit=4) or "this op"
    text = words.attempt(negate(fails), MAX_LENGTH, "must") or f"the handler's check on {subjects} must pass"
    reached = _without_presence(parse(guard.reached), fails)
    if any(part.head == "upper" and part.args[0].head == "dtype" for part in fails.walk()):
        text = re.sub(r"`[A-Z]+\d*`", lambda name: name[0].lower(), text)  # as the model's own type is shown
    if circumstance := words.attempt(reached, MAX_CIRCUMSTANCE_LENGTH):
        return f"{text} when {circumstance}"
    if reached_here or not reached.args:
        return text
    return f"{text} in some cases"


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
    """What this node has, for each query that the guard makes."""
    if written := _written_node(parse(guard.fails)):
        return str(evaluator.value(written))
    words, seen = _Words(op_definition), {}
    for query in _queries(parse(guard.fails)):
        try:
            subject = words.subject(query)
        except _TooInvolvedError:
            continue
        value = evaluator.value(query)
        if query.head == "constant":
            name = evaluator.value(query.args[0])
            if value is False and name:
                seen[subject] = f"{subject} is {code(name)}, which is computed at run time"
        elif query.head == "has_attr":
            seen.setdefault(subject, f"{subject} {_VERBS['is', bool(value)]} set")
        elif query.head == "attr" and value is None:
            if not guard.message:
                seen[subject] = f"{subject} is not set"
        elif value is None:
            seen[subject] = f"{subject} is not known"
        elif first_unknown([value]) is None:
            seen[subject] = f"{subject} is {_shown(value)}"
    text = listing(seen.values(), limit=4)
    if len(seen) == 1:
        (subject,) = seen
        if requirement(guard, op_definition).startswith(f"{subject} must"):  # it has just been named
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
        if query := _as_shown_query(part):
            found.append(query)
        else:
            pending.extend(reversed(part.args))
    return list(dict.fromkeys(found))


def _as_shown_query(part: Term) -> Term | None:
    """The query in the form that a reader is shown, if the term is one: `len(shape(x))` is `rank(x)`."""
    if part.head == "len":
        measured = _plain(part.args[0])
        if measured.head == "shape":
            return term("rank", measured.args[0])
        if measured.head in ("inputs", "outputs"):
            return part
    if part.head == "shape":
        return term("shape", part.args[0], literal(-1))
    if part.head in QUERIES - {"inputs", "outputs", "op", "fact"}:
        return part
    return None


def _shown(value: Any) -> str:
    if isinstance(value, Array):
        value = value.tolist()
    if isinstance(value, int):
        return str(value)
    return code(value)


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
    if junction.head == "or":
        single, several = ("==", "in")
    else:
        single, several = ("!=", "not in")
    groups: dict[Term, list[Term]] = {}
    for part in junction.args:
        if part.head == single and part.args[1].static:
            groups.setdefault(_plain(part.args[0]), []).append(part.args[1])
        elif part.head == several and (options := _plain(part.args[1])).head == "list":
            groups.setdefault(_plain(part.args[0]), []).extend(options.args)
        else:
            groups.setdefault(part, [])
    merged = []
    for subject, choices in groups.items():
        if len(choices) > 1:
            merged.append(term(several, subject, term("list", *choices)))
        elif choices:
            merged.append(term(single, subject, choices[0]))
        else:
            merged.append(subject)
    return merged


def _word_for_presence(value: Term) -> str:
    """A shape or a type is known; anything else is given."""
    value = _plain(value)
    if value.head == "index":
        value = _plain(value.args[0])
    if value.head in ("shape", "rank", "dtype"):
        return "known"
    return "given"


def _is_absence(test: Term) -> bool:
    return (test.head == "is" and test.args[1] is NONE) or (test.head == "not" and test.args[0].head == "has_attr")


class _Words:
    def __init__(self, op_definition: OpDefinition | None) -> None:
        self.definition = op_definition

    def attempt(self, condition: Term, limit: int, verb: str = "is") -> str | None:
        if condition.size > limit:
            return None
        try:
            text = self.clause(condition, verb)
        except _TooInvolvedError:
            return None
        if 0 < len(text) <= limit:
            return text
        return None

    def subjects(self, condition: Term) -> Iterable[str]:
        names = []
        for query in _queries(condition):
            try:
                names.append(self.subject(query))
            except _TooInvolvedError:
                continue
        return dict.fromkeys(names)

    def subject(self, query: Term) -> str:
        if query.head == "constant":
            return self.noun(query.args[0])
        return self.noun(query)

    def clause(self, condition: Term, verb: str) -> str:
        if condition.head in ("and", "or"):
            return self._junction(condition, verb)
        subject, positive, predicate = self._statement(condition)
        return f"{subject} {_VERBS[verb, positive]} {predicate}"

    def _junction(self, condition: Term, verb: str) -> str:
        parts = _merged_choices(condition)
        if condition.head == "or" and verb == "must":  # of course it does not apply to what is absent or not known
            parts = [part for part in parts if not _is_absence(part)] or parts
        if condition.head == "or" and verb == "must" and len(parts) > 1:
            subjects = {_plain(part.args[0]) for part in parts if part.args}
            if parts[-1].head == "!=" and len(subjects) == 1:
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
            if not positive:
                head = _CONVERSES[head]
            return self.noun(args[0]), True, f"{_RELATIONS[head]} {self.noun(args[1])}"
        if head in ("is", "==") and args[1] is NONE:
            return self.noun(args[0]), not positive, _word_for_presence(args[0])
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
        return self._bare_test(test, positive)

    def _bare_test(self, test: Term, positive: bool) -> tuple[str, bool, str]:
        """As in `if value:`, which reads differently for each type of attribute."""
        value = _plain(test)
        if self.definition and value.head == "attr":
            match [attribute.type for attribute in self.definition.attributes if attribute.name == value.args[0].data]:
                case ["bool"]:
                    return self.noun(test), True, str(positive)
                case ["int"]:
                    return self.noun(test), not positive, "0"
        return self.noun(test), positive, "set"

    def _quantified(self, test: Term, positive: bool) -> tuple[str, bool, str]:
        variable, sequence, _, body = test.args[0].args
        if not positive:
            body = negate(body)
        subject, holds, predicate = self._statement(body)
        if subject != self.noun(variable):
            raise _TooInvolvedError
        every = (test.head == "all") == positive
        return f"{'each' if every else 'some'} item of {self.noun(sequence)}", holds, predicate

    def _choices(self, options: Term) -> str:
        options = _plain(options)
        if options.head == "list":
            return listing(map(self.noun, options.args), "or", 12)
        return f"in {self.noun(options)}"

    def noun(self, value: Term) -> str:
        value = _plain(value)
        head, args = value.head, value.args
        if value.static:
            return _shown(static_value(value))
        if head in _NOUNS:
            return f"the {_NOUNS[head]} of {self.noun(args[0])}"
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
        if items.head in ("inputs", "outputs"):
            return f"the number of {items.head}"
        return f"the length of {self.noun(items)}"

    def _item(self, items: Term, position: int) -> str:
        if items.head in ("inputs", "outputs"):
            arguments = getattr(self.definition, items.head, ())
            # After a list of tensors, a position no longer tells which argument it is.
            if position >= 0:
                before = arguments[: position + 1]
            else:
                before = arguments[position:]
            named = -len(arguments) <= position < len(arguments) and not any(a.variadic or a.count_attr for a in before)
            side = items.head.removesuffix("s")
            if named:
                return f"{side} {code(arguments[position].name)}"
            return f"{side} {position}"
        if items.head in ("shape", "dims"):
            return f"dimension {position} of {self.noun(items.args[0])}"
        return f"item {position} of {self.noun(items)}"
