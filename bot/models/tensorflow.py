"""TensorFlow's messages as a Model."""

from collections.abc import Iterable, Iterator
from functools import cache
from sys import intern
from typing import Any

from google.protobuf.message import DecodeError

from bot.core.errors import ModelError
from bot.core.graph import UNKNOWN_TENSOR, Format, FunctionRef, Graph, Model, Node, Shape, Signature, Tensor, changed
from bot.core.text import code
from bot.definitions import definition
from bot.models import elements, limits, protos

CONSTANT_OPS = ("Const", "HostConst")
PLACEHOLDER_OPS = ("Placeholder", "PlaceholderV2")
LAST_VERSION_WITHOUT_SCALARS = 21  # until then, a Placeholder's empty shape meant an unknown one
MAX_SHARED_BYTES = 64  # longer attributes are seldom repeated
MAX_SHARED_NODE_BYTES = 512

_NUMPY_NAMES = {"float": "float32", "double": "float64", "half": "float16"}
_ZEROS = {"string": b"", "float32": 0.0, "float64": 0.0}
_ELEMENT_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "float16": "half_val",
    "bfloat16": "half_val",
    **{name: f"{name}_val" for name in ("int64", "uint32", "uint64", "bool", "string")},
}


def read(name: str, model_format: Format, proto: Any) -> Model:
    if model_format == "graphdef":
        model = _read_graph(name, model_format, proto, graph_def=proto)
        if not proto.HasField("versions"):
            _refuse_if_cut(model.graph)
        return model
    meta_graph = meta_graph_of(proto, model_format)
    model = _read_graph(name, model_format, proto, graph_def=meta_graph.graph_def)
    for key, signature in sorted(meta_graph.signature_def.items()):
        if not key.startswith("__saved_model_"):  # the loader's own entry points
            model.signatures[key] = Signature(_tensor_names(signature.inputs), _tensor_names(signature.outputs))
    return model


def _read_graph(name: str, model_format: Format, proto: Any, graph_def: Any) -> Model:
    reader = _Reader(graph_def)
    return Model(
        name=name,
        format=model_format,
        framework="tensorflow",
        graph=reader.graph("main", graph_def.node),
        functions={function.signature.name: reader.function(function) for function in graph_def.library.function},
        producer=graph_def.versions.producer,
        proto=proto,
    )


def _refuse_if_cut(graph: Graph) -> None:
    """A file that is cut between two nodes is still valid protobuf. It lacks `versions`, its last field, as do many
    whole ones, so the proof is an input that no node makes. TensorFlow refuses such a graph too.
    """
    names = {node.name for node in graph.nodes}
    for node in graph.nodes:
        for source in (*(name.rpartition(":")[0] for name in node.inputs), *node.controls):
            if source not in names:
                raise ModelError(
                    f"This TensorFlow graph is truncated or incomplete, since it lacks the node {code(source)} that "
                    f"{code(node.name)} needs; export it again and send all of it."
                )


def meta_graph_of(proto: Any, model_format: Format) -> Any:
    """The MetaGraphDef that was read, or None for a bare graph."""
    if model_format == "saved_model":
        return served_meta_graph(proto)
    if model_format == "metagraph":
        return proto
    return None


def served_meta_graph(saved_model: Any) -> Any:
    """The one that converters load by default: tagged `serve`, and with the fewest other tags."""

    def rank(meta_graph: Any) -> tuple[bool, int]:
        tags = meta_graph.meta_info_def.tags
        return "serve" not in tags, len(tags)

    if not saved_model.meta_graphs:
        raise DecodeError
    return min(saved_model.meta_graphs, key=rank)


@cache
def dtype_name(number: int) -> str | None:
    value = protos.descriptor("tensorflow.TensorProto").fields_by_name["dtype"].enum_type.values_by_number.get(number)
    if not number or value is None:
        return None
    name = value.name.removeprefix("DT_").removesuffix("_REF").lower()
    return _NUMPY_NAMES.get(name, name)


def shape(proto: Any) -> Shape | None:
    if proto.unknown_rank:
        return None
    return tuple([elements.known_size(dim.size) for dim in proto.dim])


def data_field(proto: Any) -> str:
    """The field that a tensor's elements are read from."""
    if proto.tensor_content:
        return "tensor_content"
    return _ELEMENT_FIELDS.get(dtype_name(proto.dtype) or "", "int_val")


