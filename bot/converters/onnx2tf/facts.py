"""What the pipeline needs to know of a release, read from its source into `Registry.facts`."""

import ast

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.conditions.syntax import compared_with, strings
from bot.converters.onnx2tf.layout import BUILDER, BUILDER_PACKAGE, FLATBUFFER_DIRECT, LOWERING, MAIN

_RULES = f"{BUILDER_PACKAGE}.preprocess.rules"
_LOWERING = f"{BUILDER_PACKAGE}.lower_from_onnx2tf"
_RANK_GUESSER = "_infer_missing_tensor_ranks_with_axis_constraints"

# A stage is there if its code is, in the main module.
_STAGES = {
    "onnxsim": "'onnxsim',",
    "prune": "op_name_auto_generate(",
    "placeholders": "else [False, True]",
    "late cut": "flatbuffer_direct' or not output_names_to_interrupt",
}


def read_facts(symbols: Symbols, backend: str) -> dict[str, list[str]]:
    def tree(*names: str) -> ast.AST:
        symbol = next(filter(None, map(symbols.find, names)), None)
        return symbol.node if symbol else ast.Pass()

    facts = {
        "stages": [stage for stage, mark in _STAGES.items() if symbols.source.find(MAIN, mark)],
        "cuda_ops": strings(tree("onnx2tf.utils.enums.CUDA_ONLY_OPS")),
    }
    if backend == FLATBUFFER_DIRECT:
        pseudo_ops = tree(
            f"{_RULES}.pseudo_ops._DEFAULT_TARGET_ONNX_OPS", f"{_RULES}.pseudo_ops.apply_pseudo_ops_wave1"
        )
        body_reader = tree(f"{BUILDER_PACKAGE}.op_builders.control._lower_graph_nodes")
        dtypes = tree(f"{BUILDER_PACKAGE}.core.onnx_analysis._ONNX_TYPE_TO_TFLITE_DTYPE")
        fallback = tree(f"{BUILDER_PACKAGE}.op_registry._resolve_generic_custom_fallback")
        rank_guesser = tree(f"{BUILDER_PACKAGE}.core.onnx_analysis.{_RANK_GUESSER}", f"{_LOWERING}.{_RANK_GUESSER}")
        facts |= {
            "rank_guesser": [fingerprint(rank_guesser)] if "Flatten" in compared_with(rank_guesser, "op") else [],
            "folded_ops": strings(tree(f"{_RULES}.constant_fold._FOLDABLE_OPS")),
            "pseudo_ops": [*compared_with(pseudo_ops, "node_op")] or strings(pseudo_ops),
            "branch_ops": strings(tree(f"{BUILDER_PACKAGE}.op_builders.control._IF_GENERIC_BRANCH_SAFE_OPS")),
            "body_folded_ops": [*compared_with(body_reader, "op_type") - {"If", "NonMaxSuppression"}],
            "dtypes": [name.lower() for name in strings(dtypes)],
            "no_placeholder_ops": [*compared_with(fallback, "str(node.op)")],
            "constant_check": [
                f"{path}:{line}"
                for path in (LOWERING, f"{BUILDER}/op_families/constant.py")
                if (line := symbols.source.find(path, "Constant node without value"))
            ],
        }
    return {name: sorted(values) for name, values in facts.items()}
