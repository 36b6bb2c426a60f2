"""From the file that the user gave to a whole model that can be run: with weights, cut as asked, and with inputs."""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from onnx import ModelProto, external_data_helper

from bot.core.errors import ModelError, UsageError
from bot.core.text import code, counted
from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.inputs import Declared, Shapes, candidate_feeds, checked_feeds, read_data
from bot.reproduce.onnx import cases, cutting, graphs, weights
from bot.reproduce.onnx.inputs import declared_inputs
from bot.reproduce.onnx.reference import RefusedError, Session

MAX_BYTES = 2**31 - 2**20  # protobuf's limit, with room for a few more nodes
SHAPED_NAME = re.compile(r"(.*)\[([\d,]*)\]")  # images[1,3,224,224]


def read(path: Path) -> tuple[ModelProto, bool]:
    """The model, and whether the file is in the binary form."""
    try:
        return onnx.load(path, format="protobuf", load_external_data=False), True
    except DecodeError:
        try:
            return text_format.Parse(path.read_text(encoding="utf-8-sig"), ModelProto()), False
        except (text_format.ParseError, UnicodeDecodeError) as error:
            raise ModelError("This ONNX model is damaged; export or download it again.") from error


def external_files(model: ModelProto) -> list[str]:
    return sorted({external_data_helper.ExternalDataInfo(tensor).location for tensor in _external_tensors(model)})


def _external_tensors(model: ModelProto) -> list[onnx.TensorProto]:
    return [tensor for _, tensor in weights.tensors(model) if external_data_helper.uses_external_data(tensor)]


def prepare(
    path: Path,
    inputs: Sequence[str],
    outputs: Sequence[str],
    data: str | None,
    *,
    shapes: Mapping[str, Sequence[int]] = {},
    batch_size: int | None = None,
) -> cases.Description:
    """`shapes` and `batch_size` are those that the converter is told, which the made-up inputs must have too."""
    model, is_unchanged = read(path)
    notes = []
    if _load_external_data(model, path.parent):
        is_unchanged = False
    if seeded := weights.fill_stripped(model):
        notes.append(f"The file lacks {counted(seeded, 'weight')}, for which seeded random values stand in.")
    try:
        is_reordered = graphs.sort_nodes(model.graph)
    except CycleError as error:
        raise ModelError("This ONNX model's graph has a cycle, so it cannot be run.") from error
    if is_reordered:
        notes.append("The file's nodes are out of order, which ONNX forbids. They were sorted first.")
    if is_unchanged and not seeded and not is_reordered:
        shutil.move(path, cases.MODEL)
    else:
        onnx.save(model, cases.MODEL)
    shutil.rmtree(path.parent)

    starts, start_shapes = _names_and_shapes(inputs)
    own_inputs = {value.name for value in model.graph.input}
    is_cut = bool(outputs) or not own_inputs.issuperset(starts)
    if is_cut:
        _cut_between(model, starts, outputs)
        notes.append("The model was cut at the given inputs and outputs before the converter saw it.")
    declared = [_with_batch_size(value, batch_size) for value in declared_inputs(model.graph)]
    told_shapes = {name: tuple(shape) for name, shape in shapes.items()}
    candidates: Iterable[Feeds] = candidate_feeds(declared, {**start_shapes, **told_shapes})
    if data:
        candidates = [checked_feeds(declared_inputs(model.graph), read_data(data))]
    feeds, results = _first_valid(candidates)
    if seeded and isinstance(results, RefusedError) and results.obstacle == "invalid":
        results = RefusedError("no-inputs", str(results))  # the made-up values may be to blame
    if not isinstance(results, RefusedError) and not _are_informative(results):
        notes.append("The model's results are empty or not finite on these inputs, so comparing them shows little.")
    return cases.describe(model, feeds, results) | {"notes": notes}


def _with_batch_size(value: Declared, batch_size: int | None) -> Declared:
    if batch_size and value.axes and isinstance(value.axes[0], str):
        return replace(value, axes=(batch_size, *value.axes[1:]))
    return value


def _load_external_data(model: ModelProto, folder: Path) -> bool:
    """A tensor whose file is missing is left empty, as a stripped one is. False if there is no such data."""
    tensors = _external_tensors(model)
    if sum(np.prod(tensor.dims, dtype=float) * _element_bytes(tensor) for tensor in tensors) > MAX_BYTES:
        raise ModelError("The model's weights exceed 2 GiB, which is the most that can be reproduced.")
    for tensor in tensors:
        if (folder / external_data_helper.ExternalDataInfo(tensor).location).is_file():
            try:
                external_data_helper.load_external_data_for_tensor(tensor, str(folder))
            except (onnx.checker.ValidationError, ValueError) as error:
                raise ModelError(f"The model's external data cannot be read: {code(error)}") from error
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return bool(tensors)


def _element_bytes(tensor: onnx.TensorProto) -> int:
    return int(np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)).itemsize)


def _names_and_shapes(inputs: Sequence[str]) -> tuple[list[str], Shapes]:
    names, shapes = [], {}
    for text in inputs:
        if shaped := SHAPED_NAME.fullmatch(text):
            shapes[shaped[1]] = tuple(int(length) for length in shaped[2].split(",") if length)
        names.append(shaped[1] if shaped else text)
    return names, shapes


def _cut_between(model: ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    graph = model.graph
    results = {name for node in graph.node for name in node.output}
    for name in (*inputs, *outputs):
        if name not in results and all(value.name != name for value in graph.input):
            raise UsageError(f"The model has no tensor named {code(name)}.")
    feeds, _ = _first_valid(candidate_feeds(declared_inputs(graph), {}))
    starts = [name for name in inputs if name in results]
    observed = cutting.observe_or_assume(model, feeds, starts)
    if outputs:
        cutting.set_outputs_keeping_types(graph, outputs)
    graphs.retain(graph.node, lambda node: observed.keys().isdisjoint(node.output))
    graph.input.extend(tensor.declared(name) for name, tensor in observed.items())
    feeds |= {name: tensor.value for name, tensor in observed.items()}
    if len(observed) < len(set(starts)) or cases.write_part(model, feeds, may_lack_results=True) is None:
        raise UsageError("The given inputs and outputs do not mark off a valid part of the model.")


def _are_informative(results: Sequence[Array]) -> bool:
    is_finite = all(np.isfinite(result).all() for result in results if result.dtype.kind == "f")
    return is_finite and any(result.size for result in results)


def _first_valid(candidates: Iterable[Feeds]) -> tuple[Feeds, list[Array] | RefusedError]:
    """The first inputs with informative results; failing that, the first that run; failing that, the first."""
    try:
        session = Session(Path(cases.MODEL))
    except RefusedError as refusal:
        return next(iter(candidates)), refusal
    refused: tuple[Feeds, RefusedError] | None = None
    uninformative: list[tuple[Feeds, list[Array]]] = []
    for feeds in candidates:
        if uninformative and any(uninformative[0][0][name].shape != fed.shape for name, fed in feeds.items()):
            continue  # other lengths will not help
        try:
            results = session.results(feeds)
        except RefusedError as refusal:
            refused = refused or (feeds, refusal)
            continue
        if _are_informative(results):
            return feeds, results
        uninformative.append((feeds, results))
    if uninformative:
        return uninformative[0]
    assert refused
    return refused
