"""The code that tf2onnx's pipeline restates, step by step."""

from bot.conditions.written import WrittenStage

_LOADER, _DRIVER, _GRAPH = "tf2onnx/tf_loader.py", "tf2onnx/tfonnx.py", "tf2onnx/graph.py"
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_WRITES = ("AssignVariableOp", "AssignSubVariableOp")
_QUANTIZERS = ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
_FUSED = ("_FusedConv2D", "_FusedMatMul", "_FusedDepthwiseConv2dNative")
_REVERSES = ("ReverseV2", "ReverseSequence")


def _stage(title: str, path: str, mark: str, fingerprint: str, *ops: str) -> WrittenStage:
    return WrittenStage(title, path, mark, {"1.17.0": fingerprint}, ops)


def _rewriter(title: str, module: str, mark: str, fingerprint: str, *ops: str) -> WrittenStage:
    return _stage(f"rewriter of {title}", f"tf2onnx/rewriter/{module}.py", mark, fingerprint, *ops)


STAGES = (
    _stage("inlining of functions", _LOADER, "aggressive_inlining=True", "32284334bad6", *_CALLS),
    _stage("removal of writes to variables", _LOADER, "def fix_freezing_errors(", "4cd65bcfbf03", *_WRITES),
    _stage("run of Grappler", _LOADER, "def tf_optimize_grappler(", "195c95e8ca7f"),
    _stage("folding with NumPy", _DRIVER, "def rewrite_constant_fold(", "d6fb2109340a", "Const"),
    _stage(
        "folding with TensorFlow", "tf2onnx/tf_utils.py", "def compute_const_folding_using_tf(", "afd2cb93db29", "Const"
    ),
    _stage("reading of nodes and their types", "tf2onnx/tf_utils.py", "def tflist_to_onnx(", "ce0807197b2b"),
    _stage("check of the opset", _GRAPH, "is not supported yet", "821f6d63c84d"),
    _stage("check of default inputs", _GRAPH, "non-const default value", "856ad409ea6e", "PlaceholderWithDefault"),
    _stage(
        "inference of shapes", "tf2onnx/shape_inference.py", "def infer_shape_for_op(", "efb7bc0de28d", "Placeholder"
    ),
    _rewriter("branches", "cond_rewriter", "class CondRewriter", "b5aa7e2b28da", "Merge"),
    _rewriter("loops", "loop_rewriter", "class LoopRewriter", "694c67401c04", "LoopCond"),
    _rewriter("loop variables", "loop_rewriter_base", "class LoopRewriterBase", "7a635a490690", "LoopCond"),
    _rewriter("quantisation", "quantization_ops_rewriter", "def create_qdq_nodes(", "2d8f266771e4", *_QUANTIZERS),
    _rewriter("fused ops", "fused_op_rewriter", "def rewrite_fused_ops(", "7853aee2501b", *_FUSED),
    _rewriter("dilations", "conv_dilations_rewriter", "def rewrite_conv_dilations(", "1e1f525c8dc9", "SpaceToBatchND"),
    _rewriter("dropout", "dropout_rewriter", "def rewrite_dropout(", "998d02d9d33d", "RandomUniform"),
    _rewriter(
        "identity matrices",
        "eye_rewriter",
        "def rewrite_eye(",
        "d399b6770797",
        "MatrixDiag",
        "MatrixDiagV3",
        "MatrixSetDiag",
        "MatrixSetDiagV3",
    ),
    _rewriter(
        "normal noise", "random_normal_rewriter", "def rewrite_random_normal(", "263144f4d041", "RandomStandardNormal"
    ),
    _rewriter("uniform noise", "random_uniform", "def rewrite_random_uniform(", "a2e47cf991e7", "RandomUniform"),
    _rewriter(
        "folded uniform noise",
        "random_uniform",
        "def rewrite_random_uniform_fold_const(",
        "488c1f731543",
        "RandomUniform",
    ),
    _rewriter("transposes", "transpose_rewriter", "def rewrite_transpose(", "f84f7ec20db3", "Transpose"),
    _rewriter("LSTMs", "lstm_tf2_rewriter", "def rewriter_lstm_tf2(", "fd83a4e4f72a", *_REVERSES),
    _rewriter("GRUs", "gru_tf2_rewriter", "def rewrite_gru_tf2(", "fd9331524f16", *_REVERSES),
)
