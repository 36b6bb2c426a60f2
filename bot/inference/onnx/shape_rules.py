"""The shapes of each op's outputs: one shape for the first output, or a list of them."""

import math
from collections.abc import Callable

from bot.core.graph import Shape
from bot.inference import shapes
from bot.inference.arithmetic import single
from bot.inference.onnx.call import Call
from bot.inference.shapes import Dim

Rule = Callable[[Call], Shape | list[Shape] | None]


def _unknown(rank: int) -> Shape:
    return (None,) * rank


def _broadcast(call: Call) -> Shape:
    # Before opset 7 the second operand was fitted to the first, at any axis.
    return call.shape() if "broadcast" in call.node.attrs else shapes.broadcast(*call.all_shapes())


def _reshape(call: Call) -> Shape:
    source = call.inputs[0].shape
    target = list(call.elements(1) if call.has(1) else call.attr("shape"))
    copied = [axis for axis, dim in enumerate(target) if dim == 0 and not call.attr("allowzero")]
    if source is None:
        return shapes.reshape(None, [None if axis in copied else dim for axis, dim in enumerate(target)])
    # A copied dimension cancels out of the size, so the rest can be known even if it is not.
    rest = shapes.reshape(shapes.reduce(source, copied), [dim for axis, dim in enumerate(target) if axis not in copied])
    others = iter(rest)
    return tuple(source[axis] if axis in copied else next(others) for axis in range(len(target)))


def _flatten(call: Call) -> Shape:
    shape, axis = call.inputs[0].shape, call.attr("axis", 1)
    return _unknown(2) if shape is None else (shapes.size(shape[:axis]), shapes.size(shape[axis:]))


def _squeeze(call: Call) -> Shape | None:
    if call.has(1) and None in (axes := call.elements(1)):
        return _unknown(len(call.shape()) - len(axes))
    given = call.operand(1, "axes")
    return None if given == () else shapes.squeeze(call.shape(), given)


def _unsqueeze(call: Call) -> Shape:
    axes = call.elements(1) if call.has(1) else call.attr("axes")
    return _unknown(len(call.shape()) + len(axes)) if None in axes else shapes.unsqueeze(call.shape(), axes)


def _reduce(call: Call) -> Shape:
    shape, keep = call.shape(), call.attr("keepdims", 1)
    axes = call.elements(1) if call.has(1) else call.attr("axes", ())
    if None in axes:
        return _unknown(len(shape) if keep else len(shape) - len(axes))
    return shapes.reduce(shape, axes or (() if call.attr("noop_with_empty_axes") else range(len(shape))), keep)


def _slice(call: Call) -> Shape:
    shape = call.shape()
    for axis, part in call.ranges():
        length = shape[axis]
        # Going backwards, ONNX moves a start that lies before the first element onto it. Python takes nothing.
        known = part is not None and length is not None and (part.step > 0 or part.start >= -length)
        shape = shapes.replaced(shape, axis, len(range(length or 0)[part]) if part and known else None)
    return shape


def _split(call: Call) -> list[Shape]:
    shape, axis, count = call.shape(), call.attr("axis", 0), len(call.node.outputs)
    lengths = call.elements(1) if call.has(1) else call.attr("split")
    if not lengths:
        total = shape[axis]
        chunk = total and math.ceil(total / count)
        lengths = [min(chunk, total - chunk * i) for i in range(count)] if total and chunk else _unknown(count)
    return [shapes.replaced(shape, axis, length) for length in lengths]


def _pad(call: Call) -> Shape:
    shape = call.shape()
    pads = call.elements(1) if call.has(1) else call.attr("pads")
    axes = call.operand(3) or range(len(shape))
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        shape = shapes.replaced(shape, axis, shapes.total([shape[axis], before, after]))
    return shape


def _resize(call: Call) -> Shape | None:
    shape = call.shape()
    if "axes" in call.node.attrs or call.attr("keep_aspect_ratio_policy", "stretch") != "stretch":
        return None
    if call.has(3):
        return call.elements(3)
    scales = call.operand(2 if call.opset > 10 else 1, "scales")
    if not scales or call.attr("coordinate_transformation_mode") == "tf_crop_and_resize":
        return None
    return tuple(dim and _scaled(dim, scale) for dim, scale in zip(shape, scales, strict=True))


def _scaled(dim: int, scale: float) -> Dim:
    """Runtimes multiply in single or in double precision; where the two differ, the length is not known."""
    return int(dim * scale) if int(single(dim * scale)) == int(dim * scale) else None


