"""What ConvInteger and QLinearConv have in common."""

from bot.drafting.onnx.ops import Ops, Tensor

QUANTIZED_CONSTRAINTS = ("The convolution runs on int32 values. That is exact, and no faster than on floats.",)


def _subtract_zero_point(ops: Ops, data: Tensor, zero_point: Tensor) -> Tensor:
    """Widen to int32 and subtract a zero point, which is one value or one per index of axis 0."""
    widened = ops.Cast(data, "int32")
    if zero_point is None:
        return ops.emit(widened)
    rank = len(ops.shape(data))
    zero_point = ops.Reshape(zero_point, [-1] + [1] * (rank - 1))
    return ops.emit(ops.Sub(widened, ops.Cast(zero_point, "int32")))
