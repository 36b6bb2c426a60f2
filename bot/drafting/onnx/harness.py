"""What every generated test of an ONNX op needs. All that follows the imports is copied into the test file."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

SAMPLES = np.random.RandomState(0)


def sample_input(dtype: str, shape: Any, low: float = -3, high: float = 3) -> Any:
    if dtype.startswith("float"):
        return np.asarray(SAMPLES.uniform(low, high, shape), dtype)
    return np.asarray(SAMPLES.randint(int(low), int(high) + 1, shape), dtype)


def value_info_like(name: str, value: Any, unknown_axes: Any = ()) -> Any:
    """A list of arrays stands for a sequence."""
    if isinstance(value, list):
        element = onnx.TensorProto.FLOAT
        if value:
            element = onnx.helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return onnx.helper.make_tensor_sequence_value_info(name, element, None)
    shape = [None if axis in unknown_axes else size for axis, size in enumerate(value.shape)]
    element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_value_info(name, element, shape)


def reference_outputs(model: Any, feeds: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except Exception:  # onnxruntime lacks the newest opsets, and kernels for some dtypes
        outputs = ReferenceEvaluator(model).run(None, feeds)
        return [value if isinstance(value, list) else np.asarray(value) for value in outputs]


def one_node_case(
    op: str,
    opset: int,
    inputs: Any,
    attributes: Any = None,
    constants: Any = (),
    outputs: int = 1,
    dynamic: Any = None,
    domain: str = "",
) -> Any:
    """A model, its feeds and ONNX's results. `dynamic` lists the axes to leave open, by input."""
    helper = onnx.helper
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    feeds = {names[i]: value for i, value in enumerate(inputs) if names[i] and i not in constants}
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        nodes=[helper.make_node(op, names, results, op, domain=domain, **(attributes or {}))],
        name=op,
        inputs=[value_info_like(name, value) for name, value in feeds.items()],
        outputs=[helper.make_empty_tensor_value_info(name) for name in results],
        initializer=[onnx.numpy_helper.from_array(inputs[i], names[i]) for i in constants],
    )
    for index, axes in (dynamic or {}).items():
        dims = graph.input[list(feeds).index(names[index])].type.tensor_type.shape.dim
        for axis in axes:
            dims[axis].dim_param = f"dim_{dims[axis].dim_value}"
    opsets = [helper.make_opsetid(*entry) for entry in {"": 17, domain: opset}.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    expected = reference_outputs(model, feeds)
    for output, value in zip(model.graph.output, expected, strict=True):
        unknown_axes = range(np.ndim(value)) if dynamic else ()
        output.CopyFrom(value_info_like(output.name, value, unknown_axes))
    if not feeds and isinstance(expected[0], np.ndarray):  # a converter needs a model with an input
        feeds["zeros"] = np.zeros_like(expected[0])
        model.graph.input.append(value_info_like("zeros", feeds["zeros"]))
        model.graph.node[0].output[0] = "made"
        model.graph.node.append(helper.make_node("Add", ["zeros", "made"], ["y0"]))
    return onnx.shape_inference.infer_shapes(model), feeds, expected


def assert_same_output(actual: Any, expected: Any, random: bool = False) -> None:
    """Of a random op's results, only the shape and the dtype can be compared."""
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same_output(*pair)
        return
    assert actual.shape == expected.shape
    if expected.dtype.kind in "OU":
        texts = [text.decode() if isinstance(text, bytes) else text for text in actual.flat]
        assert texts == list(expected.flat)
        return
    assert actual.dtype == expected.dtype
    if not random:
        tolerance = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-4}.get(expected.dtype.name, 0)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
