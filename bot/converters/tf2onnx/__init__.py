"""tf2onnx: TensorFlow to ONNX."""

from bot.converters import Converter

CONVERTER = Converter(
    name="tf2onnx",
    distribution="tf2onnx",
    repository="onnx/tensorflow-onnx",
    markers=("tf2onnx/tfonnx.py",),
    default_for="tensorflow",
)
