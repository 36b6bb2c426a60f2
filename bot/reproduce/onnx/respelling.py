"""Rewrites that say the same with other ops, and so reach other code in a converter."""

from collections.abc import Callable

import numpy as np
from onnx import ModelProto, NodeProto, helper

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.onnx import graphs
from bot.reproduce.onnx.cutting import add_constant
from bot.reproduce.onnx.observing import Observed, observe

Spelling = Callable[[ModelProto, NodeProto, dict[str, Observed]], list[NodeProto] | None]


def respell(model: ModelProto, feeds: Feeds, op: str, spelling: Spelling) -> ModelProto:
    """Each node of that op, for which `spelling` has other nodes, is replaced by them."""
    names = [name for node in model.graph.node if node.op_type == op for name in (*node.input, *node.output) if name]
    observed = observe(model, feeds, names)
    nodes = []
    for node in model.graph.node:
        replacement = spelling(model, node, observed) if node.op_type == op else None
        nodes += replacement or [node]
    graphs.set_nodes(model.graph, nodes)
    return model


def slice_as_gather(model: ModelProto, node: NodeProto, observed: dict[str, Observed]) -> list[NodeProto] | None:
    """For a slice with constant bounds along one fixed axis."""
    settings = [observed.get(name) for name in node.input[1:]]
    if len(settings) < 3 or not all(each and each.is_constant and each.value.size == 1 for each in settings):
        return None
    start, end, axis, *step = (int(each.value.item()) for each in settings if each)
    length = observed[node.input[0]].axes[axis]
    if isinstance(length, str):
        return None
    return [_gather(model, node, node.output[0], axis, np.arange(length)[slice(start, end, *step)])]


def split_as_gathers(model: ModelProto, node: NodeProto, observed: dict[str, Observed]) -> list[NodeProto] | None:
    axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 0)
    gathers, start = [], 0
    for name in node.output:
        length = observed[name].axes[axis] if name in observed else ""
        if isinstance(length, str):
            return None
        gathers.append(_gather(model, node, name, axis, np.arange(start, start + length)))
        start += length
    return gathers


def _gather(model: ModelProto, node: NodeProto, result: str, axis: int, indices: Array) -> NodeProto:
    add_constant(model, f"{result}_indices", indices.astype(np.int64))
    return helper.make_node("Gather", [node.input[0], f"{result}_indices"], [result], f"{result}_gather", axis=axis)


def with_fenced_operands(model: ModelProto, node: NodeProto, observed: dict[str, Observed]) -> list[NodeProto] | None:
    """Flatten each operand and restore it, which ends a converter's guesses and optimisations of its layout.

    In between it is negated twice, since a simplifier would remove two reshapes that follow each other.
    """
    nodes = []
    for place, name in enumerate(node.input):
        operand = observed.get(name)
        if not operand or operand.follows_from_shapes or operand.value.dtype.kind != "f" or operand.value.ndim < 3:
            continue
        if operand.axes != operand.value.shape:
            continue
        fence = f"{graphs.key_of(node)}_fence{place}"
        add_constant(model, f"{fence}_row", np.array([1, operand.value.size], np.int64))
        add_constant(model, f"{fence}_shape", np.array(operand.value.shape, np.int64))
        nodes += [
            helper.make_node("Reshape", [name, f"{fence}_row"], [f"{fence}_flat"], f"{fence}_flatten"),
            helper.make_node("Neg", [f"{fence}_flat"], [f"{fence}_once"], f"{fence}_negate"),
            helper.make_node("Neg", [f"{fence}_once"], [f"{fence}_twice"], f"{fence}_negate_again"),
            helper.make_node("Reshape", [f"{fence}_twice", f"{fence}_shape"], [fence], f"{fence}_restore"),
        ]
        node.input[place] = fence
    return [*nodes, node]


def stft_as_convolution(model: ModelProto, node: NodeProto, observed: dict[str, Observed]) -> list[NodeProto] | None:
    """For a real signal: each frequency is a pair of filters, a cosine and a sine under the window."""
    signal, step, window, length = (observed.get(name) for name in [*node.input, "", ""][:4])
    settings = [each for each in (step, window, length) if each]
    if not signal or not step or signal.value.shape[2:] == (2,) or not all(each.is_constant for each in settings):
        return None
    weights = window.value if window else np.ones(int(length.value.item()) if length else signal.value.shape[1])
    result = node.output[0]
    bins = observed[result].value.shape[2]
    angles = -2 * np.pi * np.outer(np.arange(bins), np.arange(weights.size)) / weights.size
    filters = np.stack([np.cos(angles), np.sin(angles)], axis=1) * weights
    add_constant(model, f"{result}_filters", filters.reshape(2 * bins, 1, -1).astype(signal.value.dtype))
    add_constant(model, f"{result}_channel", np.array([0, 1, -1], np.int64))
    add_constant(model, f"{result}_pairs", np.array([0, 0, bins, 2], np.int64))
    row, filtered, frames = (f"{result}_{name}" for name in ("row", "filtered", "frames"))
    return [
        helper.make_node("Reshape", [node.input[0], f"{result}_channel"], [row]),
        helper.make_node("Conv", [row, f"{result}_filters"], [filtered], strides=[int(step.value.item())]),
        helper.make_node("Transpose", [filtered], [frames], perm=[0, 2, 1]),
        helper.make_node("Reshape", [frames, f"{result}_pairs"], [result]),
    ]
