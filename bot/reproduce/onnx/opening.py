"""Bringing the nodes of a function or a body into the main graph, where they can be cut like any others."""

from collections.abc import Iterator

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, inliner

from bot.reproduce.arrays import Feeds
from bot.reproduce.onnx import graphs
from bot.reproduce.onnx.cutting import feed, forget_shapes
from bot.reproduce.onnx.observing import Observed, observe


def opened(model: ModelProto, feeds: Feeds, key: str) -> Iterator[tuple[ModelProto, Feeds]]:
    """A call is inlined. A body is run once, as on its first turn, and the model ends there."""
    node = next(node for node in model.graph.node if graphs.key_of(node) == key)
    if any((function.domain, function.name) == (node.domain, node.op_type) for function in model.functions):
        yield inliner.inline_selected_functions(model, [(node.domain, node.op_type)]), feeds
    elif node.op_type in ("If", "Loop", "Scan"):
        for body in graphs.bodies(node):
            yield _lifted(graphs.copied(model), feeds, node, body)


def _lifted(model: ModelProto, feeds: Feeds, node: NodeProto, body: GraphProto) -> tuple[ModelProto, Feeds]:
    graph = model.graph
    first_turn = dict(zip((value.name for value in body.input), _first_turn(model, feeds, node), strict=True))
    position = list(graph.node).index(node)
    graphs.set_nodes(graph, [*graph.node[:position], *body.node])
    graph.initializer.extend(body.initializer)
    results = {name for inner in body.node for name in inner.output}
    graphs.set_outputs(graph, [value.name for value in body.output if value.name in results])
    forget_shapes(graph)
    graphs.rename_reads(graph, {name: source for name, source in first_turn.items() if isinstance(source, str)})
    made_up = {name: source for name, source in first_turn.items() if isinstance(source, Observed)}
    return model, feeds | feed(model, made_up, "fed")


def _first_turn(model: ModelProto, feeds: Feeds, node: NodeProto) -> list[str | Observed]:
    """For each input of the body, the tensor or the value that it starts with."""
    if node.op_type == "If":
        return []
    if node.op_type == "Loop":
        return [Observed(np.array(0, np.int64), axes=()), Observed(np.array(True), axes=()), *node.input[2:]]
    attributes = {attribute.name: attribute for attribute in node.attribute}
    count = attributes["num_scan_inputs"].i
    axes = list(attributes["scan_input_axes"].ints) if "scan_input_axes" in attributes else [0] * count
    scanned = observe(model, feeds, node.input[-count:])
    rows = [np.asarray(scanned[name].value.take(0, axis)) for name, axis in zip(node.input[-count:], axes, strict=True)]
    return [*node.input[:-count], *(Observed(row, axes=row.shape) for row in rows)]
