"""onnx2tf: ONNX to TensorFlow and TFLite."""

from bot.converters import Converter

CONVERTER = Converter(
    name="onnx2tf",
    distribution="onnx2tf",
    repository="PINTO0309/onnx2tf",
    markers=("onnx2tf/onnx2tf.py",),
    default_for="onnx",
    custom_op_advice=lambda op: "Export the model with standard ONNX ops in its place, or cut it off with `-onimc`.",
)
