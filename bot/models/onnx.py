"""ONNX's messages as a Model."""

import re
from functools import cache
from sys import intern
from typing import Any

from bot.core.errors import ModelError
from bot.core.graph import UNKNOWN_TENSOR, Format, Graph, Model, Node, Scalar, Shape, Tensor
from bot.core.text import counted
from bot.models import elements, limits, protos
from bot.models.elements import text

FIRST_IR_WITH_OPSETS = 3

# The field that holds an attribute's value, by AttributeProto.AttributeType.
ATTRIBUTE_FIELDS = {
    1: "f",
    2: "i",
    3: "s",
    4: "t",
    5: "g",
    11: "sparse_tensor",
    13: "tp",
    6: "floats",
    7: "ints",
    8: "strings",
    9: "tensors",
    10: "graphs",
    12: "sparse_tensors",
    14: "type_protos",
}
_PLAIN_ATTRIBUTE_TYPES = frozenset({1, 2, 3, 4, 6, 7, 8})  # numbers, text, lists of those, and one tensor
_NUMPY_NAMES = {
    "float": "float32",
    "double": "float64",
    "float8_e8m0": "float8_e8m0fnu",
    "float4_e2m1": "float4_e2m1fn",
    "float6_e2m3": "float6_e2m3fn",
    "float6_e3m2": "float6_e3m2fn",
}
_ELEMENT_FIELDS = {
    "float32": "float_data",
    "float64": "double_data",
    "string": "string_data",
    "int64": "int64_data",
    "uint32": "uint64_data",
    "uint64": "uint64_data",
}
_NO_ATTRIBUTES: dict[str, Any] = {}
_CONSTANT_DTYPES = {"value_float": "float32", "value_int": "int64", "value_string": "string"}


def read(name: str, model_format: Format, proto: Any) -> Model:
    if proto.graph.node and not proto.opset_import and proto.ir_version >= FIRST_IR_WITH_OPSETS:
        raise ModelError("This ONNX model names no opset, so it is incomplete; export it again and send all of it.")
    reader = _Reader()
    model = Model(name, model_format, reader.graph(proto.graph), framework="onnx", proto=proto)
    model.opsets = {domain_name(entry.domain): entry.version for entry in proto.opset_import} or {"": 1}
    for function in proto.functions:
        key = f"{domain_name(function.domain)}:{text(function.name)}"
        if key in model.functions:
            key += f":{text(function.overload)}"
        model.functions[key] = reader.function(function)
    if reader.external:
        model.external = reader.external
        constants = counted(len(reader.external), "small constant")
        model.notes.append(f"Not read: {constants} in external data that is not beside the model. Send that file too.")
    return model


def inference_bytes(model: Model) -> bytes:
    """A ModelProto for `onnx.shape_inference`, with inputs for the initializers whose values were not kept."""
    proto = type(model.proto)()
    proto.CopyFrom(model.proto)
    graph, inputs = proto.graph, {value.name for value in proto.graph.input}
    kept = []
    for initializer in graph.initializer:
        if tensor(initializer).values is not None or isinstance(initializer.name, bytes):
            kept.append(initializer)
        elif initializer.name not in inputs:
            dims = [{"dim_value": size} for size in initializer.dims]
            tensor_type = {"elem_type": initializer.data_type, "shape": {"dim": dims}}
            graph.input.add(name=initializer.name, type={"tensor_type": tensor_type})
    graph.ClearField("initializer")
    graph.initializer.extend(kept)
    return bytes(proto.SerializeToString())


def domain_name(domain: str | bytes) -> str:
    if domain == "ai.onnx":
        return ""
    return text(domain)


@cache
def dtype_name(number: int) -> str | None:
    value = protos.descriptor("onnx.TensorProto").enum_types_by_name["DataType"].values_by_number.get(number)
    if not number or value is None:
        return None
    name = re.sub(r"(?<=\d)e(?=\d+m)", "_e", value.name.lower(), count=1)  # float8_e5m2, as in ml_dtypes
    return _NUMPY_NAMES.get(name, name)


def data_field(proto: Any) -> str:
    """The field that a tensor's elements are read from."""
    if proto.raw_data:
        return "raw_data"
    return _ELEMENT_FIELDS.get(dtype_name(proto.data_type) or "", "int32_data")


def tensor(proto: Any) -> Tensor:
    dtype, dims = dtype_name(proto.data_type), tuple(map(elements.known_size, proto.dims))
    return Tensor(dtype, dims, constant=True, values=_small_values(proto, dtype, dims))


def _small_values(proto: Any, dtype: str | None, dims: Shape) -> tuple[Scalar, ...] | None:
    count = elements.small_count(dims)
    if count is None or dtype is None or proto.data_location:
        return None
    if proto.raw_data:
        return elements.from_bytes(dtype, proto.raw_data, count)
    listed = getattr(proto, data_field(proto))[:]
    if len(listed) != count:
        return None
    return elements.from_list(dtype, listed)


def constant(name: str, value: Any) -> Tensor:
    """The output of a Constant node, given its one attribute."""
    dtype = _CONSTANT_DTYPES.get(name.removesuffix("s"))
    if isinstance(value, Tensor):
        return value._replace(dtype=value.dtype or dtype, constant=True)
    items: list[Any] = [value]
    dims: Shape = ()
    if isinstance(value, list):
        items, dims = value, (len(value),)
    if dtype is None or not all(isinstance(item, Scalar) for item in items):
        return Tensor(constant=True)
    if len(items) > limits.MAX_VALUES:
        return Tensor(dtype, dims, constant=True)
    return Tensor(dtype, dims, constant=True, values=tuple(items))


