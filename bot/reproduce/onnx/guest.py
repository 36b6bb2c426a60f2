"""What `SandboxedSubject` calls in the sandbox. Each call reads a case's folder and writes into the current one."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser

from bot.core.errors import ModelError, UsageError
from bot.reproduce.arrays import Feeds, load_arrays
from bot.reproduce.comparison import gaps
from bot.reproduce.inputs import reseeded_feeds
from bot.reproduce.onnx import cases, cutting, graphs, loading, opening, rewrites, weights
from bot.reproduce.onnx.cases import MODEL, Description
from bot.reproduce.onnx.dependence import dependence
from bot.reproduce.onnx.noise import noise
from bot.reproduce.subject import DATA, EXPECTED, Boundary

MAX_EXPOSED = 1000
CONTROL = '<ir_version: 7, opset_import: ["": 13]> control (float[1, 2] x) => (float[1, 2] y) { y = Relu(x) }'


def external_files(model: str) -> list[str]:
    try:
        return loading.external_files(loading.read(Path(model))[0])
    except ModelError:
        return []  # `whole` says what is wrong


def whole(
    model: str, inputs: list[str], outputs: list[str], signature: str | None, data: str | None, sizes: dict[str, Any]
) -> Description:
    """An ONNX model has no signatures."""
    try:
        return loading.prepare(Path(model), inputs, outputs, data, **sizes)
    except ModelError as error:
        return {"model_error": str(error)}
    except UsageError as error:
        return {"usage_error": str(error)}


def cut(case: str, keep: list[str], boundary: Boundary) -> Description | None:
    model, feeds = _load(case)
    part_feeds = cutting.cut(model, feeds, set(keep), boundary)
    if part_feeds is None:
        return None
    return cases.write_part(model, part_feeds, _lacks_results(case))


def bypass(case: str, keys: list[str]) -> Description | None:
    model, feeds = _load(case)
    if not cutting.bypass(model, set(keys)):
        return None
    return cases.write_part(model, feeds, _lacks_results(case))


def opened(case: str, key: str, position: int) -> Description | None:
    for model, feeds in islice(opening.opened(*_load(case), key), position, position + 1):
        return cases.write_part(model, feeds, _lacks_results(case))
    return None


def reseeded(case: str, with_inputs: bool) -> Description | None:
    model, feeds = _load(case)
    weights.replace_learned(model)
    for message in (model, model.graph, *graphs.all_nodes(model.graph.node)):  # exporters put source paths there
        message.ClearField("doc_string")
        message.ClearField("metadata_props")
    if with_inputs:
        feeds = reseeded_feeds(feeds)
    return cases.write_part(model, feeds, _lacks_results(case))


def exposed(case: str) -> Description | None:
    model, feeds = _load(case)
    varying = dependence(model.graph).by_value
    used = {name for node in model.graph.node for name in graphs.reads(node)} | set(_interface(model)[1])
    names = [name for node in model.graph.node for name in node.output if name in varying and name in used]
    if len(names) > MAX_EXPOSED:
        return None
    own_outputs = {value.name for value in model.graph.output}
    cutting.set_outputs_keeping_types(model.graph, names)
    cutting.drop_leading_slashes(model.graph, own_outputs)
    return cases.write_part(model, feeds)


def control(case: str) -> Description | None:
    model = onnx.parser.parse_model(CONTROL)
    return cases.write_part(model, {"x": np.array([[-1, 2]], np.float32)})


def measure_noise(case: str, tolerance: float) -> list[dict[str, Any]]:
    wanted = list(load_arrays(Path(case, EXPECTED)).values())
    return [asdict(gap) for gap in noise(*_load(case), wanted, tolerance)]


def rewritten(case: str, rewrite: str, tolerance: float) -> Description | None:
    model, feeds = _load(case)
    inputs, outputs = _interface(model)
    before = [node.SerializeToString() for node in model.graph.node], list(map(str, model.graph.input))
    model = rewrites.rewrite(model, feeds, rewrite)
    if before == ([node.SerializeToString() for node in model.graph.node], list(map(str, model.graph.input))):
        return None
    cutting.set_outputs_keeping_types(model.graph, outputs)
    description = cases.write_part(model, feeds, keeps_inputs=True)
    if description is None or _interface(model) != (inputs, outputs):
        return None
    wanted, results = (list(load_arrays(path).values()) for path in (Path(case, EXPECTED), EXPECTED))
    if any(gap.size > tolerance / 10 for gap in gaps(wanted, results, tolerance, moves_axes=False)):
        return None
    return description


def _interface(model: onnx.ModelProto) -> tuple[list[str], list[str]]:
    return [value.name for value in graphs.fed_inputs(model.graph)], [value.name for value in model.graph.output]


def _load(case: str) -> tuple[onnx.ModelProto, Feeds]:
    return onnx.load(Path(case, MODEL), load_external_data=False), load_arrays(Path(case, DATA))


def _lacks_results(case: str) -> bool:
    return not Path(case, EXPECTED).exists()
