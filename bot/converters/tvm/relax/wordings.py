"""Plain words for the guards of Relax handlers that models often meet."""

from bot.conditions.rewording import Wordings
from bot.converters.tvm.relax.rules import FIX_SHAPES

WORDINGS: Wordings = {
    ("Constant", "9c95c05dab89"): {
        0: (
            "the constant must be a tensor, in attribute `value`",
            "Fold the model's constants, for instance with onnxsim.",
        )
    },
    ("EyeLike", "09dc982d204a"): {0: ("attribute `dtype` must be the type of the input", "Cast the input first.")},
    ("Resize", "fdd9249710f8"): {
        1: "only one of the inputs `scales` and `sizes` may be given",
        3: ("input `sizes` must be a constant, or put together from constants and fixed dimensions", FIX_SHAPES),
    },
    ("Split", "c46e20ea8f3c"): {0: "input `split` must be a constant"},
    ("SplitToSequence", "9db9eda6a2da"): {1: ("to be split evenly, the axis must have a fixed length", FIX_SHAPES)},
    ("Squeeze", "de1a2f385bec"): {
        0: ("an axis that it removes must have a fixed length of 1", FIX_SHAPES),
        5: "the number of `axes` must be fixed",
    },
    ("Tile", "bf9e77fb99d0"): {0: "with computed `repeats`, their number and the input's rank must be fixed"},
    ("_get_onnx_reduction", "4234b02ffbff"): {0: "attribute `reduction` must be one that TVM has for this op"},
}
