"""What a converter leaves in its result when it cannot convert a node."""

from typing import NamedTuple

from bot.core.graph import Framework, Node


class Leftover(NamedTuple):
    """A node in a converter's result that still has its op from the original model."""

    node: Node
    op: str  # as the converter's registry spells it
    framework: Framework  # of the original
