"""onnx2tf 1.x. A model converts if its TFLite files are written."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tf_keras
from onnx2tf import onnx2tf

from conformance.judges.onnx2tf_command import run_onnx2tf
from conformance.judges.onnxsim_command import inline_onnxsim
from conformance.judges.worker import CONVERTS, Row, held, kind_of, refused, serve

PACKAGE = "/onnx2tf/"
IMAGES = np.full((20, 128, 128, 3), 0.5, "float32")  # in place of those that it downloads


def convert(model: Path, case: Row) -> Row:
    tf_keras.backend.clear_session()
    try:
        with inline_onnxsim, patch.object(onnx2tf, "download_test_image_data", IMAGES.copy):
            run_onnx2tf(model, case)
    except (Exception, SystemExit) as error:
        ops = [node.op for node in held(error, PACKAGE, "graph_node")[:1] if node]
        # The export to TFLite comes after the handlers, and its message quotes the file of the one at fault.
        ops = ops or re.findall(r"/onnx2tf/ops/(\w+)\.py", str(error))[-1:]
        for cause in (error, error.__context__):  # in a body, the handler of If or Loop catches this and exits
            if isinstance(cause, ModuleNotFoundError) and str(cause.name).startswith("onnx2tf.ops."):
                return refused("unsupported", [str(cause.name).rpartition(".")[2]], repr(cause))
        return refused(kind_of(error, PACKAGE), ops, repr(error))
    return CONVERTS


if __name__ == "__main__":
    serve(convert)
