"""What the pipeline needs to know of the importer. `Registry.facts` stores it as lists of strings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from bot.core.registry import Location

_RESULT_KEY = re.compile(r"result of (\S+) (\d{1,9})")  # result of Gather 13


class Facts(NamedTuple):
    # By a handler's op and opset: the form of its result, as a condition. It is absent if that is always a variable.
    result_forms: Mapping[tuple[str, int], str]
    shape_takers: tuple[str, ...] = ()  # the ops that may be given a symbolic shape
    attribute_check: Location | None = None  # where it refuses an attribute that it cannot read
    shape_check: Location | None = None  # where it refuses a symbolic shape for any other op
    keeps_unknown_ranks: bool = False  # before 0.27, an input without a shape was a scalar
    shape_losers: tuple[str, ...] = ()  # the ops whose handlers can make it lose a shape

    @classmethod
    def from_lists(cls, stored: Mapping[str, list[str]]) -> Facts:
        result_forms = {}
        for key, values in stored.items():
            if values and (handler := _RESULT_KEY.fullmatch(key)):
                result_forms[handler[1], int(handler[2])] = values[0]
        return cls(
            result_forms=result_forms,
            shape_takers=tuple(stored.get("take shapes", ())),
            attribute_check=_location(stored.get("refuses attributes")),
            shape_check=_location(stored.get("refuses shapes")),
            keeps_unknown_ranks="keeps unknown ranks" in stored,
            shape_losers=tuple(stored.get("lose shapes", ())),
        )

    def to_lists(self) -> dict[str, list[str]]:
        stored = {f"result of {op} {since}": [form] for (op, since), form in self.result_forms.items()}
        if self.shape_takers:
            stored["take shapes"] = list(self.shape_takers)
        for key, check in (("refuses attributes", self.attribute_check), ("refuses shapes", self.shape_check)):
            if check:
                stored[key] = [check.path, str(check.line)]
        if self.keeps_unknown_ranks:
            stored["keeps unknown ranks"] = []
        if self.shape_losers:
            stored["lose shapes"] = list(self.shape_losers)
        return stored


def _location(stored: list[str] | None) -> Location | None:
    match stored:
        case [path, line] if line.isdecimal():
            return Location(path, int(line))
    return None