def tensor(proto: Any) -> Tensor:
    dtype, dims = dtype_name(proto.dtype), shape(proto.tensor_shape)
    count = elements.small_count(dims)
    if count is None or dtype is None or proto.version_number == protos.REMOVED_VERSION:
        return Tensor(dtype, dims, constant=True)
    if proto.tensor_content:
        return Tensor(dtype, dims, constant=True, values=elements.from_bytes(dtype, proto.tensor_content, count))
    listed = getattr(proto, data_field(proto))[:count]
    # A short list repeats its last element, and an empty one stands for zeros.
    filler = listed[-1] if listed else _ZEROS.get(dtype, 0)
    listed += [filler] * (count - len(listed))
    return Tensor(dtype, dims, constant=True, values=elements.from_list(dtype, listed))


_CONVERSIONS: dict[str, Any] = {
    "s": elements.text,
    "i": int,
    "f": float,
    "b": bool,
    "type": dtype_name,
    "shape": shape,
    "tensor": tensor,
    "func": lambda function: FunctionRef(function.name),
}


def attribute(proto: Any) -> Any:
    """An AttrValue in the form of `Node.attrs`."""
    kind = proto.WhichOneof("value")
    if kind == "list":
        return [_CONVERSIONS[field.name](item) for field, items in proto.list.ListFields() for item in items]
    if kind in _CONVERSIONS:
        return _CONVERSIONS[kind](getattr(proto, kind))
    return UNKNOWN_TENSOR


def argument_length(node: Node, count_attr: str | None) -> int:
    """How many tensors one of an op's arguments stands for."""
    if not count_attr:
        return 1
    length = node.attrs.get(count_attr)
    if isinstance(length, list):  # of dtypes
        return len(length)
    if isinstance(length, int):
        return max(length, 0)
    return 0


def _tensor_name(name: str) -> str:
    if ":" in name:
        return name
    return f"{name}:0"


def _tensor_names(infos: Any) -> dict[str, str]:
    return {key: _tensor_name(name) for outer in sorted(infos) for key, name in _components(outer, infos[outer])}


def _components(key: str, info: Any) -> Iterator[tuple[str, str]]:
    """A signature's tensor, or the dense parts of a sparse or ragged one."""
    if info.name:
        yield key, info.name
    for field, name in info.coo_sparse.ListFields():
        yield f"{key}/{field.name.removesuffix('_tensor_name')}", name
    for index, component in enumerate(info.composite_tensor.components):
        yield from _components(f"{key}/{index}", component)


def _shapes(attr: Any, key: str) -> list[Shape | None]:
    if key not in attr:
        return []
    return [shape(proto) for proto in attr[key].list.shape]


