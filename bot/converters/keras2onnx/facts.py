"""What is read of a keras2onnx release besides its handlers."""

from collections.abc import Mapping
from typing import NamedTuple, Self


class Facts(NamedTuple):
    layers: frozenset[str]  # the names of the Keras classes that it converts whole

    @classmethod
    def from_facts(cls, facts: Mapping[str, list[str]]) -> Self:
        return cls(layers=frozenset(facts.get("layers", ())))

    def to_facts(self) -> dict[str, list[str]]:
        return {"layers": sorted(self.layers)}
