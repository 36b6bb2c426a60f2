"""TVM's Relax importer. A model converts if `from_onnx` returns; it is not compiled."""

from pathlib import Path

import onnx
from tvm.relax.frontend.onnx import from_onnx

from conformance.judges.worker import CONVERTS, Row, held, kind_of, refused, serve

PACKAGE = "/relax/frontend/onnx/"


def convert(model: Path, case: Row) -> Row:
    try:
        from_onnx(onnx.load(model))
    except Exception as error:
        if missing := next(iter(held(error, PACKAGE, "unsupported_ops")), None):
            return refused("unsupported", missing, repr(error))
        return refused(kind_of(error, PACKAGE), held(error, PACKAGE, "op_name")[:1], repr(error))
    return CONVERTS


if __name__ == "__main__":
    serve(convert)
