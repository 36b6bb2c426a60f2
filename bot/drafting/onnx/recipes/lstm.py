"""LSTM, unrolled over time."""

from typing import Any

from bot.drafting.onnx.cases import Case, Input
from bot.drafting.onnx.ops import Attributes, Inputs, Ops, Tensor
from bot.drafting.onnx.recipes._recurrent import RECURRENT_CONSTRAINTS, _get_rnn_directions, _take_slice, _unroll_rnn

OPSET = 7
CONSTRAINTS = (*RECURRENT_CONSTRAINTS, "`input_forget` must be 0.")


def convert(ops: Ops, inputs: Inputs, attr: Attributes) -> Any:
    if attr.get("input_forget", 0) != 0:
        raise ValueError("LSTM with input_forget=1 is not supported.")
    directions = _get_rnn_directions(ops, "LSTM", attr, [b"Sigmoid", b"Tanh", b"Tanh"])
    initial_h, initial_c, peepholes = inputs[5:8]

    def make_cell(direction: int, recurrence: Tensor, bias: Tensor, activations: Any) -> Any:
        f, g, h = activations
        if peepholes is not None:
            peephole = _take_slice(ops, peepholes, direction, 0)
            peephole = ops.emit(ops.Split(peephole, 3, axis=0))

        def gate(gates: Any, index: int, memory: Tensor) -> Tensor:
            if peepholes is None:
                return f(gates[index])
            return f(ops.Add(gates[index], ops.Mul(peephole[index], memory)))

        def cell(projected: Tensor, hidden: Tensor, memory: Tensor) -> Any:
            recurrent = ops.Add(ops.MatMul(hidden, recurrence), bias)
            # ONNX orders the gates as input, output, forget, cell.
            gates = ops.emit(ops.Split(ops.Add(projected, recurrent), 4, axis=1))
            written = ops.Mul(gate(gates, 0, memory), g(gates[3]))
            kept = ops.Mul(gate(gates, 2, memory), memory)
            memory = ops.emit(ops.Add(kept, written))
            return ops.emit(ops.Mul(gate(gates, 1, memory), h(memory))), memory

        return cell

    return _unroll_rnn(ops, "LSTM", inputs, attr, directions, [initial_h, initial_c], make_cell)


_DATA = Input.noise([4, 2, 3])
_ONE_WAY = [_DATA, Input.weights([1, 20, 3]), Input.weights([1, 20, 5])]
CASES = [
    Case(
        _ONE_WAY,
        {"hidden_size": 5},
        outputs=3,
        open_axes={0: [1]},
        remark="Only the required inputs, and a dynamic batch.",
    ),
    Case(
        [
            _DATA,
            Input.weights([2, 20, 3]),
            Input.weights([2, 20, 5]),
            Input.weights([2, 40]),
            Input("int32", [2], values=[4, 2]),
            Input.noise([2, 2, 5]),
            Input.noise([2, 2, 5]),
            Input.weights([2, 15]),
        ],
        {"hidden_size": 5, "direction": "bidirectional"},
        outputs=3,
        remark="Bias, sequences of different lengths, initial states and peepholes.",
    ),
    Case(_ONE_WAY, {"hidden_size": 5, "direction": "reverse", "activations": ["Sigmoid", "Relu", "Tanh"]}),
    Case(_ONE_WAY, {"hidden_size": 5}, open_axes={0: [0]}, refusal="sequence length"),
    Case(_ONE_WAY, {"hidden_size": 5, "input_forget": 1}, refusal="input_forget"),
    Case(_ONE_WAY, {"hidden_size": 5, "clip": 1.0}, refusal="clip"),
]
