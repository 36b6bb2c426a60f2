"""One call of a TensorFlow op, as pieces of source that each converter's test template puts in its own idiom."""

from collections.abc import Mapping
from typing import NamedTuple

from bot.core.graph import Shape
from bot.definitions.types import OpDefinition
from bot.drafting.writing import wrapped


class Feed(NamedTuple):
    """An input that the model gets at run time."""

    variable: str
    value: str  # the source of a NumPy array
    dtype: str
    shape: Shape | None = None  # as the converter is to see it, with None for an unknown size; None if all are known


class OpCall(NamedTuple):
    definition: OpDefinition
    feeds: tuple[Feed, ...]
    arguments: Mapping[str, str]  # the source of each keyword's value, which may name a feed or a constant
    constants: Mapping[str, str] = {}  # arrays by variable, made once since a test builds its graph more than once

    @property
    def expression(self) -> str:
        arguments = (f"{keyword}={value}" for keyword, value in self.arguments.items())
        return wrapped(f"tf.raw_ops.{self.definition.name}(", arguments, ")")

    @property
    def has_unknown_sizes(self) -> bool:
        return any(feed.shape is not None for feed in self.feeds)

    @property
    def has_one_output(self) -> bool:
        outputs = self.definition.outputs
        return len(outputs) == 1 and not outputs[0].variadic
