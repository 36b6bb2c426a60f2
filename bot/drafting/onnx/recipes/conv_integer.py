"""ConvInteger, as a convolution of int32 values."""

from typing import Any

from bot.drafting.onnx.cases import Case, Input
from bot.drafting.onnx.ops import Attributes, Inputs, Ops
from bot.drafting.onnx.recipes._quantized import QUANTIZED_CONSTRAINTS, _subtract_zero_point

OPSET = 10
CONSTRAINTS = QUANTIZED_CONSTRAINTS


def convert(ops: Ops, inputs: Inputs, attr: Attributes) -> Any:
    if inputs[2] is not None and any(size != 1 for size in ops.shape(inputs[2])):
        raise ValueError("ConvInteger requires a single x_zero_point.")
    # Subtracting comes first, so that the zeros of the padding stand for the zero point.
    data = _subtract_zero_point(ops, inputs[0], inputs[2])
    weight = _subtract_zero_point(ops, inputs[1], inputs[3])
    return ops.Conv(data, weight, attr)


def _bytes(shape: list[int], constant: bool = False) -> Input:
    return Input("uint8", shape, bounds=[0, 255], constant=constant)


CASES = [
    Case([_bytes([2, 2, 9]), _bytes([3, 2, 3])], {"dilations": [2]}, remark="One dimension, and no zero points."),
    Case(
        [_bytes([2, 4, 6, 5]), _bytes([6, 2, 3, 2], constant=True), _bytes([]), _bytes([], constant=True)],
        {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1]},
        open_axes={0: [0]},
        remark="Padding with a zero point, groups, and a dynamic batch.",
    ),
    Case([_bytes([1, 2, 5, 5]), _bytes([2, 2, 2, 2]), _bytes([])], {"auto_pad": "SAME_LOWER"}),
]
