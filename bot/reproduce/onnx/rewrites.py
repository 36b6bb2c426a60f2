"""Rewrites that keep a model's inputs and results, for remedies. Each may edit the model that it is given."""

from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime
from onnx import ModelProto, inliner, version_converter

from bot.reproduce.arrays import Feeds
from bot.reproduce.onnx import graphs, weights
from bot.reproduce.onnx.cutting import add_constant, fix_inputs, forget_shapes
from bot.reproduce.onnx.dependence import dependence
from bot.reproduce.onnx.inputs import declared_axes
from bot.reproduce.onnx.observing import observe
from bot.reproduce.onnx.reference import Session, session_options


def rewrite(model: ModelProto, feeds: Feeds, names: str) -> ModelProto:
    """`names` is a chain such as `fix-shapes fold opset-17`."""
    for name in names.split():
        if name.startswith("opset-"):
            model = _change_opset(model, int(name.removeprefix("opset-")))
        else:
            model = REWRITES[name](model, feeds)
    return model


def _change_opset(model: ModelProto, opset: int) -> ModelProto:
    model = version_converter.convert_version(model, opset)
    if opset >= 13:  # before that, a Resize had to be given an empty tensor for an operand that it does not use
        empty = {name for name, tensor in weights.tensors(model) if 0 in tensor.dims}
        for node in graphs.all_nodes(model.graph.node):
            if node.op_type == "Resize":
                node.input[1:] = ["" if name in empty else name for name in node.input[1:]]
    return model


def _fix_shapes(model: ModelProto, feeds: Feeds) -> ModelProto:
    fix_inputs(model.graph, feeds)
    return model


def _fold(model: ModelProto, feeds: Feeds) -> ModelProto:
    """Replace each tensor that follows from constants and fixed shapes by its value."""
    graph = model.graph
    depends = dependence(graph)
    varying = depends.by_value
    has_dynamic_inputs = any(
        isinstance(axis, str) for value in graphs.fed_inputs(graph) for axis in declared_axes(value)
    )
    if has_dynamic_inputs:  # two lengths that agree do not prove that all do
        varying = depends.on_inputs
    # Quantised weights stay quantised, and outputs keep their nodes.
    outputs = {value.name for value in graph.output}
    staying = set(varying)
    for node in graph.node:
        if node.op_type == "DequantizeLinear" or not outputs.isdisjoint(node.output):
            staying.update(node.output)
    needed = {name for node in graph.node if not staying.isdisjoint(node.output) for name in graphs.reads(node)}
    foldable = [node for node in graph.node if node.op_type != "Constant" and staying.isdisjoint(node.output)]
    names = [name for node in foldable if not needed.isdisjoint(node.output) for name in node.output if name]
    observed = observe(model, feeds, names)
    graphs.retain(graph.node, lambda node: observed.keys().isdisjoint(node.output))
    for name, tensor in observed.items():
        add_constant(model, name, tensor.value)
    return model


def _simplify(model: ModelProto, _feeds: Feeds) -> ModelProto:
    """onnxruntime's basic optimisations, which write standard ops only."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = "simplified.onnx"
    Session(model, options)
    simplified = onnx.load("simplified.onnx")
    Path("simplified.onnx").unlink()
    return simplified


def _inline(model: ModelProto, _feeds: Feeds) -> ModelProto:
    return inliner.inline_local_functions(model)


def _declare_shapes(model: ModelProto, feeds: Feeds) -> ModelProto:
    """Write down the shape of each tensor, for a converter that would lose track of them."""
    graph = model.graph
    outputs = {value.name for value in graph.output}
    observed = observe(
        model, feeds, [name for node in graph.node for name in node.output if name and name not in outputs]
    )
    forget_shapes(graph)
    graph.value_info.extend(tensor.declared(name) for name, tensor in observed.items() if not tensor.has_loose_shape)
    return model


REWRITES: dict[str, Callable[[ModelProto, Feeds], ModelProto]] = {
    "fix-shapes": _fix_shapes,
    "fold": _fold,
    "simplify": _simplify,
    "inline": _inline,
    "declare-shapes": _declare_shapes,
}
