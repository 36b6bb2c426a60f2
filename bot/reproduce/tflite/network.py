"""A TensorFlow Lite model that is being edited, with its inputs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.models.tflite import schema
from bot.models.tflite.names import op_name, unique_names
from bot.models.tflite.schema import OMITTED, OPTIONS_FIELDS, Record
from bot.reproduce.arrays import Feeds


@dataclass
class Network:
    model: Record
    feeds: Feeds  # by the names of the main subgraph's inputs

    def __post_init__(self) -> None:
        for subgraph in self.model["subgraphs"]:
            for field in ("tensors", "operators", "inputs", "outputs"):
                subgraph.setdefault(field, [])
            for tensor, name in zip(subgraph["tensors"], unique_names(subgraph["tensors"]), strict=True):
                tensor["name"] = name

    @property
    def main(self) -> Record:
        main: Record = self.model["subgraphs"][0]
        return main

    def tensor(self, index: int) -> Record:
        tensor: Record = self.main["tensors"][index]
        return tensor

    def names(self, indices: Iterable[int]) -> list[str]:
        return [self.tensor(index)["name"] for index in indices]

    def op_of(self, operator: Record) -> str:
        return op_name(self.model["operator_codes"][operator.get("opcode_index", 0)])

    def key_of(self, operator: Record, subgraph: Record | None = None) -> str:
        """The name of its first result, as in a scan. One without results is known by what it reads."""
        tensors = (subgraph or self.main)["tensors"]
        if results := results_of(operator):
            return str(tensors[results[0]]["name"])
        return " ".join([self.op_of(operator), *(tensors[index]["name"] for index in operands_of(operator))])

    def prune(self) -> None:
        """Leave out the operators that the outputs do not need, and then all that nothing refers to."""
        main = self.main
        needed, kept = set(main["outputs"]) - set(main["inputs"]), []
        for operator in reversed(main["operators"]):  # a file lists them in the order in which they run
            if not results_of(operator) or not needed.isdisjoint(results_of(operator)):
                kept.append(operator)
                needed |= set(operands_of(operator)) - set(main["inputs"])
        main["operators"] = kept[::-1]
        read = {*main["outputs"], *(index for operator in kept for index in operands_of(operator))}
        main["inputs"] = [index for index in main["inputs"] if index in read]
        self.feeds = {name: self.feeds[name] for name in self.names(main["inputs"]) if name in self.feeds}
        self.model = _compacted(self.model)


def operands_of(operator: Record) -> list[int]:
    return [index for index in operator.get("inputs", ()) if index != OMITTED]


def results_of(operator: Record) -> list[int]:
    return [index for index in operator.get("outputs", ()) if index != OMITTED]


def declared_sizes(tensor: Record) -> list[int]:
    """With -1 for a dynamic axis."""
    return list(tensor.get("shape_signature") or tensor.get("shape", ()))


def subgraph_options(operator: Record) -> Iterator[tuple[Record, schema.Field]]:
    """The options that name subgraphs, each with the table that holds it."""
    for union in OPTIONS_FIELDS:
        if union in operator:
            for field in schema.fields(operator[f"{union}_type"]):
                if field.names_subgraphs and field.name in operator[union]:
                    yield operator[union], field


def called_by(operator: Record) -> list[int]:
    called = []
    for options, field in subgraph_options(operator):
        if field.is_vector:
            called += options[field.name]
        else:
            called.append(options[field.name])
    return called


class _Renumbering:
    """Gathers the items of a list that are still referred to."""

    def __init__(self, items: Sequence[Record]) -> None:
        self._items = items
        self._numbers: dict[int, int] = {}
        self.kept: list[Record] = []

    def __call__(self, index: int) -> int:
        if index == OMITTED:
            return index
        if index not in self._numbers:
            self._numbers[index] = len(self.kept)
            self.kept.append(self._items[index])
        return self._numbers[index]


def _compacted(model: Record) -> Record:
    """Signatures and metadata go too: they describe the whole model, and may be private."""
    subgraphs, codes = _Renumbering(model["subgraphs"]), _Renumbering(model.get("operator_codes", ()))
    buffers = _Renumbering(model.get("buffers") or [{}])
    subgraphs(0)
    buffers(0)  # the empty one
    for subgraph in subgraphs.kept:  # which grows by those that it calls
        tensors = _Renumbering(subgraph["tensors"])
        for holder in (subgraph, *subgraph["operators"]):
            for field in ("inputs", "outputs", "intermediates"):
                if field in holder:
                    holder[field] = list(map(tensors, holder[field]))
        for operator in subgraph["operators"]:
            operator["opcode_index"] = codes(operator.get("opcode_index", 0))
            for options, option in subgraph_options(operator):
                if option.is_vector:
                    options[option.name] = list(map(subgraphs, options[option.name]))
                else:
                    options[option.name] = subgraphs(options[option.name])
        subgraph["tensors"] = tensors.kept
        for tensor in tensors.kept:
            tensor["buffer"] = buffers(tensor.get("buffer", 0))
    parts = {"subgraphs": subgraphs.kept, "operator_codes": codes.kept, "buffers": buffers.kept}
    return {"version": model.get("version", 0), **parts}
