"""keras2onnx: Keras and TensorFlow to ONNX."""

from bot.converters import Converter

CONVERTER = Converter(
    name="keras2onnx",
    distribution="keras2onnx",
    repository="onnx/keras-onnx",
    markers=("keras2onnx/main.py",),
)
