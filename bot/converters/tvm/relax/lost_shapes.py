"""Follows the tensors of which TVM knows only the rank, although ONNX knows more.

TVM loses a shape in two ways. A Slice with a computed bound gives a result without one. And a Range that is not
constant gets a new symbol for its length, so that broadcasting it against any other length gives no shape either.
Most ops pass the loss on. The rules in `shape_needs` name those that fail on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bot.converters.tvm.relax import SHAPE, VARIABLE
from bot.converters.tvm.relax.facts import Facts
from bot.converters.tvm.relax.forms import forms_of
from bot.converters.tvm.relax.range_lengths import RangeLengths
from bot.core.graph import Node, Tensor

# These tables hold what the real importer was seen to do; tests/converters/tvm/test_lost_shapes.py tries each entry.
UNARY = frozenset(
    {"Abs", "Cast", "Ceil", "Cos", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish", "Identity"}
    | {"IsNaN", "LeakyRelu", "Log", "LogSoftmax", "Mish", "Neg", "Not", "Reciprocal", "Relu", "Round", "Selu"}
    | {"Sigmoid", "Sign", "Sin", "Softmax", "Softplus", "Softsign", "Sqrt", "Tanh", "Trilu"}
)
BINARY = frozenset(
    {"Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Mod", "Mul", "Or", "Pow"}
    | {"Sub", "Where", "Xor"}
)
# These pass the loss on from any input, and the next from their first input only.
FROM_ANY_INPUT = BINARY | {"Concat", "Gather", "Gemm", "GridSample", "MatMul", "Max", "Mean", "Min", "Sum"}
FROM_FIRST_INPUT = UNARY | {
    *("BatchNormalization", "Conv", "ConvTranspose", "CumSum", "DequantizeLinear", "Dropout", "LayerNormalization"),
    *("QuantizeLinear", "ScatterElements", "ScatterND", "Shape", "Slice", "Split", "TopK", "Transpose"),
}
# With computed axes, or with none, these make a shape of their own.
WITH_GIVEN_AXES = frozenset(
    {"ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "Squeeze", "Unsqueeze"}
)

_MOVE_AXES = UNARY | BINARY | {"Concat", "Gather", "MatMul", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}


class Loss(NamedTuple):
    node: Node  # the first whose result has no shape
    computed: Node  # the Slice or the Range whose inputs are not constants


class LostShapes:
    def __init__(self, facts: Facts, opset: int) -> None:
        self.losses: dict[str, Loss] = {}  # by tensor; the result of a Shape of such a tensor is one too
        self._losers = facts.shape_losers
        self._ranges = RangeLengths(opset, broadcasting=BINARY, axis_moving=_MOVE_AXES)

    def visit(self, node: Node, inputs: list[Tensor], outputs: list[Tensor]) -> Sequence[str]:
        """Returns the node's outputs that have no shape."""
        mismatched = self._ranges.visit(node, inputs)
        if node.op == "Range" and "Range" in self._losers and any(tensor.constant is False for tensor in inputs):
            self._ranges.add(node)
        loss = self._inherited(node, inputs)
        if loss is None and mismatched:
            loss = Loss(node, computed=mismatched)
        if loss is None and node.op == "Slice" and "Slice" in self._losers and _has_computed_bound(inputs):
            loss = Loss(node, computed=node)
        if loss is None or not outputs or outputs[0].shape == ():
            for name in node.outputs:  # two branches may use one name
                self.losses.pop(name, None)
            return ()
        names = node.outputs[:1]
        if node.op in ("Split", "TopK"):
            names = node.outputs
        self.losses.update(dict.fromkeys(filter(None, names), loss))
        return names

    def _inherited(self, node: Node, inputs: list[Tensor]) -> Loss | None:
        if not self.losses:
            return None
        passing: tuple[str, ...] = ()
        if node.op in FROM_ANY_INPUT:
            passing = node.inputs
        elif node.op in FROM_FIRST_INPUT or (node.op in WITH_GIVEN_AXES and _has_given_axes(node, inputs)):
            passing = node.inputs[:1]
        for name, tensor in zip(passing, inputs, strict=False):
            if name in self.losses and SHAPE not in forms_of(tensor):
                return self.losses[name]
        return None


def _has_computed_bound(inputs: list[Tensor]) -> bool:
    return any(forms_of(bound) == {VARIABLE} for bound in inputs[1:])


def _has_given_axes(node: Node, inputs: list[Tensor]) -> bool:
    if len(inputs) > 1:
        return bool(inputs[1].constant and inputs[1].values)
    return bool(node.attrs.get("axes"))
