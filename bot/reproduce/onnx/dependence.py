"""Which tensors depend on the values of a model's inputs, and not only on their shapes."""

from dataclasses import dataclass

from onnx import GraphProto, NodeProto

from bot.reproduce.onnx.graphs import all_nodes, bodies, fed_inputs, reads

# Marks an input that a cut made of a constant. Later cuts then give tensors the fixed shapes that they had in the
# whole model, and do not make up dynamic axes, which would bring failures of their own.
STANDS_FOR_A_CONSTANT = "In the whole model, this is computed from constants and fixed shapes."
RANDOM_OPS = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
)
# By op, the first operand whose values decide the shape of the result. So do those after it.
SHAPING_OPERANDS = {
    **dict.fromkeys(("BlackmanWindow", "ConstantOfShape", "HammingWindow", "HannWindow", "MelWeightMatrix"), 0),
    **dict.fromkeys(("ImageDecoder", "NonMaxSuppression", "NonZero", "Range", "StringSplit", "Unique"), 0),
    **dict.fromkeys(("AffineGrid", "CenterCropPad", "Col2Im", "Compress", "DFT", "Expand", "OneHot", "Pad"), 1),
    **dict.fromkeys(("Reshape", "Resize", "SequenceAt", "Slice", "Split", "SplitToSequence", "Squeeze", "STFT"), 1),
    **dict.fromkeys(("Tile", "TopK", "Unsqueeze", "Upsample"), 1),
    "MaxUnpool": 2,
}


@dataclass(frozen=True)
class Dependence:
    by_value: set[str]  # tensors whose values can change with those of the inputs
    by_shape: set[str]  # those whose shapes can too
    on_inputs: set[str]  # those that read an input at all, be it only its shape


def is_random(node: NodeProto) -> bool:
    return any(inner.op_type in RANDOM_OPS for inner in all_nodes([node]))


def dependence(graph: GraphProto) -> Dependence:
    inputs = {value.name for value in fed_inputs(graph) if value.doc_string != STANDS_FOR_A_CONSTANT}
    found = Dependence(by_value=set(inputs), by_shape=set(), on_inputs=set(inputs))
    for node in graph.node:
        operands = reads(node)
        results = [name for name in node.output if name]
        has_loose_operand = not found.by_shape.isdisjoint(operands)
        if node.op_type in ("Shape", "Size"):
            varies = has_loose_operand
        else:
            varies = is_random(node) or not found.by_value.isdisjoint(operands)
            if has_loose_operand or not found.by_value.isdisjoint(_shaping_operands(node)):
                found.by_shape.update(results)
        if varies:
            found.by_value.update(results)
        if varies or not found.on_inputs.isdisjoint(operands):
            found.on_inputs.update(results)
    return found


def _shaping_operands(node: NodeProto) -> list[str]:
    if bodies(node):
        return reads(node)
    if node.op_type.startswith("Reduce"):
        return list(node.input[1:])
    return list(node.input[SHAPING_OPERANDS.get(node.op_type, len(node.input)) :])
