"""Limits that no guard states, each seen in the real converter and tied to the code that has it."""

from bot.conditions.written import WrittenRule
from bot.converters.onnx2tf.layout import BUILDER_PACKAGE

DENSE_VALUE = "it must hold a dense tensor, in attribute `value`"
MAKE_DENSE = "Replace the node with an initializer."

FLATBUFFER_RULES = [
    WrittenRule(
        ("Conv", "FusedConv"),
        f"{BUILDER_PACKAGE}.op_builders.conv._resolve_conv_padding_and_explicit_pads",
        ("9b8b355ee529",),
        "attr('auto_pad', '') == 'SAME_LOWER' and rank(inputs()[0]) == 3",
        "attribute `auto_pad` must not be `SAME_LOWER`",
        "Give the padding in `pads`.",
    ),
    WrittenRule(
        ("Einsum",),
        f"{BUILDER_PACKAGE}.op_registry._validate_einsum",
        ("21bbbccddc15",),
        "len(split(attr('equation', '->'), '->')) < 2",
        "the equation must name its result after `->`",
        "Write the result's indices out.",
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
_NOT_IN_TFLITE = {
    "Acos": "3cfa372e568c",
    "Acosh": "c110224a08f9",
    "Asin": "bf15a9f5eb6e",
    "Asinh": "53c84428248a",
    "Atanh": "60daf272ba52",
}

TF_CONVERTER_RULES = [
    WrittenRule(
        ("Constant",),
        "onnx2tf.ops.Constant.make_node",
        ("65cbb33bde08", "f577dd628089"),
        "not has_attr('value')",
        DENSE_VALUE,
        MAKE_DENSE,
    ),
    *(
        WrittenRule(
            (op,),
            f"onnx2tf.ops.{op}.make_node",
            fingerprints,
            "attr('select_last_index', 0) != 0",
            "attribute `select_last_index` must be 0",
            "Take the first index, if ties do not matter.",
        )
        for op, fingerprints in {"ArgMax": ("e8e732746ef8",), "ArgMin": ("aa6215e16572",)}.items()
    ),
    WrittenRule(
        ("Pad",),
        "onnx2tf.ops.Pad.make_node",
        ("c427326a20c3", "2adede8de053"),
        "attr('mode', '') == 'wrap'",
        "attribute `mode` must not be `wrap`",
        "Write it with `Slice` and `Concat`.",
    ),
    WrittenRule(
        ("TopK",),
        "onnx2tf.ops.TopK.make_node",
        ("056fadd68e70", "526653bf8d14"),
        "len(inputs()) < 2",
        "`k` must be an input, as it is from opset 10",
        "Export with opset 11 or later.",
    ),
    WrittenRule(
        ("Loop",),
        "onnx2tf.ops.Loop.make_node",
        ("eb6a6b19bd83", "edacc9abe2c5"),
        "(inputs()[0] == '') != (inputs()[1] == '')",
        "it must have both a trip count and a condition",
        "Give it a large trip count, or a condition that is always true.",
    ),
    WrittenRule(
        ("Col2Im",),
        "onnx2tf.ops.Col2Im.make_node",
        ("af17500a0ca8", "778faa8c32db", "1c1c2ff402fb"),
        "len(attr('strides', [1, 1])) != 2 or len(attr('dilations', [1, 1])) != 2 or len(attr('pads', [0] * 4)) != 4",
        "attributes `strides`, `dilations` and `pads` must be for two spatial axes",
    ),
    WrittenRule(
        ("Col2Im",),
        "onnx2tf.ops.Col2Im.make_node",
        ("af17500a0ca8", "778faa8c32db", "1c1c2ff402fb"),
        f"prod(shape(inputs()[0])[1:]) != shape(inputs()[0])[1] // {_BLOCK_SIZE} * {_BLOCK_SIZE} * {_BLOCKS}",
        "the shape of its input must fit the blocks of a two-dimensional image",
    ),
    WrittenRule(
        ("Loop",),
        "onnx2tf.ops.Loop.make_node",
        ("eb6a6b19bd83", "edacc9abe2c5"),
        f"{_IS_FED} and len(outputs()) > len(inputs()) - 2",
        "it must have no scan outputs",
        "Unroll the loop before the export.",
    ),
    *(
        WrittenRule(
            (op,),
            f"onnx2tf.ops.{op}.make_node",
            (fingerprint,),
            f"{_IS_FED} and not constant(inputs()[0])",
            "TFLite has no kernel for what this op becomes, so only the SavedModel is written",
            f"Convert with `--replace_to_pseudo_operators {op.lower()}`."
            if op in ("Acos", "Asin")
            else "Write it with `Log` and `Sqrt`.",
        )
        for op, fingerprint in _NOT_IN_TFLITE.items()
    ),
]
