"""Takes out of a model's message all that the rule does not keep. A field stays only if it is listed here."""

from collections import defaultdict
from typing import Any

from google.protobuf.message import Message

from bot.core.graph import Model, Tensor
from bot.definitions import versions
from bot.definitions.types import OpDefinition
from bot.models import onnx, protos, tensorflow
from bot.models.elements import text
from bot.strip import rule, settings

KEPT_FIELDS = {
    name: frozenset(fields.split())
    for name, fields in {
        "SavedModel": "saved_model_schema_version meta_graphs",
        "MetaGraphDef": "meta_info_def graph_def signature_def object_graph_def",  # the last, empty, marks TF 2
        "MetaInfoDef": "tags tensorflow_version stripped_default_attrs",
        "SignatureDef": "inputs outputs",
        "TensorInfo": "name coo_sparse composite_tensor dtype tensor_shape",
        "CooSparse": "values_tensor_name indices_tensor_name dense_shape_tensor_name",
        "CompositeTensor": "components",
        "GraphDef": "node library versions",
        "VersionDef": "producer min_consumer",
        "FunctionDefLibrary": "function",
        "FunctionDef": "signature attr arg_attr node_def ret control_ret",
        "ArgAttrs": "attr",
        "OpDef": "name input_arg output_arg control_output attr is_stateful",
        "ArgDef": "name type type_attr number_attr type_list_attr is_ref",
        "AttrDef": "name type",
        "NodeDef": "name op input attr",
        "AttrValue": "s i f b type shape tensor list func placeholder",
        "ListValue": "s i f b type shape tensor func",
        "NameAttrList": "name attr",
        "Dim": "size",
        "ModelProto": "ir_version opset_import graph functions",
        "OperatorSetIdProto": "domain version",
        "GraphProto": "node name initializer sparse_initializer input output value_info",
        "FunctionProto": "name domain overload input output attribute attribute_proto node opset_import value_info",
        "NodeProto": "input output name op_type domain overload attribute",
        "AttributeProto": " ".join(["name ref_attr_name type", *onnx.ATTRIBUTE_FIELDS.values()]),
        "SparseTensorProto": "values indices dims",
        "ValueInfoProto": "name type",
        "TypeProto": "tensor_type sequence_type map_type optional_type sparse_tensor_type opaque_type",
        "Tensor": "elem_type shape",
        "SparseTensor": "elem_type shape",
        "Sequence": "elem_type",
        "Optional": "elem_type",
        "Map": "key_type value_type",
        "Dimension": "dim_value dim_param",
        # In both frameworks. A tensor's elements are put back afterwards.
        "TensorShapeProto": "dim unknown_rank",
        "TensorProto": "dtype tensor_shape dims data_type name",
    }.items()
}
SIGNATURE_MAP = "signature_map"
_VALUE_KINDS = ("s", "i", "f", "b", "strings", "ints", "floats")
_ONNX_TENSOR_ATTRIBUTE = 4
_ONNX_DTYPES = {"float32": 1, "int64": 7, "string": 8}

OpVersions = tuple[OpDefinition, ...]  # empty for a custom op