def attribute_field(proto: Any) -> str | None:
    """The name of the field that holds an attribute's value. The oldest models do not declare it."""
    if proto.ref_attr_name:
        return None
    if proto.type in ATTRIBUTE_FIELDS:
        return ATTRIBUTE_FIELDS[proto.type]
    return next((field.name for field, _ in proto.ListFields() if field.name in ATTRIBUTE_FIELDS.values()), None)


def attribute(proto: Any) -> Any:
    """An AttributeProto in the form of `Node.attrs`."""
    return _Reader().attribute(proto)


def _sparse(proto: Any) -> Tensor:
    return Tensor(dtype_name(proto.values.data_type), tuple(map(elements.known_size, proto.dims)), constant=True)


def _typed(proto: Any) -> Tensor:
    """What a TypeProto says of a value."""
    kind = proto.WhichOneof("value")
    if kind not in ("tensor_type", "sparse_tensor_type"):
        return Tensor(kind and kind.removesuffix("_type"))
    declared = getattr(proto, kind)
    dtype = dtype_name(declared.elem_type)
    if not declared.HasField("shape"):
        return Tensor(dtype)
    return Tensor(dtype, tuple(map(_dimension, declared.shape.dim)))


def _dimension(proto: Any) -> int | None:
    if proto.HasField("dim_value"):
        return elements.known_size(proto.dim_value)
    return None


def declared_tensors(*value_infos: Any) -> dict[str, Tensor]:
    """What lists of ValueInfoProto say. Where two name a value, the later wins if it knows the shape."""
    tensors: dict[str, Tensor] = {}
    for infos in value_infos:
        for info in infos:
            name, found = text(info.name), _typed(info.type)
            if found.shape is not None or name not in tensors:
                tensors[name] = found
    return tensors


class _Reader:
    def __init__(self) -> None:
        self.external: list[Any] = []
        self._attribute_sets: dict[tuple[bytes, ...], dict[str, Any]] = {}
        self._nodes, self._depth = limits.nodes(), 0
        self._singles: dict[str, Any] = {
            "f": float,
            "i": int,
            "s": text,
            "t": self._tensor,
            "g": self._body,
            "sparse_tensor": _sparse,
            "tp": _typed,
        }
        self._lists: dict[str, Any] = {
            "floats": float,
            "ints": int,
            "strings": text,
            "tensors": self._tensor,
            "graphs": self._body,
            "sparse_tensors": _sparse,
            "type_protos": _typed,
        }

    def graph(self, proto: Any) -> Graph:
        inputs, outputs = (tuple(text(info.name) for info in infos) for infos in (proto.input, proto.output))
        tensors = declared_tensors(proto.value_info, proto.output, proto.input)
        tensors |= {name: tensors[name]._replace(constant=False) for name in inputs}
        tensors |= {text(value.name): self._tensor(value) for value in proto.initializer}
        tensors |= {text(value.values.name): _sparse(value) for value in proto.sparse_initializer}
        graph = Graph(text(proto.name), nodes=[], inputs=inputs, outputs=outputs, tensors=tensors)
        return self._with_nodes(graph, proto.node)

    def function(self, proto: Any) -> Graph:
        inputs, outputs = tuple(map(text, proto.input)), tuple(map(text, proto.output))
        graph = Graph(
            text(proto.name), nodes=[], inputs=inputs, outputs=outputs, tensors=declared_tensors(proto.value_info)
        )
        return self._with_nodes(graph, proto.node)

    def _body(self, proto: Any) -> Graph:
        self._depth += 1
        if self._depth > limits.MAX_GRAPH_DEPTH:
            raise limits.too_deep()
        graph = self.graph(proto)
        self._depth -= 1
        return graph

    def _with_nodes(self, graph: Graph, node_protos: Any) -> Graph:
        self._nodes.spend(len(node_protos))
        made: dict[str, str] = {}  # so that a tensor's name is one string, which is then hashed once
        for proto in node_protos:
            op, outputs = intern(text(proto.op_type)), tuple(map(text, proto.output[:]))
            name = text(proto.name) or next(filter(None, outputs), op)
            attrs = _NO_ATTRIBUTES
            if proto.attribute:
                attrs = self._shared_attributes(proto.attribute[:])
            inputs = tuple([made.get(source) or text(source) for source in proto.input[:]])
            for output in outputs:
                made[output] = output
            node = Node(name, op, inputs, outputs, attrs=attrs, domain=domain_name(proto.domain))
            graph.nodes.append(node)
            if op == "Constant" and not node.domain and outputs and attrs:
                graph.tensors[outputs[0]] = constant(*next(iter(attrs.items())))
        return graph

    def _shared_attributes(self, stored: list[Any]) -> dict[str, Any]:
        """A model repeats its layers and its small constants, so the same attributes are read once."""
        is_shareable = all(proto.type in _PLAIN_ATTRIBUTE_TYPES and not proto.t.data_location for proto in stored)
        if not is_shareable:
            return self._attributes(stored)
        encoded = tuple([proto.SerializeToString() for proto in stored])
        if encoded not in self._attribute_sets:
            self._attribute_sets[encoded] = self._attributes(stored)
        return self._attribute_sets[encoded]

    def _attributes(self, stored: list[Any]) -> dict[str, Any]:
        return {intern(text(proto.name)): self.attribute(proto) for proto in stored}

    def _tensor(self, proto: Any) -> Tensor:
        found = tensor(proto)
        if proto.data_location and elements.small_count(found.shape):
            self.external.append(proto)
        return found

    def attribute(self, proto: Any) -> Any:
        field = attribute_field(proto)
        if field is None:
            return UNKNOWN_TENSOR
        if field in self._lists:
            return list(map(self._lists[field], getattr(proto, field)))
        return self._singles[field](getattr(proto, field))
