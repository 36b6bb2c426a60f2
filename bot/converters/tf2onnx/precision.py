"""What onnxruntime refuses in bfloat16 and float64 graphs, beyond the kernels that a handler's own guards check."""

from collections.abc import Mapping

from bot.converters.tf2onnx.loading import grouped
from bot.converters.tf2onnx.recurrent import recurrent_loops
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Node
from bot.definitions.kernels import refusal

# Their handlers pass both operands to one ONNX node, which needs them to be of one type.
_COMBINING = frozenset(
    {"Add", "AddV2", "BiasAdd", "ConcatV2", "Maximum", "Minimum", "Mul", "RealDiv", "SquaredDifference", "Sub"}
    | {"BatchMatMul", "BatchMatMulV2", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "Einsum", "MatMul"}
)
_REMOVED_IF_NEUTRAL = {"Add": 0, "AddV2": 0, "BiasAdd": 0, "Sub": 0, "Mul": 1, "RealDiv": 1}
_COPYING = frozenset({"ExpandDims", "Fill", "GatherV2", "Identity", "Reshape", "Squeeze", "Transpose"})
_MIXED = "tf2onnx turns `bfloat16` into `float16` except in constants, and onnxruntime {} the mixture"
_USE_FLOAT32 = "Export the model in `float32`."


def precision_findings(scope: Scope, bodies: Mapping[str, Scope], stages: Stages, opset: int) -> list[Finding]:
    dtypes = {tensor.dtype for tensor in scope.tensors.values()}
    findings = []
    if "bfloat16" in dtypes and "bfloat16" in stages.dtypes:
        findings += _bfloat16_findings(scope)
    if "float64" in dtypes:
        findings += _float64_findings(scope, bodies, stages, opset)
    return findings


def _bfloat16_findings(scope: Scope) -> list[Finding]:
    """Follows the tensors that stay bfloat16, which are the constants and copies of them, to the ops that use them."""
    unconverted: set[str] = set()
    refused, doubtful = [], []
    for node in scope.nodes:
        operands = [name for name in node.inputs if scope.tensors.get(name, UNKNOWN_TENSOR).dtype == "bfloat16"]
        if node.op == "Const" and scope.tensor(node).dtype == "bfloat16":
            unconverted.update(node.outputs)
        elif node.op in ("Cast", "Shape") or unconverted.isdisjoint(operands):
            continue
        elif node.op in _COPYING and not any(name in scope.outputs for name in node.outputs):
            unconverted.update(node.outputs)
        elif node.op in _COMBINING and not unconverted.issuperset(operands) and not _may_go(scope, node):
            refused.append(node)
        else:
            doubtful.append(node)
    if refused:
        return _as_one(grouped(refused, "runtime", _MIXED.format("does not load"), _USE_FLOAT32))
    return _as_one(grouped(doubtful, "runtime", _MIXED.format("may not load"), _USE_FLOAT32, status="unchecked"))


def _as_one(findings: list[Finding]) -> list[Finding]:
    """Every layer of such a model has the same problem, so it is told once, at the first op."""
    nodes = tuple(name for finding in findings for name in finding.nodes)
    return [first._replace(nodes=nodes) for first in findings[:1]]


def _may_go(scope: Scope, node: Node) -> bool:
    """Whether Grappler or a rewriter may take the node away, and its constant with it."""
    if node in scope.rewritten or node in scope.doubts:
        return True
    if node.op == "Mul" and any(user.op == "Maximum" for user in scope.users(node)):
        return True
    neutral = {_REMOVED_IF_NEUTRAL.get(node.op)}
    return any(set(scope.values(source) or ()) == neutral for source in scope.sources(node))


def _float64_findings(scope: Scope, bodies: Mapping[str, Scope], stages: Stages, opset: int) -> list[Finding]:
    """Rewriters make ONNX nodes that no handler sees."""
    layers = [
        loop
        for loop in recurrent_loops(scope, bodies, stages)
        if any(scope.tensors.get(name, UNKNOWN_TENSOR).dtype == "float64" for name in loop.inputs)
    ]
    message = "it becomes an `LSTM` or a `GRU`, which onnxruntime cannot run on `float64`"
    findings = grouped(layers, "runtime", message, _USE_FLOAT32)
    if "leakyrelu" in stages and (reason := refusal("LeakyRelu", opset, ("float64",))):
        maxima = (node for node in scope.of_type("Maximum") if scope.tensor(node).dtype == "float64")
        leaky = (node for node in maxima if _is_leaky_relu(scope, node))
        findings += grouped(leaky, "runtime", f"it becomes `LeakyRelu`, and {reason}", _USE_FLOAT32)
    return findings


def _is_leaky_relu(scope: Scope, maximum: Node) -> bool:
    """As in `tf.maximum(0.2 * x, x)`."""
    for product in scope.sources(maximum):
        if product.op == "Mul" and not set(product.inputs).isdisjoint(maximum.inputs):
            for factor in scope.sources(product):
                match scope.values(factor):
                    case (float(slope),) if scope.tensor(factor).shape == () and 0 < slope < 1:
                        return True
    return False
