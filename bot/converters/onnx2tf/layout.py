"""Where onnx2tf keeps things, in a checkout and in a wheel."""

TF_CONVERTER = "tf_converter"
FLATBUFFER_DIRECT = "flatbuffer_direct"

MAIN = "onnx2tf/onnx2tf.py"
OPS = "onnx2tf/ops"
BUILDER = "onnx2tf/tflite_builder"
BUILDER_PACKAGE = BUILDER.replace("/", ".")
TABLE = f"{BUILDER}/op_registry.py"
DISPATCHER = f"{BUILDER}/dispatcher.py"
LOWERING = f"{BUILDER}/lower_from_onnx2tf.py"
