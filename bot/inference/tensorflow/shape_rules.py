"""Shape rules for TensorFlow's common ops. Each is meant to find at least what TensorFlow's own rule finds."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

from bot.core.graph import Shape
from bot.inference import arithmetic, shapes
from bot.inference.tensorflow.call import MAX_RANK, Call, registers
from bot.inference.tensorflow.values import slice_entries

# A rule gives one shape for all the outputs, or a list with a shape for each of the first few.
Result = Shape | list[Shape | None] | None
RULES: dict[str, Callable[[Call], Result]] = {}
rule = partial(registers, RULES)

_ELEMENTWISE = """Abs Acos Acosh AsString Asin Asinh Atan Atanh Bucketize Cast Ceil CheckNumerics ClipByValue
    ComplexAbs Conj Cos Cosh Digamma Elu Enter Erf Erfc Exit Exp Expm1 FakeQuantWithMinMaxArgs Floor Identity Imag Inv
    Invert IsFinite IsInf IsNan LeakyRelu Lgamma Log Log1p LogicalNot LoopCond Neg NextIteration OnesLike
    PreventGradient RandomShuffle Real Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Snapshot
    Softplus Softsign Sqrt Square StaticRegexReplace StopGradient StringLower StringToNumber StringUpper Switch Tan
    Tanh ZerosLike"""
_BROADCASTING = """Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex Div DivNoNan Equal FloorDiv FloorMod
    Greater GreaterEqual LeftShift Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul MulNoNan NotEqual Pow
    RealDiv RightShift SelectV2 SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy"""
ELEMENTWISE = frozenset(_ELEMENTWISE.split())
ANY_RANK = ELEMENTWISE.union(_BROADCASTING.split(), ("Merge", "Rank", "Shape", "Size"))

rule(_ELEMENTWISE)(lambda call: call.shapes[0])
rule(
    """AdjustContrastv2 AdjustHue AdjustSaturation BiasAdd BiasAddV1 Cumprod Cumsum FFT FakeQuantWithMinMaxVars
    LogSoftmax MatrixBandPart MatrixSetDiagV3 QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4
    ReverseV2 Roll Softmax TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate"""
)(lambda call: call.shapes[0])
rule("AddN")(lambda call: call.alike())
rule("IdentityN")(lambda call: call.shapes)
rule("LRN")(lambda call: call.ranked(0, 4))
rule("InvertPermutation")(lambda call: call.ranked(0, 1))
rule("LookupTableFindV2")(lambda call: call.shapes[1])
rule("Select")(lambda call: shapes.merged(call.shapes[1], call.shapes[2]))
rule("EnsureShape")(lambda call: call.alike(call.attrs["shape"]))
rule("Size Rank HashTableV2 TensorListFromTensor TensorListReserve TensorListSetItem TensorListLength")(lambda _: ())
rule("Shape")(lambda call: (_rank(call.shapes[0]),))
rule("ShapeN")(lambda call: [(_rank(shape),) for shape in call.shapes])
rule("Where")(lambda call: (None, _rank(call.shapes[0])))
rule("Fill RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal")(lambda call: call.partial(0))
rule("SparseToDense")(lambda call: call.partial(1))
rule("ScatterNd")(lambda call: call.partial(2))
rule("Conv2DBackpropInput")(lambda call: shapes.merged(call.values[0], (call.ranked(2, 4)[0], None, None, None)))
rule("Conv3DBackpropInputV2")(lambda call: call.values[0] or (None,) * 5)
rule("Multinomial")(lambda call: (call.ranked(0, 2)[0], call.scalar(1)))
rule("Reshape")(lambda call: shapes.reshape(call.shapes[0], call.partial(1)))
rule("Squeeze")(lambda call: shapes.squeeze(call.shape(0), call.attrs["squeeze_dims"]))
rule("ExpandDims")(lambda call: shapes.unsqueeze(call.shape(0), call.require(1)))
rule("Unpack")(lambda call: shapes.replaced(call.shape(0), call.attrs["axis"]))
rule("TopKV2")(lambda call: shapes.replaced(call.shape(0), -1, call.scalar(1)))
rule("Gather")(lambda call: call.shape(1) + call.shape(0)[1:])
rule("Unique UniqueWithCounts")(lambda call: [(None,), call.ranked(0, 1), (None,)])
rule("NonMaxSuppressionV2 NonMaxSuppressionV3")(lambda _: (None,))
rule("RFFT")(lambda call: shapes.replaced(call.shape(0), -1, _half_spectrum(call.scalar(1))))
rule("RFFT2D")(lambda call: (*call.shape(0)[:-2], call.scalar(1), _half_spectrum((call.values[1] or (None,))[-1])))
rule("SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean")(lambda call: (None, *call.shape(0)[1:]))
rule("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")(
    lambda call: (call.scalar(2), *call.shape(0)[len(call.shape(1)) :])
)
rule("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor")(lambda call: _resized(call, 1))
rule("ImageProjectiveTransformV2 ImageProjectiveTransformV3")(lambda call: _resized(call, 2))
rule("CropAndResize")(
    lambda call: (call.ranked(1, 2)[0] or call.ranked(2, 1)[0], *(call.values[3] or (None, None)), call.ranked(0, 4)[3])
)


def _rank(shape: Shape | None) -> int | None:
    if shape is None:
        return None
    return len(shape)


def _resized(call: Call, size_input: int) -> Shape:
    batch, _, _, channels = call.ranked(0, 4)
    return (batch, *(call.values[size_input] or (None, None)), channels)


def _half_spectrum(length: shapes.Dim) -> shapes.Dim:
    return length and length // 2 + 1


def _times(*dims: shapes.Dim) -> shapes.Dim:
    return shapes.size(dims)


def _divided(dim: shapes.Dim, divisor: shapes.Dim) -> shapes.Dim:
    if dim is None or divisor is None:
        return None
    return dim // divisor


@rule(_BROADCASTING)
def _broadcast(call: Call) -> Result:
    return shapes.broadcast(*map(call.shape, range(len(call.shapes))))


@rule("BroadcastTo")
def _broadcast_to(call: Call) -> Result:
    target = call.partial(1)
    return shapes.merged(target, shapes.broadcast(call.shapes[0] or (), (None,) * len(target)))


@rule("ReverseSequence")
def _reverse_sequence(call: Call) -> Result:
    shape, batch = call.shape(0), call.attrs["batch_dim"]
    return shapes.replaced(shape, batch, shape[batch] or call.ranked(1, 1)[0])


@rule("All Any ArgMax ArgMin Max Mean Min Prod ReduceJoin Sum")
def _reduce(call: Call) -> Result:
    keep, axes = call.attrs.get("keep_dims", False), call.known(1)
    if "output_type" in call.attrs:
        call.ranked(1, 0)
    if axes is not None:
        return shapes.reduce(call.shape(0), axes, keep)
    if keep or "output_type" in call.attrs:  # ArgMax and ArgMin drop exactly one axis
        return (None,) * (len(call.shape(0)) - (not keep))
    return None


@rule("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _matmul(call: Call) -> Result:
    def operand(index: int, plain: str, batched: str) -> Shape:
        if plain in call.attrs:
            shape = call.ranked(index, 2)
        else:
            shape = call.shape(index)
        if call.attrs.get(plain) or call.attrs.get(batched):
            return (*shape[:-2], shape[-1], shape[-2])
        return shape

    return shapes.matmul(operand(0, "transpose_a", "adj_x"), operand(1, "transpose_b", "adj_y"))


@rule("Einsum")
def _einsum(call: Call) -> Result:
    operands, result = call.attrs["equation"].replace("...", ".").split("->")
    dims: dict[str, Shape] = {}
    for index, labels in enumerate(operands.split(",")):
        if "." in labels and "." in result:
            shape = call.shape(index)
        else:
            shape = call.ranked(index, len(labels))
        start = 0
        for label in labels:
            end = start + 1
            if label == ".":  # it takes the axes that the letters leave
                end += len(shape) - len(labels)
            dims[label], start = shapes.broadcast(dims.get(label, ()), shape[start:end]), end
    return tuple(dim for label in result for dim in dims[label])


@rule("Transpose")
def _transpose(call: Call) -> Result:
    order = call.known(1)
    if order is not None:
        return shapes.transpose(call.ranked(0, len(order)), order)
    if call.shapes[0] is None:
        return (None,) * len(call.partial(1))
    return (None,) * len(call.shape(0))


@rule("Pack")
def _pack(call: Call) -> Result:
    shape = call.alike()
    if shape is None:
        return None
    return shapes.replaced(shapes.unsqueeze(shape, [call.attrs["axis"]]), call.attrs["axis"], len(call.shapes))


@rule("ConcatV2")
def _concat(call: Call) -> Result:
    if call.scalar(-1) is None:
        shape = reduce(shapes.merged, call.shapes[:-1])
        return shape and (None,) * len(shape)
    return shapes.concat(call.shapes[:-1], call.scalar(-1))


@rule("Split")
def _split(call: Call) -> Result:
    shape, axis = call.shape(1), call.scalar(0)
    if axis is None:
        return (None,) * len(shape)
    return shapes.replaced(shape, axis, _divided(shape[axis], call.attrs["num_split"]))


@rule("SplitV")
def _split_by_sizes(call: Call) -> Result:
    shape, sizes, axis = call.shape(0), call.known(1), call.scalar(2)
    if axis is None:
        return (None,) * len(shape)
    if sizes is None:
        return shapes.replaced(shape, axis, None)
    rest = shapes.total([shape[axis], -1 - sum(sizes)])
    return [shapes.replaced(shape, axis, rest if size == -1 else size) for size in sizes]


@rule("Tile")
def _tile(call: Call) -> Result:
    if call.shapes[0] is None:
        multiples = call.partial(1)
    else:
        multiples = call.values[1] or (None,) * len(call.shape(0))
    return tuple(map(_times, call.ranked(0, len(multiples)), multiples))


@rule("Pad PadV2 MirrorPad")
def _pad(call: Call) -> Result:
    rank = call.ranked(1, 2)[0]
    if rank is None:
        shape = call.shape(0)
    else:
        shape = call.ranked(0, min(rank, MAX_RANK))
    amounts = call.known(1) or (None,) * 2 * len(shape)
    return tuple(shapes.total([dim, *amounts[2 * axis : 2 * axis + 2]]) for axis, dim in enumerate(shape))


@rule("Slice")
def _slice(call: Call) -> Result:
    if call.shapes[0] is not None:
        rank = len(call.shape(0))
    elif call.ranked(1, 1) == (None,):
        rank = len(call.partial(2))
    else:
        rank = len(call.partial(1))
    begins, sizes = (call.values[index] or (None,) * rank for index in (1, 2))
    return tuple(
        shapes.total([dim, _times(begin, -1)]) if size == -1 else size
        for dim, begin, size in zip(call.ranked(0, rank), begins, sizes, strict=True)
    )


@rule("StridedSlice")
def _strided_slice(call: Call) -> Result:
    result: list[shapes.Dim] = []
    for dim, entry in (axis or (1, slice(None)) for axis in slice_entries(call)):
        if isinstance(entry, int):  # an index takes its axis away
            continue
        if dim is None or entry is None:
            result.append(None)
        else:
            result.append(len(range(dim)[entry]))
    return tuple(result)


@rule("GatherV2")
def _gather(call: Call) -> Result:
    indices, axis = call.shape(1)[call.attrs["batch_dims"] :], call.scalar(2)
    if axis is None:
        return (None,) * (len(call.shape(0)) + len(indices) - 1)
    return shapes.replaced(call.shape(0), axis, *indices)


@rule("GatherNd")
def _gather_nd(call: Call) -> Result:
    *outer, depth = call.shape(1)
    if depth is None:
        return None
    return (*outer, *call.shape(0)[depth:])


@rule("OneHot")
def _one_hot(call: Call) -> Result:
    return shapes.replaced(shapes.unsqueeze(call.shape(0), [call.attrs["axis"]]), call.attrs["axis"], call.scalar(1))


@rule("Range")
def _range(call: Call) -> Result:
    start, limit, delta = map(call.scalar, range(3))
    if None in (start, limit, delta):
        return (None,)
    if all(isinstance(bound, int) for bound in (start, limit, delta)):
        return (len(range(start, limit, delta)),)
    steps = arithmetic.compute(operator.truediv, call.dtype, arithmetic.cast(limit - start, call.dtype), delta)
    if steps is None:
        return (None,)
    return (max(0, math.ceil(steps)),)


def _is_channels_first(call: Call) -> bool:
    return str(call.attrs.get("data_format")).startswith("NC")


def _channels_last(call: Call, entries: Shape) -> Shape:
    if _is_channels_first(call):
        return (entries[0], *entries[2:], entries[1])
    return entries


def _in_layout(call: Call, shape: Shape) -> Shape:
    if _is_channels_first(call):
        return (shape[0], shape[-1], *shape[1:-1])
    return shape


def _slide(call: Call, kernel: Shape, channels: shapes.Dim) -> Shape:
    """The result of moving a window over the spatial axes, in the node's own layout."""
    rank = len(call.attrs["strides"])
    batch, *lengths, _ = _channels_last(call, call.ranked(0, rank))
    explicit = call.attrs.get("explicit_paddings") or [0] * 2 * rank
    paddings, strides, dilations = (
        _channels_last(call, tuple(entries))[1:-1]
        for entries in (
            map(sum, zip(explicit[::2], explicit[1::2], strict=True)),
            call.attrs["strides"],
            call.attrs.get("dilations") or [1] * rank,
        )
    )
    if call.attrs["padding"] == "SAME":
        paddings = (None,) * len(lengths)
    entries = zip(lengths, kernel, strides, dilations, paddings, strict=True)
    sizes = [
        shapes.windows(length, width, stride or 1, dilation or 1, padding)
        for length, width, stride, dilation, padding in entries
    ]
    return _in_layout(call, (batch, *sizes, channels))