def _window_settings(call: Call, kernel: Shape) -> list[tuple[Dim, Dim, int, int, int | None]]:
    """For each spatial axis, the arguments of `shapes.windows`."""
    count, mode = len(kernel), call.attr("auto_pad", "NOTSET")
    pads = call.attr("pads", [0] * 2 * count)
    padding = [None if mode.startswith("SAME") else pads[axis] + pads[axis + count] for axis in range(count)]
    lengths = (call.inputs[0].shape or _unknown(count + 2))[2:]
    strides, dilations = call.attr("strides", [1] * count), call.attr("dilations", [1] * count)
    return list(zip(lengths, kernel, strides, dilations, padding, strict=True))


def _batch(call: Call) -> Dim:
    return (call.inputs[0].shape or (None,))[0]


def _convolution(weights: int) -> Rule:
    def rule(call: Call) -> Shape:
        channels, _, *kernel = call.shape(weights)
        return (_batch(call), channels, *(shapes.windows(*axis) for axis in _window_settings(call, tuple(kernel))))

    return rule


def _transposed_convolution(call: Call) -> Shape:
    _, channels, *kernel = call.shape(1)
    extras = call.attr("output_padding", [0] * len(kernel))
    lengths = [
        None
        if length is None or size is None or padding is None or "output_shape" in call.node.attrs
        else stride * (length - 1) + extra + (size - 1) * dilation + 1 - padding
        for (length, size, stride, dilation, padding), extra in zip(
            _window_settings(call, tuple(kernel)), extras, strict=True
        )
    ]
    return (_batch(call), channels and channels * call.attr("group", 1), *lengths)


def _pool(call: Call) -> list[Shape]:
    lengths = []
    for length, kernel, stride, dilation, padding in _window_settings(call, call.attr("kernel_shape")):
        count = shapes.windows(length, kernel, stride, dilation, padding)
        if call.attr("ceil_mode") and padding is not None:
            rounded_up = shapes.windows(length, kernel, stride, dilation, padding + stride - 1)
            # Opsets differ on whether a last window that starts in the padding counts.
            count = rounded_up if rounded_up and (rounded_up - 1) * stride < (length or 0) else None
        lengths.append(count)
    return [(*(call.inputs[0].shape or _unknown(2))[:2], *lengths)] * 2


def _gemm(call: Call) -> Shape:
    left, right = (call.inputs[index].shape or _unknown(2) for index in (0, 1))
    return (left[1 if call.attr("transA") else 0], right[0 if call.attr("transB") else 1])


def _gather_nd(call: Call) -> Shape | None:
    *outer, depth = call.shape(1)
    if depth is None:
        return None
    return (*outer, *call.shape()[call.attr("batch_dims", 0) + depth :])


def _transpose(call: Call) -> Shape:
    order = call.attr("perm")
    if call.inputs[0].shape is None and order is not None:
        return _unknown(len(order))
    return shapes.transpose(call.shape(), order)


def _range(call: Call) -> Shape:
    start, limit, step = (call.contents[index] or (None,) for index in range(3))
    known = all(isinstance(bound[0], int) for bound in (start, limit, step))
    return (len(range(start[0], limit[0], step[0])) if known else None,)


