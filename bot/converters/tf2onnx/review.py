"""The last word on findings, mostly on ops that only wrap or steer others: a handler for them is never the fix."""

from collections.abc import Iterable, Mapping

from bot.converters.tf2onnx.control_flow import LOOP_OPS
from bot.converters.tf2onnx.loading import Obstacle
from bot.converters.tf2onnx.scope import Scope
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Graph
from bot.core.registry import Registry
from bot.core.text import code, listing

_RESIZE_OPSET = 10
_PLUMBING = {"Const", "Identity", "NoOp"}
_EXTRA_RUNTIMES = {"ai.onnx.contrib": "onnxruntime-extensions", "com.microsoft": "onnxruntime"}


def name_extra_opset(finding: Finding, registry: Registry) -> Finding:
    extra = (h for h in registry.handlers.get(finding.op, ()) if h.domain and h.source == finding.source)
    if finding.kind != "unsupported" or (handler := next(extra, None)) is None:
        return finding
    runtime = _EXTRA_RUNTIMES.get(handler.domain, "a runtime that has this domain")
    option = code(f"--extra_opset {handler.domain}:{handler.since}")
    return finding._replace(advice=f"Convert with {option}, and run the result with {runtime}.")


def explain_call(finding: Finding, uninlined: Mapping[str, tuple[Obstacle, Graph]]) -> Finding:
    """`uninlined` gives, for each op that is a call, why it stays and the function that it calls."""
    if finding.op not in uninlined or finding.kind != "unsupported":
        return finding
    obstacle, function = uninlined[finding.op]
    inner_ops = sorted({node.op for node in function.nodes} - _PLUMBING)
    return finding._replace(
        message=f"the call is not inlined, because {obstacle.reason}",
        found=f"it holds {listing(map(code, inner_ops)) or 'no ops'}",
        advice=obstacle.advice,
        needs_handler=False,
    )


def without_idle_upsamples(findings: list[Finding], scopes: Iterable[Scope], opset: int) -> list[Finding]:
    """Below opset 10 a resize becomes an Upsample, which tf2onnx drops if it keeps the size. It needs no kernel."""
    if opset >= _RESIZE_OPSET:
        return findings
    idle = set()
    for scope in scopes:
        for node in scope.of_type("ResizeNearestNeighbor"):
            if not node.inputs:
                continue
            shape = scope.tensors.get(node.inputs[0], UNKNOWN_TENSOR).shape
            if shape and shape[1:3] == scope.values(scope.source(node, 1)):
                idle.add(node.name)
    kept = []
    for finding in findings:
        if finding.op != "ResizeNearestNeighbor" or finding.kind != "runtime":
            kept.append(finding)
        elif nodes := tuple(name for name in finding.nodes if name not in idle):
            kept.append(finding._replace(nodes=nodes))
    return kept


def explain_case(finding: Finding) -> Finding:
    if finding.op not in ("Case", "StatelessCase") or finding.kind != "unsupported":
        return finding
    return finding._replace(
        message="no handler; tf2onnx usually logs it as `_SwitchN` and `Merge`, which Grappler makes of it",
        advice="Write it with `tf.cond`, nested as needed.",
        needs_handler=False,
    )


def one_loop_problem(findings: list[Finding]) -> list[Finding]:
    """Enter, Switch, Merge and their kin are left over together, and none of them wants a handler."""
    parts = [finding for finding in findings if finding.op in LOOP_OPS and finding.kind == "unsupported"]
    if not parts:
        return findings
    merged = parts[0]._replace(
        nodes=tuple(name for part in parts for name in part.nodes),
        message="part of a TensorFlow 1 loop or branch that tf2onnx does not recognise as a whole",
        found=f"left over: {listing(code(part.op) for part in parts)}",
        advice="Build it with `tf.cond` or `tf.while_loop`, and keep `--inputs` and `--outputs` outside it.",
        needs_handler=False,
    )
    return [merged, *(finding for finding in findings if finding not in parts)]