@rule("Conv2D Conv3D")
def _convolution(call: Call) -> Result:
    kernel = call.ranked(1, len(call.attrs["strides"]))
    return _slide(call, kernel[:-2], kernel[-1])


@rule("DepthwiseConv2dNative")
def _depthwise_convolution(call: Call) -> Result:
    kernel = call.ranked(1, 4)
    channels = kernel[2] or _channels_last(call, call.ranked(0, 4))[-1]
    return _slide(call, kernel[:2], _times(channels, kernel[3]))


@rule("AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolWithArgmax")
def _pool(call: Call) -> Result:
    kernel = _channels_last(call, tuple(call.attrs["ksize"]))
    return _slide(call, kernel[1:-1], _divided(_channels_last(call, call.ranked(0, len(kernel)))[-1], kernel[-1]))


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(call: Call) -> Result:
    *outer, channels = _channels_last(call, call.ranked(0, len(call.attrs["data_format"])))
    channels = channels or call.ranked(1, 1)[0]
    return [_in_layout(call, (*outer, channels)), *[(channels,)] * 4]


@rule("DepthToSpace")
def _depth_to_space(call: Call) -> Result:
    block, (batch, height, width, depth) = call.attrs["block_size"], _channels_last(call, call.ranked(0, 4))
    return _in_layout(call, (batch, _times(height, block), _times(width, block), _divided(depth, block**2)))


