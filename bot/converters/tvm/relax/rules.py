"""Limits of Relax handlers that their guards leave to a crash, to the library, or to a test that explains nothing."""

from bot.conditions.written import WrittenRule
from bot.converters.tvm.relax import ITEMS, MODULE, SCALAR, SHAPE, VARIABLE
from bot.converters.tvm.relax.shape_needs import SHAPE_NEEDS

FIX_SHAPES = "Give the model's inputs fixed shapes, in the file or with `shape_dict`."
LATER_OPSET = "Export with opset 13 or later."


def _rule(cls: str, fingerprints: str, *, fails: str, message: str, advice: str, ops: str = "") -> WrittenRule:
    """`fingerprints` and `ops` are separated by spaces. The op is named as its class unless `ops` is given."""
    return WrittenRule(
        ops=tuple((ops or cls).split()),
        describes=f"{MODULE}.{cls}",
        fingerprints=tuple(fingerprints.split()),
        fails=fails,
        message=message,
        advice=advice,
    )


def _outputs(cls: str, fingerprints: str, count: int, ops: str = "") -> WrittenRule:
    message = f"the number of outputs must be at most {count}"
    return _rule(
        cls,
        fingerprints,
        fails=f"len(outputs()) > {count}",
        message=message,
        advice="Export it without the others.",
        ops=ops,
    )


RULES = (
    *SHAPE_NEEDS,
    _outputs("Pool", "1ff7f388f5d7 5f11130c676a", 1, "MaxPool"),
    _outputs("BatchNormalization", "5fa9de9e0efc 937e0468df5a", 3),
    _outputs("SkipLayerNormalization", "0b3d8f89a655", 3),
    _outputs("EmbedLayerNormalization", "78e1c3bd6d13 382e4a9fcc23", 2),
    _rule(
        "Reshape",
        "f0d306ccf742 783194b279da",
        fails=f"fact(inputs()[1], {VARIABLE!r})",
        message="input `shape` must be a constant, or put together from constants and dimensions",
        advice="Fold the model's constants, for instance with onnxsim, after giving its inputs fixed shapes.",
    ),
    _rule(
        "Slice",
        "46aef59badae 958f4b152fc6 ee323abb9105",
        fails="inputs()[1] == ''",
        message="the starts and ends must be inputs, as they are from opset 10",
        advice=LATER_OPSET,
    ),
    _rule(
        "Attention",
        "051f297f7746 ecfa704dadc7",
        fails="domain() == '' and opset() >= 23",
        message="the op must be onnxruntime's `com.microsoft.Attention`, not ONNX's own",
        advice="Export with opset 22 or lower, which spells attention out in simpler ops.",
    ),
    _rule(
        "Resize",
        "fdd9249710f8 a9fc8bf98309 2dccb91f7c3b",
        fails="inputs()[2] != '' and inputs()[3] != ''",
        message="input `scales` must be left out, not empty, when input `sizes` is given",
        advice=LATER_OPSET,
    ),
    _rule(
        "Pow",
        "e3fce114bc1c",
        fails=f"dtype(inputs()[0]) != dtype(inputs()[1]) and any([fact(x, {VARIABLE!r}) for x in inputs()])"
        f" and not any([fact(x, {SCALAR!r}) for x in inputs()])",
        message="the base and the exponent must have the same type",
        advice="Cast the exponent before this op.",
    ),
    _rule(
        "Pad",
        "a96a41aea56b e1d039e3f7ee 870cd436dfc0",
        fails=f"fact(inputs()[2], {VARIABLE!r})",
        message="input `constant_value` must be a constant",
        advice="Make it a constant when you export the model.",
    ),
    _rule(
        "Resize",
        "fdd9249710f8 a9fc8bf98309 2dccb91f7c3b",
        fails="has_attr('axes') and len(attr('axes')) < rank(inputs()[0])",
        message="attribute `axes` must not leave out an axis",
        advice="Export the op with a scale or size for every axis.",
    ),
    _rule(
        "Resize",
        "fdd9249710f8 a9fc8bf98309 2dccb91f7c3b",
        fails=f"fact(inputs()[3], {SHAPE!r}) and None in fact(inputs()[3], {ITEMS!r})",
        message="every item of input `sizes` must be known, the batch size included",
        advice=FIX_SHAPES,
    ),
    _rule(
        "Expand",
        "6a7705521888 80078880533f 84183eff2db8",
        fails="constant(inputs()[1]) and None in shape(inputs()[0])",
        message="the shape of input `input` must be fixed when input `shape` is a constant",
        advice=FIX_SHAPES,
    ),
    _rule(
        "Pool",
        "1ff7f388f5d7 5f11130c676a",
        fails="startswith(attr('auto_pad', ''), 'SAME') and None in shape(inputs()[0])[0 if op() == 'MaxPool' else 2:]",
        message="the shape of input `X` must be fixed when attribute `auto_pad` is `SAME_UPPER` or `SAME_LOWER`",
        advice=FIX_SHAPES,
        ops="MaxPool AveragePool",
    ),
    _rule(
        "_broadcast_shape_dims",
        "d6f973a9658c",
        fails="len(inputs()) > 1 and any([(pair[0] is None) != (pair[1] is None) and 1 not in pair"
        " for pair in zip(reversed(shape(inputs()[0])), reversed(shape(inputs()[1])))])",
        message="a dynamic dimension must not be broadcast against a fixed one above 1",
        advice=FIX_SHAPES,
        ops="Min Max Sum Mean",
    ),
    _rule(
        "ConstantOfShape",
        "7d99009923f4",
        fails="has_attr('value') and len(dims(attr('value'))) > shape(inputs()[0])[0]",
        message="input `input` must not be empty, which would make the result a scalar",
        advice="Fold the model's constants, for instance with onnxsim.",
    ),
    _rule(
        "BinaryBase",
        "94e1b273f425",
        fails=f"any([fact(x, {SCALAR!r}) for x in inputs()])"
        " and any([constant(x) and prod(shape(x)) > 1 for x in inputs()])",
        message="a dimension of a shape must not be combined with a constant of several elements",
        advice="Fold the model's constants, for instance with onnxsim, after giving its inputs fixed shapes.",
        ops="Add Sub Mul",
    ),
    _rule(
        "Upsample",
        "8e5a03422323 eaf8f40cf325",
        fails="not has_attr('scales')",
        message="the scales must be an attribute, as they were until opset 8",
        advice=LATER_OPSET,
    ),
    _rule(
        "MaxUnpool",
        "62a1060d5cd6 4b1665f88933",
        fails="inputs()[2] != ''",
        message="input `output_shape` must be left out",
        advice="Export the op without an output size.",
    ),
    _rule(
        "OneHot",
        "e169e50a64d0 45aa662767fc 282123156893",
        fails="startswith(dtype(inputs()[1]), 'float')",
        message="input `depth` must be an integer",
        advice="Export the depth as `int64`.",
    ),
    _rule(
        "Concat",
        "2f5d53564f68",
        fails=f"any([fact(x, {SHAPE!r}) for x in inputs()]) and any([fact(x, {VARIABLE!r}) for x in inputs()])",
        message="a symbolic shape must not be joined with a tensor that is computed at run time",
        advice="Fold the model's constants, for instance with onnxsim, after giving its inputs fixed shapes.",
    ),
    _rule(
        "EmbedLayerNormalization",
        "78e1c3bd6d13",
        fails="None in shape(inputs()[0])",
        message="the shape of input `input_ids` must be fixed",
        advice=FIX_SHAPES,
    ),
)
