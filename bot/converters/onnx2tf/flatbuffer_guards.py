"""The guards of the flatbuffer_direct backend: an entry's ValidationSpec, its validator and its builder."""

import ast
from collections.abc import Iterator
from typing import Any

from bot.conditions import python
from bot.conditions.basis import Bases
from bot.conditions.dialect import Bindings, Dialect, Rule, pattern
from bot.conditions.extract import Extractor
from bot.conditions.rewording import reworded
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.syntax import assignments
from bot.conditions.terms import UNKNOWN, Term, term
from bot.conditions.written import described_for, written_guards
from bot.converters.common.attributes import ignorable, ignored_attributes, names_in
from bot.converters.onnx2tf import control_flow
from bot.converters.onnx2tf.ignored import FLATBUFFER_EFFECTS
from bot.converters.onnx2tf.layout import LOWERING, TABLE
from bot.converters.onnx2tf.wordings import WORDINGS
from bot.converters.onnx2tf.written import FLATBUFFER_RULES
from bot.core.registry import Basis, Guard, IgnoredAttribute, Location

# The command line's defaults, as the builders find them on `ctx`.
_OPTIONS = {
    "allow_custom_ops": False,
    "argmax_mode": "none",
    "disable_group_convolution": False,
    "optimization_for_gpu_delegate": False,
    "output_nms_with_argmax": False,
    "replace_to_pseudo_operators": [],
    "switch_nms_version": "v4",
}
# A scalar is a placeholder too, but here it has the shape of a vector of one.
_PLACEHOLDER = "all([size == 1 for size in shape(X, 1)]) and (-1 in shape(X, -1) or rank(X) == 1 and unknown)"
_AXES = "[axis + R if axis < 0 else axis for axis in A]"
_AXES_OUT_OF_RANGE = "any([axis < -R or axis >= R for axis in A])"
# Builders that another one calls with a node of its own making.
_DELEGATES = (
    "_build_conv1d_via_conv2d",
    "build_conv2d_or_depthwise_op",
    "build_conv_transpose_op",
    "build_multi_head_attention_op",
    "build_negative_log_likelihood_loss_op",
    "build_pool2d_op",
    "build_scatter_nd_op",
)
_SKIPS_OMITTED = "for i in n.input if i !="
_RESHAPED = {"shape(X, 1)": "unknown", "shape(X, -1)": "unknown"}


def _given_inputs(_: Bindings) -> Term:
    name = term("var", term("inputs"), data="name")
    parts = (name, term("inputs"), name, name)  # [name for name in inputs() if name]
    return term("map", *parts)


def _unless_own_node(found: Bindings) -> Term | None:
    if found["N"] is pattern("node"):
        return None
    return UNKNOWN


# `ir(X)` is the backend's record of a tensor.
RULES = [
    Rule("node.op", "op()"),
    Rule("node.inputs", "inputs()"),
    Rule("node.outputs", "outputs()"),
    Rule("node.attrs", "attrs()"),
    Rule("T.name", "T"),
    Rule("get_original_node_inputs(...)", "inputs()"),
    Rule("_get_original_node_inputs(...)", "inputs()"),
    Rule("_input_name(inputs(), K)", "inputs()[K]"),
    Rule("_get_main_onnx_opset(...)", "opset()"),
    Rule("builtins.hasattr(ctx, _)", "True"),
    *(Rule(f"ctx.{option}", repr(value)) for option, value in _OPTIONS.items()),
    Rule("ctx.get_tensor_shape(X)", "shape(X, 1)"),
    Rule("ctx.get_tensor_dtype(X)", "upper(dtype(X))"),
    Rule("ctx.get_constant_array(X)", "value(X) if constant(X) else None"),
    Rule("ctx.model_ir.tensors[X]", "ir(X)"),
    Rule("ctx.model_ir.tensors.get(X, ...)", "ir(X)"),
    Rule("ir(T) is None", "False"),
    Rule("ir(X).shape", "shape(X, 1)"),
    Rule("ir(X).shape_signature", "shape(X, -1)"),
    Rule("ir(X).dtype", "upper(dtype(X))"),
    Rule("ir(X).shape = _", sets=_RESHAPED),
    Rule("ir(X).shape_signature = _", sets=_RESHAPED),
    Rule("ir(X).dtype = _", sets={"dtype(X)": "unknown"}),
    Rule("ctx.shape_map.get(X, ...)", "shape(X, -1) if fact(X, 'declared') else None"),
    Rule("builtins.isinstance(ctx.shape_map, _)", "True"),
    Rule("shape(_, _) is None", "False"),
    Rule("builtins.isinstance(shape(_, _), builtins.list)", "True"),
    Rule("tensor_shape_with_signature(ctx, X)", "shape(X, -1)"),
    Rule("_tensor_shape_with_signature(ctx, X)", "shape(X, -1)"),
    *(Rule(f"{prefix}is_unknown_rank_placeholder_tensor(ctx, X)", _PLACEHOLDER) for prefix in ("", "_")),
    # These are long, are called by most builders, and refuse nothing.
    Rule("make_transpose(_, _, X, ...)", sets=_RESHAPED),
    Rule("_clone_quantization(...)"),
    # These fill in what ONNX's shapes and dtypes already tell here.
    Rule("_materialize_conv_placeholder_io_shape(...)"),
    Rule("_harmonize_reduce_input_output_dtype(..., input_name=X)", "X"),
    # These repeat the validator's checks on shapes, but on the weights themselves.
    Rule("_split_onnx_lstm_gates(...)"),
    Rule("_split_onnx_lstm_bias_gates(...)"),
    # These also drop repeated axes, which a valid model does not have.
    Rule("_normalize_axes_for_rank(axes=A, rank=R, node=_)", _AXES, _AXES_OUT_OF_RANGE),
    Rule("_normalize_axes(A, R, _)", _AXES, _AXES_OUT_OF_RANGE),
    *(Rule(f"{builder}(N, ...)", _unless_own_node, refuses="unknown") for builder in _DELEGATES),
    Rule("builtins.type('AttentionProxyNode', ...)()", "node"),
    Rule("numpy.iinfo('int32').min", "-2147483648"),
    Rule("numpy.iinfo('int32').max", "2147483647"),
    Rule("numpy.min(X)", "min(flat(X))"),
    Rule("numpy.max(X)", "max(flat(X))"),
    Rule("ctx.tensor_consumer_count.get(X, ...)", "fact(X, 'uses')"),
    Rule("builtins.isinstance(ctx.tensor_consumer_count, _)", "True"),
    Rule("ctx.graph_output_names", "[]"),  # 'uses' counts them
    Rule("builtins.isinstance(_, builtins.bytes)", "False"),
    Rule("builtins.isinstance(_, builtins.bytearray)", "False"),
]


