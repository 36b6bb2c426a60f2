"""Apache TVM: the Relax frontend for ONNX and the Relay frontend for TensorFlow."""

from bot.converters import Converter

RELAX = "relax"
RELAY = "relay"
RELAX_FRONTEND = "tvm/relax/frontend/onnx/onnx_frontend.py"
RELAY_FRONTEND = "tvm/relay/frontend/tensorflow.py"
PREFIXES = ("python/", "")  # the package's place in a checkout, and in a wheel

CONVERTER = Converter(
    name="tvm",
    distribution="apache-tvm",
    repository="apache/tvm",
    markers=tuple(prefix + path for prefix in PREFIXES for path in (RELAX_FRONTEND, RELAY_FRONTEND, "tvm/__init__.py")),
)
