"""Answers a scrubber's questions about one model, and records what stays."""

from collections import defaultdict
from typing import Any

from bot.core.graph import Model, Tensor
from bot.models.formats import FORMATS
from bot.models.scrubbing import OpVersions
from bot.strip import constants, settings


class Ledger:
    def __init__(self, model: Model) -> None:
        self._kept = constants.kept_constants(model)
        self.constants: dict[Tensor, list[str]] = defaultdict(list)  # with their names
        self.attributes: dict[str, set[str]] = defaultdict(set)  # by name, each value's repr
        self.removed = 0

    def keeps_constant(self, name: str, tensor: Tensor, is_fill_value: bool = False) -> bool:
        keep = (name, tensor) in self._kept or (is_fill_value and constants.is_plain(tensor))
        if keep:
            self.constants[tensor].append(name)
        return keep

    def keeps_attribute(self, op: OpVersions, name: str, value: Any) -> bool:
        keep = settings.keeps_attribute(op, name, value)
        if keep:
            self.attributes[name].add(repr(value))
        else:
            self.removed += 1
        return keep

    def count_removed_tensor(self) -> None:
        self.removed += 1


def without_weights(model: Model) -> tuple[bytes, Ledger]:
    """The stripped file, and the record of what is left in it."""
    ledger = Ledger(model)
    return FORMATS[model.format].load_scrubber().scrub(model, ledger), ledger
