"""An ONNX reproducer as text. For the sandbox."""

import onnx
import onnx.printer

from bot.reproduce.arrays import load_arrays
from bot.reproduce.sketched_arrays import sketched_arrays


def sketch(model: str, data: str, max_values: int) -> dict[str, object]:
    """The fields of a `Sketch` that come from the files."""
    proto = onnx.load(model)
    graph = proto.graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    graph.ClearField("initializer")
    for node in graph.node:
        node.ClearField("name")  # older parsers do not read one
    graph.name = "reproducer"
    bare = onnx.ModelProto(
        ir_version=proto.ir_version, opset_import=proto.opset_import, graph=graph, functions=proto.functions
    )
    return {
        "text": onnx.printer.to_text(bare).strip(),
        "constants": sketched_arrays(constants, max_values),
        "feeds": sketched_arrays(load_arrays(data), max_values),
    }
