"""QLinearConv, as a convolution of int32 values that is then requantized."""

from typing import Any

import numpy as np

from bot.drafting.onnx.cases import Case, Input
from bot.drafting.onnx.ops import Attributes, Inputs, Ops
from bot.drafting.onnx.recipes._quantized import QUANTIZED_CONSTRAINTS, _subtract_zero_point

OPSET = 10
CONSTRAINTS = QUANTIZED_CONSTRAINTS


def convert(ops: Ops, inputs: Inputs, attr: Attributes) -> Any:
    x, x_scale, x_zero_point, w, w_scale, w_zero_point = inputs[0:6]
    y_scale, y_zero_point, bias = inputs[6:9]
    for parameter in (x_scale, x_zero_point, y_scale, y_zero_point):
        if any(size != 1 for size in ops.shape(parameter)):
            raise ValueError("QLinearConv requires a single scale and zero point for x and y.")

    # Subtracting comes first, so that the zeros of the padding stand for the zero point.
    data = _subtract_zero_point(ops, x, x_zero_point)
    weight = _subtract_zero_point(ops, w, w_zero_point)
    total = ops.Conv(data, weight, attr)
    per_channel = [1, -1] + [1] * (len(ops.shape(w)) - 2)
    if bias is not None:
        total = ops.Add(total, ops.Reshape(bias, per_channel))

    # The scales are combined first, as in onnxruntime, so that the results round alike.
    scale = ops.Mul(x_scale, ops.Reshape(w_scale, per_channel))
    scale = ops.Div(scale, y_scale)
    result = ops.Round(ops.Mul(ops.Cast(total, "float32"), scale))
    result = ops.Add(result, ops.Cast(y_zero_point, "float32"))
    dtype = ops.dtype(y_zero_point)
    limits = np.iinfo(dtype)
    return ops.Cast(ops.Clip(result, float(limits.min), float(limits.max)), dtype)


def _setting(dtype: str, values: Any) -> Input:
    return Input(dtype, list(np.shape(values)), values=values, constant=True)


CASES = [
    Case(
        [
            Input("uint8", [2, 4, 6, 5], bounds=[0, 255]),
            _setting("float32", 0.02),
            _setting("uint8", 131),
            Input("uint8", [6, 2, 3, 2], bounds=[0, 255], constant=True),
            _setting("float32", 0.013),
            _setting("uint8", 120),
            _setting("float32", 0.05),
            _setting("uint8", 100),
        ],
        {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1]},
        open_axes={0: [0]},
        remark="Padding with a zero point, groups, and results that saturate.",
    ),
    Case(
        [
            Input("int8", [1, 2, 9], bounds=[-128, 127]),
            _setting("float32", 0.02),
            _setting("int8", -7),
            Input("int8", [3, 2, 3], bounds=[-63, 63], constant=True),
            _setting("float32", [0.011, 0.007, 0.019]),
            _setting("int8", [0, 0, 0]),
            _setting("float32", 0.05),
            _setting("int8", 5),
            Input("int32", [3], bounds=[-2000, 2000], constant=True),
        ],
        remark="Signed values, a scale for each channel, and a bias.",
    ),
    Case(
        [
            Input("uint8", [1, 2, 9], bounds=[0, 255]),
            _setting("float32", 0.02),
            _setting("uint8", 125),
            Input("int8", [4, 2, 3], bounds=[-63, 63], constant=True),
            _setting("float32", [0.011, 0.007, 0.019, 0.013]),
            _setting("int8", [9, 9, 9, 9]),
            _setting("float32", 0.05),
            _setting("uint8", 110),
        ],
        {"auto_pad": "SAME_UPPER"},
        remark="Unsigned data, signed weights, and a zero point for each channel, all equal for onnxruntime.",
    ),
]
