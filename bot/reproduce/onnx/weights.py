"""Seeded weights: for a stripped model, which has none, and for a reproducer, which should give none away."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from bot.models.protos import REMOVED_ATTRIBUTE
from bot.reproduce.arrays import Array
from bot.reproduce.onnx.graphs import all_graphs, all_nodes, first_result

Use = tuple[str, int]  # an op, and the place of an operand

DATA_FIELDS = ("raw_data", "float_data", "int32_data", "int64_data", "double_data", "uint64_data", "string_data")
FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
QUANTISED = (TensorProto.INT8, TensorProto.UINT8)
BIASES = frozenset(
    {("Conv", 2), ("ConvTranspose", 2), ("Gemm", 2), ("BatchNormalization", 2), ("BatchNormalization", 3)}
    | {("InstanceNormalization", 2), ("LayerNormalization", 2), ("GroupNormalization", 2)}
)
POSITIVE = frozenset({("Div", 1), ("Log", 0), ("Pow", 0), ("Reciprocal", 0), ("Sqrt", 0)})
SETTING_READERS = frozenset({"Clip", "NonMaxSuppression", "OneHot", "Pad", "Range", "Resize", "Upsample"})


def is_empty(tensor: TensorProto) -> bool:
    """It has a shape and no elements, as `optriage strip` leaves a weight."""
    return math.prod(tensor.dims) > 0 and not any(field.name in DATA_FIELDS for field, _ in tensor.ListFields())


def tensors(model: ModelProto) -> Iterator[tuple[str, TensorProto]]:
    """Each initializer and tensor attribute, with the name by which nodes read it."""
    for graph in all_graphs(model.graph):
        for tensor in graph.initializer:
            yield tensor.name, tensor
    for node in _nodes(model):
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield first_result(node), attribute.t


def fill_stripped(model: ModelProto) -> int:
    """Returns how many values were made up."""
    filled = _seed(model, lambda tensor, _use: is_empty(tensor))
    for node in _nodes(model):
        for attribute in list(node.attribute):
            if attribute.ref_attr_name != REMOVED_ATTRIBUTE:
                continue
            filled += 1
            if attribute.type == AttributeProto.FLOATS:  # its length is lost, and one element often broadcasts
                attribute.ClearField("ref_attr_name")
                attribute.floats.append(0.5)
            else:
                node.attribute.remove(attribute)
    return filled


def replace_learned(model: ModelProto) -> int:
    """Returns how many were replaced. Scalars and settings, such as the scales of a Resize, stay."""

    def is_learned(tensor: TensorProto, use: Use) -> bool:
        if math.prod(tensor.dims) <= 1 or (use[0] in SETTING_READERS and use[1] > 0):
            return False
        if tensor.data_type == TensorProto.INT32:
            return use in (("DequantizeLinear", 0), ("QLinearConv", 8), ("QGemm", 6))  # a quantised bias
        return tensor.data_type in (*FLOATS, *QUANTISED)

    return _seed(model, is_learned)


def _nodes(model: ModelProto) -> Iterator[NodeProto]:
    yield from all_nodes(model.graph.node)
    for function in model.functions:
        yield from all_nodes(function.node)


def _seed(model: ModelProto, is_chosen: Callable[[TensorProto, Use], bool]) -> int:
    uses: dict[str, Use] = {}
    for node in reversed(list(_nodes(model))):
        for place, name in enumerate(node.input):
            uses[name] = (node.op_type, place)
            if node.op_type in ("Identity", "Cast"):
                uses[name] = uses.get(first_result(node), uses[name])
    random = np.random.default_rng(0)
    seeded = 0
    for name, tensor in tensors(model):
        use = uses.get(name, ("", 0))
        if is_chosen(tensor, use):
            dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
            values = np.asarray(_values(tensor, use, random)).astype(dtype)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
            seeded += 1
    return seeded


def _values(tensor: TensorProto, use: Use, random: np.random.Generator) -> Array:
    """Scaled so that activations neither die out nor overflow in a deep network."""
    shape = tuple(tensor.dims)
    op, place = use
    is_quantiser = "Quant" in op or "quant" in op or op.startswith(("QLinear", "QGemm")) or op.endswith("Integer")
    if tensor.data_type == TensorProto.STRING:
        return np.full(shape, "a")
    if tensor.data_type in QUANTISED:
        middle = 128 * (tensor.data_type == TensorProto.UINT8)
        if len(shape) <= 1 and is_quantiser and place > 0:  # a zero point
            return np.full(shape, middle)
        return middle + random.integers(-63, 64, shape)
    if tensor.data_type not in FLOATS:
        if is_quantiser and place > 0:
            return np.zeros(shape)
        return random.integers(0, 2, shape)  # valid as indices
    if is_quantiser and place > 0:
        return random.uniform(0.002, 0.006, shape)
    if use in BIASES:
        return random.uniform(-0.2, 0.2, shape)
    if use in POSITIVE or sum(length > 1 for length in shape) <= 1:
        return random.uniform(0.5, 1.5, shape)
    fan_in = math.prod(shape[1:])
    if use == ("MatMul", 1):
        fan_in = shape[-2]
    elif op in ("Gather", "Add", "Mul", "Sub"):
        fan_in = 1
    return random.standard_normal(shape, np.float32) / np.float32(math.sqrt(fan_in))
