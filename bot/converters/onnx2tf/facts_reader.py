"""Reads a release's `Facts` from its source."""

import ast

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.conditions.syntax import compared_with, strings
from bot.converters.onnx2tf.facts import Facts, Stage
from bot.converters.onnx2tf.layout import BUILDER, BUILDER_PACKAGE, FLATBUFFER_DIRECT, LOWERING, MAIN
from bot.core.registry import Location

_PREPROCESSING = f"{BUILDER_PACKAGE}.preprocess.rules"
_CONTROL = f"{BUILDER_PACKAGE}.op_builders.control"
_ANALYSIS = f"{BUILDER_PACKAGE}.core.onnx_analysis"
_LOWERING = f"{BUILDER_PACKAGE}.lower_from_onnx2tf"
_RANK_GUESSER = "_infer_missing_tensor_ranks_with_axis_constraints"

# A stage is there if its code is, in the main module.
_STAGES: dict[Stage, str] = {
    "onnxsim": "'onnxsim',",
    "prune": "op_name_auto_generate(",
    "placeholders": "else [False, True]",
    "late cut": "flatbuffer_direct' or not output_names_to_interrupt",
}


def read_facts(symbols: Symbols, backend: str, default_backend: str) -> Facts:
    facts = Facts(
        stages=frozenset(stage for stage, mark in _STAGES.items() if symbols.source.find(MAIN, mark)),
        cuda_ops=frozenset(strings(_tree(symbols, "onnx2tf.utils.enums.CUDA_ONLY_OPS"))),
        default_backend=default_backend,
    )
    if backend != FLATBUFFER_DIRECT:
        return facts
    body_reader = _tree(symbols, f"{_CONTROL}._lower_graph_nodes")
    dtypes = _tree(symbols, f"{_ANALYSIS}._ONNX_TYPE_TO_TFLITE_DTYPE")
    fallback = _tree(symbols, f"{BUILDER_PACKAGE}.op_registry._resolve_generic_custom_fallback")
    return facts._replace(
        rank_guesser=_rank_guesser(symbols),
        folded_ops=frozenset(strings(_tree(symbols, f"{_PREPROCESSING}.constant_fold._FOLDABLE_OPS"))),
        pseudo_ops=_pseudo_ops(symbols),
        branch_ops=frozenset(strings(_tree(symbols, f"{_CONTROL}._IF_GENERIC_BRANCH_SAFE_OPS"))),
        body_folded_ops=frozenset(compared_with(body_reader, "op_type") - {"If", "NonMaxSuppression"}),
        dtypes=frozenset(name.lower() for name in strings(dtypes)),
        no_placeholder_ops=frozenset(compared_with(fallback, "str(node.op)")),
        constant_check=_constant_check(symbols),
    )


def _tree(symbols: Symbols, *names: str) -> ast.AST:
    """The first of these definitions that the release has, or an empty statement."""
    for name in names:
        if symbol := symbols.find(name):
            return symbol.node
    return ast.Pass()


def _rank_guesser(symbols: Symbols) -> str | None:
    function = _tree(symbols, f"{_ANALYSIS}.{_RANK_GUESSER}", f"{_LOWERING}.{_RANK_GUESSER}")
    if "Flatten" not in compared_with(function, "op"):
        return None
    return fingerprint(function)


def _pseudo_ops(symbols: Symbols) -> frozenset[str]:
    """Later releases have a table of them, and earlier ones a chain of comparisons."""
    module = f"{_PREPROCESSING}.pseudo_ops"
    definition = _tree(symbols, f"{module}._DEFAULT_TARGET_ONNX_OPS", f"{module}.apply_pseudo_ops_wave1")
    return frozenset(compared_with(definition, "node_op") or strings(definition))


def _constant_check(symbols: Symbols) -> Location | None:
    for path in (LOWERING, f"{BUILDER}/op_families/constant.py"):
        if line := symbols.source.find(path, "Constant node without value"):
            return Location(path, line)
    return None
