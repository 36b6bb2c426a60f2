"""Which ops that have a handler are most like one that has none."""

import difflib
import re
from collections.abc import Iterable

from bot.core.registry import Registry
from bot.definitions import definition
from bot.definitions.types import OpDefinition
from bot.drafting.writing import snake_case


def similar_ops(op: OpDefinition, registry: Registry) -> list[OpDefinition]:
    """Every op that has a handler, those most like `op` in name and signature first."""
    handled = (definition(op.framework, name) for name in sorted(registry.handlers) if registry.first_handler(name))
    return sorted(filter(None, handled), key=lambda other: -_likeness(op, other))


def shared_words(first: str, second: str) -> float:
    """The share of their words that two ops' names have in common. A version, such as V2, is no word."""
    return _overlap(*(re.sub(r"_v\d$", "", snake_case(name)).split("_") for name in (first, second)))


def _likeness(op: OpDefinition, other: OpDefinition) -> float:
    """Three scores from 0 to 1, for the name's words, its spelling and the names of the parts, with a tie-breaker."""
    spelling = difflib.SequenceMatcher(None, op.name, other.name).ratio()
    names = _overlap(_part_names(op), _part_names(other))
    return shared_words(op.name, other.name) + spelling + names + (len(op.inputs) == len(other.inputs)) / 4


def _part_names(op: OpDefinition) -> list[str]:
    return [argument.name for argument in op.inputs + op.outputs] + [attribute.name for attribute in op.attributes]


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    ours, theirs = set(first), set(second)
    return len(ours & theirs) / (len(ours | theirs) or 1)
