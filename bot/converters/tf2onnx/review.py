"""Findings on ops that only wrap or steer others: a handler for them is never the fix."""

from collections.abc import Mapping

from bot.converters.tf2onnx.control_flow import LOOP_OPS
from bot.findings import Finding
from bot.models.graph import Graph
from bot.text import code, listing

_PLUMBING = {"Const", "Identity", "NoOp"}


def explain_call(finding: Finding, uninlined: Mapping[str, tuple[str, Graph]]) -> Finding:
    """`uninlined` gives, for each op that is a call, why it stays and the function that it calls."""
    if finding.op not in uninlined or finding.kind != "unsupported":
        return finding
    reason, function = uninlined[finding.op]
    held = sorted({node.op for node in function.nodes} - _PLUMBING)
    return finding._replace(
        message=f"the call is not inlined, because {reason}",
        found=f"it holds {listing(map(code, held)) or 'no ops'}",
        advice="Export the model with this function's ops in the graph itself; a call needs no handler.",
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
