"""One node of a model, reduced to what a test needs in order to repeat it. It holds no names and no learned weights."""

from typing import Any, NamedTuple

from bot.core.graph import Scalar, Shape


class InputExample(NamedTuple):
    dtype: str | None
    shape: Shape | None
    is_constant: bool = False
    values: tuple[Scalar, ...] | None = None  # only of a constant that is a setting, such as an axis
    is_absent: bool = False  # an optional input that an ONNX node leaves out


class NodeExample(NamedTuple):
    """It comes from a stranger's model, perhaps through JSON, so whoever writes code from it checks every part."""

    inputs: tuple[InputExample, ...]
    attrs: dict[str, Any]  # scalars and lists of them
    outputs: int = 1
