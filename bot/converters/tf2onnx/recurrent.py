"""Bidirectional LSTMs and GRUs, whose reversing ops go when the two directions become one ONNX node."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bot.converters.tf2onnx.control_flow import WHILES, body_of
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Pattern, Stages
from bot.core.graph import Node

_REVERSES = ("ReverseV2", "ReverseSequence")


def _op(ops: str, *inputs: Pattern) -> Pattern:
    return Pattern(tuple(ops.split()), inputs)


_ANY, _STATE, _STEP = Pattern(), _op("Placeholder"), _op("TensorListGetItem")
_ADD, _ACTIVATION = "Add AddV2", "Relu Sigmoid Tanh"


def _lstm_cells(hard_sigmoid: bool) -> Iterator[Pattern]:
    products = _op(_ADD, _op("MatMul", _STEP, _ANY), _op("MatMul"))
    for sums in (_op("BiasAdd", products, _ANY), products):
        part = _op("Split", _ANY, sums)
        gate = candidate = _op(_ACTIVATION, part)
        if hard_sigmoid:
            gate = _op("Maximum", _op("Minimum", _op(_ADD, _op("Mul", part, _ANY), _ANY), _ANY), _ANY)
        yield _op("Mul", gate, _op(_ACTIVATION, _op(_ADD, _op("Mul", gate, _STATE), _op("Mul", gate, candidate))))


def _gru_cell() -> Pattern:
    step, state = (_op("Split", _ANY, _op("BiasAdd", _op("MatMul", x, _STATE), _STATE)) for x in (_STEP, _STATE))
    gate = _op("Sigmoid", _op(_ADD, step, state))
    candidate = _op(_ACTIVATION, _op(_ADD, step, _op("Mul", gate, state)))
    return _op(_ADD, _op("Mul", gate, _STATE), _op("Mul", _op("Sub", _ANY, gate), candidate))


# By the stage that recognises them.
_CELLS = {"lstm_tf2": [*_lstm_cells(False)], "hard_sigmoid_lstm": [*_lstm_cells(True)], "gru_tf2": [_gru_cell()]}


class _Layer(NamedTuple):
    """A loop that becomes an LSTM or a GRU."""

    loop: Node
    cell: str  # the stage that recognises it
    sequence: Node | None  # its input
    reverse: Node | None  # the op that reverses that input, in a backward layer


def rewrite_bidirectional(scope: Scope, bodies: Mapping[str, Scope], stages: Stages) -> None:
    """Pairs each backward layer with a forward one of the same kind on the same input."""
    if not scope.of_type(*_REVERSES):
        return
    if "dependency" not in stages and scope.of_type("LoopCond"):
        # The TensorFlow 1 rewriters need Identity nodes, which Grappler's dependency pass removes.
        _doubt_around_loops(scope)
    layers = [
        layer
        for loop in scope.of_type(*WHILES)
        if loop not in scope.rewritten and (layer := _layer(scope, loop, bodies, stages))
    ]
    forward = Counter((cell, sequence) for _, cell, sequence, reverse in layers if not reverse)
    for loop, cell, sequence, reverse in layers:
        after = _reverses_after(scope, loop)
        if reverse and after is not None and forward[cell, sequence]:
            forward[cell, sequence] -= 1
            scope.rewritten.update((reverse, *after))


def recurrent_loops(scope: Scope, bodies: Mapping[str, Scope], stages: Stages) -> list[Node]:
    """The loops that become an LSTM or a GRU."""
    loops = (loop for loop in scope.of_type(*WHILES) if loop not in scope.rewritten)
    return [loop for loop in loops if _layer(scope, loop, bodies, stages)]


def _layer(scope: Scope, loop: Node, bodies: Mapping[str, Scope], stages: Stages) -> _Layer | None:
    body = body_of(loop, bodies)
    lists = [node for node in scope.sources(loop) if node.op == "TensorListFromTensor"]
    if body is None or len(lists) != 1:
        return None
    results = [body.source(write, 2) for write in body.of_type("TensorListSetItem")]
    for cell, patterns in _CELLS.items():
        if cell in stages and any(body.match(pattern, result) for pattern in patterns for result in results):
            sequence, reverse = scope.source(lists[0]), None
            for ops in (("Transpose",), _REVERSES, ("Transpose",), ("Identity",), ("Identity",)):
                if sequence and sequence.op in ops:
                    if ops is _REVERSES:
                        reverse = sequence
                    sequence = scope.source(sequence)
            return _Layer(loop=loop, cell=cell, sequence=sequence, reverse=reverse)
    return None


def _reverses_after(scope: Scope, loop: Node) -> list[Node] | None:
    """The ops that put a backward layer's results in order, or None if something else reads them."""
    readers = [user for stack in scope.users(loop) if stack.op == "TensorListStack" for user in scope.users(stack)]
    for op in ("Transpose", "Identity", "Identity"):
        if len(readers) == 1 and readers[0].op == op:
            readers = scope.users(readers[0])
    if any(reader.op not in (*_REVERSES, "StridedSlice") for reader in readers):
        return None
    return [reader for reader in readers if reader.op in _REVERSES]


def _doubt_around_loops(scope: Scope) -> None:
    for reverse in scope.of_type(*_REVERSES):
        before = scope.source(reverse)
        around = [before, scope.source(before), *scope.users(reverse)]
        around += [later for user in scope.users(reverse) for later in scope.users(user)]
        if any(node and node.op in ("TensorArrayScatterV3", "TensorArrayGatherV3") for node in around):
            scope.doubts[reverse] = "it goes if it belongs to a bidirectional LSTM or GRU that tf2onnx recognises"
