"""The guards of the tf_converter backend: the raises, asserts and exits in each op's `make_node`."""

from bot.conditions import python
from bot.conditions.basis import Bases
from bot.conditions.dialect import Dialect, Rule, names
from bot.conditions.extract import Extractor
from bot.conditions.symbols import Symbols
from bot.conditions.written import described_for, written_guards
from bot.converters.common.attributes import ignorable, ignored_attributes, names_in
from bot.converters.onnx2tf.ignored import TF_CONVERTER_EFFECTS
from bot.converters.onnx2tf.written import TF_CONVERTER_RULES
from bot.core.registry import Basis, Guard, IgnoredAttribute, Location

_DTYPES = "bool bfloat16 float16 float32 float64 int8 int16 int32 int64 uint8 complex64 complex128 string"

# `in_tf(T)` is a tensor as the handler holds it, a Keras tensor or an array, and so with its channels moved.
RULES = [
    Rule("graph_node.op", "op()"),
    Rule("graph_node.inputs", "inputs()"),
    Rule("graph_node.outputs", "outputs()"),
    Rule("graph_node.attrs", "attrs()"),
    Rule("T.name", "T"),
    Rule("get_constant_or_variable(X, ...)", "in_tf(X)"),
    Rule("get_constant_or_variable(..., const_or_var=X)", "in_tf(X)"),
    Rule("tf_layers_dict[X]['tf_node']", "in_tf(X)"),
    Rule("in_tf(X).name", "X"),
    Rule("in_tf(X).dtype", "dtype(X)"),
    Rule("in_tf(X).shape", "shape(X)"),
    Rule("in_tf(_) is None", "False"),
    Rule("tensorflow.cast(in_tf(X), _)", "converted(X)"),
    Rule("converted(X).shape", "shape(X)"),
    Rule("shape(X).rank", "rank(X)"),
    Rule("builtins.isinstance(in_tf(X), Variable)", "not constant(X)"),
    Rule("builtins.isinstance(in_tf(X), numpy.ndarray)", "constant(X) or unknown"),
    Rule("builtins.isinstance(None, Variable)", "False"),
    Rule("builtins.isinstance(T, Variable)", "not constant(T)"),
    Rule("builtins.isinstance(T, Constant)", "constant(T)"),
    *names("tensorflow", {name: name for name in _DTYPES.split()}),
    # Without a parameter replacement file, these change nothing.
    Rule("pre_process_transpose(..., value_before_transpose=X)", "X"),
    Rule("post_process_transpose(..., value_before_transpose=X)", "X"),
    Rule("replace_parameter(..., value_before_replacement=X)", "X"),
    Rule("kwargs.get('op_rep_params', ...)", "[]"),
    Rule("kwargs['replace_to_pseudo_operators']", "[]"),
    # These refuse only for want of memory or disk, and their callers go on without them.
    Rule("dummy_onnx_inference(...)"),
    Rule("dummy_tf_inference(...)"),
    # These are long, are called by most handlers, and refuse nothing.
    Rule("make_tf_node_info(...)"),
    Rule("transpose_with_flexing_deterrence(...)"),
    # Its one assertion is a fact of arithmetic.
    Rule("calc_tf_pooling_pads(...)"),
]


class OpReader:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._bases = Bases(symbols)
        self._extractor = Extractor(symbols, Dialect(RULES, python.RULES))

    def basis(self, op: str, path: str) -> Basis | None:
        handler = self._symbols.qualify(self._symbols.module_of(path), "make_node")
        return self._bases.of(context=(op, path), names=[handler, *described_for(op, TF_CONVERTER_RULES)])

    def ignored(self, op: str, path: str) -> list[IgnoredAttribute]:
        if not ignorable(op):
            return []
        return ignored_attributes(op, names_in(self.basis(op, path), self._symbols.source), TF_CONVERTER_EFFECTS)

    def guards(self, op: str, path: str) -> list[Guard]:
        call = "make_node(graph_node=$graph_node, tf_layers_dict=$tf_layers_dict)"
        extracted = self._extractor.guards(call, module=self._symbols.module_of(path), given={"op()": op})
        return extracted + written_guards(TF_CONVERTER_RULES, self._symbols, op, Location(path, 1))
