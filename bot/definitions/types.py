"""An op's signature, in one form for TensorFlow's op definitions and ONNX's schemas."""

from typing import Any, NamedTuple

from bot.core.graph import Framework


class Argument(NamedTuple):
    name: str
    dtypes: tuple[str, ...] = ()  # the allowed ones, named as in `Tensor.dtype`; empty for any
    type_name: str | None = None  # TensorFlow's type attribute, or ONNX's type parameter
    count_attr: str | None = None  # TensorFlow: the attribute that gives a list's length, or lists its dtypes
    optional: bool = False
    variadic: bool = False


class Attribute(NamedTuple):
    name: str
    type: str  # "int", "float", "string", "bool", "type", "shape", "tensor", "func", "graph", or "list(...)" of one
    required: bool = False
    default: Any = None  # in the form of `Node.attrs`
    allowed: tuple[Any, ...] = ()
    minimum: int | None = None


class OpDefinition(NamedTuple):
    name: str
    framework: Framework
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    attributes: tuple[Attribute, ...]
    domain: str = ""
    since: int | None = None  # ONNX: the opset of this version of the schema
    stateful: bool = False  # TensorFlow: never folded
    function_since: int | None = None  # ONNX: the lowest opset for which the schema has a body made of other ops
    deprecated: bool = False

    @property
    def has_function(self) -> bool:
        return self.function_since is not None
