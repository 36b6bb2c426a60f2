"""The code that tf2onnx's pipeline restates, step by step."""

from bot.conditions.written import WrittenStage

_LOADER, _DRIVER, _GRAPH = "tf2onnx/tf_loader.py", "tf2onnx/tfonnx.py", "tf2onnx/graph.py"
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_WRITES = ("AssignVariableOp", "AssignSubVariableOp")
_QUANTIZERS = ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
_FUSED = ("_FusedConv2D", "_FusedMatMul", "_FusedDepthwiseConv2dNative")
_REVERSES = ("ReverseV2", "ReverseSequence")


STAGES = (
    WrittenStage(
        title="inlining of functions",
        path=_LOADER,
        mark="aggressive_inlining=True",
        fingerprints={"1.17.0": "32284334bad6"},
        ops=_CALLS,
    ),
    WrittenStage(
        title="removal of writes to variables",
        path=_LOADER,
        mark="def fix_freezing_errors(",
        fingerprints={"1.17.0": "4cd65bcfbf03"},
        ops=_WRITES,
    ),
    WrittenStage(
        title="run of Grappler",
        path=_LOADER,
        mark="def tf_optimize_grappler(",
        fingerprints={"1.17.0": "195c95e8ca7f"},
    ),
    WrittenStage(
        title="folding with NumPy",
        path=_DRIVER,
        mark="def rewrite_constant_fold(",
        fingerprints={"1.17.0": "d6fb2109340a"},
        ops=("Const",),
    ),
    WrittenStage(
        title="folding with TensorFlow",
        path="tf2onnx/tf_utils.py",
        mark="def compute_const_folding_using_tf(",
        fingerprints={"1.17.0": "afd2cb93db29"},
        ops=("Const",),
    ),
    WrittenStage(
        title="reading of nodes and their types",
        path="tf2onnx/tf_utils.py",
        mark="def tflist_to_onnx(",
        fingerprints={"1.17.0": "ce0807197b2b"},
    ),
    WrittenStage(
        title="check of the opset",
        path=_GRAPH,
        mark="is not supported yet",
        fingerprints={"1.17.0": "821f6d63c84d"},
    ),
    WrittenStage(
        title="check of default inputs",
        path=_GRAPH,
        mark="non-const default value",
        fingerprints={"1.17.0": "856ad409ea6e"},
        ops=("PlaceholderWithDefault",),
    ),
    WrittenStage(
        title="inference of shapes",
        path="tf2onnx/shape_inference.py",
        mark="def infer_shape_for_op(",
        fingerprints={"1.17.0": "efb7bc0de28d"},
        ops=("Placeholder",),
    ),
    WrittenStage(
        title="rewriter of branches",
        path="tf2onnx/rewriter/cond_rewriter.py",
        mark="class CondRewriter",
        fingerprints={"1.17.0": "b5aa7e2b28da"},
        ops=("Merge",),
    ),
    WrittenStage(
        title="rewriter of loops",
        path="tf2onnx/rewriter/loop_rewriter.py",
        mark="class LoopRewriter",
        fingerprints={"1.17.0": "694c67401c04"},
        ops=("LoopCond",),
    ),
    WrittenStage(
        title="rewriter of loop variables",
        path="tf2onnx/rewriter/loop_rewriter_base.py",
        mark="class LoopRewriterBase",
        fingerprints={"1.17.0": "7a635a490690"},
        ops=("LoopCond",),
    ),
    WrittenStage(
        title="rewriter of quantisation",
        path="tf2onnx/rewriter/quantization_ops_rewriter.py",
        mark="def create_qdq_nodes(",
        fingerprints={"1.17.0": "2d8f266771e4"},
        ops=_QUANTIZERS,
    ),
    WrittenStage(
        title="rewriter of fused ops",
        path="tf2onnx/rewriter/fused_op_rewriter.py",
        mark="def rewrite_fused_ops(",
        fingerprints={"1.17.0": "7853aee2501b"},
        ops=_FUSED,
    ),
    WrittenStage(
        title="rewriter of dilations",
        path="tf2onnx/rewriter/conv_dilations_rewriter.py",
        mark="def rewrite_conv_dilations(",
        fingerprints={"1.17.0": "1e1f525c8dc9"},
        ops=("SpaceToBatchND",),
    ),
    WrittenStage(
        title="rewriter of dropout",
        path="tf2onnx/rewriter/dropout_rewriter.py",
        mark="def rewrite_dropout(",
        fingerprints={"1.17.0": "998d02d9d33d"},
        ops=("RandomUniform",),
    ),
    WrittenStage(
        title="rewriter of identity matrices",
        path="tf2onnx/rewriter/eye_rewriter.py",
        mark="def rewrite_eye(",
        fingerprints={"1.17.0": "d399b6770797"},
        ops=("MatrixDiag", "MatrixDiagV3", "MatrixSetDiag", "MatrixSetDiagV3"),
    ),
    WrittenStage(
        title="rewriter of normal noise",
        path="tf2onnx/rewriter/random_normal_rewriter.py",
        mark="def rewrite_random_normal(",
        fingerprints={"1.17.0": "263144f4d041"},
        ops=("RandomStandardNormal",),
    ),
    WrittenStage(
        title="rewriter of uniform noise",
        path="tf2onnx/rewriter/random_uniform.py",
        mark="def rewrite_random_uniform(",
        fingerprints={"1.17.0": "a2e47cf991e7"},
        ops=("RandomUniform",),
    ),
    WrittenStage(
        title="rewriter of folded uniform noise",
        path="tf2onnx/rewriter/random_uniform.py",
        mark="def rewrite_random_uniform_fold_const(",
        fingerprints={"1.17.0": "488c1f731543"},
        ops=("RandomUniform",),
    ),
    WrittenStage(
        title="rewriter of transposes",
        path="tf2onnx/rewriter/transpose_rewriter.py",
        mark="def rewrite_transpose(",
        fingerprints={"1.17.0": "f84f7ec20db3"},
        ops=("Transpose",),
    ),
    WrittenStage(
        title="rewriter of LSTMs",
        path="tf2onnx/rewriter/lstm_tf2_rewriter.py",
        mark="def rewriter_lstm_tf2(",
        fingerprints={"1.17.0": "fd83a4e4f72a"},
        ops=_REVERSES,
    ),
    WrittenStage(
        title="rewriter of GRUs",
        path="tf2onnx/rewriter/gru_tf2_rewriter.py",
        mark="def rewrite_gru_tf2(",
        fingerprints={"1.17.0": "fd9331524f16"},
        ops=_REVERSES,
    ),
)