class _Reader:
    def __init__(self, graph_def: Any) -> None:
        self._signatures = {function.signature.name: function.signature for function in graph_def.library.function}
        self._has_scalars = graph_def.versions.producer > LAST_VERSION_WITHOUT_SCALARS
        self._ops: dict[str, tuple[dict[str, Any], list[tuple[str, str | None]] | None]] = {}
        self._attributes: dict[bytes, Any] = {}
        self._attribute_sets: dict[bytes, dict[str, Any]] = {}
        self._nodes, self._parts = limits.nodes(), limits.parts()

    def graph(self, name: str, node_defs: Any, returned: Iterable[str] = ()) -> Graph:
        self._nodes.spend(len(node_defs))
        graph = Graph(name, [self._node(proto) for proto in node_defs])
        names = _Names(self._parts)
        for node in graph.nodes:
            names.declare(node, self._op(node.op)[1])
        for node in graph.nodes:
            node.inputs = tuple(map(names.resolve, node.inputs))
        graph.outputs = tuple(map(names.resolve, returned))
        for node in graph.nodes:
            node.outputs = names.outputs(node)
            if declared := self._declared(node):
                graph.tensors.update(zip(node.outputs, declared, strict=False))
        return graph

    def function(self, proto: Any) -> Graph:
        signature = proto.signature
        returned = [proto.ret.get(argument.name, "") for argument in signature.output_arg]
        graph = self.graph(signature.name, proto.node_def, returned)
        graph.inputs = tuple(f"{argument.name}:0" for argument in signature.input_arg)
        graph.control_outputs = tuple(sorted(proto.control_ret.values()))
        graph.attrs = {key: attribute(proto.attr[key]) for key in sorted(proto.attr)}
        input_shapes = _shapes(proto.attr, "_input_shapes")
        for index, argument in enumerate(signature.input_arg):
            shapes = input_shapes[index : index + 1]
            if index in proto.arg_attr:
                shapes = _shapes(proto.arg_attr[index].attr, "_output_shapes") + shapes
            graph.tensors[graph.inputs[index]] = Tensor(dtype_name(argument.type), next(iter(shapes), None))
        return graph

    def _op(self, op: str) -> tuple[dict[str, Any], list[tuple[str, str | None]] | None]:
        """An op's default attributes; and its output arguments, each with the attribute that gives its length."""
        if op not in self._ops:
            if op in self._signatures:
                self._ops[op] = {}, [(argument.name, None) for argument in self._signatures[op].output_arg]
            elif found := definition("tensorflow", op):
                defaults = {attr.name: attr.default for attr in found.attributes if not attr.required}
                self._ops[op] = defaults, [(argument.name, argument.count_attr) for argument in found.outputs]
            else:
                self._ops[op] = {}, None
        return self._ops[op]

    def _node(self, proto: Any) -> Node:
        sources = proto.input[:]
        inputs = tuple([source for source in sources if source[:1] != "^"])
        node = Node(proto.name, intern(proto.op), inputs, attrs=self._shared_attributes(proto))
        if len(inputs) < len(sources):
            node.controls = tuple([source[1:] for source in sources if source[:1] == "^"])
        return node

    def _shared_attributes(self, proto: Any) -> dict[str, Any]:
        """A graph repeats its layers, so most nodes equal an earlier one in all but their names."""
        unnamed = type(proto)()
        unnamed.CopyFrom(proto)
        for field in ("name", "input", "experimental_debug_info"):
            unnamed.ClearField(field)
        encoded = unnamed.SerializeToString(deterministic=True)
        if (attrs := self._attribute_sets.get(encoded)) is None:
            attrs = self._op(proto.op)[0].copy()
            for key in sorted(proto.attr):
                attrs[intern(key)] = self._attribute(proto.attr[key])
            if len(encoded) <= MAX_SHARED_NODE_BYTES:
                self._attribute_sets[encoded] = attrs
        return attrs

    def _attribute(self, proto: Any) -> Any:
        """Nodes repeat a few values, such as dtypes and strides. They share one object for each, which none changes."""
        encoded = proto.SerializeToString()
        if len(encoded) > MAX_SHARED_BYTES:
            return attribute(proto)
        if encoded not in self._attributes:
            self._attributes[encoded] = attribute(proto)
        return self._attributes[encoded]

    def _declared(self, node: Node) -> list[Tensor]:
        """What the file says of a node's outputs."""
        if node.op in CONSTANT_OPS:
            value = node.attrs.get("value")
            if isinstance(value, Tensor):
                return [value._replace(constant=True)]
            return [Tensor(constant=True)]
        listed = node.attrs.get("_output_shapes")
        if listed is None and node.op not in PLACEHOLDER_OPS:
            return []
        shapes = []
        if isinstance(listed, list):
            shapes = [_as_shape(value) for value in listed]
        if node.op not in PLACEHOLDER_OPS:
            return [changed(UNKNOWN_TENSOR, shape=value) for value in shapes]
        dtype, dims = node.attrs.get("dtype"), _as_shape(node.attrs.get("shape"))
        if dims is None or not (dims or self._has_scalars):
            dims = next(iter(shapes), None)
        if not isinstance(dtype, str):
            dtype = None
        return [Tensor(dtype, dims, constant=False)]


def _as_shape(value: Any) -> Shape | None:
    return value if type(value) is tuple else None


class _Names:
    """Gives the tensors of one graph their "node:index" names. Functions write "node:argument:index" instead."""

    def __init__(self, parts: limits.Budget) -> None:
        self._parts = parts
        self._counts: dict[str, int] = {}
        self._offsets: dict[tuple[str, str], int] = {}  # of each argument but a node's first
        self._undefined: dict[str, dict[tuple[str, int], int]] = {}  # the outputs of unknown ops, as they are met

    def declare(self, node: Node, arguments: list[tuple[str, str | None]] | None) -> None:
        count = 0
        for name, count_attr in arguments or ():
            if count:
                self._offsets[node.name, name] = count
            count += argument_length(node, count_attr)
        if arguments is None:
            self._undefined[node.name], count = {}, 1
        self._counts[node.name] = count

    def resolve(self, source: str) -> str:
        """The name of an input. Its producer has at least that many outputs, whatever the definition says."""
        if ":" not in source and self._counts.get(source) != 0:  # by far the commonest case
            return intern(source + ":0")
        node, *rest = source.split(":")
        index = 0
        if rest and rest[-1].isdecimal() and len(rest[-1]) < 10:  # a longer number is no index
            index = int(rest.pop())
        if rest and node in self._undefined:
            met = self._undefined[node]
            index = met.setdefault((rest[0], index), len(met))
        elif rest:
            index += self._offsets.get((node, rest[0]), 0)
        if index >= self._counts.get(node, index + 1):
            self._counts[node] = index + 1
        return intern(f"{node}:{index}")

    def outputs(self, node: Node) -> tuple[str, ...]:
        count = self._counts[node.name]
        if count == 1:
            return (intern(f"{node.name}:0"),)
        self._parts.spend(count)
        return tuple(f"{node.name}:{index}" for index in range(count))
