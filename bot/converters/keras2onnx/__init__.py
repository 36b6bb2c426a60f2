"""keras2onnx: Keras and TensorFlow to ONNX."""

from bot.converters import Converter

CONVERTER = Converter(
    name="keras2onnx",
    distribution="keras2onnx",
    repository="onnx/keras-onnx",
    markers=("keras2onnx/main.py",),
    custom_op_advice=lambda op: "Register a handler with `keras2onnx.set_converter`, or export the model without it.",
)
