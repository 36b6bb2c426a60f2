"""What tf2onnx has printed, from its first release on."""

import re
from collections.abc import Iterator

from bot.converters.common.exceptions import TRACEBACK_LENGTH, exception_after
from bot.converters.common.messages import (
    OP,
    Logs,
    Mention,
    leftover_tensorflow_ops,
    matches,
    named,
    quoted,
    tensorflow_errors,
)
from bot.core.graph import TFLITE_PREFIX
from bot.core.registry import Registry
from bot.definitions import op_names

# Tensorflow op [net/Erfc: Erfc] is not supported
NO_HANDLER = r"[Tt]ensor[Ff]low op \[(?P<node>[\s\S]{0,600}?): (?P<op>[\w>\n]{1,100}+)\] is not sup"
NO_HANDLER_RAISED = r"tensorflow op\s(?P<op>[A-Z_]\w{0,99}+)\sis not supported"  # in early releases
CARRIES_ON = "The converter may still have written a model, but onnxruntime will refuse to load it."
# A node's summary is printed as it is or as a repr, and the handler's class only since 1.6.
HANDLER_FAILED = (
    r"Failed to convert node '?(?P<node>[^\s']{1,600}+)'? "
    r"(?:\(fct=<bound method (?P<handler>\w{1,80}+)?[^()]{0,300}\))?"
    rf"""(?: ['"]?OP={OP})?"""
)
# OP=TopK, and on the next line Name=net/TopKV2
SUMMARY = rf"""(?m)^['"]?OP={OP}(?:\\n|\s)Name=(?P<node>[^\s\\]{{1,600}}+)"""
# ERROR:tf2onnx:node resize/ResizeBilinear: exception get tensor value: size must be Const, before 1.5
HANDLER_FAILED_EARLY = r"ERROR:tf2onnx:node (?P<node>[^\s:]{1,600}+): exception (?P<error>.{1,300})"
UNREADABLE_NODE = rf"""pass1 convert failed for name: "(?P<node>[^"]{{1,600}}+)" op: "{OP}\""""
# ValueError: StridedSlice: only strides=1 is supported
REFUSAL = rf"Error: (?P<error>{OP}(?::? attribute\s|: only\s|\sis not supported to convert).{{1,200}})"
# "unsupported for opset < 11", "not supported until opset 12", "Opset 13 is required"
ASKED_OPSET = r"(?:opset ?< ?|until opset |[Oo]pset (?=\d\d? (?:is )?(?:required|needed)))(\d\d?)\b"
# "in version_9" of a frame, or "<bound method TopKV2.version_1"
HANDLER_VERSION = re.compile(r"(?:\bin |\w\.)version_(\d\d?)\b")
# ValueError: make_sure failure: non-const default value for PlaceholderWithDefault is not supported.
REFUSED_USE = rf"Error: (?P<error>make_sure failure: .{{1,100}}?\sfor\s{OP}\sis not supported)"
# Handlers that rename their node themselves before they refuse it. The registry has those that a decorator renames.
RENAMED_BY_HANDLER = {
    "Add": ("BiasAdd",),
    "BatchNormalization": ("FusedBatchNormV3", "FusedBatchNorm", "FusedBatchNormV2"),
    "Clip": ("ClipByValue", "Relu6"),
    "Concat": ("ConcatV2",),
    "Conv": ("Conv2D", "Conv3D", "DepthwiseConv2dNative"),
    "ConvTranspose": ("Conv2DBackpropInput", "Conv3DBackpropInputV2"),
    "Expand": ("BroadcastTo", "Fill"),
    "Gather": ("GatherV2", "OneHot"),
    "MatMul": ("BatchMatMulV2", "BatchMatMul", "BatchMatMulV3"),
    "NonZero": ("Where",),
    "Resize": ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"),
    "Split": ("SplitV", "Unpack"),
    "Unsqueeze": ("ExpandDims",),
    "Upsample": ("ResizeBilinear", "ResizeNearestNeighbor"),
    "Where": ("SelectV2", "Select"),
}
# Python functions whose name, which becomes the node's, is not their op's.
NODE_NAMES = {"depthwise": "DepthwiseConv2dNative", "conv3dtranspose": "Conv3DBackpropInputV2", "unstack": "Unpack"}


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    """tf2onnx logs a TensorFlow Lite op in the same words as a TensorFlow one. Only the prefix tells."""
    for mention in _mentions(text, registry):
        if mention.op.startswith(TFLITE_PREFIX):
            mention = mention._replace(framework="tflite")
        yield mention


def _mentions(text: str, registry: Registry) -> Iterator[Mention]:
    tally = quoted("(?:Unsupported ops|onnx unmapped) :", text, "missing", "tensorflow")
    for mention in (*named(NO_HANDLER, text, "missing", "tensorflow"), *tally):
        yield mention._replace(warning=CARRIES_ON)
    yield from named(NO_HANDLER_RAISED, text, "missing", "tensorflow")
    yield from _failed_handlers(text, registry)
    yield from _failed_in_early_releases(text)
    yield from named(UNREADABLE_NODE, text, "refused", "tensorflow")
    for pattern in (REFUSAL, REFUSED_USE):
        yield from (m for m in named(pattern, text, "refused", "tensorflow") if m.op in op_names("tensorflow"))
    yield from tensorflow_errors(text)
    yield from leftover_tensorflow_ops(text)


