"""What a release does before it calls handlers: read from its source into `Registry.facts`, and back."""

from __future__ import annotations

import ast
import json
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.conditions import syntax
from bot.core.registry import Location, Registry

if TYPE_CHECKING:
    from bot.conditions.symbols import Symbols

DRIVER = "tf2onnx/tfonnx.py"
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


class Stages(NamedTuple):
    names: frozenset[str]  # Grappler's optimizers, tf2onnx's own steps, and its rewriters without their prefix
    patterns: dict[str, list[Pattern]]
    dtypes: frozenset[str]
    places: dict[str, Location]

    @classmethod
    def of(cls, registry: Registry) -> Stages:
        facts = registry.facts
        patterns = {name: [_pattern(json.loads(text)) for text in facts.get(name, ())] for name in _MATCHING}
        places = {name: Location(path, int(facts[name][0])) for name, (path, _) in _MARKS.items() if name in facts}
        return cls(frozenset((*facts.get("stages", ()), *places)), patterns, frozenset(facts.get("dtypes", ())), places)

    def __contains__(self, name: object) -> bool:
        return name in self.names


def _pattern(encoded: list[Any]) -> Pattern:
    ops, name, *inputs = encoded
    return Pattern(tuple(ops.split("|")) if ops not in (None, "*") else (), tuple(map(_pattern, inputs)), name)


def read_stages(symbols: Symbols) -> tuple[dict[str, list[str]], frozenset[str]]:
    """The facts that `Stages` is made from, and the ops that never reach a handler."""
    source = symbols.source
    facts: dict[str, list[str]] = {}
    for name, (path, mark) in _MARKS.items():
        if line := source.find(path, mark):
            facts[name] = [str(line)]
    stages: set[str] = set()
    if optimize := symbols.find("tf2onnx.tf_loader.tf_optimize_grappler"):
        stages.update({"constfold", "function", "dependency"}.intersection(syntax.strings(optimize.node)))
    replaced: set[str] = set()
    for reference in _rewriters(source.parse(DRIVER)):
        name = ast.unparse(reference).partition("_")[2]
        stages.add(name)
        rewriter = symbols.resolve("tf2onnx.tfonnx", reference) if name in (*_MATCHING, *_REPLACING) else None
        if rewriter and name in _MATCHING:
            facts[name] = [json.dumps(_encode(call), separators=(",", ":")) for call in _roots(rewriter.node)]
        elif rewriter:
            replaced.update(op for op in syntax.strings(rewriter.node) if op.partition(_REPLACING[name])[2].isalnum())
    return {"stages": sorted(stages), "dtypes": _dtypes(symbols), **facts}, frozenset(replaced)


def _rewriters(driver: ast.Module) -> list[ast.expr]:
    for node in ast.walk(driver):
        match node:
            case ast.Assign(targets=[ast.Name("rewriters")], value=ast.List(elts=rewriters)):
                return rewriters
    return []


def _roots(tree: ast.AST) -> list[ast.expr]:
    if isinstance(tree, ast.Call) and ast.unparse(tree.func) == "OpTypePattern":
        return [tree]
    return [root for child in ast.iter_child_nodes(tree) for root in _roots(child)]


def _encode(pattern: ast.expr) -> list[Any]:
    match pattern:
        case ast.Constant(str() as ops):
            return [ops, None]
        case ast.Call(args=[ast.Constant(ops)], keywords=keywords):
            options = {keyword.arg: keyword.value for keyword in keywords}
            inputs = options.get("inputs")
            children = map(_encode, inputs.elts) if isinstance(inputs, ast.List) else ()
            return [ops, next(iter(syntax.strings(options.get("name"))), None), *children]
    return ["*", None]


def _dtypes(symbols: Symbols) -> list[str]:
    """The dtypes that a graph may hold, as TensorFlow spells them without `DT_`."""
    table = symbols.find("tf2onnx.tf_utils.TF_TO_ONNX_DTYPE") or symbols.find("tf2onnx.utils.TF_TO_ONNX_DTYPE")
    keys = table.node.keys if table and isinstance(table.node, ast.Dict) else []
    renamed = {"float": "float32", "double": "float64", "half": "float16"}
    names = (key.attr.removeprefix("DT_").lower() for key in keys if isinstance(key, ast.Attribute))
    return sorted(renamed.get(name, name) for name in names)
