"""What `SandboxedSubject` calls in the sandbox. Each call reads a case's folder and writes into the current one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bot.core.errors import ModelError, UsageError
from bot.core.text import code
from bot.models.tflite.decoding import decode
from bot.models.tflite.encoding import encode
from bot.models.tflite.schema import Record
from bot.models.unreadable import FlawError
from bot.reproduce.arrays import Feeds, load_arrays
from bot.reproduce.inputs import candidate_feeds, checked_feeds, read_data, reseeded_feeds
from bot.reproduce.subject import EXPECTED, Boundary
from bot.reproduce.tensorflow.cases import Description
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tensorflow.whole import first_accepted
from bot.reproduce.tflite import cases, cutting, weights
from bot.reproduce.tflite.network import Network
from bot.reproduce.tflite.noise import noise
from bot.reproduce.tflite.reference import can_be_fed, declared, run

SEEDED = "The model is stripped, so it ran with seeded weights."
QUANTISED = (
    f"The model is quantised, so results count as equal within {cases.QUANTISED_TOLERANCE:.0%} of their largest "
    "magnitude, and a larger difference is not put down to the converter."
)


def whole(model: str, inputs: list[str], outputs: list[str], data: str | None, **_unused: object) -> Description:
    """A converter takes the first subgraph, whichever signature is asked for."""
    try:
        return _whole(Path(model).read_bytes(), inputs, outputs, data)
    except FlawError as flaw:
        return {"model_error": f"This TensorFlow Lite model {flaw}"}
    except ModelError as error:
        return {"model_error": str(error)}
    except UsageError as error:
        return {"usage_error": str(error)}


def _whole(content: bytes, inputs: Sequence[str], outputs: Sequence[str], data: str | None) -> Description:
    network, notes = Network(decode(content), feeds={}), []
    is_stripped = weights.fill_stripped(network)
    if is_stripped:
        notes.append(SEEDED)
    if inputs or outputs:
        network.main["inputs"] = _indices(network, inputs) or network.main["inputs"]
        network.main["outputs"] = _indices(network, outputs) or network.main["outputs"]
        network.prune()
    if is_stripped or inputs or outputs:  # otherwise the converter gets the very file
        content = encode(network.model)
    if cases.is_quantised(network):
        notes.append(QUANTISED)
    network.feeds, results = first_accepted(
        _candidates(network, data), lambda feeds: run(content, network, feeds, network.main["outputs"])
    )
    if is_stripped and cases.is_quantised(network) and isinstance(results, RefusedError):
        # Some kernels take only certain scales, so this need not be the model's fault.
        results = RefusedError("no-kernel", f"Stripping replaced its scales. {results}")
    return cases.write(content, network, results) | {"notes": notes}


def _indices(network: Network, spelled: Iterable[str]) -> list[int]:
    known = {tensor["name"]: index for index, tensor in enumerate(network.main["tensors"])}
    names = [re.sub(r"\[[-\d,]+\]$", "", name) for name in spelled]  # without a shape, as in `x[1,3]`
    for name in names:
        if name not in known:
            raise UsageError(f"The model has no tensor {code(name)}.")
    return [known[name] for name in names]


def _candidates(network: Network, data: str | None) -> Iterable[Feeds]:
    tensors = list(map(network.tensor, network.main["inputs"]))
    for tensor in tensors:
        if not can_be_fed(tensor):
            raise ModelError(f"The input {code(tensor['name'])} is of a type that cannot be fed.")
    wanted = list(map(declared, tensors))
    if data is None:
        return candidate_feeds(wanted, {})
    return [checked_feeds(wanted, read_data(data))]


def cut(case: str, keep: list[str], boundary: Boundary) -> Description | None:
    return _edited(case, lambda network: cutting.cut(network, set(keep), fixes_shapes=boundary == "fixed"))


def bypass(case: str, keys: list[str]) -> Description | None:
    return _edited(case, lambda network: cutting.bypass(network, set(keys)))


def opened(case: str, key: str, position: int) -> Description | None:
    return _edited(case, lambda network: cutting.open_body(network, key, position))


def exposed(case: str) -> Description | None:
    return _edited(case, cutting.expose)


def reseeded(case: str, with_inputs: bool) -> Description | None:
    def reseed(network: Network) -> bool:
        weights.replace_learned(network)
        if with_inputs:
            network.feeds = reseeded_feeds(network.feeds)
        return True

    return _edited(case, reseed)


def control(case: str) -> Description | None:
    relu: Record = {
        "tensors": [{"name": name, "shape": [1, 2]} for name in ("x", "y")],
        "inputs": [0],
        "outputs": [1],
        "operators": [{"inputs": [0], "outputs": [1]}],
    }
    codes = [{"builtin_code": "RELU", "deprecated_builtin_code": 19}]
    model = {"version": 3, "operator_codes": codes, "subgraphs": [relu]}
    return cases.write_part(Network(model, {"x": np.array([[-1, 2]], np.float32)}))


def measure_noise(case: str, tolerance: float) -> list[dict[str, Any]]:
    wanted = list(load_arrays(Path(case, EXPECTED)).values())
    return [asdict(gap) for gap in noise(cases.read(case), wanted, tolerance)]


def _edited(case: str, edit: Callable[[Network], bool]) -> Description | None:
    network = cases.read(case)
    if not edit(network):
        return None
    return cases.write_part(network, may_lack_results=not Path(case, EXPECTED).exists())
