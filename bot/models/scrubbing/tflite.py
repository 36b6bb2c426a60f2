"""A TensorFlow Lite model without its weights. The copy is built anew, from the fields that are named here."""

from typing import Any

from bot.core.graph import TFLITE_PREFIX, UNKNOWN_TENSOR, Graph, Model, Node, Tensor
from bot.definitions import versions
from bot.models.scrubbing import Keeper
from bot.models.scrubbing.tensorflow import KEPT_FIELDS, TensorFlowScrubber
from bot.models.tflite import custom_options, schema
from bot.models.tflite.encoding import encode
from bot.models.tflite.schema import OPTIONS_FIELDS, Record

MODEL_FIELDS = ("version", "operator_codes", "signature_defs")
SUBGRAPH_FIELDS = ("name", "inputs", "outputs")
TENSOR_FIELDS = ("name", "type", "shape", "shape_signature", "has_rank", "is_variable")
OPERATOR_FIELDS = ("opcode_index", "inputs", "outputs")
MAX_SCALES = 2  # enough to tell one for each channel from one for the whole tensor


def scrub(model: Model, keeper: Keeper) -> bytes:
    scrubber = _Scrubber(model.proto, keeper)
    graphs = zip(model.proto["subgraphs"], (model.graph, *model.functions.values()), strict=True)
    subgraphs = [scrubber.subgraph(record, graph) for record, graph in graphs]
    return encode(_only(model.proto, MODEL_FIELDS) | {"subgraphs": subgraphs, "buffers": scrubber.buffers})


def _only(record: Record, names: tuple[str, ...]) -> Record:
    return {name: record[name] for name in names if name in record}


class _Scrubber:
    def __init__(self, original: Record, keeper: Keeper) -> None:
        self._original, self._keeper = original, keeper
        self.buffers: list[Record] = [{}]  # the first is for the tensors that have no data

    def subgraph(self, record: Record, graph: Graph) -> Record:
        tensors = zip(record.get("tensors", ()), graph.tensors.items(), strict=True)
        operators = zip(record.get("operators", ()), graph.nodes, strict=True)
        return _only(record, SUBGRAPH_FIELDS) | {
            "tensors": [self._tensor(stored, name, tensor) for stored, (name, tensor) in tensors],
            "operators": [self._operator(stored, node) for stored, node in operators],
        }

    def _tensor(self, record: Record, name: str, tensor: Tensor) -> Record:
        copy, traits = _only(record, TENSOR_FIELDS), dict(tensor.traits)
        if "scales" in traits:
            count = min(traits["scales"], MAX_SCALES)
            axis = _only(record["quantization"], ("quantized_dimension",))
            copy["quantization"] = axis | {"scale": [1.0] * count, "zero_point": [0] * count}
        if not tensor.constant:
            return copy
        buffer: Record = {"data": b""}  # still a constant, but one whose values are not known
        if self._keeper.keeps_constant(name, tensor):
            buffer["data"] = self._original["buffers"][record.get("buffer", 0)]["data"]
        else:
            self._keeper.count_removed_tensor()
        if "stored_outside" in traits:
            buffer["offset"] = schema.REMOVED_OFFSET
        self.buffers.append(buffer)
        return copy | {"buffer": len(self.buffers) - 1}

    def _operator(self, record: Record, node: Node) -> Record:
        copy = _only(record, OPERATOR_FIELDS)
        for union in OPTIONS_FIELDS:
            if union in record:
                table = copy[f"{union}_type"] = record[f"{union}_type"]
                fields = (field for field in schema.fields(table) if field.name in record[union])
                kept = tuple(field.name for field in fields if self._keeps(node, field, record[union][field.name]))
                copy[union] = _only(record[union], kept)
        if "custom_options" in record:
            copy["custom_options"] = self._custom_options(node, record["custom_options"])
        return copy

    def _keeps(self, node: Node, field: schema.Field, value: Any) -> bool:
        if field.type == "TensorType" or field.names_subgraphs:
            return True
        if isinstance(value, bytes | schema.Skipped):
            self._keeper.count_removed_tensor()
            return False
        return self._keeper.keeps_attribute(versions("tflite", node.op), field.name, value)

    def _custom_options(self, node: Node, options: object) -> bytes:
        if node.op.startswith(TFLITE_PREFIX):
            attributes = custom_options.custom_attributes(options)
            for name, value in attributes.items():
                if value is not UNKNOWN_TENSOR and not self._keeper.keeps_attribute((), name, value):
                    attributes[name] = UNKNOWN_TENSOR
            return custom_options.custom_options(attributes)
        node_def = custom_options.flex_node(options)
        if node_def is None:
            return b""
        node_def.DiscardUnknownFields()
        TensorFlowScrubber(KEPT_FIELDS, self._keeper).scrub(node_def)
        return custom_options.flex_options(node_def)
