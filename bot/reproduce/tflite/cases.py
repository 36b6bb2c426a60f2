"""A case in a folder: a model, its inputs and its results. Writing one also describes it as a `Case`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bot.core.graph import reach
from bot.models.tflite.decoding import decode
from bot.models.tflite.encoding import encode
from bot.models.tflite.schema import Record
from bot.reproduce.arrays import Array, load_arrays, save_arrays, save_results
from bot.reproduce.subject import DATA, EXPECTED, Step, Tensor
from bot.reproduce.tensorflow.cases import HALF_TOLERANCE, TOLERANCE, Description
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tflite.network import Network, called_by, declared_sizes, operands_of, results_of
from bot.reproduce.tflite.reference import run

MODEL = "model.tflite"
QUANTISED_TOLERANCE = 0.05  # a dozen steps of an 8-bit number: two runtimes round each layer differently
# Matched against an op's name in upper case and without underscores, so that it takes builtin and Flex ops alike.
RANDOM_OP = re.compile("RANDOM|MULTINOMIAL|TRUNCATEDNORMAL")
JUMPING_OP = re.compile(
    "ARGM|TOPK|NONMAX|POSTPROCESS|FLOOR|CEIL|ROUND|RINT|SIGN|CAST$|EQUAL|LESS|GREATER|UNIQUE|WHERE|BUCKETIZE|QUANT"
)


def read(folder: str) -> Network:
    return Network(decode(Path(folder, MODEL).read_bytes()), load_arrays(Path(folder, DATA)))


def write_part(network: Network, may_lack_results: bool = False) -> Description | None:
    """Finish an edited model. None if it is not valid, or if it does not run and its parent did."""
    network.prune()
    if not (network.feeds and network.main["outputs"] and network.main["operators"]):
        return None
    content = encode(network.model)
    try:
        return write(content, network, run(content, network, network.feeds, network.main["outputs"]))
    except RefusedError as refusal:
        if may_lack_results and refusal.obstacle != "invalid":
            return write(content, network, refusal)
        return None


def write(content: bytes, network: Network, results: Sequence[Array] | RefusedError) -> Description:
    Path(MODEL).write_bytes(content)
    save_arrays(DATA, network.feeds)
    inputs = [
        Tensor(tensor["name"], network.feeds[tensor["name"]].shape, is_dynamic=-1 in declared_sizes(tensor))
        for tensor in map(network.tensor, network.main["inputs"])
    ]
    description: Description = {
        "model": MODEL,
        "model_format": "tflite",
        "steps": [asdict(step) for step in steps_of(network)],
        "inputs": list(map(asdict, inputs)),
        "outputs": network.names(network.main["outputs"]),
        "digest": hashlib.sha1(content + Path(DATA).read_bytes()).hexdigest(),
        "tolerance": _tolerance(network),
    }
    if isinstance(results, RefusedError):
        return description | {"obstacle": results.obstacle, "error": str(results)}
    save_results(EXPECTED, results)
    return description


def _tensors(network: Network) -> list[Record]:
    return [tensor for subgraph in network.model["subgraphs"] for tensor in subgraph["tensors"]]


def is_quantised(network: Network) -> bool:
    return any(tensor.get("quantization", {}).get("scale") for tensor in _tensors(network))


def _tolerance(network: Network) -> float:
    if is_quantised(network):
        return QUANTISED_TOLERANCE
    if any(tensor.get("type") == "FLOAT16" for tensor in _tensors(network)):
        return HALF_TOLERANCE
    return TOLERANCE


def is_of_kind(op: str, kind: re.Pattern[str]) -> bool:
    return bool(kind.search(op.upper().replace("_", "")))


def steps_of(network: Network) -> list[Step]:
    steps, producers = [], dict[int, str]()
    varying = set(network.main["inputs"])
    for operator in network.main["operators"]:
        step, operands = _step(network, operator, network.main), operands_of(operator)
        follows_values = step.op != "TFL_SHAPE" and not varying.isdisjoint(operands)
        is_static = bool(operands) and not follows_values and not is_of_kind(step.op, RANDOM_OP)
        reads = tuple(dict.fromkeys(producers[index] for index in operands if index in producers))
        steps.append(replace(step, reads=reads, inner=_inner_steps(network, operator), is_static=is_static))
        producers |= dict.fromkeys(results_of(operator), step.key)
        if not is_static:
            varying.update(results_of(operator))
    return steps


def _step(network: Network, operator: Record, subgraph: Record) -> Step:
    key, op = network.key_of(operator, subgraph), network.op_of(operator)
    results = tuple(subgraph["tensors"][index]["name"] for index in results_of(operator))
    is_erratic = is_of_kind(op, RANDOM_OP) or is_of_kind(op, JUMPING_OP)
    return Step(key=key, name=key, op=op, results=results, is_erratic=is_erratic)


def _inner_steps(network: Network, caller: Record) -> tuple[Step, ...]:
    subgraphs = network.model["subgraphs"]

    def callees(index: int) -> list[int]:
        return [callee for operator in subgraphs[index]["operators"] for callee in called_by(operator)]

    bodies = [subgraphs[index] for index in reach(called_by(caller), callees)]
    steps = ((body, _step(network, operator, body)) for body in bodies for operator in body["operators"])
    return tuple(replace(step, key=f"{body.get('name')}: {step.key}") for body, step in steps)
