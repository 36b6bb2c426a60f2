"""Apache TVM: the Relax frontend for ONNX and the Relay frontend for TensorFlow."""

from bot.converters import Converter

CONVERTER = Converter(
    name="tvm",
    distribution="apache-tvm",
    repository="apache/tvm",
    markers=("python/tvm/__init__.py", "tvm/__init__.py"),
)
