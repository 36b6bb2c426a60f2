"""onnx2tf 2.x. It writes a refused node as a placeholder op and exits with status 0, which counts as blocked."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

from onnx2tf import tflite_builder
from onnx2tf.tflite_builder.op_registry import get_supported_onnx_ops

from conformance.judges.onnx2tf_command import run_onnx2tf
from conformance.judges.onnxsim_command import inline_onnxsim
from conformance.judges.worker import CONVERTS, Row, held, kind_of, refused, serve

PACKAGE = "/onnx2tf/"
_export = tflite_builder.export_tflite_model_flatbuffer_direct


def convert(model: Path, case: Row) -> Row:
    errors: list[BaseException] = []
    placeholders: set[str] = set()

    def export(**options: Any) -> Any:
        try:
            result = _export(**options)
        except Exception as error:
            errors.extend(() if options["flatbuffer_direct_allow_custom_ops"] else [error])
            raise
        # A Loop's body is missing from the converter's own list of placeholders.
        content, ops = Path(result["float32_tflite_path"]).read_bytes(), _ops(options["onnx_graph"].graph)
        placeholders.update(op for op in ops if b"ONNX_%b\0" % op.upper().encode() in content)
        placeholders.update(node["onnx_op"] for node in result.get("custom_op_nodes", ()))
        return result

    try:
        with inline_onnxsim, patch.object(tflite_builder, "export_tflite_model_flatbuffer_direct", export):
            run_onnx2tf(model, case)
    except (Exception, SystemExit) as error:
        return _failure(errors[-1] if errors else error)
    if not placeholders:
        return CONVERTS
    reason = _failure(errors[-1])["error"] if errors else ""
    return refused(_kind(placeholders), placeholders, reason, placeholders.isdisjoint({"If", "Loop", "Scan"}))


def _ops(graph: Any) -> set[str]:
    return {op for node in graph.node for op in {node.op_type}.union(*(_ops(a.g) for a in node.attribute))}


def _kind(ops: set[str]) -> str:
    return "constraint" if ops.issubset(get_supported_onnx_ops()) else "unsupported"


def _failure(error: BaseException) -> Row:
    while error.__cause__:
        error = error.__cause__
    if op := getattr(error, "node_op", None):
        return refused(_kind({op}), [op], error.__context__ if hasattr(error.__context__, "node_op") else error)
    ops = [node.op for node in held(error, "/dispatcher.py", "node")[:1]]
    return refused(kind_of(error, PACKAGE), ops, repr(error))


if __name__ == "__main__":
    serve(convert)
