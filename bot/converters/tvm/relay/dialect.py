"""What the Relay frontend's calls mean as conditions."""

from bot.conditions import python
from bot.conditions.dialect import Dialect, Rule

_NOT_CONSTANT = "not constant(T)"

DIALECT = Dialect(
    [
        *(Rule(f"{name}(T, ...)", "shape(T)") for name in ("infer_shape", "_infer_shape")),
        Rule("attr('_input_shapes')[T]", "shape(T)"),  # before 0.7
        Rule("attrs()['_target_layout']", "'NHWC'"),
        Rule("attrs()['_output_shapes']"),
        Rule("attr(K).name", "attr(K)"),  # of a dtype
        Rule("builtins.isinstance(D, tir.Any)", "D is None"),
        *(Rule(f"{name}(T, ...)", "value(T)", _NOT_CONSTANT) for name in ("infer_value", "_infer_value")),
        Rule("_get_param(_, T)", "value(T) if rank(T) else flat(value(T))", _NOT_CONSTANT),
        Rule("_get_num_param(_, T)", "item(value(T))", _NOT_CONSTANT),
        *(Rule(f"_get_{kind}_param(_, T, ...)", "tolist(flat(value(T)))", _NOT_CONSTANT) for kind in ("list", "tuple")),
        *(Rule(f"value(T).{name}()", "value(T)") for name in ("numpy", "asnumpy")),
    ],
    python.RULES,
)
