"""The first case: the given model, cut where the user says, with inputs that it accepts."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from bot.core.errors import ModelError, UsageError
from bot.core.text import code
from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.inputs import Declared, candidate_feeds, checked_feeds, read_data
from bot.reproduce.tensorflow import cases, files, graphs, inlining
from bot.reproduce.tensorflow.cases import Description
from bot.reproduce.tensorflow.cutting import add_placeholder
from bot.reproduce.tensorflow.files import Loaded
from bot.reproduce.tensorflow.graphs import GraphDef, Network
from bot.reproduce.tensorflow.reference import RefusedError, Session, declared, refusals

SHAPED_NAME = re.compile(r"(.+?)(?:\[([-\d,]+)\])?")  # x:0, or x:0[1,-1,3]
PASSING_OPS = frozenset({"Cast", "ExpandDims", "Identity", "IdentityN", "Reshape", "Squeeze", "StridedSlice"})
LIKELY_AXES = (("", ""), ("", "", "", "channels"), ("", "", ""), ("",), ())
NO_RESULT = frozenset({"Assert", "Const", "NoOp", "Placeholder", "SaveV2", "MergeV2Checkpoints", "Assign"})


def prepare(
    path: Path,
    inputs: Sequence[str],
    outputs: Sequence[str],
    data: str | None,
    signature: str | None,
) -> Description:
    try:
        loaded = files.load(path, signature)
    except RefusedError as refusal:
        raise ModelError(f"The model does not load in TensorFlow {tf.__version__}: {code(refusal)}.") from refusal
    graph = loaded.graph
    if loaded.given and loaded.given.model_format == "keras":
        outputs = ()  # its graph is made anew by whoever loads it, so the names of its tensors mean nothing
        inputs = ()
    given_nodes = len(graph.node)
    inlining.inline_calls(graph)
    _choose_ends(loaded, inputs, outputs)
    graphs.prune(graph, [*loaded.inputs.values(), *loaded.outputs.values()])
    is_copy_alike = len(graph.node) == given_nodes
    limits = _index_limits(graph)
    nodes = graphs.by_name(graph)
    wanted = [
        declared(name, _specification(nodes[graphs.producer(tensor)]), limits.get(graphs.producer(tensor)))
        for name, tensor in loaded.inputs.items()
    ]
    feeds, results = first_accepted(_candidates(wanted, data), loaded.call or _graph_call(loaded))
    network = Network(graph, {loaded.inputs[name]: fed for name, fed in feeds.items()}, list(loaded.outputs.values()))
    description = cases.write(network, results, input_names=list(feeds)) | {"notes": loaded.notes}
    if loaded.given:
        description |= {
            "model": str(loaded.given.path),
            "model_format": loaded.given.model_format,
            "is_frozen_for_parts": loaded.given.model_format != "graphdef" or not is_copy_alike,
            "outputs": list(loaded.outputs),
            "digest": f"given {description['digest']}",
        }
    return description


def _choose_ends(loaded: Loaded, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Without names from the user, a graph's placeholders are fed, and what nothing reads is fetched."""
    graph = loaded.graph
    if outputs or not loaded.outputs:
        loaded.outputs = {tensor: tensor for tensor in _known(graph, outputs or _unread(graph))}
    if not loaded.outputs:
        raise ModelError("The graph computes nothing. Name its results with `--outputs`.")
    if inputs:
        loaded.inputs = dict(_fed_tensor(graph, spelled) for spelled in inputs)
    elif not loaded.inputs:
        needed = graphs.ancestors(graph, loaded.outputs.values())
        fed = [f"{node.name}:0" for node in graph.node if node.op == "Placeholder" and node.name in needed]
        loaded.inputs = {tensor: tensor for tensor in fed}
    if inputs or outputs or not loaded.given:
        loaded.call = None
    if not loaded.given:
        loaded.inputs = {tensor: tensor for tensor in loaded.inputs.values()}
        loaded.outputs = {tensor: tensor for tensor in loaded.outputs.values()}
    if not loaded.inputs:
        raise ModelError("The graph has no input. Name one with `--inputs`.")


def _unread(graph: GraphDef) -> list[str]:
    read = {graphs.producer(reference) for node in graph.node for reference in node.input}
    unneeded = read | graphs.constant_nodes(graph.node) | graphs.enclosed_nodes(graph)
    return [node.name for node in graph.node if node.name not in unneeded and node.op not in NO_RESULT]


def _known(graph: GraphDef, names: Iterable[str]) -> list[str]:
    nodes = graphs.by_name(graph)
    tensors = list(map(graphs.tensor_name, names))
    for tensor in tensors:
        if graphs.producer(tensor) not in nodes:
            raise UsageError(f"The model has no tensor {code(tensor)}.")
    return tensors


