"""The call that repeats a node of the reporter's model, with seeded data in place of its inputs and weights.

The node is a stranger's. Every name in the call comes from the op's definition, and every value is written anew from a
number, a dtype of a fixed list or a short word.
"""

import math
from collections.abc import Iterator
from typing import Any

from bot.core.examples import InputExample, NodeExample
from bot.core.text import code
from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.drafting.reported import UnrepeatableError, check_size, checked_scalar, sizes_in_test
from bot.drafting.tensorflow.arguments import DTYPES, keyword_of, numpy_type, settable_attributes, variables
from bot.drafting.tensorflow.calls import Feed, OpCall
from bot.drafting.writing import literal, wrapped

FEEDABLE = {*DTYPES, "uint16", "uint32", "uint64"} - {"complex64"}  # onnxruntime has no complex tensors


def reported_call(definition: OpDefinition, example: NodeExample) -> OpCall:
    check_size(example)
    # With nothing but constants, the converter would fold the op away.
    must_feed_first = all(tensor.is_constant for tensor in example.inputs)
    feeds: list[Feed] = []
    constants: dict[str, str] = {}
    arguments: dict[str, str] = {}
    for argument, tensors in _by_argument(definition, example):
        sources = []
        for index, tensor in enumerate(tensors):
            variable = variables(definition)[argument.name]
            if argument.variadic:
                variable += str(index)
            if tensor.is_constant and (feeds or not must_feed_first):
                constants[variable] = _array(tensor)
            else:
                feeds.append(_feed(variable, tensor))
            sources.append(variable)
        arguments[keyword_of(definition, argument.name)] = ", ".join(sources)
        if argument.variadic:
            arguments[keyword_of(definition, argument.name)] = f"[{', '.join(sources)}]"
    for attribute in settable_attributes(definition):
        value = example.attrs.get(attribute.name, attribute.default)
        if attribute.required or value != attribute.default:
            arguments[keyword_of(definition, attribute.name)] = _attribute(attribute, value)
    return OpCall(definition=definition, feeds=tuple(feeds), arguments=arguments, constants=constants)


def _by_argument(definition: OpDefinition, example: NodeExample) -> Iterator[tuple[Argument, list[InputExample]]]:
    """A list of tensors gets the inputs that the other arguments leave over."""
    lists = sum(argument.variadic for argument in definition.inputs)
    list_length = len(example.inputs) - len(definition.inputs) + lists
    if lists > 1 or list_length < 0 or (list_length and not lists):
        raise UnrepeatableError("its inputs cannot be matched to those of the op's definition")
    remaining = list(example.inputs)
    for argument in definition.inputs:
        count = list_length if argument.variadic else 1
        yield argument, remaining[:count]
        del remaining[:count]


def _feed(variable: str, tensor: InputExample) -> Feed:
    value = _array(tensor)
    shape = None
    if tensor.shape and None in tensor.shape:
        shape = tuple(tensor.shape)
    return Feed(variable=variable, value=value, dtype=_dtype(tensor.dtype), shape=shape)


def _array(tensor: InputExample) -> str:
    dtype, sizes = _dtype(tensor.dtype), sizes_in_test(tensor)
    if tensor.values is not None and len(tensor.values) == math.prod(sizes):
        if not sizes:
            return f"np.array({_scalar(tensor.values[0])}, {numpy_type(dtype)})"
        source = wrapped("np.array([", map(_scalar, tensor.values), f"], {numpy_type(dtype)})")
        if len(sizes) > 1:
            source += f".reshape({sizes})"
        return source
    if dtype == "string":
        return f'np.full({sizes}, "a b", object)'
    if dtype.startswith("float"):
        return f"np.random.uniform(-1, 1, {sizes}).astype({numpy_type(dtype)})"
    if dtype in ("int8", "uint8"):
        return f"np.random.randint(0, 128, {sizes}).astype({numpy_type(dtype)})"
    # Wider integers are mostly indices, and these two are in range for nearly any axis.
    return f"np.random.randint(0, 2, {sizes}).astype({numpy_type(dtype)})"


def _dtype(dtype: object) -> str:
    if not isinstance(dtype, str) or dtype not in FEEDABLE:
        raise UnrepeatableError("it has a dtype that is not known, or that a test cannot feed")
    return dtype


def _attribute(attribute: Attribute, value: Any) -> str:
    if attribute.type == "type":
        return numpy_type(_dtype(value))
    if attribute.type == "list(type)" and isinstance(value, list | tuple):
        return f"[{', '.join(numpy_type(_dtype(item)) for item in value)}]"
    if isinstance(value, list | tuple):
        return wrapped("[", ("None" if item is None else _scalar(item) for item in value), "]")
    if value is None:
        raise UnrepeatableError(f"its attribute {code(attribute.name)} is not a plain value")
    return _scalar(value)


def _scalar(value: object) -> str:
    return literal(checked_scalar(value))
