"""Whether a node breaks its op's definition, so that a rule may well trip over its attributes or values."""

from collections.abc import Sequence
from typing import Any

from bot.core.graph import Node
from bot.definitions.types import Argument, OpDefinition

_ATTRIBUTE_TYPES: dict[str, type | tuple[type, ...]] = {
    "bool": bool,
    "float": (int, float),
    "int": int,
    "shape": (tuple, type(None)),
    "string": str,
    "type": (str, int),
}


def is_malformed(node: Node, op: OpDefinition | None, values: Sequence[tuple[Any, ...] | None]) -> bool:
    """`values` are the known elements of each input."""
    if op is None:
        return True
    types = {attribute.name: attribute.type for attribute in op.attributes}
    if any(attribute.required and attribute.name not in node.attrs for attribute in op.attributes):
        return True
    if not all(name.startswith("_") or _has_type(value, types.get(name)) for name, value in node.attrs.items()):
        return True
    arguments = _by_position(op.inputs, len(node.inputs))
    if arguments is None:
        return True
    return not all(
        (name or argument.optional) and _may_hold(argument, elements or ())
        for name, argument, elements in zip(node.inputs, arguments, values, strict=False)
    )


def _has_type(value: object, name: str | None) -> bool:
    if name is None:
        return False
    if name.startswith("list("):
        return isinstance(value, list) and all(
            _has_type(item, name.removeprefix("list(").removesuffix(")")) for item in value
        )
    if name == "tensor":
        return hasattr(value, "values")
    return isinstance(value, _ATTRIBUTE_TYPES.get(name, object))


def _by_position(arguments: Sequence[Argument], count: int) -> list[Argument] | None:
    """The argument that each input stands for. None if there are too few inputs, or too many."""
    if count < sum(not argument.optional for argument in arguments):
        return None
    for index, argument in enumerate(arguments):
        if argument.variadic:
            return [*arguments[:index], *[argument] * (count - len(arguments)), *arguments[index:]]
    if count > len(arguments):
        return None
    return list(arguments[:count])


def _may_hold(argument: Argument, elements: tuple[Any, ...]) -> bool:
    kinds = {type(element) for element in elements}
    if str in kinds:
        return "string" in argument.dtypes or not argument.dtypes
    if float in kinds:
        return not argument.dtypes or any("float" in dtype for dtype in argument.dtypes)
    return True
