"""tf2onnx's Graph and Node as conditions. The node that produces an input is written as that input's tensor."""

from bot.conditions import python
from bot.conditions.dialect import Bindings, Dialect, Rule, names
from bot.conditions.terms import Term, literal

_DTYPES = {"FLOAT": "float32", "DOUBLE": "float64", "UNDEFINED": "variant"} | {
    name.upper(): name
    for name in """bfloat16 bool complex64 complex128 float16 int8 int16 int32 int64 string
    uint8 uint16 uint32 uint64""".split()  # noqa: SIM905
}
# The AttributeProto that holds a value is written as a list of one: unlike the value, it is always true.
_PROTO = "[attr(K)] if has_attr(K) else {}"
MAX_ARITY = 8
_RANK_NEEDED = "rank(T) is None"


def _consumer_type(found: Bindings) -> Term | None:
    """Consumers are still TensorFlow's nodes, and are written as their op types."""
    consumer = found["X"]
    among = consumer
    if consumer.head in ("var", "index") and consumer.args:
        among = consumer.args[0]
    if among.head == "fact" and among.args[1] is literal("consumers"):
        return consumer
    return None


def _changed(*queries: str) -> dict[str, str]:
    return dict.fromkeys(queries, "unknown")


_NODE = [
    Rule("node.input", "inputs()"),
    Rule("node.inputs", "inputs()"),
    Rule("node.output", "outputs()"),
    Rule("node.output_shapes", "[shape(tensor, -1) for tensor in outputs()]"),
    Rule("node.output_dtypes", "[dtype(tensor) for tensor in outputs()]"),
    Rule("node.type", "op()"),
    Rule("node.op.op_type", "op()"),
    Rule("node.type = X", sets={"op()": "X"}),
    Rule("node.op.op_type = X", sets={"op()": "X"}),
    Rule("kwargs['tf_op']", "attr('tf_op')"),
    Rule(
        "node.maybe_cast_input(S, M)",
        refuses="any([dtype(tensor) not in S[0] + listed(M) for tensor in inputs()])",
    ),
]
_ATTRIBUTES = [
    Rule("node.attr", "attrs()"),
    Rule("attrs()[K]", "[attr(K)]"),
    Rule("attrs()[K] = [V]", sets={"attr(K)": "V", "has_attr(K)": "True"}),
    Rule("attrs()[K] = _", sets=_changed("attr(K)")),
    Rule("attrs().get(K)", _PROTO.format("None")),
    Rule("node.get_attr(K)", _PROTO.format("None")),
    Rule("node.get_attr(K, V)", _PROTO.format("V")),
    *(Rule(f"[V].{field}", "V") for field in ("i", "f", "s", "ints", "floats", "strings")),
    Rule("helper.get_attribute_value(A)", "A[0]"),
    Rule("node.get_attr_value(K)", "attr(K, None)"),
    Rule("node.get_attr_value(K, V)", "attr(K, V)"),
    Rule("node.get_attr_value(K, default=V)", "attr(K, V)"),
    Rule("node.get_attr_int(K)", "attr(K)"),
    Rule("node.get_attr_str(K)", "attr(K)"),
    Rule("node.set_attr(K, V)", sets={"attr(K)": "V", "has_attr(K)": "True"}),
    Rule("node.data_format", "attr('data_format', '')"),
    Rule("node.data_format = V", sets={"attr('data_format')": "V", "has_attr('data_format')": "True"}),
    Rule("node.is_nhwc()", "attr('data_format', '') == 'NHWC'"),
]
_CONSTANTS = [
    *(Rule(pattern, "constant(T)") for pattern in ("T.is_const()", "ctx.is_const(T)", "T.type == 'Const'")),
    Rule("T.type != 'Const'", "not constant(T)"),
    Rule("T.is_scalar()", "constant(T) and rank(T) == 0"),
    *(
        Rule(call.format(option), means, refuses="not constant(T)")
        for call in ("T.get_tensor_value({})", "ctx.get_tensor_value(T, {})")
        for means, options in (
            ("tolist(value(T))", ("", "True", "as_list=True")),
            ("value(T)", ("False", "as_list=False")),
        )
        for option in options
    ),
    Rule("numpy_helper.to_array(T.get_attr('value').t)", "value(T)"),
]
_TENSORS = [
    Rule("ctx.get_node_by_output(T, ...)", "T"),
    Rule("T.output[0]", "T"),
    Rule("ctx.get_shape(T)", "shape(T, -1)"),
    Rule("ctx.get_rank(T)", "rank(T)"),
    Rule("ctx.get_dtype(T)", "dtype(T)"),
    Rule("ctx.find_output_consumers(T)", "fact(T, 'consumers')"),
    Rule("X.type", _consumer_type),
    Rule("T.op.op_type == 'DequantizeLinear'", "'Quant' in fact(T, 'producer')"),
    # Every tensor of a TensorFlow graph has a type.
    Rule("dtype(_) is None", "False"),
    Rule("ctx.get_dtype(_) is None", "False"),
    # The shape is None where the rank is not known, and a handler that looks inside it fails.
    Rule("shape(T, -1) is None", _RANK_NEEDED),
    Rule("builtins.len(shape(T, -1))", "rank(T)", refuses=_RANK_NEEDED),
    Rule("shape(T, -1)[K]", "shape(T, -1)[K]", refuses=_RANK_NEEDED),
    Rule("utils.map_onnx_to_numpy_type(D)", "D"),
    Rule("dtype(T).kind", "dtype(T)[0]"),
    Rule("[shape(tensor_, -1) for tensor_ in outputs()][K]", "shape(outputs()[K], -1)"),
    Rule("numpy.around(X)", "round(X)"),
    Rule("numpy.array(X, dtype='uint8')", "X % 256"),
    Rule("utils.ONNX_UNKNOWN_DIMENSION", "-1"),
    *names("TensorProto", _DTYPES),
]
_EDITS = [
    Rule("ctx.remove_input(node, _, I)", sets={"inputs()": "removed(inputs(), I)"}),
    Rule("ctx.remove_input(node, X)", sets={"inputs()": "removed(inputs(), position(inputs(), X))"}),
    Rule("ctx.replace_input(node, _, X, I)", sets={"inputs()": "replaced(inputs(), I, X)"}),
    Rule("ctx.replace_input(node, ...)", sets=_changed("inputs()")),
    Rule("ctx.replace_inputs(node, L)", sets={"inputs()": "L"}),
    Rule("node.input = L", sets={"inputs()": "L"}),
    Rule("inputs()[K] = X", sets={"inputs()": "replaced(inputs(), K, X)"}),
    Rule("inputs().append(X)", sets={"inputs()": "inputs() + [X]"}),
    Rule("ctx.insert_new_node_on_input(node, 'Cast', T, ...)", sets=_changed("dtype(T)", "constant(T)")),
    Rule(
        "ctx.insert_new_node_on_input(node, 'Transpose', T, ...)",
        sets={"shape(T, -1)": "[unknown for size in shape(T, -1)]", "constant(T)": "unknown"},
    ),
    Rule(
        "ctx.insert_new_node_on_input(node, _, T, ...)",
        sets=_changed("dtype(T)", "constant(T)", "shape(T, -1)", "rank(T)"),
    ),
    Rule("ctx.set_shape(T, S)", sets={"shape(T, -1)": "S", "rank(T)": "None if S is None else len(S)"}),
    Rule("ctx.set_dtype(T, D)", sets={"dtype(T)": "D"}),
    Rule("ctx.copy_shape(_, T)", sets=_changed("shape(T, -1)", "rank(T)")),
    Rule("ctx.copy_dtype(_, T)", sets=_changed("dtype(T)")),
]
_SETTINGS = [
    *(
        Rule(f"fix_arity({count})", sets={"inputs()": f"[{', '.join(f'inputs()[{index}]' for index in range(count))}]"})
        for count in range(MAX_ARITY + 1)
    ),
    Rule("make_sure(C, ...)", refuses="not C"),
    Rule("ctx.opset", "opset()"),
    Rule("ctx.is_target(...)", "False"),
]

RULES = [*_SETTINGS, *_NODE, *_ATTRIBUTES, *_CONSTANTS, *_TENSORS, *_EDITS, *python.RULES]
DIALECT = Dialect(RULES)
