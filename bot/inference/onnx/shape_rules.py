"""The shapes of each op's outputs: one shape for the first output, or a list of them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from bot.core.graph import Shape
from bot.inference import shapes
from bot.inference.arithmetic import single
from bot.inference.onnx.call import Call
from bot.inference.shapes import Dim

ShapeFunction = Callable[[Call], Shape | list[Shape] | None]


def _unknown(rank: int) -> Shape:
    return (None,) * rank


def _of_rank(call: Call, rank: int, index: int = 0) -> Shape:
    """The shape of an input whose rank the op fixes, so that the rank is known even if the shape is not."""
    return call.inputs[index].shape or _unknown(rank)


def _broadcast(call: Call) -> Shape:
    if "broadcast" in call.node.attrs:  # before opset 7 the second operand was fitted to the first, at any axis
        return call.shape()
    return shapes.broadcast(*call.all_shapes())


def _reshape(call: Call) -> Shape:
    """In the target, 0 copies the input's dimension, and -1 takes what is left."""
    source = call.inputs[0].shape
    target = list(call.given(1, "shape"))
    copied = [axis for axis, dim in enumerate(target) if dim == 0 and not call.attr("allowzero")]
    if source is None:
        for axis in copied:
            target[axis] = None
        return shapes.reshape(None, target)
    # A copied dimension cancels out of the size, so the rest can be known even if it is not.
    dims = list(shapes.reshape(shapes.reduce(source, copied), shapes.reduce(tuple(target), copied)))
    for axis in copied:
        dims.insert(axis, source[axis])
    return tuple(dims)


def _flatten(call: Call) -> Shape:
    shape, axis = call.inputs[0].shape, call.attr("axis", 1)
    if shape is None:
        return _unknown(2)
    return (shapes.size(shape[:axis]), shapes.size(shape[axis:]))


def _squeeze(call: Call) -> Shape | None:
    if call.has(1) and None in (axes := call.elements(1)):
        return _unknown(len(call.shape()) - len(axes))
    given = call.operand(1, "axes")
    if given == ():  # runtimes differ on whether this means no axis or all
        return None
    return shapes.squeeze(call.shape(), given)


def _unsqueeze(call: Call) -> Shape:
    axes = call.given(1, "axes")
    if None in axes:
        return _unknown(len(call.shape()) + len(axes))
    return shapes.unsqueeze(call.shape(), axes)


def _reduce(call: Call) -> Shape:
    shape, keep = call.shape(), call.attr("keepdims", 1)
    axes = call.given(1, "axes", ())
    if None in axes:
        if keep:
            return _unknown(len(shape))
        return _unknown(len(shape) - len(axes))
    if not axes and not call.attr("noop_with_empty_axes"):
        axes = range(len(shape))
    return shapes.reduce(shape, axes, keep)


def _slice(call: Call) -> Shape:
    shape = call.shape()
    for axis, part in call.ranges():
        shape = shapes.replaced(shape, axis, _sliced_length(shape[axis], part))
    return shape


def _sliced_length(length: Dim, part: slice | None) -> Dim:
    if length is None or part is None:
        return None
    # Going backwards, ONNX moves a start that lies before the first element onto it. Python takes nothing.
    if part.step <= 0 and part.start < -length:
        return None
    return len(range(length)[part])


def _split(call: Call) -> list[Shape]:
    shape, axis = call.shape(), call.attr("axis", 0)
    lengths = call.given(1, "split") or _even_chunks(shape[axis], len(call.node.outputs))
    return [shapes.replaced(shape, axis, length) for length in lengths]


def _even_chunks(total: Dim, count: int) -> Shape:
    """The last may be shorter."""
    if not total:
        return _unknown(count)
    chunk = math.ceil(total / count)
    return tuple(min(chunk, total - chunk * index) for index in range(count))


def _pad(call: Call) -> Shape:
    shape = call.shape()
    pads = call.given(1, "pads")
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
    position = 1
    if call.opset > 10:  # input `roi` comes before the scales
        position = 2
    scales = call.operand(position, "scales")
    if not scales or call.attr("coordinate_transformation_mode") == "tf_crop_and_resize":
        return None
    return tuple(_scaled(dim, scale) for dim, scale in zip(shape, scales, strict=True))


def _scaled(dim: Dim, scale: float) -> Dim:
    """Runtimes multiply in single or in double precision; where the two differ, the length is not known."""
    if not dim:
        return dim
    if int(single(dim * scale)) != int(dim * scale):
        return None
    return int(dim * scale)


class _Window(NamedTuple):
    """How a kernel slides along one spatial axis."""

    length: Dim
    kernel: Dim
    stride: int
    dilation: int
    padding: int | None  # of both ends together; None for "SAME"

    def positions(self) -> Dim:
        return shapes.windows(self.length, self.kernel, self.stride, dilation=self.dilation, padding=self.padding)


