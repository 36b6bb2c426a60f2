"""What a release does before it calls handlers: read from its source into `Registry.facts`, and back."""

from __future__ import annotations

import ast
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.conditions import syntax
from bot.core.registry import Location

if TYPE_CHECKING:
    from bot.conditions.symbols import Symbols

DRIVER = "tf2onnx/tfonnx.py"
_DRIVER_MODULE = "tf2onnx.tfonnx"
_LOADER = "tf2onnx/tf_loader.py"
_BRANCHER = "tf2onnx/rewriter/cond_rewriter.py"
_QUANTIZER = "tf2onnx/rewriter/quantization_ops_rewriter.py"
# A step or a limit is present in the releases whose source has this code.
_MARKS = {
    "aggressive_inlining": (_LOADER, "aggressive_inlining=True"),
    "drop_writes": (_LOADER, "def fix_freezing_errors("),
    "fold_with_numpy": (DRIVER, "def rewrite_constant_fold("),
    "fold_with_tensorflow": (DRIVER, "compute_const_folding_using_tf("),
    "keras_learning_phase": ("tf2onnx/tf_utils.py", "keras_learning_phase"),
    "known_dtypes": ("tf2onnx/tf_utils.py", "TF_TO_ONNX_DTYPE = {"),
    "hard_sigmoid_lstm": ("tf2onnx/rewriter/lstm_tf2_rewriter.py", "hard_sigmoid"),
    "known_opsets": ("tf2onnx/graph.py", "is not supported yet"),
    "scalar_inputs": ("tf2onnx/shape_inference.py", "treated it as a scalar"),
    "constant_defaults": ("tf2onnx/graph.py", "non-const default value"),
    "branch_ranks": (_BRANCHER, "if true_rank != false_rank:"),
    "branch_inputs": (_BRANCHER, "Cannot handle the case both true and false"),
    "quantize_axis": (_QUANTIZER, "make_sure(g.opset >= 13,"),
    "quantize_range": (_QUANTIZER, "extract_numpy_array(qdq_node.inputs[1])"),
}
# The rewriters whose patterns can take an op away from a handler that would refuse it.
_MATCHING = (
    "conv_dilations",
    "dropout",
    "eye",
    "random_normal",
    "random_uniform",
    "random_uniform_fold_const",
    "transpose",
)
# These replace every node of the types that they name.
_REPLACING = {"quantize_and_dequantize": "QuantizeAndDequantize", "fused_ops": "_Fused"}


class Pattern(NamedTuple):
    """A tree of op types, as tf2onnx's rewriters look for them."""

    ops: tuple[str, ...] = ()  # empty for any
    inputs: tuple[Pattern, ...] = ()  # empty for any
    name: str | None = None
    wildcard: str | None = "*"  # how "any op" is spelled, in tf2onnx and in a registry file


class Stages(NamedTuple):
    """tf2onnx's facts, typed. No other module reads or writes their stored form."""

    names: frozenset[str]  # Grappler's optimizers, tf2onnx's own steps, and its rewriters without their prefix
    patterns: dict[str, list[Pattern]]  # by rewriter
    dtypes: frozenset[str]  # that a graph may hold
    places: dict[str, Location]  # where the code of each step or limit in _MARKS stands

    @classmethod
    def from_facts(cls, facts: Mapping[str, list[str]]) -> Stages:
        places = {name: Location(path, int(facts[name][0])) for name, (path, _) in _MARKS.items() if name in facts}
        return cls(
            names=frozenset((*facts.get("stages", ()), *places)),
            patterns={
                name: [_decoded(json.loads(text)) for text in facts[name]] for name in _MATCHING if name in facts
            },
            dtypes=frozenset(facts.get("dtypes", ())),
            places=places,
        )

    def to_facts(self) -> dict[str, list[str]]:
        facts = {"stages": sorted(self.names - self.places.keys()), "dtypes": sorted(self.dtypes)}
        for name, place in self.places.items():
            facts[name] = [str(place.line)]
        for name, patterns in self.patterns.items():
            facts[name] = [json.dumps(_encoded(pattern), separators=(",", ":")) for pattern in patterns]
        return facts

    def __contains__(self, name: object) -> bool:
        return name in self.names