@rule("SpaceToDepth")
def _space_to_depth(call: Call) -> Result:
    block, (batch, height, width, depth) = call.attrs["block_size"], _channels_last(call, call.ranked(0, 4))
    return _in_layout(call, (batch, _divided(height, block), _divided(width, block), _times(depth, block**2)))


@rule("SpaceToBatchND")
def _space_to_batch(call: Call) -> Result:
    (batch, *dims), blocks = call.shape(0), call.partial(1)
    pads = call.known(2) or (None,) * 2 * len(blocks)
    spatial = (_divided(shapes.total([dims[i], *pads[2 * i : 2 * i + 2]]), block) for i, block in enumerate(blocks))
    return (_times(batch, *blocks), *spatial, *dims[len(blocks) :])


@rule("BatchToSpaceND")
def _batch_to_space(call: Call) -> Result:
    (batch, *dims), blocks = call.shape(0), call.partial(1)
    crops = [_times(crop, -1) for crop in call.known(2) or (None,) * 2 * len(blocks)]
    spatial = (shapes.total([_times(dims[i], block), *crops[2 * i : 2 * i + 2]]) for i, block in enumerate(blocks))
    return (_divided(batch, shapes.size(blocks)), *spatial, *dims[len(blocks) :])


@rule("NonMaxSuppressionV4 NonMaxSuppressionV5")
def _non_max_suppression(call: Call) -> Result:
    selected = (call.scalar(2) if call.attrs["pad_to_max_output_size"] else None,)
    if len(call.shapes) == 6:
        return [selected, selected, ()]
    return [selected, ()]


@rule("DynamicPartition")
def _dynamic_partition(call: Call) -> Result:
    return (None, *call.shape(0)[len(call.shape(1)) :])
