"""Rewrites that keep a model's inputs and results, for remedies. Each may edit the model that it is given."""

from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime
from onnx import ModelProto, inliner, shape_inference, version_converter

from bot.reproduce.arrays import Feeds
from bot.reproduce.onnx import graphs, weights
from bot.reproduce.onnx.cutting import add_constant, fix_inputs
from bot.reproduce.onnx.dependence import dependence
from bot.reproduce.onnx.inputs import declared_axes
from bot.reproduce.onnx.observing import observe
from bot.reproduce.onnx.reference import Session, session_options
from bot.reproduce.onnx.respelling import (
    respell,
    slice_as_gather,
    split_as_gathers,
    stft_as_convolution,
    with_fenced_operands,
)


def rewrite(model: ModelProto, feeds: Feeds, names: str) -> ModelProto:
    """`names` is a chain such as `fix-shapes fold opset-17`."""
    for name in names.split():
        if name.startswith("opset-"):
            model = _change_opset(model, int(name.removeprefix("opset-")))
        elif name.startswith("expand-"):
            model = _expand(model, feeds, name.removeprefix("expand-"))
        elif name.startswith("fence-"):
            model = respell(model, feeds, name.removeprefix("fence-"), with_fenced_operands)
        else:
            model = REWRITES[name](model, feeds)
    return model


def _change_opset(model: ModelProto, opset: int) -> ModelProto:
    if any(each.domain in ("", "ai.onnx") and each.version == opset for each in model.opset_import):
        return model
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


def _expand(model: ModelProto, feeds: Feeds, op: str) -> ModelProto:
    """Replace an op by its definition: a function of the model's, or the one that the standard gives."""
    if op == "STFT":  # the standard gives none
        return respell(model, feeds, op, stft_as_convolution)
    callees = {(node.domain, op) for node in graphs.all_nodes(model.graph.node) if node.op_type == op}
    typed = shape_inference.infer_shapes(model)  # some definitions depend on the types of their operands
    expanded = inliner.inline_selected_functions(typed, sorted(callees), inline_schema_functions=True)
    if any(node.op_type == op for node in graphs.all_nodes(expanded.graph.node)):  # it has no definition
        return model
    return expanded


def _plain_names(model: ModelProto, _feeds: Feeds) -> ModelProto:
    """PyTorch's exporter begins each name with a slash. Those of the inputs and outputs stay."""
    kept = {value.name for graph in graphs.all_graphs(model.graph) for value in (*graph.input, *graph.output)}
    renamed = {}
    for node in graphs.all_nodes(model.graph.node):
        node.name = node.name.lstrip("/")
        for place, name in enumerate(node.output):
            if name.startswith("/") and name not in kept:
                node.output[place] = renamed[name] = name.lstrip("/")
    for graph in graphs.all_graphs(model.graph):
        for value in graph.value_info:
            value.name = renamed.get(value.name, value.name)
    graphs.rename_reads(model.graph, renamed)
    return model


def _gather_parts(model: ModelProto, feeds: Feeds) -> ModelProto:
    return respell(respell(model, feeds, "Slice", slice_as_gather), feeds, "Split", split_as_gathers)


REWRITES: dict[str, Callable[[ModelProto, Feeds], ModelProto]] = {
    "fix-shapes": _fix_shapes,
    "fold": _fold,
    "simplify": _simplify,
    "plain-names": _plain_names,
    "gather-parts": _gather_parts,
}