def _encoded(pattern: Pattern) -> list[Any]:
    """As in `["Add|AddV2", "output", ["*", null], ["Const", null]]`: the ops, the name, and then the inputs."""
    return ["|".join(pattern.ops) or pattern.wildcard, pattern.name, *map(_encoded, pattern.inputs)]


def _decoded(encoded: list[Any]) -> Pattern:
    ops, name, *inputs = encoded
    return _of_ops(ops)._replace(inputs=tuple(map(_decoded, inputs)), name=name)


def _of_ops(ops: object) -> Pattern:
    if ops == "*":
        return Pattern()
    if isinstance(ops, str):
        return Pattern(ops=tuple(ops.split("|")))
    return Pattern(wildcard=None)


def read_stages(symbols: Symbols) -> Stages:
    places = {}
    for name, (path, mark) in _MARKS.items():
        if line := symbols.source.find(path, mark):
            places[name] = Location(path, line)
    references = _rewriters(symbols)
    names = {*places, *references}
    if optimize := symbols.find("tf2onnx.tf_loader.tf_optimize_grappler"):
        names.update({"constfold", "function", "dependency"}.intersection(syntax.strings(optimize.node)))
    patterns = {}
    for name, reference in references.items():
        if name in _MATCHING and (rewriter := symbols.resolve(_DRIVER_MODULE, reference)):
            patterns[name] = [_read_pattern(call) for call in _roots(rewriter.node)]
    return Stages(names=frozenset(names), patterns=patterns, dtypes=_dtypes(symbols), places=places)


def replaced_ops(symbols: Symbols) -> frozenset[str]:
    """The ops that never reach a handler, since a rewriter takes every one of them."""
    ops: set[str] = set()
    for name, reference in _rewriters(symbols).items():
        if name in _REPLACING and (rewriter := symbols.resolve(_DRIVER_MODULE, reference)):
            ops.update(op for op in syntax.strings(rewriter.node) if op.partition(_REPLACING[name])[2].isalnum())
    return frozenset(ops)


def _rewriters(symbols: Symbols) -> dict[str, ast.expr]:
    """The driver's list of rewriters, by name without the prefix: `rewrite_eye` is "eye"."""
    for node in ast.walk(symbols.source.parse(DRIVER)):
        match node:
            case ast.Assign(targets=[ast.Name("rewriters")], value=ast.List(elts=references)):
                return {ast.unparse(reference).partition("_")[2]: reference for reference in references}
    return {}


def _roots(tree: ast.AST) -> list[ast.expr]:
    if isinstance(tree, ast.Call) and ast.unparse(tree.func) == "OpTypePattern":
        return [tree]
    return [root for child in ast.iter_child_nodes(tree) for root in _roots(child)]


def _read_pattern(written: ast.expr) -> Pattern:
    """From `OpTypePattern("Add|AddV2", name="output", inputs=["*", ...])`, or from a bare string."""
    match written:
        case ast.Constant(str() as ops):
            return _of_ops(ops)
        case ast.Call(args=[ast.Constant(ops)], keywords=keywords):
            options = {keyword.arg: keyword.value for keyword in keywords}
            name = next(iter(syntax.strings(options.get("name"))), None)
            pattern = _of_ops(ops)._replace(name=name)
            if isinstance(inputs := options.get("inputs"), ast.List):
                return pattern._replace(inputs=tuple(map(_read_pattern, inputs.elts)))
            return pattern
    return Pattern()


def _dtypes(symbols: Symbols) -> frozenset[str]:
    """The dtypes that a graph may hold, as TensorFlow spells them without `DT_`."""
    table = symbols.find("tf2onnx.tf_utils.TF_TO_ONNX_DTYPE") or symbols.find("tf2onnx.utils.TF_TO_ONNX_DTYPE")
    if table is None or not isinstance(table.node, ast.Dict):
        return frozenset()
    renamed = {"float": "float32", "double": "float64", "half": "float16"}
    names = (key.attr.removeprefix("DT_").lower() for key in table.node.keys if isinstance(key, ast.Attribute))
    return frozenset(renamed.get(name, name) for name in names)
