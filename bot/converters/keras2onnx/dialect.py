"""What keras2onnx's calls mean as conditions."""

from bot.conditions import python
from bot.conditions.dialect import Dialect, Rule

DIALECT = Dialect(
    [
        Rule("raw_operator.inputs", "inputs()"),
        Rule("raw_operator.outputs", "outputs()"),
        Rule("raw_operator.type", "op()"),
        Rule("raw_operator.get_attr(K)", "attr(K)"),
        Rule("target_opset", "opset()"),
        *(Rule(f"{prefix}cal_tensor_shape(T)", "shape(T)") for prefix in ("", "_")),
        *(Rule(f"{prefix}cal_tensor_value(T)", "value(T)") for prefix in ("", "_")),
        # That value is None for a tensor that cannot be evaluated, and a handler that goes on to use it fails.
        Rule("value(T) is None", "not constant(T)"),
        Rule("value(T).tolist()", "tolist(value(T))", refuses="not constant(T)"),
        Rule("value(T).item(0)", "tolist(flat(value(T)))[0]", refuses="not constant(T)"),
    ],
    python.RULES,
)
