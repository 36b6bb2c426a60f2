"""What onnxruntime cannot run in an ONNX model as it was given. A converter's own output is judged by its guards."""

from __future__ import annotations

from functools import partial

from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR
from bot.core.grouping import Groups
from bot.core.prepared import Site
from bot.definitions.kernels import refusal


def check_runtime(sites: list[Site], opset: int | None) -> list[Finding]:
    groups = Groups()
    for node, tensors, _ in sites:
        if node.domain or not node.inputs or opset is None:
            continue
        inputs = [tensors.get(name, UNKNOWN_TENSOR) for name in node.inputs]
        shape = inputs[0].shape
        if message := refusal(node.op, opset, tuple([tensor.dtype for tensor in inputs])):
            found, advice = None, "Cast to a type that onnxruntime supports before this op."
        elif node.op == "ReverseSequence" and shape is not None and len(shape) < 2:
            message, found = "onnxruntime needs an input of rank 2 or more", f"its rank is {len(shape)}"
            advice = "Add an axis with `Unsqueeze` before it, and remove that with `Squeeze` after."
        else:
            continue
        finding = partial(
            Finding,
            op=node.op,
            kind="runtime",
            status="violated",
            nodes=(),
            message=message,
            found=found,
            advice=advice,
        )
        groups.add((node.op, message), node, finding)
    return groups.findings()
