"""Whether a model was written by a release whose ops the snapshots may not have."""

import re
from functools import cache
from pathlib import Path

from bot.core.graph import UNKNOWN_BUILTIN_PREFIX, Model
from bot.definitions import op_names, versions


def may_be_newer(op: str, model: Model) -> bool:
    """Whether an op that the snapshots lack may still be the framework's own."""
    if model.framework == "tensorflow":
        return (model.producer or 0) > newest_graph_version()
    if model.framework == "tflite":
        return op.startswith(UNKNOWN_BUILTIN_PREFIX)
    if model.framework == "onnx" and model.opsets.get("", 0) > newest_opset():
        return any(node.op == op and not node.domain for node in model.walk())
    return False


@cache
def newest_graph_version() -> int:
    """The `producer` number in the graphs that the snapshot's TensorFlow writes."""
    with Path(__file__).with_name("tensorflow.tsv").open(encoding="utf-8") as lines:
        header = next(lines)  # "# Generated from tensorflow 2.22.1, graph version 2474"
    return int(re.findall(r"graph version (\d+)", header)[0])


@cache
def newest_opset() -> int:
    schemas = (schema for op in op_names("onnx") for schema in versions("onnx", op))
    return max(schema.since or 0 for schema in schemas if not schema.domain)
