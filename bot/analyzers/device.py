"""Channels-first layouts that TensorFlow's CPU kernels refuse. They convert, but cannot be compared on a CPU."""

from __future__ import annotations

from functools import partial

from bot.core.findings import Finding
from bot.core.graph import Model
from bot.core.grouping import Groups
from bot.core.prepared import Site

CHANNELS_FIRST = ("NCHW", "NCDHW")
CHANNELS_LAST_ONLY = frozenset({"DepthToSpace", "SpaceToDepth"})
NEED_ONEDNN = frozenset(
    {"AvgPool", "Conv2D", "Conv2DBackpropInput", "Conv3D", "DepthwiseConv2dNative", "MaxPool"},
)
FIRST_ONEDNN_PRODUCER = 716  # the graph version of TensorFlow 2.5, whose standard builds were the first with oneDNN
_ADVICE = "This does not stop the conversion. To run the original, use a GPU or export it channels-last."


def check_device(sites: list[Site], model: Model) -> list[Finding]:
    groups = Groups()
    for node, _, _ in sites:
        layout = node.attrs.get("data_format")
        if layout in CHANNELS_FIRST and (node.op in CHANNELS_LAST_ONLY or node.op in NEED_ONEDNN):
            groups.add(node.op, node, partial(_describe, node.op, layout, model.producer))
    return groups.findings()


def _describe(op: str, layout: str, producer: int | None) -> Finding:
    finding = Finding(
        op=op,
        kind="device",
        status="violated",
        nodes=(),
        message=f"TensorFlow cannot run it as {layout} on a CPU",
        advice=_ADVICE,
    )
    if op in CHANNELS_LAST_ONLY:
        return finding
    finding = finding._replace(message=f"TensorFlow runs it as {layout} on a CPU only with oneDNN")
    if producer and producer < FIRST_ONEDNN_PRODUCER:
        return finding._replace(found="the graph comes from a TensorFlow before 2.5, which lacks that")
    return finding._replace(status="unchecked", found="that depends on the machine and on `TF_ENABLE_ONEDNN_OPTS`")