def _fed_tensor(graph: GraphDef, spelled: str) -> tuple[str, str]:
    """The user's name for it, and the placeholder that has taken its place, with any shape that the user gave."""
    parts = SHAPED_NAME.fullmatch(spelled)
    assert parts
    (name,) = _known(graph, [parts[1]])
    node = graphs.by_name(graph)[graphs.producer(name)]
    if node.op != "Placeholder":
        try:
            tensor = Session(graph).tensor(name)
        except RefusedError as refusal:
            raise ModelError(f"The graph cannot be cut at {code(name)}: {code(refusal)}.") from refusal
        node = add_placeholder(graph, tensor.dtype, tensor.shape)
        graphs.rename_reads(graph.node, {name: f"{node.name}:0"})
    if parts[2]:
        lengths = [None if length.startswith("-") else int(length) for length in parts[2].split(",") if length]
        node.attr["shape"].shape.CopyFrom(tf.TensorShape(lengths).as_proto())
        graphs.drop_attribute(node, "_output_shapes")
    return name, f"{node.name}:0"


def _specification(placeholder: Any) -> Any:
    shape = tf.TensorShape(None)
    if "shape" in placeholder.attr:
        shape = tf.TensorShape(placeholder.attr["shape"].shape)
    try:
        with refusals("invalid"):
            return tf.TensorSpec(shape, placeholder.attr["dtype"].type)
    except RefusedError:
        raise ModelError(f"The input {code(placeholder.name)} has no type.") from None


def _index_limits(graph: GraphDef) -> dict[str, int]:
    """For each placeholder that indexes a table, as token ids do, the rows of the smallest one."""
    origins: dict[str, str] = {}
    rows: dict[str, int] = {}
    limits: dict[str, int] = {}
    for node in graphs.in_order(graph):
        sources = list(map(graphs.producer, node.input))
        if node.op == "Placeholder":
            origins[node.name] = node.name
        elif node.op == "Const" and node.attr["value"].tensor.tensor_shape.dim:
            rows[node.name] = node.attr["value"].tensor.tensor_shape.dim[0].size
        elif node.op in PASSING_OPS and sources and sources[0] in origins:
            origins[node.name] = origins[sources[0]]
        elif node.op == "Identity" and sources and sources[0] in rows:
            rows[node.name] = rows[sources[0]]
        elif node.op in ("Gather", "GatherV2") and sources[1:] and sources[0] in rows and sources[1] in origins:
            origin = origins[sources[1]]
            limits[origin] = min(rows[sources[0]], limits.get(origin, rows[sources[0]]))
    return limits


def _candidates(wanted: Sequence[Declared], data: str | None) -> Iterable[Feeds]:
    if data is None:
        return (feeds for ranked in _with_ranks(wanted) for feeds in candidate_feeds(ranked, {}))
    given = read_data(data)
    # People name a tensor with its `:0` and without.
    names = {graphs.tensor_name(each.name): each.name for each in wanted}
    return [checked_feeds(wanted, {names.get(graphs.tensor_name(name), name): array for name, array in given.items()})]


def _with_ranks(wanted: Sequence[Declared]) -> list[Sequence[Declared]]:
    """An old graph often leaves the ranks of its inputs open."""
    if all(each.has_rank for each in wanted):
        return [wanted]
    return [[each if each.has_rank else replace(each, axes=axes) for each in wanted] for axes in LIKELY_AXES]


def _graph_call(loaded: Loaded) -> Callable[[Feeds], list[Array]]:
    sessions: list[Session] = []  # made on the first call, whose caller expects a refusal

    def call(feeds: Feeds) -> list[Array]:
        if not sessions:
            sessions.append(Session(loaded.graph))
        return sessions[0].run(list(loaded.outputs.values()), {loaded.inputs[name]: fed for name, fed in feeds.items()})

    return call


def first_accepted(
    candidates: Iterable[Feeds], call: Callable[[Feeds], list[Array]]
) -> tuple[Feeds, list[Array] | RefusedError]:
    """The first inputs with finite results; failing that, the first that run; failing that, the first."""
    refused: list[tuple[Feeds, RefusedError]] = []
    not_finite: list[tuple[Feeds, list[Array]]] = []
    for feeds in candidates:
        try:
            results = call(feeds)
        except RefusedError as refusal:
            if refusal.obstacle != "no-inputs":
                return feeds, refusal
            if not refused:
                refused.append((feeds, refusal))
            continue
        if all(np.isfinite(result).all() for result in results if result.dtype.kind == "f"):
            return feeds, results
        if not not_finite:
            not_finite.append((feeds, results))
    return (not_finite or refused)[0]
