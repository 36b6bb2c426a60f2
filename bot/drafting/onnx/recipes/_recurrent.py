"""What LSTM and GRU have in common: directions, activations, sequence lengths and the loop over time."""

from typing import Any

import numpy as np

from bot.drafting.onnx.ops import Attributes, Inputs, Ops, Tensor

RECURRENT_CONSTRAINTS = (
    "The sequence length must be static, since the loop over time is unrolled. The graph grows with it.",
    "The activations must be Sigmoid, Tanh or Relu, and `clip` must not be set.",
    "`layout` must be 0, as in onnxruntime.",
)


def _take_slice(ops: Ops, data: Tensor, index: int, axis: int) -> Tensor:
    """Select one position of an axis, and drop that axis."""
    return ops.emit(ops.Gather(data, ops.constant(index, "int64"), axis=axis))


def _stack_tensors(ops: Ops, tensors: list[Tensor], axis: int) -> Tensor:
    """Join tensors of one shape along a new axis."""
    expanded = [ops.Unsqueeze(tensor, [axis]) for tensor in tensors]
    return ops.emit(ops.Concat(expanded, axis=axis))


def _get_rnn_directions(ops: Ops, op_name: str, attr: Attributes, default_activations: list[bytes]) -> Any:
    """For each direction, return whether it runs backwards, and its activation functions."""
    direction = attr.get("direction", b"forward")
    if direction not in (b"forward", b"reverse", b"bidirectional"):
        raise ValueError(f"{op_name} got an invalid direction {direction}.")
    if "clip" in attr:
        raise ValueError(f"{op_name} with the clip attribute is not supported.")

    functions = {b"Sigmoid": ops.Sigmoid, b"Tanh": ops.Tanh, b"Relu": ops.Relu}
    backwards = [False, True] if direction == b"bidirectional" else [direction == b"reverse"]
    names = attr.get("activations", default_activations * len(backwards))
    count = len(default_activations)
    if len(names) != count * len(backwards):
        raise ValueError(f"{op_name} expects {count} activations for each direction.")
    if any(name not in functions for name in names):
        raise ValueError(f"{op_name} only supports Sigmoid, Tanh and Relu activations.")
    activations = [functions[name] for name in names]
    return [(flag, activations[i * count : (i + 1) * count]) for i, flag in enumerate(backwards)]


def _unroll_rnn(
    ops: Ops, op_name: str, inputs: Inputs, attr: Attributes, directions: Any, states: Any, make_cell: Any
) -> Any:
    """Unroll a recurrent op over time, and return its outputs: Y, then each final state.

    states holds the initial states, the hidden one first, with None for a missing one.
    make_cell(direction, recurrence, bias, activations) returns the function for one time step,
    which maps X_t * W^T + Wb and the states to the next states.
    """
    data, weights, recurrences, biases, lengths = inputs[0:5]
    if attr.get("layout", 0) != 0:
        raise ValueError(f"{op_name} with layout=1 is not supported.")
    num_steps = ops.shape(data)[0]
    _, gates_size, hidden_size = ops.shape(recurrences)
    if not isinstance(num_steps, int) or num_steps == 0:
        raise ValueError(f"{op_name} requires a static, non-zero sequence length.")
    if not isinstance(gates_size, int) or not isinstance(hidden_size, int):
        raise ValueError(f"{op_name} requires a static hidden size.")

    dtype = ops.dtype(data)
    # One row, which broadcasts over a batch of any size.
    zeros = ops.constant(np.zeros((1, hidden_size)), dtype)
    if biases is None:
        biases = ops.constant(np.zeros((len(directions), 2 * gates_size)), dtype)
    if lengths is not None:
        lengths = ops.emit(ops.Unsqueeze(lengths, [1]))

    def select(step: int, value: Tensor, past_the_end: Tensor) -> Tensor:
        """Choose for each sequence of the batch, by whether it is long enough for this step."""
        if lengths is None:
            return value
        is_active = ops.Greater(lengths, ops.constant(step, "int32"))
        return ops.emit(ops.Where(is_active, value, past_the_end))

    sequences, final_states = [], []
    for index, (is_backwards, activations) in enumerate(directions):
        weight = ops.Transpose(_take_slice(ops, weights, index, 0), [1, 0])
        recurrence = ops.Transpose(_take_slice(ops, recurrences, index, 0), [1, 0])
        bias = ops.emit(ops.Split(_take_slice(ops, biases, index, 0), 2, axis=0))
        projected = ops.emit(ops.Add(ops.MatMul(data, weight), bias[0]))
        cell = make_cell(index, ops.emit(recurrence), ops.emit(bias[1]), activations)

        current = [zeros if s is None else _take_slice(ops, s, index, 0) for s in states]
        outputs = [zeros] * num_steps
        for step in reversed(range(num_steps)) if is_backwards else range(num_steps):
            updated = cell(_take_slice(ops, projected, step, 0), *current)
            current = [select(step, new, current[i]) for i, new in enumerate(updated)]
            outputs[step] = select(step, updated[0], zeros)
        sequences.append(_stack_tensors(ops, outputs, 0))
        # As in onnxruntime, an empty sequence ends in zeros, not in its initial state.
        final_states.append([select(0, state, zeros) for state in current])

    results = [_stack_tensors(ops, sequences, 1)]
    for i in range(len(states)):
        results.append(_stack_tensors(ops, [final[i] for final in final_states], 0))
    return ops.outputs(results)
