"""Writing a model, its inputs and its results into the current folder, and describing them as a `Case`."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import onnx
from onnx import FunctionProto, ModelProto, NodeProto, TensorProto

from bot.reproduce.arrays import Array, Feeds, save_arrays, save_results
from bot.reproduce.onnx import graphs
from bot.reproduce.onnx.cutting import FIRST_IR_WITH_PLAIN_INITIALIZERS, observe_or_assume
from bot.reproduce.onnx.dependence import dependence
from bot.reproduce.onnx.inputs import declared_axes
from bot.reproduce.onnx.noise import is_erratic
from bot.reproduce.onnx.reference import RefusedError, Session
from bot.reproduce.subject import DATA, EXPECTED, Step, Tensor

MODEL = "model.onnx"
TOLERANCE = 1e-3
HALF_TOLERANCE = 1e-2

Description = dict[str, Any]


def write_part(
    model: ModelProto, feeds: Feeds, may_lack_results: bool = False, keeps_inputs: bool = False
) -> Description | None:
    """Finish an edited model. None if it is not valid, or if it does not run and its parent did."""
    graph = model.graph
    inputs = onnx.GraphProto(input=graphs.fed_inputs(graph)).input
    graphs.prune(model)
    if not _declare_outputs(model, feeds, may_lack_results):
        return None
    if keeps_inputs:  # also those that nothing reads
        del graph.input[:]
        graph.input.extend(inputs)
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_PLAIN_INITIALIZERS)
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        if "No Op registered" not in str(error):  # onnxruntime keeps a few ops of its own in the standard domain
            return None
    onnx.save(model, MODEL)
    try:
        return describe(model, feeds, Session(Path(MODEL)).results(feeds))
    except RefusedError as refusal:
        if may_lack_results and refusal.obstacle != "invalid":
            return describe(model, feeds, refusal)
        return None


def _declare_outputs(model: ModelProto, feeds: Feeds, may_lack_results: bool) -> bool:
    graph = model.graph
    untyped = [value for value in graph.output if not value.HasField("type")]
    observed = observe_or_assume(model, feeds, [value.name for value in untyped])
    for value in untyped:
        if value.name in observed:
            value.CopyFrom(observed[value.name].declared(value.name))
        elif may_lack_results and graph.input:  # nothing says what a custom op returns
            value.type.CopyFrom(graph.input[0].type)
    graphs.retain(graph.output, lambda value: value.HasField("type"))
    outputs = {value.name for value in graph.output}
    graphs.retain(graph.value_info, lambda value: value.name not in outputs)
    graphs.prune(model)
    return bool(graph.output)


def describe(model: ModelProto, feeds: Feeds, results: Sequence[Array] | RefusedError) -> Description:
    """The model is already in the folder."""
    inputs = graphs.fed_inputs(model.graph)
    save_arrays(DATA, {value.name: feeds[value.name] for value in inputs})
    functions = {(function.domain, function.name): function for function in model.functions}
    description: Description = {
        "model": MODEL,
        "model_format": "onnx",
        "steps": [asdict(step) for step in _steps(model.graph, functions)],
        "inputs": [asdict(_tensor(value, feeds[value.name])) for value in inputs],
        "outputs": [value.name for value in model.graph.output],
        "digest": _digest(MODEL) + _digest(DATA),
        "tolerance": HALF_TOLERANCE if _has_halves(model) else TOLERANCE,
    }
    if isinstance(results, RefusedError):
        return description | {"obstacle": results.obstacle, "error": str(results)}
    save_results(EXPECTED, results)
    return description


def _tensor(value: onnx.ValueInfoProto, fed: Array) -> Tensor:
    return Tensor(name=value.name, shape=fed.shape, is_dynamic=declared_axes(value) != fed.shape)


def _digest(name: str) -> str:
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


def _has_halves(model: ModelProto) -> bool:
    graph = model.graph
    types = {tensor.data_type for tensor in graph.initializer}
    types.update(value.type.tensor_type.elem_type for value in (*graph.input, *graph.output))
    types.update(attribute.i for node in graph.node for attribute in node.attribute if attribute.name == "to")
    return not types.isdisjoint({TensorProto.FLOAT16, TensorProto.BFLOAT16})


Functions = Mapping[tuple[str, str], FunctionProto]


def _steps(graph: onnx.GraphProto, functions: Functions) -> Iterator[Step]:
    producers: dict[str, str] = {}
    varying = dependence(graph).by_value
    for node in graph.node:
        if node.op_type == "Constant":
            continue
        sources = dict.fromkeys(producers[name] for name in graphs.reads(node) if name in producers)
        inner = [_step(each) for each in _inner_nodes(node, functions) if each.op_type != "Constant"]
        yield replace(_step(node), reads=tuple(sources), inner=tuple(inner), is_static=varying.isdisjoint(node.output))
        producers.update(dict.fromkeys(node.output, graphs.key_of(node)))


def _step(node: NodeProto) -> Step:
    return Step(
        key=graphs.key_of(node),
        name=node.name or graphs.first_result(node),
        op=node.op_type,
        results=tuple(name for name in node.output if name),
        is_plumbing=node.op_type == "Identity",
        is_erratic=is_erratic(node),
    )


def _inner_nodes(node: NodeProto, functions: Functions) -> list[NodeProto]:
    """Each function counts once, however often it is called."""
    nodes = list(graphs.all_nodes([node]))
    unseen = dict(functions)
    for each in nodes:
        function = unseen.pop((each.domain, each.op_type), None)
        if function:
            nodes.extend(graphs.all_nodes(function.node))
    return nodes[1:]
