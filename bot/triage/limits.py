"""A handler's requirements, and which of them a report points to."""

import re
from collections.abc import Iterable

from bot.catalog.handler_history import Raise, condition_key
from bot.conditions.wording import has_plain_words, is_mere_count, queries_of
from bot.core.registry import Guard, Handler, Registry
from bot.definitions.types import OpDefinition
from bot.explain import Constraint, explain, op_definition
from bot.triage.answers import Answer

# "get tensor value: k must be Const", "perm can't be dynamic", "Only constant axes are supported"
WANTS_A_CONSTANT = re.compile(
    r"(?i)(?:must|needs?(?: to)?|has to|should) be (?:a )?(?:const|static)\w*+(?! or |, )"
    r"|can.?n?o?t be dynamic|\bnon-?const"
    r"|\bonly (?:\w{1,12} )?(?:const|static)|\bdynamic \w{1,20} (?:\w{1,9} ){0,3}(?:not |un)support"
)
NOT_CONSTANT = re.compile(r"(?i)\b(?:dynamic|non-?const\w*|run-?time|variable|computed)\b")  # "X with a dynamic perm"


def limits_of(op: str, registry: Registry, opset: int | None) -> tuple[Constraint, ...]:
    """Those that can be put in plain words, and tell a reader something."""
    defined = op_definition(op, registry)
    worded = [each for each in explain(op, registry, opset).constraints if has_plain_words(each.guard, defined)]
    return tuple(each for each in worded if not is_mere_count(each.guard))


def guards_behind(error: str, raises: list[Raise], handler: Handler, defined: OpDefinition | None) -> list[Guard]:
    """The guards that stand for those raises. One helper raises for every input that must be a constant."""
    conditions = {key for each in raises for key in each.conditions}
    guards = [guard for guard in handler.guards if condition_key(guard) in conditions]
    if guards or not WANTS_A_CONSTANT.search(error):
        return guards
    constants = [guard for guard in handler.guards if queries_of(guard) == {"constant"}]
    named = [guard for guard in constants if _is_named(guard, error, defined)]
    if named or raises:  # a message of the handler's own is about one input, which need be a constant no longer
        return named
    return constants


def named_by(title: str, answer: Answer) -> tuple[Constraint, ...]:
    """The limits on an attribute or an input that the title names. "Dynamic" picks those that want a constant."""
    defined = op_definition(answer.op, answer.registry)
    named = [limit for limit in answer.limits if _is_named(limit.guard, title, defined)]
    if NOT_CONSTANT.search(title):
        return tuple(limit for limit in named if "constant" in queries_of(limit.guard))
    return tuple(limit for limit in named if queries_of(limit.guard) == {"attr"})


def lifting_opset(guards: list[Guard], handler: Handler, registry: Registry) -> int | None:
    """The lowest opset that lifts the guards, and sets no other limit that a yet higher one would lift."""
    later = [each for each in registry.handlers[handler.op] if each.since > handler.since]
    lifting = [each for each in later if not (each.stub or each.domain) and _lifts(each, guards)]
    if not (guards and lifting and registry.target_opsets):
        return None
    lasting = _conditions(lifting[-1].guards)
    return next(each.since for each in lifting if _conditions(each.guards) <= lasting)


def _lifts(handler: Handler, guards: list[Guard]) -> bool:
    """A later handler may still call the earlier one's code, for the cases that this copes with."""
    return not any(
        kept.fails == guard.fails and (kept.reached == guard.reached or kept.source != guard.source)
        for guard in guards
        for kept in handler.guards
    )


def _conditions(guards: Iterable[Guard]) -> set[str]:
    return {guard.fails for guard in guards if guard.kind == "constraint"}


def _is_named(guard: Guard, text: str, defined: OpDefinition | None) -> bool:
    names = set(re.findall(r"attr\('(\w+)'", guard.fails))
    if defined:
        positions = set(map(int, re.findall(r"inputs\(\)\[(\d+)\]", guard.fails))) - {0}  # the first is the data
        names.update(argument.name for position, argument in enumerate(defined.inputs) if position in positions)
    return not {name.lower() for name in names}.isdisjoint(re.findall(r"\w+", text.lower()))
