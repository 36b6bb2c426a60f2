"""The layout of a TensorFlow Lite file, from a snapshot of its schema (scripts/snapshot_tflite.py).

In memory, a table is a `Record`: a dict of the fields that the file stores. An enum is its member's name, or its number
if the snapshot is too old to know it. A union `x` has the name of its table in `x_type`. A vector of bytes is `bytes`.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from flatbuffers import number_types

Record = dict[str, Any]

ROOT = "Model"
OMITTED = -1  # in place of a tensor's index
OPTIONS_FIELDS = ("builtin_options", "builtin_options_2")  # the unions that hold an operator's options
REMOVED_OFFSET = 1  # of a buffer that lay after the flatbuffer. The schema counts only higher offsets as real.
NUMBER_FLAGS = {
    "bool": number_types.BoolFlags,
    "int8": number_types.Int8Flags,
    "uint8": number_types.Uint8Flags,
    "int16": number_types.Int16Flags,
    "uint16": number_types.Uint16Flags,
    "int32": number_types.Int32Flags,
    "uint32": number_types.Uint32Flags,
    "int64": number_types.Int64Flags,
    "uint64": number_types.Uint64Flags,
    "float32": number_types.Float32Flags,
    "float64": number_types.Float64Flags,
}


@dataclass(frozen=True, slots=True)
class Skipped:
    """Stands for a vector of weights that was not read."""

    length: int

    def __len__(self) -> int:
        return self.length


class Field(NamedTuple):
    name: str
    slot: int
    type: str  # a key of NUMBER_FLAGS, "string", or the name of an enum, a union or a table
    number: str | None = None  # how a number or an enum is stored
    members: tuple[str, ...] = ()  # of an enum, by number
    is_vector: bool = False
    is_union: bool = False
    default: Any = 0

    @property
    def names_subgraphs(self) -> bool:
        """Whether an option is the index of a subgraph, or a vector of those."""
        return "subgraph" in self.name or self.name == "called_computations"

    def named(self, number: Any) -> Any:
        if self.members and 0 <= number < len(self.members):
            return self.members[number]
        return number

    def numbered(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.members.index(value)
        return value


@cache
def _snapshot() -> Any:
    return json.loads((Path(__file__).parent.with_name("schemas") / "tflite.json").read_bytes())


def members(enum: str) -> tuple[str, ...]:
    return tuple(_snapshot()["enums"][enum]["names"])


@cache
def fields(table: str) -> tuple[Field, ...]:
    """A deprecated field keeps its slot, and a union takes two: its type, then its table."""
    unions = _snapshot()["unions"]
    result, slot = [], 0
    for stated in _snapshot()["tables"].get(table, ()):
        name, kind = stated["name"], stated["type"]
        if kind in unions:
            result.append(Field(f"{name}_type", slot, kind, number="uint8", members=tuple(unions[kind])))
            slot += 1
            result.append(Field(name, slot, kind, is_union=True))
        elif not stated.get("is_deprecated"):
            result.append(_plain_field(stated, slot))
        slot += 1
    return tuple(result)


def _plain_field(stated: Any, slot: int) -> Field:
    kind = stated["type"]
    field = Field(
        stated["name"], slot, kind, is_vector=stated.get("is_vector", False), default=stated.get("default", 0)
    )
    if kind in NUMBER_FLAGS:
        return field._replace(number=kind)
    if enum := _snapshot()["enums"].get(kind):
        return field._replace(number=enum["type"], members=members(kind))
    return field


@cache
def defaults(table: str) -> Record:
    """What the numbers and enums of a table are where a file leaves them out."""
    return {
        field.name: field.named(NUMBER_FLAGS[field.number].py_type(field.default))
        for field in fields(table)
        if field.number and not field.is_vector
    }