def _move_blocks(call: Call) -> Shape:
    batch, channels, *lengths = call.inputs[0].shape or _unknown(4)
    block = call.attr("blocksize")
    if call.node.op == "DepthToSpace":
        return (batch, channels and channels // block**2, *(length and length * block for length in lengths))
    return (batch, channels and channels * block**2, *(length and length // block for length in lengths))


def _recurrent(call: Call) -> list[Shape]:
    first, second, _ = call.inputs[0].shape or _unknown(3)
    directions, hidden = 2 if call.attr("direction") == "bidirectional" else 1, call.attr("hidden_size")
    if call.attr("layout"):
        return [(first, second, directions, hidden), *[(first, directions, hidden)] * 2]
    return [(first, directions, second, hidden), *[(directions, second, hidden)] * 2]


def _one_hot(call: Call) -> Shape:
    axis, (depth,) = call.attr("axis", -1), call.elements(1)
    return shapes.replaced(shapes.unsqueeze(call.shape(), [axis]), axis, depth and int(depth))


def _stft(call: Call) -> Shape:
    (batch, length, *_), (step,) = call.shape(), call.elements(1)
    (frame,) = call.shape(2) if call.has(2) else call.elements(3)
    bins = frame and (frame // 2 + 1 if call.attr("onesided", 1) else frame)
    return (batch, step and shapes.windows(length, frame, step), bins, 2)


def _top_k(call: Call) -> list[Shape]:
    return [shapes.replaced(call.shape(), call.attr("axis", -1), call.attr("k") or call.elements(1)[0])] * 2


def _einsum(call: Call) -> Shape | None:
    operands, arrow, result = call.attr("equation").replace(" ", "").partition("->")
    if not arrow or "." in operands:
        return None
    lengths: dict[str, Shape] = {}
    for letters, shape in zip(operands.split(","), call.all_shapes(), strict=True):
        for letter, dim in zip(letters, shape, strict=True):
            lengths[letter] = shapes.broadcast(lengths.get(letter, ()), (dim,))
    return tuple(lengths[letter][0] for letter in result)


def _each(ops: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(ops.split(), rule)


SHAPE_KEEPING = _each(
    """Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization Bernoulli BitwiseNot Cast CastLike Ceil Celu Clip Cos
    Cosh CumSum DequantizeLinear Elu Erf Exp EyeLike Floor Gelu GroupNormalization HardSigmoid HardSwish Hardmax
    Identity InstanceNormalization IsInf IsNaN LRN LayerNormalization LeakyRelu Log LogSoftmax LpNormalization
    MeanVarianceNormalization Mish Neg Not PRelu QuantizeLinear RMSNormalization RandomNormalLike RandomUniformLike
    Reciprocal Relu ReverseSequence RotaryEmbedding Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin
    Sinh Softmax Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu Trilu""",
    Call.shape,
)
BROADCASTING = _each(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min
    Mod Mul Or Pow Sub Sum Where Xor""",
    _broadcast,
)
# Where these rules give up, the result still has the rank of the first input.
RANK_KEEPING: dict[str, Rule] = {
    "Slice": _slice,
    "Pad": _pad,
    "Resize": _resize,
    "Upsample": _resize,
    "Tile": lambda call: tuple(shapes.size(pair) for pair in zip(call.shape(), call.elements(1), strict=True)),
    "Conv": _convolution(1),
    "ConvInteger": _convolution(1),
    "QLinearConv": _convolution(3),
    "ConvTranspose": _transposed_convolution,
}
RULES: dict[str, Rule] = {
    **SHAPE_KEEPING,
    **BROADCASTING,
    **RANK_KEEPING,
    **_each(
        """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
        ReduceSumSquare""",
        _reduce,
    ),
    **_each(
        "ArgMax ArgMin", lambda call: shapes.reduce(call.shape(), [call.attr("axis", 0)], call.attr("keepdims", 1))
    ),
    **_each("MaxPool AveragePool LpPool", _pool),
    **_each(
        "GlobalAveragePool GlobalMaxPool GlobalLpPool",
        lambda call: shapes.reduce(call.shape(), range(2, len(call.shape())), keep=True),
    ),
    **_each("MatMul MatMulInteger", lambda call: shapes.matmul(call.shape(0), call.shape(1))),
    **_each("DepthToSpace SpaceToDepth", _move_blocks),
    **_each("RNN GRU LSTM", _recurrent),
    **_each("RandomNormal RandomUniform", lambda call: tuple(call.attr("shape"))),
    **_each("Size SequenceLength OptionalHasElement", lambda _: ()),
    "Concat": lambda call: shapes.concat([tensor.shape for tensor in call.inputs], call.attr("axis", 1)),
    "ConstantOfShape": Call.elements,
    "Dropout": lambda call: [call.shape()] * 2,
    "DynamicQuantizeLinear": lambda call: [call.shape(), (), ()],
    "Einsum": _einsum,
    "Expand": lambda call: shapes.broadcast(call.shape(), call.elements(1)),
    "Flatten": _flatten,
    "Gather": lambda call: shapes.replaced(call.shape(), call.attr("axis", 0), *call.shape(1)),
    "GatherElements": lambda call: call.shape(1),
    "GatherND": _gather_nd,
    "Gemm": _gemm,
    "GridSample": lambda call: (*call.shape()[:2], *call.shape(1)[1:-1]),
    "NonMaxSuppression": lambda _: (None, 3),
    "NonZero": lambda call: (len(call.inputs[0].shape or ()) or None, None),
    "OneHot": _one_hot,
    "QLinearMatMul": lambda call: shapes.matmul(call.shape(0), call.shape(3)),
    "Range": _range,
    "Reshape": _reshape,
    "RoiAlign": lambda call: (
        call.shape(1)[0],
        call.shape()[1],
        call.attr("output_height", 1),
        call.attr("output_width", 1),
    ),
    "STFT": _stft,
    "Shape": lambda call: (
        None if call.inputs[0].shape is None else len(call.shape()[call.attr("start", 0) : call.attr("end")]),
    ),
    "Split": _split,
    "Squeeze": _squeeze,
    "TopK": _top_k,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
