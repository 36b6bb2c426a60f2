"""What tf2onnx's loader makes of a TensorFlow Lite graph, and what it stops at."""

from collections.abc import Iterator
from dataclasses import replace

from bot.converters.tf2onnx.loading import grouped
from bot.converters.tf2onnx.tflite.facts import Loader
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_BUILTIN_PREFIX, Graph, Model, Node, Tensor
from bot.core.text import code, listing
from bot.definitions import op_names

QUANTIZE, DEQUANTIZE = "TFL_QUANTIZE", "TFL_DEQUANTIZE"


def stops_the_loader(node: Node, loader: Loader) -> bool:
    """Whether the node matters even if no output needs it: the whole file is loaded before anything is pruned."""
    if not any(node.outputs) and "tflite_named_by_output" in loader.places:
        return True
    is_builtin = node.op in op_names("tflite") or node.op.startswith(UNKNOWN_BUILTIN_PREFIX)
    return is_builtin and bool(loader.builtins) and node.op not in loader.builtins


def refused_tensors(model: Model, loader: Loader) -> list[Finding]:
    """Each is put down to the nodes that use such a tensor."""
    mistyped: list[Node] = []
    stored_outside: list[Node] = []
    dtypes = set()
    for graph in (model.graph, *model.functions.values()):
        for node in graph.nodes:
            tensors = [graph.tensors[name] for name in (*node.inputs, *node.outputs) if name]
            if unknown := {tensor.dtype for tensor in tensors if tensor.dtype} - loader.dtypes:
                mistyped.append(node)
                dtypes |= unknown
            if any("stored_outside" in dict(tensor.traits) for tensor in tensors):
                stored_outside.append(node)
    findings = []
    if source := loader.places.get("tflite_dtype_table"):
        message = f"tensors must not be {listing(map(code, sorted(dtypes)), 'or')}, which the loader does not know"
        findings += grouped(mistyped, "constraint", message, advice=None, source=source)
    if source := loader.places.get("tflite_inline_data"):
        message = "its weights must lie inside the flatbuffer, since the loader does not read those stored after it"
        findings += grouped(stored_outside, "constraint", message, advice=None, source=source)
    return findings


class LoadedGraph:
    """The loader drops omitted operands, and puts a quantised tensor between a TFL_QUANTIZE and a TFL_DEQUANTIZE.

    So every other op meets float32 tensors, and a quantised weight is no constant to it.
    """

    def __init__(self, graph: Graph, nodes: list[Node]) -> None:
        self.tensors = dict(graph.tensors)
        self._dequantised: set[str] = set()
        self.nodes = [made for node in nodes for made in self._load(node)]

    def _load(self, node: Node) -> Iterator[Node]:
        inputs, outputs = (list(filter(None, names)) for names in (node.inputs, node.outputs))
        attrs = node.attrs
        for position, name in enumerate(inputs):
            if scales := self._scales(name):
                if node.op == DEQUANTIZE:
                    attrs = attrs | scales
                    continue
                inputs[position] = self._as_float(name, "dequant")
                if name not in self._dequantised:
                    self._dequantised.add(name)
                    yield Node(name, DEQUANTIZE, (name,), (inputs[position],), attrs=scales)
        quantisers = []
        for position, name in enumerate(outputs):
            if scales := self._scales(name):
                if node.op == QUANTIZE:
                    attrs = attrs | scales
                    continue
                outputs[position] = self._as_float(name, "prequant")
                quantisers.append(Node(name, QUANTIZE, (outputs[position],), (name,), attrs=scales))
        yield replace(node, inputs=tuple(inputs), outputs=tuple(outputs), attrs=attrs)
        yield from quantisers

    def _scales(self, name: str) -> dict[str, object]:
        """A quantiser's attributes, or none for a plain tensor. A scan knows how many values they have, not which."""
        count = dict(self.tensors[name].traits).get("scales")
        if not count:
            return {}
        values = [Tensor()] * min(count, 2)  # one for the whole tensor, or more
        return {"scale": values, "zero_point": values, "quantized_dimension": Tensor()}

    def _as_float(self, name: str, suffix: str) -> str:
        twin = f"{name}_{suffix}"
        self.tensors[twin] = Tensor("float32", self.tensors[name].shape)
        return twin
