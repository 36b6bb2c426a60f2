"""The rewriters that replace a pattern of ops. Those that only merge supported ops change no verdict."""

import math
from collections.abc import Callable, Sequence

from bot.converters.tf2onnx.loading import grouped
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.findings import Finding
from bot.core.graph import Node
from bot.core.registry import Registry
from bot.inference.tensorflow import is_complete

Match = dict[str | None, Node]
EYE_OPSET = 9
QUANTIZE_OPSET, PER_CHANNEL_OPSET = 10, 13


def rewrite_patterns(scope: Scope, stages: Stages, opset: int) -> None:
    present = {node.op for node in scope.nodes}
    for name, (trigger, rewrite) in _REWRITERS.items():
        if present.isdisjoint(trigger.split()) or (name == "eye" and opset < EYE_OPSET):
            continue
        for pattern in stages.patterns.get(name, ()):
            for root in scope.of_type(*pattern.ops):
                if match := scope.match(pattern, root):
                    rewrite(scope, root, match)


def quantization_findings(scope: Scope, registry: Registry, stages: Stages, opset: int) -> list[Finding]:
    """The quantisation rewriter takes every such node, and fails on some."""
    nodes = scope.of_type(*(op for op in registry.builtins if op.startswith("Quantize")))
    findings = []
    if opset < QUANTIZE_OPSET:
        message = f"it becomes `QuantizeLinear`, which ONNX has only from opset {QUANTIZE_OPSET}"
        findings += grouped(nodes, "runtime", message, "Convert with that opset or a later one.")
    if (source := stages.places.get("quantize_axis")) and opset < PER_CHANNEL_OPSET:
        per_channel = (node for node in nodes if isinstance(axis := node.attrs.get("axis"), int) and axis != -1)
        message = f"attribute `axis` needs opset {PER_CHANNEL_OPSET}"
        findings += grouped(
            per_channel, "constraint", message=message, advice="Convert with that opset or a later one.", source=source
        )
    if source := stages.places.get("quantize_range"):
        ranged = (node for node in nodes if node.attrs.get("range_given") is True)
        computed = (n for n in ranged if any(scope.tensor(end).constant is False for end in scope.sources(n)[1:3]))
        findings += grouped(
            computed,
            "constraint",
            message="a given range must be constant",
            advice="Use constants for it.",
            source=source,
        )
    return findings


def fused_findings(scope: Scope, registry: Registry) -> list[Finding]:
    """A fused op is split into the ops that it lists, and not every one of those has a handler."""
    nodes = scope.of_type(*(op for op in registry.builtins if op.startswith("_Fused")))
    lists = ((node, steps) for node in nodes if isinstance(steps := node.attrs.get("fused_ops"), list))
    parts = (Node(node.name, step) for node, steps in lists for step in steps if isinstance(step, str))
    missing = (part for part in parts if not registry.supports(part.op))
    return grouped(missing, "unsupported", "no handler for this step of a fused op", "Export the graph unfused.")


def _transpose(scope: Scope, root: Node, _: Match) -> None:
    """The default permutation, computed from the input's rank, becomes an attribute."""
    scope.rewrite(root, root.inputs[:1])


def _random_uniform(scope: Scope, root: Node, match: Match) -> None:
    if noise := match.get("RandomUniform"):
        scope.rewrite(root, noise.inputs)


def _random_normal(scope: Scope, root: Node, match: Match) -> None:
    noise = match.get("RandomStandardNormal")
    if noise and (scope.source(noise, 0, "Shape") or is_complete(scope.tensor(root).shape)):
        scope.rewrite(root, noise.inputs)


def _dropout(scope: Scope, root: Node, match: Match) -> None:
    scaled = match.get("input2")
    factors = scope.values(scope.source(scaled, 0)) or scope.values(scope.source(scaled, 1))
    match scope.values(match.get("input3")), factors:
        case (float(rate),), (float(factor),) if scaled and math.isclose(factor * (1 - rate), 1, rel_tol=1e-5):
            scope.rewrite(root, scaled.inputs)


def _eye(scope: Scope, root: Node, match: Match) -> None:
    smaller = match.get("Minimum") or scope.source(match.get("Cast"), 0, "Minimum")
    if smaller and scope.values(match.get("fill_value")) in ((1,), None):
        scope.rewrite(root, smaller.inputs)


def _conv_dilations(scope: Scope, root: Node, match: Match) -> None:
    """A convolution between SpaceToBatchND and BatchToSpaceND becomes a dilated one."""
    start, convolution = match.get("SpaceToBatchND"), match.get("conv")
    if not start or not convolution or convolution.attrs.get("padding") != "VALID":
        return
    paddings = scope.source(start, 2)
    if all(scope.source(node, 2, "Const") for node in (start, root)) or _pads_only_to_fit(scope, paddings):
        for node in (start, root):
            scope.rewrite(node, node.inputs[:1])


def _pads_only_to_fit(scope: Scope, paddings: Node | None) -> bool:
    """Whether computed paddings are those of a "VALID" convolution: a remainder, with nothing added to it."""
    for _ in range(8):
        if paddings and paddings.op in ("Concat", "ConcatV2", "ExpandDims", "Identity", "Pack", "StridedSlice"):
            paddings = next((node for node in scope.sources(paddings) if node.op != "Const"), None)
    if paddings and paddings.op in ("Add", "AddV2"):
        terms: Sequence[Node | None] = scope.sources(paddings)
    else:
        terms = [paddings]
    match [node for node in terms if set(scope.values(node) or ()) != {0}]:
        case [Node(op="FloorMod")]:
            return True
    return False


# In tf2onnx's order, each with the ops that a graph must have for it to matter.
_REWRITERS: dict[str, tuple[str, Callable[[Scope, Node, Match], None]]] = {
    "transpose": ("Range", _transpose),
    "random_uniform": ("RandomUniform", _random_uniform),
    "random_uniform_fold_const": ("RandomUniform", _random_uniform),
    "random_normal": ("RandomStandardNormal", _random_normal),
    "dropout": ("RandomUniform", _dropout),
    "conv_dilations": ("SpaceToBatchND", _conv_dilations),
    "eye": ("MatrixDiag MatrixDiagV3 MatrixSetDiag MatrixSetDiagV3", _eye),
}