def _failed_handlers(text: str, registry: Registry) -> Iterator[Mention]:
    renamed = {name: list(ops) for name, ops in RENAMED_BY_HANDLER.items()}
    for name, handlers in registry.handlers.items():
        for target in filter(None, {handler.target_op for handler in handlers}):
            renamed.setdefault(target, []).append(name)
    nodes, ops = set(), set()
    # A summary alone may be anyone's debugging output: it counts if a traceback follows.
    for match in (*matches(HANDLER_FAILED, text), *matches(SUMMARY, text.rpartition("Traceback")[0])):
        node = match["node"]
        op = _original_op(match["op"], match.groupdict().get("handler"), node, renamed)
        if op is None or node in nodes:
            continue
        nodes.add(node)
        if op not in ops:
            ops.add(op)
            error, opset = exception_after(text, match.end()), _handler_opset(text, match.start())
            yield Mention(op, "refused", "tensorflow", node=node, error=error, handler_opset=opset)


def _failed_in_early_releases(text: str) -> Iterator[Mention]:
    """These logged the node alone, so only its name tells its op."""
    for match in matches(HANDLER_FAILED_EARLY, text):
        op = _original_op(shown=None, handler=None, node=match["node"], renamed={})
        op = op or NODE_NAMES.get(match["node"].rpartition("/")[2])
        if op:
            yield Mention(op, "refused", "tensorflow", node=match["node"], error=match["error"])


def _handler_opset(text: str, position: int) -> int | None:
    """The outermost frame counts, since one version of a handler may call another."""
    if frame := HANDLER_VERSION.search(text, position, position + TRACEBACK_LENGTH):
        return int(frame[1])
    return None


def _original_op(shown: str | None, handler: str | None, node: str, renamed: dict[str, list[str]]) -> str | None:
    """The TensorFlow op of a node that may have its ONNX name by the time that it is logged."""
    defined = op_names("tensorflow")
    # TensorFlow names a node after its op, unless it is told otherwise.
    by_name = re.sub(r"_\d{1,9}$", "", node.rpartition("/")[2])
    if shown is None:
        return next((op for op in (handler, by_name) if op in defined), None)
    candidates = [op for op in (shown, *renamed.get(shown, ())) if op in defined]
    scope = by_name.replace("_", "").lower()
    by_node = [op for op in candidates if op.lower() == scope or op == NODE_NAMES.get(scope)]
    if handler and handler in candidates and not any(op.startswith(handler) for op in (shown, *by_node)):
        return handler
    if handler is None and shown in ("Concat", "TopK"):  # TensorFlow 1.0 replaced both
        return f"{shown}V2"
    if shown.startswith(TFLITE_PREFIX):
        return shown
    return next((op for op in (*by_node, *candidates, by_name) if op in defined), None)


LOGS = Logs(
    names=r"tf2onnx|tensorflow-onnx",
    mentions=mentions,
    frameworks=lambda text: ("tensorflow", "tflite"),
    banners={
        "version": r"onnx=[\w.]{1,20}, (?:opset=\d{1,2}, )?tf2?onnx=(\d[\w.]{2,20})",
        "opset": r"(?:Using opset <onnx, |onnx=[\w.]{1,20}, opset=)(\d{1,2})\b",
    },
    options={
        "inputs": r"--inputs[\s=]([^\s-]\S{0,2000})",
        "outputs": r"--outputs[\s=]([^\s-]\S{0,2000})",
        "signature": r"--signature_def[\s=]([^\s-]\S{0,200})",
        "extra_opsets": r"--extra_opset[\s=]['\"]?([\w.]{1,99}:\d{1,4}(?:,[\w.]{1,99}:\d{1,4}){0,9})",
        "custom_ops": r"--custom-ops[\s=]([^\s-]\S{0,2000})",
        "ignore_default": r"--ignore_default[\s=]([^\s-]\S{0,2000})",
        "use_default": r"--use_default[\s=]([^\s-]\S{0,2000})",
    },
    command=r"tf2onnx[./]convert(?:\.py)?",
    minded_options=(
        "--input --graphdef --saved-model --checkpoint --keras --tflite --output --inputs --outputs --opset "
        "--signature_def --extra_opset --custom-ops --ignore_default --use_default --large_model --rename-inputs "
        "--rename-outputs --use-graph-names --output_frozen_graph --verbose -v --debug"
    ),
    model_formats={
        "saved_model": r"--saved-model\b",
        "graphdef": r"--(?:graphdef|input)[\s=]",
        "metagraph": r"--checkpoint\b",
        "tflite": r"--tflite[\s=]",
    },
    opset_advice=lambda opset: f"`--opset {opset}` (in Python, `opset={opset}`)",
    words="Tensorflow tensorflow supported Unsupported Counter registered convert Failed Name not is op ops OP node",
    asked_opset=ASKED_OPSET,
    oldest_opset=7,
    extra_opset_advice=lambda domain, version: (
        f"Convert with `--extra_opset {domain}:{version}`. Your runtime then needs its own kernels for it."
    ),
    request_heading="New Operator|Describe the operator",
    refusals=r"Error: (?:make_sure failure|get tensor value):|Failed to convert node",
)
