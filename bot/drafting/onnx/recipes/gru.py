"""GRU, unrolled over time."""

from typing import Any

from bot.drafting.onnx.cases import Case, Input
from bot.drafting.onnx.ops import Attributes, Inputs, Ops, Tensor
from bot.drafting.onnx.recipes._recurrent import RECURRENT_CONSTRAINTS, _get_rnn_directions, _unroll_rnn

OPSET = 7
CONSTRAINTS = RECURRENT_CONSTRAINTS


def convert(ops: Ops, inputs: Inputs, attr: Attributes) -> Any:
    directions = _get_rnn_directions(ops, "GRU", attr, [b"Sigmoid", b"Tanh"])
    linear_before_reset = attr.get("linear_before_reset", 0)

    def make_cell(_direction: int, recurrence: Tensor, bias: Tensor, activations: Any) -> Any:
        f, g = activations
        # ONNX orders the gates as update, reset, hidden.
        recurrences = ops.emit(ops.Split(recurrence, 3, axis=1))
        biases = ops.emit(ops.Split(bias, 3, axis=0))

        def linear(gate: int, state: Tensor) -> Tensor:
            return ops.Add(ops.MatMul(state, recurrences[gate]), biases[gate])

        def cell(projected: Tensor, hidden: Tensor) -> Any:
            gates = ops.emit(ops.Split(projected, 3, axis=1))
            update = f(ops.Add(gates[0], linear(0, hidden)))
            reset = f(ops.Add(gates[1], linear(1, hidden)))
            if linear_before_reset:
                recurrent = ops.Mul(reset, linear(2, hidden))
            else:
                recurrent = linear(2, ops.Mul(reset, hidden))
            candidate = ops.emit(g(ops.Add(gates[2], recurrent)))
            # This is (1 - update) * candidate + update * hidden.
            kept = ops.Mul(update, ops.Sub(hidden, candidate))
            return [ops.emit(ops.Add(candidate, kept))]

        return cell

    return _unroll_rnn(ops, "GRU", inputs, attr, directions, [inputs[5]], make_cell)


_DATA = Input.noise([4, 2, 3])
_ONE_WAY = [_DATA, Input.weights([1, 15, 3]), Input.weights([1, 15, 5])]
CASES = [
    Case(
        _ONE_WAY,
        {"hidden_size": 5},
        outputs=2,
        open_axes={0: [1]},
        remark="Only the required inputs, and a dynamic batch.",
    ),
    Case(
        [
            _DATA,
            Input.weights([2, 15, 3]),
            Input.weights([2, 15, 5]),
            Input.weights([2, 30]),
            Input("int32", [2], values=[4, 2]),
            Input.noise([2, 2, 5]),
        ],
        {"hidden_size": 5, "direction": "bidirectional", "linear_before_reset": 1},
        outputs=2,
        remark="Bias, sequences of different lengths and an initial state.",
    ),
    Case(
        [*_ONE_WAY, Input.weights([1, 30])],
        {"hidden_size": 5, "direction": "reverse", "activations": ["Sigmoid", "Relu"]},
    ),
    Case(_ONE_WAY, {"hidden_size": 5}, open_axes={0: [0]}, refusal="sequence length"),
    Case(_ONE_WAY, {"hidden_size": 5, "clip": 0.5}, refusal="clip"),
]
