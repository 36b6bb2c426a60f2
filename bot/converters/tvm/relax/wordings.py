"""Plain words for the guards of Relax handlers that models often meet."""

from bot.conditions.rewording import Wordings, Words
from bot.converters.tvm.relax.rules import FIX_SHAPES

WORDINGS = (
    Wordings(
        within="Constant",
        fingerprint="9c95c05dab89",
        by_test={
            '"value" not in attr': Words(
                "the constant must be a tensor, in attribute `value`",
                "Fold the model's constants, for instance with onnxsim.",
            )
        },
    ),
    Wordings(
        within="EyeLike",
        fingerprint="09dc982d204a",
        by_test={
            '"dtype" in attr and get_type(attr["dtype"]) != input_dtype': Words(
                "attribute `dtype` must be the type of the input", "Cast the input first."
            )
        },
    ),
    Wordings(
        within="Resize",
        fingerprint="fdd9249710f8",
        by_test={
            "scales is None": Words("only one of the inputs `scales` and `sizes` may be given"),
            "for size is currently unsupported": Words(
                "input `sizes` must be a constant, or put together from constants and fixed dimensions", FIX_SHAPES
            ),
        },
    ),
    Wordings(
        within="Split",
        fingerprint="c46e20ea8f3c",
        by_test={"Dynamic Split not yet supported": Words("input `split` must be a constant")},
    ),
    Wordings(
        within="SplitToSequence",
        fingerprint="9db9eda6a2da",
        by_test={
            "SplitToSequence with dynamic dim size and scalar split is not supported": Words(
                "to be split evenly, the axis must have a fixed length", FIX_SHAPES
            )
        },
    ),
    Wordings(
        within="Squeeze",
        fingerprint="de1a2f385bec",
        by_test={
            "not isinstance(extent, tirx.IntImm)": Words(
                "an axis that it removes must have a fixed length of 1", FIX_SHAPES
            ),
            "axes_len is None": Words("the number of `axes` must be fixed"),
        },
    ),
    Wordings(
        within="Tile",
        fingerprint="bf9e77fb99d0",
        by_test={
            "data_ndim == -1 or reps_len is None": Words(
                "with computed `repeats`, their number and the input's rank must be fixed"
            )
        },
    ),
    Wordings(
        within="_get_onnx_reduction",
        fingerprint="4234b02ffbff",
        by_test={
            "reduction not in valid_reductions": Words("attribute `reduction` must be one that TVM has for this op")
        },
    ),
)
