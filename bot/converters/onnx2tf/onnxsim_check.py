"""The check with which onnxsim begins. It changes nothing in a model that fails it."""

from typing import NamedTuple

from bot.converters.onnx2tf.folding import CONTAINERS
from bot.core.graph import Model, Node
from bot.core.text import code
from bot.definitions import definition
from bot.definitions.types import Argument
from bot.passes.onnx_pruning import in_order

OFFICIAL_DOMAINS = ("", "ai.onnx.ml")
# ONNX's checker lets these pass although it has no schema for them.
EXPERIMENTAL = frozenset(
    {"ATen", "Affine", "ConstantFill", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill", "ImageScaler"}
    | {"ParametricSoftplus", "Scale", "ScaledTanh"}
)


class OnnxsimLimits(NamedTuple):
    """The newest things that the onnxsim pinned by a major release of onnx2tf can deal with."""

    ir_version: int
    schemas: int  # the opset of its checker
    kernels: int  # the opset of the onnxruntime that it folds with
    constants: tuple[str, ...]  # the attributes of a Constant node that it makes an initializer of


_LIMITS_BEFORE_2 = OnnxsimLimits(ir_version=10, schemas=21, kernels=23, constants=("value",))
_LIMITS = OnnxsimLimits(
    ir_version=13,
    schemas=26,
    kernels=26,
    constants=("value", "value_int", "value_ints", "value_float", "value_floats", "value_string", "value_strings"),
)


def limits_of(version: str | None) -> OnnxsimLimits:
    if version and version.startswith(("0.", "1.")):
        return _LIMITS_BEFORE_2
    return _LIMITS


def rejection(model: Model, version: str | None) -> str | None:
    """Why ONNX's checker rejects the model."""
    graph, limits = model.graph, limits_of(version)
    if model.proto.ir_version > limits.ir_version:
        return f"it reads IR versions up to {limits.ir_version}, and this is {model.proto.ir_version}"
    if model.opsets.get("", 0) > limits.kernels:
        return f"it runs opsets up to {limits.kernels}, and this is {model.opsets['']}"
    for name in (*graph.inputs, *graph.outputs):
        declared = graph.tensors.get(name)
        if declared and declared.shape is None and declared.dtype not in CONTAINERS:
            return f"{code(name)} is declared without a shape"
    if in_order(graph.nodes) != graph.nodes:
        return "the nodes are not in order of execution"
    passed = set()
    for node in graph.walk():
        form = node.op, node.domain, node.layout(), *node.attrs
        if form in passed:
            continue
        passed.add(form)
        if node.domain not in model.opsets:
            return f"the model imports no opset for the domain {code(node.domain)}"
        if reason := _breach_of_schema(node, min(model.opsets[node.domain], limits.schemas)):
            return reason
    return None


def _breach_of_schema(node: Node, opset: int) -> str | None:
    if node.domain not in OFFICIAL_DOMAINS or node.op in EXPERIMENTAL:
        return None
    schema = definition("onnx", node.op, opset, node.domain)
    if schema is None or schema.deprecated:
        return f"it knows no {code(node.op)} at opset {opset}"
    if stray := node.attrs.keys() - {attribute.name for attribute in schema.attributes}:
        return f"it knows no attribute {code(min(stray))} of {code(node.op)}"
    if not _fits(node.inputs, schema.inputs) or not _fits(node.outputs, schema.outputs):
        return f"the inputs or outputs of {code(node.name)} do not fit its op"
    return None


def _fits(names: tuple[str, ...], arguments: tuple[Argument, ...]) -> bool:
    if len(names) > len(arguments) and not (arguments and arguments[-1].variadic):
        return False
    for position, argument in enumerate(arguments):
        is_given = position < len(names) and names[position] != ""
        if not (is_given or argument.optional or argument.variadic):
            return False
    return True
