"""onnx2tf's direct backend. This runs in the sandbox.

When it refuses a node, it tries again with a placeholder op in that node's place, and reports success. No runtime has
a kernel for a placeholder, so the refusal is the failure.
"""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bot.converters.common.tracebacks import causes, innermost_local
from bot.converters.onnx2tf.running.command_line import prepare_command, run_command
from bot.converters.onnx2tf.running.interpreter import Runtime, failing_tensors
from bot.converters.runner import Blame, Driver, Job

PLACEHOLDER = re.compile(rb"ONNX_([A-Z][A-Z0-9_]*)\0")  # ONNX_GRIDSAMPLE

builder: Any = import_module("onnx2tf.tflite_builder")
_export = builder.export_tflite_model_flatbuffer_direct
_handled_ops = set(import_module("onnx2tf.tflite_builder.op_registry").get_supported_onnx_ops())
_refusals: list[Exception] = []  # of the attempts without placeholders
_placeholders: set[str] = set()  # the ops that they stand for


def prepare() -> None:
    prepare_command()
    builder.export_tflite_model_flatbuffer_direct = _watched_export


def _watched_export(**options: Any) -> Any:
    try:
        result = _export(**options)
    except Exception as error:
        if not options.get("flatbuffer_direct_allow_custom_ops"):
            _refusals.append(error)
        raise
    # A Loop's body is missing from the converter's own list of placeholders.
    written = {name.decode() for name in PLACEHOLDER.findall(Path(result["float32_tflite_path"]).read_bytes())}
    _placeholders.update(op for op in _ops(options["onnx_graph"].graph) if op.upper() in written)
    _placeholders.update(node["onnx_op"] for node in result.get("custom_op_nodes", ()))
    return result


def _ops(graph: Any) -> set[str]:
    ops = {node.op_type for node in graph.node}
    return ops.union(*(_ops(attribute.g) for node in graph.node for attribute in node.attribute))


def _convert(job: Job) -> Path:
    try:
        result = run_command(job)
    except (Exception, SystemExit):
        if not _refusals:
            raise
    else:
        placeholder = PLACEHOLDER.search(result.read_bytes())
        if not placeholder:
            return result
        if not _refusals:
            raise NotImplementedError(f"The result holds the placeholder op ONNX_{placeholder[1].decode()}.")
    raise _refusals[-1]


def _blame(error: BaseException) -> Blame:
    """One placeholder stands for a whole loop or branch, and hides what else is wrong inside."""
    is_complete = bool(_placeholders) and _placeholders.isdisjoint({"If", "Loop", "Scan"})
    return replace(_blame_first(error), refused_ops=tuple(sorted(_placeholders)), is_complete=is_complete)


def _blame_first(error: BaseException) -> Blame:
    chain = list(causes(error))
    refusals: list[Any] = [cause for cause in chain if hasattr(cause, "node_op")]
    if refusals:
        refusal = refusals[-1]
        node = innermost_local(refusal, "node", "/tflite_builder/")
        names = (refusal.node_name, *_results(node))
        return Blame(refusal, op=refusal.node_op, names=names, is_unsupported=refusal.node_op not in _handled_ops)
    while error.__cause__:
        error = error.__cause__
    node = innermost_local(error, "node", "/tflite_builder/dispatcher.py")
    if node is not None:
        return Blame(error, op=node.op, names=(node.name, *_results(node)))
    return Blame(error, names=failing_tensors(error, innermost_local(error, "interpreter", "/running/")))


def _results(node: Any) -> list[str]:
    return [output.name for output in getattr(node, "outputs", ())]


DRIVER = Driver(convert=_convert, run=Runtime(Interpreter, OpResolverType).run, blame=_blame, moves_axes=True)
