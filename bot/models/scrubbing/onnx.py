"""An ONNX model without its weights."""

from typing import Any

from bot.core.graph import Model
from bot.definitions import versions
from bot.models import onnx, protos
from bot.models.elements import text
from bot.models.scrubbing import Keeper, OpVersions
from bot.models.scrubbing.messages import MessageScrubber

KEPT_FIELDS = {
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
    "TensorShapeProto": "dim",
    "TensorProto": "dims data_type name",
}
_LITERAL_FIELDS = ("s", "i", "f", "strings", "ints", "floats")
_TENSOR_ATTRIBUTE = 4  # AttributeProto.TENSOR
_DATA_TYPES = {"float32": 1, "int64": 7, "string": 8}  # TensorProto.DataType, for all that a Constant can list


def scrub(model: Model, keeper: Keeper) -> bytes:
    model.proto.DiscardUnknownFields()
    _OnnxScrubber(KEPT_FIELDS, keeper).scrub(model.proto)
    return bytes(model.proto.SerializeToString(deterministic=True))


class _OnnxScrubber(MessageScrubber):
    def scrub_tensor(self, proto: Any, is_spared: bool) -> None:
        tensor = onnx.tensor(proto)
        if is_spared or self.keeper.keeps_constant(text(proto.name), tensor):
            self.leave_elements(proto, onnx.data_field(proto), tensor)
        else:
            self.remove_elements(proto)

    def scrub_attributes(self, message: Any, spared: Any) -> Any:
        kind = message.DESCRIPTOR.name
        if kind == "NodeProto":
            return self._scrub_node(message)
        if kind == "FunctionProto":
            for default in message.attribute_proto:
                self._scrub_attribute(default, ())
        return spared

    def _scrub_node(self, node: Any) -> Any:
        op, domain = text(node.op_type), onnx.domain_name(node.domain)
        output = text(next(iter(node.output), ""))
        op_versions = tuple(version for version in versions("onnx", op) if version.domain == domain)
        spared = None
        for attribute in node.attribute:
            field = onnx.attribute_field(attribute)
            if op == "Constant" and field in _LITERAL_FIELDS:
                self._scrub_listed_constant(output, attribute, field)
                continue
            self._scrub_attribute(attribute, op_versions)
            if field != "t":
                continue
            if self.keeper.keeps_constant(output, onnx.tensor(attribute.t), is_fill_value=op == "ConstantOfShape"):
                spared = attribute.t
        return spared

    def _scrub_listed_constant(self, output: str, attribute: Any, field: str) -> None:
        """A Constant that lists its values becomes an empty tensor, which keeps its dtype and shape."""
        tensor = onnx.constant(text(attribute.name), onnx.attribute(attribute))
        if self.keeper.keeps_constant(output, tensor):
            _leave_only(attribute, field)
            return
        _leave_only(attribute, None)
        attribute.name, attribute.type = "value", _TENSOR_ATTRIBUTE
        attribute.t.data_type = _DATA_TYPES.get(tensor.dtype or "", 0)
        attribute.t.dims.extend(tensor.shape or ())

    def _scrub_attribute(self, attribute: Any, op: OpVersions) -> None:
        field, name = onnx.attribute_field(attribute), text(attribute.name)
        if field in _LITERAL_FIELDS and not self.keeper.keeps_attribute(op, name, onnx.attribute(attribute)):
            field, attribute.ref_attr_name = None, protos.REMOVED_ATTRIBUTE
        _leave_only(attribute, field)


def _leave_only(attribute: Any, kept: str | None) -> None:
    for field, _ in attribute.ListFields():
        if field.name != kept and field.name in onnx.ATTRIBUTE_FIELDS.values():
            attribute.ClearField(field.name)
