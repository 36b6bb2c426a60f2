"""Smaller models from a larger one. Each function edits the network that it is given, or returns False."""

from collections.abc import Sequence, Set
from itertools import count

from bot.models.tflite.encoding import encode
from bot.models.tflite.schema import Record
from bot.reproduce.arrays import Array
from bot.reproduce.inputs import seeded_like
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tflite.network import Network, called_by, declared_sizes, operands_of, results_of
from bot.reproduce.tflite.reference import can_be_fed, declared, run


def cut(network: Network, keep: Set[str], fixes_shapes: bool) -> bool:
    """What follows from constants alone, such as a dequantised weight, comes along with its readers."""
    main = network.main
    kept = _with_constant_sources(network, keep)
    made = {index for operator in kept for index in results_of(operator)}
    read_inside = dict.fromkeys(index for operator in kept for index in operands_of(operator))
    others = [operator for operator in main["operators"] if not any(operator is each for each in kept)]
    made_outside = {index for operator in others for index in results_of(operator)}
    read_outside = [index for operator in others for index in operands_of(operator) if index not in read_inside]
    entering = [index for index in read_inside if index in made_outside]
    leaving = [index for index in dict.fromkeys([*main["outputs"], *read_outside]) if index in made]
    if not all(can_be_fed(network.tensor(index)) for index in (*entering, *leaving)):
        return False
    for index, values in zip(entering, _values(network, entering), strict=True):
        main["inputs"].append(index)
        _feed(network, network.tensor(index), values)
    main["operators"], main["outputs"] = kept, leaving
    if fixes_shapes:
        for tensor in map(network.tensor, main["inputs"]):
            tensor["shape"] = list(network.feeds[tensor["name"]].shape)
            tensor.pop("shape_signature", None)
    return True


def _with_constant_sources(network: Network, keep: Set[str]) -> list[Record]:
    varying, kept = set(network.main["inputs"]), []
    for operator in network.main["operators"]:
        is_constant = bool(operands_of(operator) and results_of(operator)) and varying.isdisjoint(operands_of(operator))
        if not is_constant:
            varying.update(results_of(operator))
        if is_constant or network.key_of(operator) in keep:
            kept.append(operator)
    return kept


def _values(network: Network, indices: Sequence[int]) -> list[Array]:
    """Those that the tensors had or, where the model does not run, seeded ones."""
    if not indices:
        return []
    try:
        return run(encode(network.model), network, network.feeds, indices)
    except RefusedError:
        return [seeded_like(declared(network.tensor(index))) for index in indices]


def _feed(network: Network, tensor: Record, values: Array) -> None:
    """The tensor gets a plain name, since a converter's command line may not take a fused op's."""
    taken = {each["name"] for each in network.main["tensors"]}
    tensor["name"] = next(name for name in (f"input_{number}" for number in count(1)) if name not in taken)
    network.feeds[tensor["name"]] = values
    if len(declared_sizes(tensor)) != values.ndim:  # its rank was not known
        tensor["shape"], tensor["shape_signature"] = [1] * values.ndim, [-1] * values.ndim


def bypass(network: Network, keys: Set[str]) -> bool:
    main, has_changed = network.main, False
    for operator in main["operators"]:
        results = results_of(operator)
        if network.key_of(operator) not in keys or len(results) != 1:
            continue
        alike = [index for index in operands_of(operator) if _form(network, index) == _form(network, results[0])]
        if not alike:
            continue
        has_changed = True
        for holder, field in ((main, "outputs"), *((reader, "inputs") for reader in main["operators"])):
            holder[field] = [alike[0] if index == results[0] else index for index in holder.get(field, ())]
    main["outputs"] = list(dict.fromkeys(main["outputs"]))
    return has_changed


def _form(network: Network, index: int) -> tuple[object, ...]:
    tensor = network.tensor(index)
    return tensor.get("type", "FLOAT32"), declared_sizes(tensor)


def open_body(network: Network, key: str, position: int) -> bool:
    """Leave only one of an operator's subgraphs, fed as it is first called."""
    operator = next(each for each in network.main["operators"] if network.key_of(each) == key)
    if position >= len(called_by(operator)):
        return False
    subgraphs = network.model["subgraphs"]
    body = subgraphs[called_by(operator)[position]]
    arguments = operands_of(operator)[::-1][: len(body["inputs"])][::-1]  # an If's condition comes before them
    if len(arguments) != len(body["inputs"]) or not all(can_be_fed(network.tensor(index)) for index in arguments):
        return False
    values = _values(network, arguments)
    subgraphs[0], network.feeds = body, {}
    for index, fed in zip(body["inputs"], values, strict=True):
        _feed(network, network.tensor(index), fed)
    body["outputs"] = [index for index in body["outputs"] if index not in body["inputs"]]
    return True


def expose(network: Network) -> bool:
    results = (index for operator in network.main["operators"] for index in results_of(operator))
    network.main["outputs"] = [index for index in results if can_be_fed(network.tensor(index))]
    return True
