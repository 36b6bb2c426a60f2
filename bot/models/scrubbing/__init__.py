"""Writes a model back without its weights. These modules know the formats, and ask a `Keeper` which values stay."""

from typing import Any, Protocol

from bot.core.graph import Tensor
from bot.definitions.types import OpDefinition

OpVersions = tuple[OpDefinition, ...]  # empty for a custom op


class Keeper(Protocol):
    """Decides which values stay, and records them for the user to read."""

    def keeps_constant(self, name: str, tensor: Tensor, is_fill_value: bool = False) -> bool: ...

    def keeps_attribute(self, op: OpVersions, name: str, value: Any) -> bool: ...

    def count_removed_tensor(self) -> None: ...
