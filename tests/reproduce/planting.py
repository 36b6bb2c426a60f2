"""Copies of the real converters with a bug in each of a few handlers.

`Sin` computes a cosine. `LeakyRelu` misreads its attribute. `Exp` gives a result that does not run. `Atan` aborts.
`Cos` raises, but only after a `Softplus`.
"""

from bot.converters.tvm import RELAX_FRONTEND
from tests.drafting.onnx.checkouts import copy_converter

TVM = """
import os

Sin._impl_v7 = classmethod(lambda cls, bb, inputs, attr, params: relax.op.cos(inputs[0]))
LeakyRelu._impl_v1 = classmethod(lambda cls, bb, inputs, attr, params: relax.op.nn.leakyrelu(inputs[0], 0.01))
Exp._impl_v1 = Exp._impl_v13 = classmethod(
    lambda cls, bb, inputs, attr, params: relax.call_dps_packed("no_such_kernel", [inputs[0]], inputs[0].ty)
)
Atan._impl_v7 = classmethod(lambda *_: os.abort())
_seen, _softplus = [], Softplus._impl_v1
Softplus._impl_v1 = classmethod(lambda cls, *arguments: _seen.append(1) or _softplus(*arguments))
Cos._impl_v7 = classmethod(lambda cls, bb, inputs, attr, params: 1 / 0 if _seen else relax.op.cos(inputs[0]))
"""

FLATBUFFER_DIRECT = """
import dataclasses, os


def _plant(op, builder):
    _DISPATCH_REGISTRY[op] = dataclasses.replace(_DISPATCH_REGISTRY[op], builder=builder)


_seen, _softplus = [], _DISPATCH_REGISTRY["Softplus"].builder
_plant("Sin", _make_unary_builder("COS"))
_plant("Exp", _make_unary_builder("LOGICAL_NOT"))
_plant("Atan", lambda node, ctx: os.abort())
_plant("Softplus", lambda node, ctx: _seen.append(1) or _softplus(node, ctx))
_plant("Cos", lambda node, ctx: 1 / 0 if _seen else _make_unary_builder("COS")(node, ctx))
"""

TF_CONVERTER = {
    "Sin": ("tf.math.sin(", "tf.math.cos("),
    "LeakyRelu": ("attrs.get('alpha'", "attrs.get('slope'"),
    "Exp": ("tf.math.exp(", "(lambda x, name: tf.gather(x, tf.argsort(x[0]) + 99, axis=1))("),
    "Atan": ("tf.math.atan(", "(lambda **_: __import__('os').abort())("),
    "Softplus": ("tf.math.softplus(", "(setattr(np, 'planted', 1) or tf.math.softplus)("),
    "Cos": ("tf.math.cos(", "(1 / 0 if hasattr(np, 'planted') else tf.math.cos)("),
}


def planted_copy(environment, folder):
    copy_converter(environment, folder)
    if environment == "tvm":
        _append(folder / RELAX_FRONTEND, TVM)
    elif environment == "onnx2tf-2":
        _append(folder / "onnx2tf/tflite_builder/op_registry.py", FLATBUFFER_DIRECT)
        _replace(folder / "onnx2tf/tflite_builder/preprocess/rules/pseudo_ops.py", '(node, "alpha"', '(node, "slope"')
    else:
        for op, (right, wrong) in TF_CONVERTER.items():
            _replace(folder / "onnx2tf" / "ops" / f"{op}.py", right, wrong)
    return folder


def _append(file, text):
    file.write_text(file.read_text() + text)


def _replace(file, right, wrong):
    assert right in file.read_text()
    file.write_text(file.read_text().replace(right, wrong))
