"""A TensorFlow model without its weights."""

from typing import Any

from bot.core.graph import Model
from bot.definitions import versions
from bot.models import protos, tensorflow
from bot.models.scrubbing import Keeper, OpVersions
from bot.models.scrubbing.messages import MessageScrubber

KEPT_FIELDS = {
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
    "TensorShapeProto": "dim unknown_rank",
    "TensorProto": "dtype tensor_shape",
}
SIGNATURE_MAP = "signature_map"
_LITERAL_FIELDS = ("s", "i", "f", "b")


def scrub(model: Model, keeper: Keeper) -> bytes:
    proto = model.proto
    signature_order: list[str] = []
    if model.format == "saved_model":
        served = tensorflow.served_meta_graph(proto)
        proto = type(proto)(saved_model_schema_version=1, meta_graphs=[served])
        signature_order = _signature_order(served)
    proto.DiscardUnknownFields()
    TensorFlowScrubber(KEPT_FIELDS, keeper).scrub(proto)
    if signature_order:
        children = [{"local_name": key} for key in signature_order]
        proto.meta_graphs[0].object_graph_def.nodes.add(user_object={"identifier": SIGNATURE_MAP}, children=children)
    return bytes(proto.SerializeToString(deterministic=True))


def _signature_order(meta_graph: Any) -> list[str]:
    """Only the object graph tells which signature was saved first, and a converter may take that one by default."""
    maps = (node for node in meta_graph.object_graph_def.nodes if node.user_object.identifier == SIGNATURE_MAP)
    keys = (child.local_name for node in maps for child in node.children)
    return [key for key in keys if key in meta_graph.signature_def]


class TensorFlowScrubber(MessageScrubber):
    def scrub_tensor(self, proto: Any, is_spared: bool) -> None:
        if is_spared:
            self.leave_elements(proto, tensorflow.data_field(proto), tensorflow.tensor(proto))
        else:
            self.remove_elements(proto)
            proto.version_number = protos.REMOVED_VERSION

    def scrub_attributes(self, message: Any, spared: Any) -> Any:
        kind = message.DESCRIPTOR.name
        if kind == "NodeDef":
            self._scrub_literals(message.attr, versions("tensorflow", message.op))
            return self._kept_value(message)
        if kind in ("FunctionDef", "ArgAttrs", "NameAttrList"):
            self._scrub_literals(message.attr, ())
        return spared

    def _kept_value(self, node: Any) -> Any:
        if node.op not in tensorflow.CONSTANT_OPS or "value" not in node.attr:
            return None
        value = node.attr["value"].tensor
        if self.keeper.keeps_constant(f"{node.name}:0", tensorflow.tensor(value)):
            return value
        return None

    def _scrub_literals(self, attrs: Any, op: OpVersions) -> None:
        for name in sorted(attrs):
            stored = attrs[name]
            if not _has_literals(stored) or self.keeper.keeps_attribute(op, name, tensorflow.attribute(stored)):
                continue
            if name.startswith("_"):  # TensorFlow's annotations, which no op needs
                del attrs[name]
            else:
                stored.placeholder = protos.REMOVED_ATTRIBUTE


def _has_literals(attribute: Any) -> bool:
    if attribute.HasField("list"):
        attribute = attribute.list
    return any(field.name in _LITERAL_FIELDS for field, _ in attribute.ListFields())