class EntryReader:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._module = symbols.module_of(TABLE)
        self._bases = Bases(symbols)
        # Early releases drop a node's omitted inputs, which moves the later ones up.
        self._inputs = "inputs()"
        shifted = []
        if symbols.source.find(LOWERING, _SKIPS_OMITTED):
            self._inputs = "[name for name in inputs() if name]"
            shifted = [Rule("node.inputs", _given_inputs)]
        self._extractor = Extractor(symbols, Dialect(shifted, RULES, python.RULES))

    def guards(self, op: str, entry: ast.Call) -> list[Guard]:
        fields = {field.arg: field.value for field in entry.keywords}
        spec = list(self._spec_guards(fields.get("validation")))
        if op in control_flow.OPS:
            return spec + control_flow.guards(self._symbols, op)
        calls = [
            f"({ast.unparse(fields[key])})($node, $ctx)" for key in ("extra_validator", "builder") if key in fields
        ]
        extracted = self._extractor.guards(*calls, module=self._module, given={"op()": op})
        written = written_guards(FLATBUFFER_RULES, self._symbols, op, Location(TABLE, entry.lineno))
        return [*spec, *reworded(extracted, WORDINGS, self._symbols), *written]

    def basis(self, op: str, entry: ast.Call) -> Basis | None:
        own = self._symbols.excerpt_of(Symbol(module=self._module, name=op, node=entry, path=TABLE))
        described = [*described_for(op, FLATBUFFER_RULES), *control_flow.described_for(op)]
        return self._bases.of(context=(op, self._inputs), names=described, own=own)

    def ignored(self, op: str, entry: ast.Call) -> list[IgnoredAttribute]:
        """A validator mostly reads an attribute to refuse what the builder lacks, so that counts as reading it.

        The exceptions are those with a known effect: for them, only the builder counts.
        """
        if not ignorable(op):
            return []
        names_read = names_in(self.basis(op, entry), self._symbols.source)
        with_effect = {name for name in ignorable(op) if f"{op}.{name}" in FLATBUFFER_EFFECTS}
        builder = next((field.value for field in entry.keywords if field.arg == "builder"), None)
        if names_read and names_read & with_effect and isinstance(builder, ast.Name):
            basis = self._bases.of(context=(), names=[self._symbols.qualify(self._module, builder.id)])
            if read_by_builder := names_in(basis, self._symbols.source):
                names_read -= with_effect - read_by_builder
        return ignored_attributes(op, names_read, FLATBUFFER_EFFECTS)

    def _spec_guards(self, call: ast.expr | None) -> Iterator[Guard]:
        """The counts, attributes and ranks in a call such as `ValidationSpec(min_inputs=2, input_rank={0: [4]})`."""
        if not isinstance(call, ast.Call):
            return
        cls = self._symbols.resolve(self._module, call.func)
        if cls is None or not isinstance(cls.node, ast.ClassDef):
            return
        fields = assignments(cls.node.body) | {field.arg or "": field.value for field in call.keywords}
        spec = {name: _literal(value) for name, value in fields.items()}
        sides, failures = {"input": self._inputs, "output": "outputs()"}, []
        for side, names in sides.items():
            if least := spec.get(f"min_{side}s"):
                failures.append(f"len({names}) < {least}")
            if (most := spec.get(f"max_{side}s")) is not None:
                failures.append(f"len({names}) > {most}")
        source = Location(TABLE, call.lineno)
        yield from (Guard(fails, source) for fails in failures)
        yield from (Guard(f"not has_attr({name!r})", source) for name in spec.get("required_attrs") or ())
        for side, names in sides.items():
            for index, ranks in (spec.get(f"{side}_rank") or {}).items():
                yield Guard(f"rank({names}[{index}]) not in {ranks}", source, f"len({names}) > {index}")


def _literal(value: ast.expr) -> Any:
    try:
        return ast.literal_eval(value)
    except ValueError:
        return None
