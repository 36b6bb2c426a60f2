"""The code that onnx2tf's pipeline restates, step by step."""

from bot.conditions.written import WrittenStage
from bot.converters.onnx2tf.layout import BUILDER, FLATBUFFER_DIRECT, MAIN, TF_CONVERTER

_COMMON = (
    WrittenStage("run of onnxsim", MAIN, "'onnxsim',", {"1.29.16": "86bc50717b37", "2.6.9": "3c26afff1bea"}),
    WrittenStage(
        "removal of unused nodes", MAIN, "op_name_auto_generate(", {"1.29.16": "d98138971c4e", "2.6.9": "2f60e79f497e"}
    ),
)
STAGES = {
    TF_CONVERTER: _COMMON,
    FLATBUFFER_DIRECT: (
        *_COMMON,
        WrittenStage("second attempt, with custom ops", MAIN, "else [False, True]", {"2.6.9": "e32e28b56109"}),
        WrittenStage(
            "folding of constants",
            f"{BUILDER}/preprocess/rules/constant_fold.py",
            "def apply_constant_fold",
            {"2.6.9": "84027e7b21ab"},
        ),
    ),
}