def _windows(call: Call, kernel: Shape) -> list[_Window]:
    count = len(kernel)
    padding: Shape = _unknown(count)
    if not call.attr("auto_pad", "NOTSET").startswith("SAME"):
        pads = call.attr("pads", [0] * 2 * count)
        padding = tuple(pads[axis] + pads[axis + count] for axis in range(count))
    lengths = _of_rank(call, count + 2)[2:]
    strides = call.attr("strides", [1] * count)
    dilations = call.attr("dilations", [1] * count)
    return [_Window(*settings) for settings in zip(lengths, kernel, strides, dilations, padding, strict=True)]


def _batch(call: Call) -> Dim:
    return _of_rank(call, 1)[0]


def _convolution(weights: int) -> ShapeFunction:
    def rule(call: Call) -> Shape:
        channels, _, *kernel = call.shape(weights)
        return (_batch(call), channels, *(window.positions() for window in _windows(call, tuple(kernel))))

    return rule


def _transposed_convolution(call: Call) -> Shape:
    _, channels, *kernel = call.shape(1)
    extras = call.attr("output_padding", [0] * len(kernel))
    lengths: list[Dim] = []
    for (length, size, stride, dilation, padding), extra in zip(_windows(call, tuple(kernel)), extras, strict=True):
        if length is None or size is None or padding is None or "output_shape" in call.node.attrs:
            lengths.append(None)
        else:
            lengths.append(stride * (length - 1) + extra + (size - 1) * dilation + 1 - padding)
    return (_batch(call), _times(channels, call.attr("group", 1)), *lengths)


def _times(dim: Dim, factor: int) -> Dim:
    if not dim:
        return dim
    return dim * factor


def _divided(dim: Dim, divisor: int) -> Dim:
    if not dim:
        return dim
    return dim // divisor


def _pool(call: Call) -> list[Shape]:
    windows = _windows(call, call.attr("kernel_shape"))
    lengths = [_pooled_length(window, call.attr("ceil_mode")) for window in windows]
    shape = (*_of_rank(call, 2)[:2], *lengths)
    return [shape, shape]  # the values, and MaxPool's indices


def _pooled_length(window: _Window, rounds_up: bool) -> Dim:
    if not rounds_up or window.padding is None:
        return window.positions()
    count = window._replace(padding=window.padding + window.stride - 1).positions()
    # Opsets differ on whether a last window that starts in the padding counts.
    if count and (count - 1) * window.stride < (window.length or 0):
        return count
    return None


def _gemm(call: Call) -> Shape:
    left, right = _of_rank(call, 2, index=0), _of_rank(call, 2, index=1)
    rows, columns = left[0], right[1]
    if call.attr("transA"):
        rows = left[1]
    if call.attr("transB"):
        columns = right[0]
    return (rows, columns)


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
    bounds = [(call.contents[index] or (None,))[0] for index in range(3)]
    integers = [bound for bound in bounds if isinstance(bound, int)]
    if len(integers) < 3:
        return _unknown(1)
    return (len(range(*integers)),)


def _move_blocks(call: Call) -> Shape:
    batch, channels, *lengths = _of_rank(call, 4)
    block = call.attr("blocksize")
    if call.node.op == "DepthToSpace":
        return (batch, _divided(channels, block**2), *(_times(length, block) for length in lengths))
    return (batch, _times(channels, block**2), *(_divided(length, block) for length in lengths))


def _recurrent(call: Call) -> list[Shape]:
    """The sequence of results, then the last hidden state and LSTM's last cell state."""
    first, second, _ = _of_rank(call, 3)
    hidden = call.attr("hidden_size")
    directions = 1
    if call.attr("direction") == "bidirectional":
        directions = 2
    if call.attr("layout"):
        return [(first, second, directions, hidden), *[(first, directions, hidden)] * 2]
    return [(first, directions, second, hidden), *[(directions, second, hidden)] * 2]


def _one_hot(call: Call) -> Shape:
    axis, (depth,) = call.attr("axis", -1), call.elements(1)
    return shapes.replaced(shapes.unsqueeze(call.shape(), [axis]), axis, depth and int(depth))


def _stft(call: Call) -> Shape:
    batch, length, *_ = call.shape()
    (step,) = call.elements(1)
    if call.has(2):
        (frame,) = call.shape(2)  # the window's length
    else:
        (frame,) = call.elements(3)
    bins = frame
    if frame and call.attr("onesided", 1):
        bins = frame // 2 + 1
    frames = step
    if step:
        frames = shapes.windows(length, frame, step)
    return (batch, frames, bins, 2)


def _shape(call: Call) -> Shape:
    if call.inputs[0].shape is None:
        return _unknown(1)
    return (len(call.shape()[call.attr("start", 0) : call.attr("end")]),)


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


def _each(ops: str, rule: ShapeFunction) -> dict[str, ShapeFunction]:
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
RANK_KEEPING: dict[str, ShapeFunction] = {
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
RULES: dict[str, ShapeFunction] = {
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
    "Shape": _shape,
    "Split": _split,
    "Squeeze": _squeeze,
    "TopK": _top_k,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
