"""The dtypes of a node's outputs, from the type parameters of its schema and the attributes that override them."""

from functools import cache

from bot.definitions import definition
from bot.definitions.types import Argument, OpDefinition
from bot.inference.onnx.call import Call
from bot.models.onnx import dtype_name

# The attribute that gives the first output's dtype, and the dtype without it: an input's, or a fixed one.
_CHOSEN: dict[str, tuple[str, tuple[int | str, ...]]] = {
    "Cast": ("to", ()),
    "BitCast": ("to", ()),
    "ConstantOfShape": ("value", ("float32",)),
    "QuantizeLinear": ("output_dtype", (2, "uint8")),
    "DequantizeLinear": ("output_dtype", (1,)),
    "Multinomial": ("dtype", ("int32",)),
    **dict.fromkeys(("RandomNormal", "RandomUniform"), ("dtype", ("float32",))),
    **dict.fromkeys(("RandomNormalLike", "RandomUniformLike", "EyeLike", "Bernoulli"), ("dtype", (0,))),
    **dict.fromkeys(
        ("HannWindow", "HammingWindow", "BlackmanWindow", "MelWeightMatrix"), ("output_datatype", ("float32",))
    ),
}
_schema = cache(definition)


def output_dtypes(call: Call) -> list[str | None]:
    node = call.node
    schema = _schema("onnx", node.op, call.opset, node.domain)
    if schema is None or not schema.outputs:
        return []
    dtypes = [_bound(call, schema, _argument(schema.outputs, index)) for index in range(len(node.outputs))]
    if node.op in _CHOSEN and not node.domain:
        dtypes[:1] = [_chosen(call, *_CHOSEN[node.op])]
    return dtypes


def _argument(arguments: tuple[Argument, ...], index: int) -> Argument:
    return arguments[min(index, len(arguments) - 1)]


def _bound(call: Call, schema: OpDefinition, output: Argument) -> str | None:
    """The output's only possible dtype, or that of an input with the same type parameter."""
    if len(output.dtypes) == 1:
        return output.dtypes[0]
    if output.variadic and call.node.op != "Split":  # the lists of Loop, Scan and the like mix dtypes
        return None
    if not schema.inputs or not output.type_name:
        return None
    for index, tensor in enumerate(call.inputs):
        if tensor.dtype and _argument(schema.inputs, index).type_name == output.type_name:
            return tensor.dtype
    return None


def _chosen(call: Call, attribute: str, fallbacks: tuple[int | str, ...]) -> str | None:
    if given := call.attr(attribute):
        if isinstance(given, int):
            return dtype_name(given)
        return getattr(given, "dtype", None)  # a tensor, as in ConstantOfShape
    for fallback in fallbacks:
        if isinstance(fallback, str):
            return fallback
        if call.has(fallback):
            return call.inputs[fallback].dtype
    return None
