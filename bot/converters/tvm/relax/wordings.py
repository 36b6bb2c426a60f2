"""Plain words for the guards of Relax handlers that models often meet."""

from bot.converters.tvm.relax.rules import FIX_SHAPES
from bot.converters.wordings import Wordings

WORDINGS: Wordings = {
    ("Constant", "427ef008c68b"): {
        0: (
            "the constant must be a tensor, in attribute `value`",
            "Fold the model's constants, for instance with onnxsim.",
        )
    },
    ("EyeLike", "1831dc37d8f3"): {0: ("attribute `dtype` must be the type of the input", "Cast the input first.")},
    ("Resize", "d3e74121c337"): {
        1: "only one of the inputs `scales` and `sizes` may be given",
        3: ("input `sizes` must be a constant, or put together from constants and fixed dimensions", FIX_SHAPES),
    },
    ("Split", "704567226127"): {0: "input `split` must be a constant"},
    ("SplitToSequence", "0d772609ccb8"): {1: ("to be split evenly, the axis must have a fixed length", FIX_SHAPES)},
    ("Squeeze", "c0a8e6ff39ac"): {
        0: ("an axis that it removes must have a fixed length of 1", FIX_SHAPES),
        5: "the number of `axes` must be fixed",
    },
    ("Tile", "d4519b6b2c56"): {0: "with computed `repeats`, their number and the input's rank must be fixed"},
    ("_get_onnx_reduction", "78461cb64cf4"): {0: "attribute `reduction` must be one that TVM has for this op"},
}
