"""Reads the ONNX files that tf2onnx and keras2onnx write. Both leave a node that they cannot convert as it is."""

from functools import partial

from bot.converters.common.leftovers import Leftover
from bot.core.findings import Finding
from bot.core.graph import TFLITE_PREFIX, Framework, Model, Node
from bot.core.grouping import Groups
from bot.core.text import code
from bot.definitions import definition
from bot.definitions.age import newest_opset
from bot.models.elements import text

RUNTIME = "onnxruntime"

_WRITERS = ("tf2onnx", "keras2onnx")
_TENSORFLOW_DOMAIN = "ai.onnx.converters.tensorflow"  # of the ops that `--custom-ops` passes through
# onnxruntime has these in ONNX's own domain, although ONNX does not define them.
_OF_THE_RUNTIME = frozenset(
    {"Affine", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill", "ImageScaler", "ParametricSoftplus", "Scale"}
    | {"ScaledTanh", "SimplifiedLayerNormalization", "MemcpyFromHost", "MemcpyToHost"}
)


def is_result(model: Model) -> bool:
    """A later tool, such as a quantiser, may put its own name on the file, but leaves the graph's name and its ops."""
    if model.framework != "onnx":
        return False
    if text(model.proto.producer_name) in _WRITERS or model.graph.name in _WRITERS:
        return True
    return any(definition(leftover.framework, leftover.op) for leftover in leftovers(model))


def writer_version(model: Model) -> str | None:
    if text(model.proto.producer_name) not in _WRITERS:
        return None
    return text(model.proto.producer_version).partition(" ")[0] or None  # as in "1.16.1 15c810"


def leftovers(model: Model) -> list[Leftover]:
    return [Leftover(node, node.op, _framework(node.op)) for node in model.graph.walk() if _is_leftover(node, model)]


def _framework(op: str) -> Framework:
    if op.startswith(TFLITE_PREFIX):
        return "tflite"
    return "tensorflow"


def _is_leftover(node: Node, model: Model) -> bool:
    if f"{node.domain}:{node.op}" in model.functions:
        return False
    if node.domain:
        return node.domain == _TENSORFLOW_DOMAIN
    if node.op in _OF_THE_RUNTIME or definition("onnx", node.op, model.opsets.get(""), ""):
        return False
    if definition(_framework(node.op), node.op):  # ONNX may have an op of that name too, at a later opset
        return True
    return definition("onnx", node.op) is None and not _is_too_new(model)


def _is_too_new(model: Model) -> bool:
    """Such a model may have ops and attributes that the snapshot of ONNX's schemas lacks."""
    return model.opsets.get("", 0) > newest_opset()


def runtime_refusals(model: Model) -> list[Finding]:
    """A handler that fails on an op whose name ONNX shares leaves TensorFlow's attributes on it."""
    if _is_too_new(model):
        return []
    groups = Groups()
    for node in model.graph.walk():
        schema = None
        if not node.domain:
            schema = definition("onnx", node.op, model.opsets.get(""), "")
        if schema is None:
            continue
        stray = node.attrs.keys() - {attribute.name for attribute in schema.attributes}
        if names := sorted(name for name in stray if not name.startswith("__")):  # ONNX's checker passes over those
            groups.add((node.op, names[0]), node, partial(_stray_attribute, node.op, names[0]))
    return groups.findings()


def _stray_attribute(op: str, name: str) -> Finding:
    return Finding(
        op=op,
        kind="runtime",
        status="violated",
        nodes=(),
        message=f"ONNX's {code(op)} has no attribute {code(name)} at this opset",
        advice="Its handler may have failed halfway. Scan the original model, or look for an error in the log.",
    )
