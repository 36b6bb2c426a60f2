"""Limits that no guard states, each seen in the real converter and tied to the code that has it."""

from bot.conditions.written import WrittenRule
from bot.converters.onnx2tf.layout import BUILDER_PACKAGE

DENSE_VALUE = "it must hold a dense tensor, in attribute `value`"
MAKE_DENSE = "Replace the node with an initializer."

FLATBUFFER_RULES = [
    WrittenRule(
        ops=("Conv", "FusedConv"),
        describes=f"{BUILDER_PACKAGE}.op_builders.conv._resolve_conv_padding_and_explicit_pads",
        fingerprints=("9b8b355ee529",),
        fails="attr('auto_pad', '') == 'SAME_LOWER' and rank(inputs()[0]) == 3",
        message="attribute `auto_pad` must not be `SAME_LOWER`",
        advice="Give the padding in `pads`.",
    ),
    WrittenRule(
        ops=("Einsum",),
        describes=f"{BUILDER_PACKAGE}.op_registry._validate_einsum",
        fingerprints=("21bbbccddc15",),
        fails="len(split(attr('equation', '->'), '->')) < 2",
        message="the equation must name its result after `->`",
        advice="Write the result's indices out.",
    ),
]

_IMAGE, _BLOCK = "value(inputs()[1])", "value(inputs()[2])"
_BLOCK_SIZE = f"prod({_BLOCK}[:2])"
_BLOCKS = " * ".join(
    f"(({_IMAGE}[{axis}] + sum(attr('pads', [0, 0, 0, 0])[{axis}::2])"
    f" - ({_BLOCK}[{axis}] - 1) * attr('dilations', [1, 1])[{axis}] - 1) // attr('strides', [1, 1])[{axis}] + 1)"
    for axis in (0, 1)
)
_IS_FED = "fact(outputs()[0], 'fed')"
_SPELL_OUT = "Write it with `Log` and `Sqrt`."
# By op: its handler's fingerprint, and the advice.
_NOT_IN_TFLITE = {
    "Acos": ("3cfa372e568c", "Convert with `--replace_to_pseudo_operators acos`."),
    "Acosh": ("c110224a08f9", _SPELL_OUT),
    "Asin": ("bf15a9f5eb6e", "Convert with `--replace_to_pseudo_operators asin`."),
    "Asinh": ("53c84428248a", _SPELL_OUT),
    "Atanh": ("60daf272ba52", _SPELL_OUT),
}

TF_CONVERTER_RULES = [
    WrittenRule(
        ops=("Constant",),
        describes="onnx2tf.ops.Constant.make_node",
        fingerprints=("65cbb33bde08", "f577dd628089"),
        fails="not has_attr('value')",
        message=DENSE_VALUE,
        advice=MAKE_DENSE,
    ),
    *(
        WrittenRule(
            ops=(op,),
            describes=f"onnx2tf.ops.{op}.make_node",
            fingerprints=fingerprints,
            fails="attr('select_last_index', 0) != 0",
            message="attribute `select_last_index` must be 0",
            advice="Take the first index, if ties do not matter.",
        )
        for op, fingerprints in {"ArgMax": ("e8e732746ef8",), "ArgMin": ("aa6215e16572",)}.items()
    ),
    WrittenRule(
        ops=("Pad",),
        describes="onnx2tf.ops.Pad.make_node",
        fingerprints=("c427326a20c3", "2adede8de053"),
        fails="attr('mode', '') == 'wrap'",
        message="attribute `mode` must not be `wrap`",
        advice="Write it with `Slice` and `Concat`.",
    ),
    WrittenRule(
        ops=("TopK",),
        describes="onnx2tf.ops.TopK.make_node",
        fingerprints=("056fadd68e70", "526653bf8d14"),
        fails="len(inputs()) < 2",
        message="`k` must be an input, as it is from opset 10",
        advice="Export with opset 11 or later.",
    ),
    WrittenRule(
        ops=("Loop",),
        describes="onnx2tf.ops.Loop.make_node",
        fingerprints=("eb6a6b19bd83", "edacc9abe2c5"),
        fails="(inputs()[0] == '') != (inputs()[1] == '')",
        message="it must have both a trip count and a condition",
        advice="Give it a large trip count, or a condition that is always true.",
    ),
    WrittenRule(
        ops=("Col2Im",),
        describes="onnx2tf.ops.Col2Im.make_node",
        fingerprints=("af17500a0ca8", "778faa8c32db", "1c1c2ff402fb"),
        fails="len(attr('strides', [1, 1])) != 2 or len(attr('dilations', [1, 1])) != 2"
        " or len(attr('pads', [0] * 4)) != 4",
        message="attributes `strides`, `dilations` and `pads` must be for two spatial axes",
    ),
    WrittenRule(
        ops=("Col2Im",),
        describes="onnx2tf.ops.Col2Im.make_node",
        fingerprints=("af17500a0ca8", "778faa8c32db", "1c1c2ff402fb"),
        fails=f"prod(shape(inputs()[0])[1:]) != shape(inputs()[0])[1] // {_BLOCK_SIZE} * {_BLOCK_SIZE} * {_BLOCKS}",
        message="the shape of its input must fit the blocks of a two-dimensional image",
    ),
    WrittenRule(
        ops=("Loop",),
        describes="onnx2tf.ops.Loop.make_node",
        fingerprints=("eb6a6b19bd83", "edacc9abe2c5"),
        fails=f"{_IS_FED} and len(outputs()) > len(inputs()) - 2",
        message="it must have no scan outputs",
        advice="Unroll the loop before the export.",
    ),
    *(
        WrittenRule(
            ops=(op,),
            describes=f"onnx2tf.ops.{op}.make_node",
            fingerprints=(fingerprint,),
            fails=f"{_IS_FED} and not constant(inputs()[0])",
            message="TFLite has no kernel for what this op becomes, so only the SavedModel is written",
            advice=advice,
        )
        for op, (fingerprint, advice) in _NOT_IN_TFLITE.items()
    ),
]
