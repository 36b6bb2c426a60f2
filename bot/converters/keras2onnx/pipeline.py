"""keras2onnx converts the layers that it knows whole. Only the ops of other layers need handlers."""

import re

from bot.converters.keras2onnx.facts import Facts
from bot.core.graph import Model, Tensor
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.passes.frozen_graph import frozen
from bot.passes.tensorflow_pruning import producer

TAKES_SHAPES = False
IN_A_LAYER = "it may be part of a Keras layer that keras2onnx converts whole"
MAY_BE_SUBCLASSED = "keras2onnx converts its layer whole unless the model is subclassed, which its names leave open"
_PLAIN_MODELS = ("functional", "model", "sequential")  # the default names of models that are not subclassed
# keras2onnx does not evaluate an expression of this many nodes.
_LONG_EXPRESSION, _LONG_EXPRESSION_BEFORE_1_7 = 15, 9
# What those layers are made of: traced with tf_keras 2.19, plus the forms of loops and branches in TensorFlow 1.
_LAYER_OP_PATTERNS = """
    Add AddV2 Any AvgPool AvgPool3D BatchMatMul.* BatchToSpaceND BiasAdd Cast ConcatV2 Conv.* DepthwiseConv2dNative
    Elu ExpandDims Fill FusedBatchNorm.* Gather.* Greater.* Identity.* LeakyRelu MatMul Max MaxPool MaxPool3D Maximum
    Mean Minimum Mul Neg NotEqual OnesLike Pack Pad Prod RealDiv Relu Relu6 Reshape Resize.* ReverseV2 Rsqrt Select.*
    Selu Shape Sigmoid Softmax Softplus Softsign SpaceToBatchND Split Square Squeeze StridedSlice Sub Sum Tanh
    TensorList.* Tile Transpose Unpack ZerosLike .*While .*If Enter Exit Less LogicalAnd LoopCond Merge NextIteration
    RandomUniform Range Switch TensorArray.*
"""
_LAYER_OPS = re.compile("|".join(_LAYER_OP_PATTERNS.split()))
_CALL = re.compile(r"(Stateful)?PartitionedCall(_\d+)?")  # an inlined call's scope: StatefulPartitionedCall_1
_WRAPS_OPS = ("lambda", "tf_op_layer", "tf.")


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    prepared, _ = frozen(model, request)
    layers = {name.lower() for name in Facts.from_facts(registry.facts).layers}
    sites = []
    for site in prepared.sites:
        # A layer's ops are named under it, and by default it is named after its class: `model/max_pooling2d_1/MaxPool`.
        scopes = [scope for scope in site.node.name.split("/")[:-1] if not _CALL.fullmatch(scope)]
        if site.node.name.endswith("keras_learning_phase"):  # layers share this switch, so it may have no scope
            sites.append(site._replace(doubt=IN_A_LAYER))
        elif (
            not scopes
            or any(scope.startswith(_WRAPS_OPS) for scope in scopes)
            or not _LAYER_OPS.fullmatch(site.node.op)
        ):
            sites.append(site)
        elif not any(_class_of(scope) in layers for scope in scopes):
            sites.append(site._replace(doubt=IN_A_LAYER))
        elif _class_of(scopes[0]) not in (*layers, *_PLAIN_MODELS):
            sites.append(site._replace(doubt=MAY_BE_SUBCLASSED))
    tensors = _without_long_expressions(prepared.sites, registry)
    prepared.sites = [site._replace(tensors=tensors) for site in sites]
    if request.opset is None:
        prepared.notes.append("keras2onnx takes its opset from the installed packages; `--opset` checks against one.")
    return prepared


def command(registry: Registry, model_format: str | None, request: Request) -> str | None:
    """keras2onnx is called from Python, on the Keras model itself."""
    return None


def _without_long_expressions(sites: list[Site], registry: Registry) -> dict[str, Tensor]:
    """The sites' tensors, leaving it open whether a long expression counts as a constant.

    It stays open because keras2onnx counts the nodes of the model in memory, and saving changes those.
    """
    limit = _LONG_EXPRESSION
    if (registry.version or "").startswith("1.6."):
        limit = _LONG_EXPRESSION_BEFORE_1_7
    if not sites:
        return {}
    tensors = dict(sites[0].tensors)
    parts: dict[str, set[str]] = {}  # of each short constant expression
    for node, _, _ in sites:
        if not node.outputs or not tensors[node.outputs[0]].constant:
            continue
        sources = [*map(producer, node.inputs)]
        own = {node.name}.union(*(parts.get(source, ()) for source in sources))
        if len(own) < limit and all(source in parts for source in sources):
            parts[node.name] = own
        else:
            tensors.update((name, tensors[name]._replace(constant=None, values=None)) for name in node.outputs)
    return tensors


def _class_of(scope: str) -> str:
    """`max_pooling2d_1` is "maxpooling2d"."""
    name, _, number = scope.rpartition("_")
    if not number.isdecimal():
        name = scope
    return name.replace("_", "")
