"""The test case that repeats a node of the reporter's model, with seeded data in place of its inputs and weights.

The node is a stranger's. Attributes are taken by the names in the op's definition, and every value is checked to be a
number, a dtype of the converter's list or a short word.
"""

import math
from collections.abc import Collection
from typing import Any

from bot.core.examples import InputExample, NodeExample
from bot.core.text import code
from bot.definitions.types import Argument, OpDefinition
from bot.drafting.onnx.cases import Case, Input
from bot.drafting.reported import UnrepeatableError, check_size, checked_scalar, sizes_in_test

MAX_OUTPUTS = 16


def reported_case(definition: OpDefinition, example: NodeExample, dtypes: Collection[str]) -> Case:
    check_size(example)
    arguments = _arguments(definition, len(example.inputs))
    inputs = [_input(argument, tensor, dtypes) for argument, tensor in zip(arguments, example.inputs, strict=True)]
    if type(example.outputs) is not int or not 1 <= example.outputs <= MAX_OUTPUTS:
        raise UnrepeatableError(f"it has more than {MAX_OUTPUTS} outputs")
    open_axes = {
        index: [axis for axis, size in enumerate(tensor.shape) if size is None]
        for index, tensor in enumerate(example.inputs)
        if tensor.shape and None in tensor.shape and not tensor.is_constant
    }
    return Case(
        inputs=inputs,
        attributes=_attributes(definition, example),
        outputs=example.outputs,
        open_axes=open_axes,
        remark="A node of the reported model, with seeded data.",
    )


def _arguments(definition: OpDefinition, count: int) -> list[Argument]:
    """One for each of the node's inputs. Only ONNX's last argument can be a list."""
    arguments = list(definition.inputs)
    if arguments and arguments[-1].variadic:
        arguments += arguments[-1:] * count
    if len(arguments) < count:
        raise UnrepeatableError("its inputs cannot be matched to those of the op's definition")
    return arguments[:count]


def _input(argument: Argument, tensor: InputExample, dtypes: Collection[str]) -> Input | None:
    if tensor.is_absent:
        return None
    sizes = sizes_in_test(tensor)
    if not isinstance(tensor.dtype, str) or tensor.dtype not in dtypes or tensor.dtype == "string":
        raise UnrepeatableError("it has a dtype that is not known, or that a test cannot feed")
    given = Input(dtype=tensor.dtype, shape=sizes, constant=bool(tensor.is_constant))
    if tensor.values is None or len(tensor.values) != math.prod(sizes) or 0 in sizes:
        return given._replace(bounds=_bounds(argument, given))
    if not all(isinstance(value, int | float) for value in tensor.values):
        raise UnrepeatableError("one of its constants is not made of numbers")
    return given._replace(values=_nested(list(tensor.values), sizes))


def _bounds(argument: Argument, given: Input) -> list[float]:
    """A range in which the op is defined, and in which rounding errors do not grow."""
    name = argument.name.lower()
    if given.dtype in ("int8", "uint8"):
        # onnxruntime wants one zero point for all channels, and on some processors it saturates larger products.
        return [0, 0] if "zero_point" in name else [0, 63]
    if not given.dtype.startswith("float"):
        return [0, 1]  # wider integers are mostly indices, and these two are in range for nearly any axis
    if "scale" in name or "var" in name:
        return [0.01, 0.1]
    if given.constant and given.shape:
        limit = round(1 / math.sqrt(given.shape[-1] or 1), 4)  # as weights are initialized
        return [-limit, limit]
    return [-1, 1]


def _nested(values: list[Any], sizes: list[int]) -> Any:
    if not sizes:
        return values[0]
    step = len(values) // sizes[0]
    return [_nested(values[start : start + step], sizes[1:]) for start in range(0, len(values), step)]


def _attributes(definition: OpDefinition, example: NodeExample) -> dict[str, Any]:
    defined = {attribute.name for attribute in definition.attributes if attribute.type != "graph"}
    if not example.attrs.keys() <= defined:
        raise UnrepeatableError(f"it has an attribute that opset {definition.since} of the op lacks")
    attributes: dict[str, Any] = {}
    for attribute in definition.attributes:
        value = example.attrs.get(attribute.name)
        if value is None and attribute.required:
            raise UnrepeatableError(f"its attribute {code(attribute.name)} is not a plain value")
        if value is None or value == attribute.default or value in ((), []):
            continue
        if isinstance(value, list | tuple):
            attributes[attribute.name] = [checked_scalar(item) for item in value]
        else:
            attributes[attribute.name] = checked_scalar(value)
    return attributes
