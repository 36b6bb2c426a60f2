"""Limits of Relax handlers that their guards leave to a crash, to the library, or to a test that explains nothing."""

from bot.conditions.written import WrittenRule
from bot.converters.tvm.relax import ITEMS, MODULE, SCALAR, SHAPE, VARIABLE

FIX_SHAPES = "Give the model's inputs fixed shapes, in the file or with `shape_dict`."
LATER_OPSET = "Export with opset 13 or later."


def _rule(cls: str, fingerprints: str, fails: str, message: str, advice: str, ops: str = "") -> WrittenRule:
    return WrittenRule(
        tuple((ops or cls).split()), f"{MODULE}.{cls}", tuple(fingerprints.split()), fails, message, advice
    )


def _outputs(cls: str, fingerprints: str, count: int, ops: str = "") -> WrittenRule:
    message = f"the number of outputs must be at most {count}"
    return _rule(cls, fingerprints, f"len(outputs()) > {count}", message, "Export it without the others.", ops)


RULES = (
    _outputs("Pool", "b5b71ecf6182 e41820f77c7f", 1, "MaxPool"),
    _outputs("BatchNormalization", "d26aa948fcd9 729f1724f856", 3),
    _outputs("SkipLayerNormalization", "e927dcfe3442", 3),
    _outputs("EmbedLayerNormalization", "279ada27488c 84f9bf779d50", 2),
    _rule(
        "Reshape",
        "4268e2de69a4 d1705273def1",
        f"fact(inputs()[1], {VARIABLE!r})",
        "input `shape` must be a constant, or put together from constants and dimensions",
        "Fold the model's constants, for instance with onnxsim, after giving its inputs fixed shapes.",
    ),
    _rule(
        "Slice",
        "bbca1aaa74fd dccc6418ea9d ef46dc9f20fe",
        "inputs()[1] == ''",
        "the starts and ends must be inputs, as they are from opset 10",
        LATER_OPSET,
    ),
    _rule(
        "Attention",
        "ecf6745a1627 3bba44d30f3e",
        "domain() == '' and opset() >= 23",
        "the op must be onnxruntime's `com.microsoft.Attention`, not ONNX's own",
        "Export with opset 22 or lower, which spells attention out in simpler ops.",
    ),
    _rule(
        "Resize",
        "d3e74121c337 559d7bd031a6 23a02a67f30a",
        "inputs()[2] != '' and inputs()[3] != ''",
        "input `scales` must be left out, not empty, when input `sizes` is given",
        LATER_OPSET,
    ),
    _rule(
        "Pow",
        "5e11f4696db9",
        f"dtype(inputs()[0]) != dtype(inputs()[1]) and any([fact(x, {VARIABLE!r}) for x in inputs()])"
        f" and not any([fact(x, {SCALAR!r}) for x in inputs()])",
        "the base and the exponent must have the same type",
        "Cast the exponent before this op.",
    ),
    _rule(
        "Pad",
        "208dbf92df86 a5d896241c03 92e3af5cb909",
        f"fact(inputs()[2], {VARIABLE!r})",
        "input `constant_value` must be a constant",
        "Make it a constant when you export the model.",
    ),
    _rule(
        "Resize",
        "d3e74121c337 559d7bd031a6 23a02a67f30a",
        "has_attr('axes') and len(attr('axes')) < rank(inputs()[0])",
        "attribute `axes` must not leave out an axis",
        "Export the op with a scale or size for every axis.",
    ),
    _rule(
        "Resize",
        "d3e74121c337 559d7bd031a6 23a02a67f30a",
        f"fact(inputs()[3], {SHAPE!r}) and None in fact(inputs()[3], {ITEMS!r})",
        "every item of input `sizes` must be known, the batch size included",
        FIX_SHAPES,
    ),
    _rule(
        "Expand",
        "e3f98817af4a baa31206e73f 17f6c361803c",
        "constant(inputs()[1]) and None in shape(inputs()[0])",
        "the shape of input `input` must be fixed when input `shape` is a constant",
        FIX_SHAPES,
    ),
    _rule(
        "Pool",
        "b5b71ecf6182 e41820f77c7f",
        "startswith(attr('auto_pad', ''), 'SAME') and None in shape(inputs()[0])[0 if op() == 'MaxPool' else 2:]",
        "the shape of input `X` must be fixed when attribute `auto_pad` is `SAME_UPPER` or `SAME_LOWER`",
        FIX_SHAPES,
        "MaxPool AveragePool",
    ),
    _rule(
        "_broadcast_shape_dims",
        "ce665a7f1b29",
        "len(inputs()) > 1 and any([(pair[0] is None) != (pair[1] is None) and 1 not in pair"
        " for pair in zip(reversed(shape(inputs()[0])), reversed(shape(inputs()[1])))])",
        "a dynamic dimension must not be broadcast against a fixed one above 1",
        FIX_SHAPES,
        "Min Max Sum Mean",
    ),
    _rule(
        "ConstantOfShape",
        "d0b73a88f4b5",
        "has_attr('value') and len(dims(attr('value'))) > shape(inputs()[0])[0]",
        "input `input` must not be empty, which would make the result a scalar",
        "Fold the model's constants, for instance with onnxsim.",
    ),
    _rule(
        "BinaryBase",
        "0a2a90dbb704",
        f"any([fact(x, {SCALAR!r}) for x in inputs()]) and any([constant(x) and prod(shape(x)) > 1 for x in inputs()])",
        "a dimension of a shape must not be combined with a constant of several elements",
        "Fold the model's constants, for instance with onnxsim, after giving its inputs fixed shapes.",
        "Add Sub Mul",
    ),
    _rule(
        "Upsample",
        "87da343d6ade 9cbc0f39d47b",
        "not has_attr('scales')",
        "the scales must be an attribute, as they were until opset 8",
        LATER_OPSET,
    ),
    _rule(
        "MaxUnpool",
        "1e7c9f075be2 d90703f78d1e",
        "inputs()[2] != ''",
        "input `output_shape` must be left out",
        "Export the op without an output size.",
    ),
    _rule(
        "OneHot",
        "9af94c9e0cb6 be10a4365865 721cd4ceb960",
        "startswith(dtype(inputs()[1]), 'float')",
        "input `depth` must be an integer",
        "Export the depth as `int64`.",
    ),
)