class Scrubber:
    """Strips one model's message in place, and records what it leaves."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._kept = rule.kept_constants(model)
        self.constants: dict[Tensor, list[str]] = defaultdict(list)  # with their names
        self.attributes: dict[str, set[str]] = defaultdict(set)  # by name, each value's repr
        self.removed = 0

    def run(self) -> bytes:
        proto = self._model.proto
        signature_order: list[str] = []
        if self._model.format == "saved_model":
            served = tensorflow.meta_graph_of(proto, "saved_model")
            proto = type(proto)(saved_model_schema_version=1, meta_graphs=[served])
            signature_order = _signature_order(served)
        proto.DiscardUnknownFields()
        self._message(proto)
        if signature_order:
            children = [{"local_name": key} for key in signature_order]
            proto.meta_graphs[0].object_graph_def.nodes.add(
                user_object={"identifier": SIGNATURE_MAP}, children=children
            )
        return bytes(proto.SerializeToString(deterministic=True))

    def _message(self, message: Any, spared: Any = None) -> None:
        """`spared` is the one tensor inside `message` that keeps its elements."""
        kind = message.DESCRIPTOR.name
        if kind == "TensorProto":
            self._tensor(message, message is spared or self._is_kept_initializer(message))
            return
        if kind == "NodeProto":
            spared = self._onnx_node(message)
        elif kind == "FunctionProto":
            for default in message.attribute_proto:
                self._onnx_attribute(default, ())
        elif kind == "NodeDef":
            spared = self._tensorflow_node(message)
        elif kind in ("FunctionDef", "ArgAttrs", "NameAttrList"):
            self._tensorflow_attributes(message.attr, ())
        for field, value in message.ListFields():
            if field.name not in KEPT_FIELDS.get(kind, ()):
                message.ClearField(field.name)
            elif field.message_type:
                for child in _children(value):
                    self._message(child, spared)

    def _tensor(self, proto: Any, keep: bool) -> None:
        reader = onnx if self._model.framework == "onnx" else tensorflow
        data_field = reader.data_field(proto) if keep else None
        self.removed += not keep
        for field, value in proto.ListFields():
            if field.name == "tensor_shape":
                self._message(value)
            elif field.name == data_field:
                if not isinstance(value, bytes):
                    del value[len(reader.tensor(proto).values) :]  # TensorFlow ignores a surplus
            elif field.name not in KEPT_FIELDS["TensorProto"]:
                proto.ClearField(field.name)
        if not keep and reader is tensorflow:
            proto.version_number = protos.REMOVED_VERSION

    def _is_kept_initializer(self, proto: Any) -> bool:
        return self._model.framework == "onnx" and self._keeps(text(proto.name), onnx.tensor(proto))

    def _keeps(self, name: str, tensor: Tensor, fills: bool = False) -> bool:
        keep = (name, tensor) in self._kept or (fills and rule.is_plain(tensor))
        if keep:
            self.constants[tensor].append(name)
        return keep

    def _keeps_attribute(self, op: OpVersions, name: str, value: Any) -> bool:
        keep = settings.keeps_attribute(op, name, value)
        if keep:
            self.attributes[name].add(repr(value))
        self.removed += not keep
        return keep

    def _tensorflow_node(self, node: Any) -> Any:
        self._tensorflow_attributes(node.attr, versions("tensorflow", node.op))
        if node.op not in tensorflow.CONSTANT_OPS or "value" not in node.attr:
            return None
        value = node.attr["value"].tensor
        return value if self._keeps(f"{node.name}:0", tensorflow.tensor(value)) else None

    def _tensorflow_attributes(self, attrs: Any, op: OpVersions) -> None:
        for name in sorted(attrs):
            stored = attrs[name]
            holder = stored.list if stored.HasField("list") else stored
            has_values = any(field.name in _VALUE_KINDS for field, _ in holder.ListFields())
            if not has_values or self._keeps_attribute(op, name, tensorflow.attribute(stored)):
                continue
            if name.startswith("_"):  # TensorFlow's annotations, which no op needs
                del attrs[name]
            else:
                stored.placeholder = protos.REMOVED_ATTRIBUTE

    def _onnx_node(self, node: Any) -> Any:
        op, domain = text(node.op_type), onnx.domain_name(node.domain)
        output = text(node.output[0]) if node.output else ""
        op_versions = tuple(version for version in versions("onnx", op) if version.domain == domain)
        spared = None
        for attribute in node.attribute:
            field = onnx.attribute_field(attribute)
            if op == "Constant" and field in _VALUE_KINDS:
                self._onnx_constant(output, attribute, field)
                continue
            self._onnx_attribute(attribute, op_versions)
            if field == "t" and self._keeps(output, onnx.tensor(attribute.t), fills=op == "ConstantOfShape"):
                spared = attribute.t
        return spared

    def _onnx_constant(self, output: str, attribute: Any, field: str) -> None:
        """A Constant that lists its values becomes an empty tensor, which keeps its dtype and shape."""
        tensor = onnx.constant(text(attribute.name), onnx.attribute(attribute))
        if self._keeps(output, tensor):
            _leave_only(attribute, field)
            return
        _leave_only(attribute, None)
        attribute.name, attribute.type = "value", _ONNX_TENSOR_ATTRIBUTE
        attribute.t.data_type = _ONNX_DTYPES.get(tensor.dtype or "", 0)
        attribute.t.dims.extend(tensor.shape or ())

    def _onnx_attribute(self, attribute: Any, op: OpVersions) -> None:
        field = onnx.attribute_field(attribute)
        if field in _VALUE_KINDS and not self._keeps_attribute(op, text(attribute.name), onnx.attribute(attribute)):
            field, attribute.ref_attr_name = None, protos.REMOVED_ATTRIBUTE
        _leave_only(attribute, field)


def _signature_order(meta_graph: Any) -> list[str]:
    """Only the object graph tells which signature was saved first, and a converter may take that one by default."""
    maps = (node for node in meta_graph.object_graph_def.nodes if node.user_object.identifier == SIGNATURE_MAP)
    keys = (child.local_name for node in maps for child in node.children)
    return [key for key in keys if key in meta_graph.signature_def]


def _leave_only(attribute: Any, kept: str | None) -> None:
    for field, _ in attribute.ListFields():
        if field.name != kept and field.name in onnx.ATTRIBUTE_FIELDS.values():
            attribute.ClearField(field.name)


def _children(value: Any) -> list[Any]:
    """The messages in a field: one, a list or a map."""
    if isinstance(value, Message):
        return [value]
    return [item for item in (value.values() if hasattr(value, "values") else value) if isinstance(item, Message)]
