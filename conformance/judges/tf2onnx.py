"""tf2onnx's command line. A model converts if every node is mapped; onnxruntime then loads it and runs its `feeds`."""

import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
import onnxruntime
from tf2onnx import convert as command_line
from tf2onnx import tfonnx

from conformance.judges.worker import CONVERTS, Row, held, kind_of, refused, serve

PACKAGE = "/tf2onnx/"
RESULT = "result.onnx"
_map_nodes = tfonnx.tensorflow_onnx_mapping


class _Mapping:
    """Stands in for the step that calls the handlers. It notes each failure and lets the conversion go on."""

    def __init__(self) -> None:
        self.missing: set[str] = set()
        self.errors: dict[str, Exception] = {}

    def __call__(self, graph: Any, handlers: Any, *arguments: Any, **options: Any) -> Any:
        watched = {op: (self._watched(op, handler), extra) for op, (handler, extra) in handlers.items()}
        mapped, missing, _ = _map_nodes(graph, watched, *arguments, **options)
        self.missing.update(missing)
        return mapped, missing, []

    def _watched(self, op: str, handler: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> None:
            try:
                handler(*arguments, **options)
            except Exception as error:
                self.errors.setdefault(op, error)
                raise

        return call


def convert(model: Path, case: Row) -> Row:
    words = ["convert", "--saved-model" if model.is_dir() else "--graphdef", str(model), "--output", RESULT]
    words += ["--opset", str(case["opset"])]
    words += [f"--{side}={','.join(case[side])}" for side in ("inputs", "outputs") if case.get(side)]
    mapping, stopped = _Mapping(), None
    try:
        with patch.object(sys, "argv", words), patch.object(tfonnx, "tensorflow_onnx_mapping", mapping):
            command_line.main()
    except Exception as error:
        stopped = error
    if mapping.missing:
        return refused("unsupported", {*mapping.missing, *mapping.errors}, "no handler at this opset", complete=True)
    if mapping.errors:
        first = next(iter(mapping.errors.values()))
        return refused(kind_of(first, PACKAGE), mapping.errors, repr(first), complete=True)
    if stopped:
        ops = [node.type for node in held(stopped, PACKAGE, "node")[:1] if hasattr(node, "type")]
        return refused(kind_of(stopped, PACKAGE), ops, repr(stopped))
    try:
        _run(case.get("feeds"))
    except Exception as error:
        return refused("runtime", (), error)
    return CONVERTS


def _run(feeds: Row | None) -> None:
    model = onnx.load(RESULT)
    for node in model.graph.node:
        if node.op_type == "StringNormalizer":  # its default locale, en_US, is not installed everywhere
            node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    if feeds:
        dtypes = {given.name: given.type.tensor_type.elem_type for given in model.graph.input}
        to_numpy = onnx.helper.tensor_dtype_to_np_dtype
        session.run(None, {name: np.asarray(feeds[name], to_numpy(dtypes[name])) for name in feeds.keys() & dtypes})


if __name__ == "__main__":
    serve(convert)
