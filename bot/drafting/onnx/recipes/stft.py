"""STFT, as a strided convolution with the windowed Fourier basis."""

from typing import Any

import numpy as np

from bot.drafting.onnx.cases import Case, Input
from bot.drafting.onnx.ops import Attributes, Inputs, Ops

OPSET = 17
CONSTRAINTS = (
    "`frame_step` and `frame_length` must be constants, and the window must have a static length.",
    "The signal must be float32 or float64. A complex one needs `onesided=0`.",
    "The basis is a constant that grows with the square of the frame length: 4 MB for 1,024 real samples.",
)


def convert(ops: Ops, inputs: Inputs, attr: Attributes) -> Any:
    signal, window = inputs[0], inputs[2]
    onesided = attr.get("onesided", 1)
    dtype = ops.dtype(signal)
    if dtype not in ("float32", "float64"):
        raise ValueError(f"STFT only supports float32 and float64 signals, but got {dtype}.")

    frame_step = ops.integer(inputs[1])
    if frame_step is None:
        raise ValueError("STFT requires a constant frame_step.")
    if window is None and inputs[3] is None:
        raise ValueError("STFT requires a window or a frame_length.")
    if inputs[3] is None:
        length = ops.shape(window)[0]
    else:
        length = ops.integer(inputs[3])
    if not isinstance(length, int):
        raise ValueError("STFT requires a constant frame length.")
    if window is not None and ops.shape(window)[0] != length:
        raise ValueError("STFT requires a window whose static length is frame_length.")

    # PyTorch exports a real signal without its last axis, which onnxruntime accepts.
    if len(ops.shape(signal)) == 2:
        signal = ops.emit(ops.Unsqueeze(signal, [2]))
    components = ops.shape(signal)[2]
    if not isinstance(components, int) or components not in (1, 2):
        raise ValueError("STFT requires a signal whose last dimension is 1 or 2.")
    if components == 2 and onesided:
        raise ValueError("STFT of a complex signal requires onesided=0.")

    # Bin k of a frame is the sum of x[n] * exp(-2j * pi * k * n / length). That is a
    # convolution from the parts of the signal to the real and imaginary part of each bin.
    bins = length // 2 + 1 if onesided else length
    angles = 2 * np.pi * np.outer(np.arange(bins), np.arange(length)) / length
    cos, sin = np.cos(angles), np.sin(angles)
    basis = np.array([[cos, sin], [-sin, cos]])[:, :components]
    basis = basis.transpose(2, 0, 1, 3).reshape(2 * bins, components, length)
    kernel = ops.constant(basis, dtype)
    if window is not None:
        kernel = ops.emit(ops.Mul(kernel, window))

    signal = ops.emit(ops.Transpose(signal, [0, 2, 1]))
    conv_attr = {"strides": [frame_step]}
    spectrum = ops.Conv(signal, kernel, conv_attr)
    spectrum = ops.emit(ops.Transpose(spectrum, [0, 2, 1]))
    return ops.Reshape(spectrum, [0, 0, bins, 2])


_STEP = Input("int64", [], values=4, constant=True)
_LENGTH = Input("int64", [], values=9, constant=True)
CASES = [
    Case(
        [Input.noise([2, 40, 1]), _STEP, Input.weights([16])],
        open_axes={0: [1]},
        remark="A window, and a signal of dynamic length.",
    ),
    Case([Input.noise([2, 30]), _STEP, None, _LENGTH], remark="A signal of rank 2, and an odd frame length."),
    Case([Input.noise([1, 30, 2]), _STEP, Input.noise([9]), _LENGTH], {"onesided": 0}, remark="A complex signal."),
    Case([Input.noise([1, 30, 1]), _STEP._replace(constant=False), None, _LENGTH], refusal="constant frame_step"),
]
