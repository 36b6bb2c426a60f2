"""TensorFlow Lite's records as a Model.

A node has the name of its first output. Each subgraph but the first is one of the functions.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from bot.core.graph import TFLITE_PREFIX, Format, FunctionRef, Graph, Model, Node, Shape, Signature, Tensor
from bot.definitions import definition
from bot.models import elements, tensorflow
from bot.models.tflite import custom_options, schema
from bot.models.tflite.decoding import BROKEN
from bot.models.tflite.names import op_name, unique_names
from bot.models.tflite.schema import OMITTED, OPTIONS_FIELDS, Record
from bot.models.unreadable import FlawError

Item = TypeVar("Item")


def read(name: str, model_format: Format, proto: Record) -> Model:
    subgraphs = proto.get("subgraphs", [])
    reader = _Reader(proto)
    graphs = [reader.graph(index) for index in range(len(subgraphs))]
    model = Model(
        name=name,
        format=model_format,
        framework="tflite",
        graph=_item(graphs, 0),
        functions={graph.name: graph for graph in graphs[1:]},
        proto=proto,
    )
    for signature in proto.get("signature_defs", ()):
        names = _item(reader.tensor_names, signature.get("subgraph_index", 0))
        inputs, outputs = (_named_tensors(signature.get(end, ()), names) for end in ("inputs", "outputs"))
        model.signatures[signature.get("signature_key", "")] = Signature(inputs, outputs)
    return model


def _item(items: Sequence[Item], index: int) -> Item:
    if not 0 <= index < len(items):
        raise FlawError(BROKEN)
    return items[index]


def _named_tensors(entries: Iterable[Record], names: Sequence[str]) -> dict[str, str]:
    return {entry.get("name", ""): _item(names, entry.get("tensor_index", 0)) for entry in entries}


def _dtype(member: str | int) -> str | None:
    if isinstance(member, int):
        return None
    return member.lower()


def _shape(tensor: Record, is_computed: bool) -> Shape | None:
    """`shape` has 1 for a size that is not known, and `shape_signature` has -1. Both are empty for an unknown rank."""
    sizes = tensor.get("shape_signature") or tensor.get("shape", ())
    if is_computed and not sizes and not tensor.get("has_rank"):
        return None
    return tuple(map(elements.known_size, sizes))


class _Reader:
    def __init__(self, model: Record) -> None:
        self._subgraphs: list[Record] = model.get("subgraphs", [])
        self._buffers: list[Record] = model.get("buffers") or [{}]
        self._ops = [op_name(code) for code in model.get("operator_codes", ())]
        self._graph_names = unique_names(self._subgraphs)
        self.tensor_names = [unique_names(subgraph.get("tensors", ())) for subgraph in self._subgraphs]

    def graph(self, index: int) -> Graph:
        subgraph, names = self._subgraphs[index], self.tensor_names[index]
        graph = Graph(
            name=self._graph_names[index],
            nodes=[self._node(operator, names, place) for place, operator in enumerate(subgraph.get("operators", ()))],
            inputs=_operands(subgraph.get("inputs", ()), names),
            outputs=_operands(subgraph.get("outputs", ()), names),
        )
        fed, computed = set(graph.inputs), {name for node in graph.nodes for name in node.outputs}
        for name, tensor in zip(names, subgraph.get("tensors", ()), strict=True):
            graph.tensors[name] = self._tensor(tensor, is_fed=name in fed, is_computed=name in computed)
        return graph

    def _tensor(self, record: Record, is_fed: bool, is_computed: bool) -> Tensor:
        """Its traits are `scales`, their number if it is quantised, and `stored_outside` the flatbuffer."""
        tensor = Tensor(_dtype(record.get("type", "FLOAT32")), _shape(record, is_computed))
        quantisation = record.get("quantization", {})
        if quantisation.get("scale") and quantisation.get("zero_point"):
            tensor = tensor._replace(traits=(("scales", len(quantisation["scale"])),))
        buffer = _item(self._buffers, record.get("buffer", 0))
        is_outside = bool(buffer.get("offset") or record.get("external_buffer"))
        if is_computed:
            return tensor
        if is_fed or not (is_outside or "data" in buffer):
            return tensor._replace(constant=False)
        if is_outside:
            tensor = tensor._replace(traits=(*tensor.traits, ("stored_outside", True)))
        data, count = buffer.get("data"), elements.small_count(tensor.shape)
        if isinstance(data, bytes) and count is not None and "sparsity" not in record:
            tensor = tensor._replace(values=elements.from_bytes(tensor.dtype, data, count))
        return tensor._replace(constant=True)

    def _node(self, operator: Record, names: Sequence[str], place: int) -> Node:
        op = _item(self._ops, operator.get("opcode_index", 0))
        inputs, outputs = (_operands(operator.get(end, ()), names) for end in ("inputs", "outputs"))
        if op.startswith(TFLITE_PREFIX):
            attrs = custom_options.custom_attributes(operator.get("custom_options")) | self._options(operator)
        else:
            attrs = _flex_attributes(op, operator.get("custom_options"))
        return Node(next(filter(None, outputs), f"{op}#{place}"), op, inputs, outputs, attrs=attrs)

    def _options(self, operator: Record) -> dict[str, Any]:
        attrs = {}
        for union in OPTIONS_FIELDS:
            if union in operator:
                table = operator[f"{union}_type"]
                stored = schema.defaults(table) | operator[union]
                for field in schema.fields(table):
                    if field.name in stored:
                        attrs[field.name] = self._attribute(field, stored[field.name])
        return attrs

    def _attribute(self, field: schema.Field, value: Any) -> Any:
        if field.type == "TensorType":
            return _dtype(value)
        if isinstance(value, bytes | schema.Skipped):
            return Tensor(constant=True)
        if not field.names_subgraphs:
            return value
        if field.is_vector:
            return [FunctionRef(_item(self._graph_names, index)) for index in value]
        return FunctionRef(_item(self._graph_names, value))


def _operands(indices: Iterable[int], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(["" if index == OMITTED else _item(names, index) for index in indices])


def _flex_attributes(op: str, options: object) -> dict[str, Any]:
    node_def = custom_options.flex_node(options)
    attrs = {}
    if defined := definition("tensorflow", op):
        # Where the node cannot be read, as when its options are too large, a default would be a guess.
        for attribute in defined.attributes:
            if node_def is None:
                attrs[attribute.name] = Tensor()
            elif not attribute.required:
                attrs[attribute.name] = attribute.default
    if node_def is not None:
        attrs |= {name: tensorflow.attribute(node_def.attr[name]) for name in sorted(node_def.attr)}
    return attrs
