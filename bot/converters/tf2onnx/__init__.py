"""tf2onnx: TensorFlow to ONNX."""

import shlex

from bot.converters import Converter
from bot.core.text import code

CONVERTER = Converter(
    name="tf2onnx",
    distribution="tf2onnx",
    repository="onnx/tensorflow-onnx",
    markers=("tf2onnx/tfonnx.py",),
    default_for="tensorflow",
    custom_op_advice=lambda op: (
        f"Add {code('--load_op_libraries LIBRARY.so --custom-ops ' + shlex.quote(f'{op}:DOMAIN'))}; your ONNX runtime "
        "then needs its own kernel for it. If it only does preprocessing, export the model without it."
    ),
)
