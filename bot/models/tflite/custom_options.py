"""The options of Flex and custom ops, which are flexbuffers: flatbuffers that describe themselves."""

import struct
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf.message import DecodeError

from bot.core.graph import UNKNOWN_TENSOR
from bot.models import elements, limits, protos

# What the library raises on bytes that are no flexbuffer. A custom op may keep anything there.
_NOT_A_FLEXBUFFER = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError, struct.error)


def flex_node(options: object) -> Any:
    """The NodeDef in a Flex op's options, which are the list [op, NodeDef]. None if it cannot be read."""
    if not isinstance(options, bytes):
        return None
    try:
        stored = flexbuffers.GetRoot(options).AsVector[1]
        encoded = stored.AsBlob if stored.IsBlob else stored.AsStringBytes
        return protos.message_class("tensorflow.NodeDef").FromString(bytes(encoded))
    except (*_NOT_A_FLEXBUFFER, DecodeError):
        return None


def flex_options(node_def: Any) -> bytes:
    return bytes(flexbuffers.Dumps([node_def.op, node_def.SerializeToString(deterministic=True)]))


def custom_attributes(options: object) -> dict[str, Any]:
    """The entries of a map. Only numbers and text are read, since nested values can share parts without end."""
    if not isinstance(options, bytes):
        return {}
    try:
        entries = flexbuffers.GetRoot(options).AsMap
        count = min(len(entries), limits.MAX_VALUES)
        return {elements.text(bytes(entries.Keys[n].AsKeyBytes)): _literal(entries.Values[n]) for n in range(count)}
    except _NOT_A_FLEXBUFFER:
        return {}


def _literal(stored: Any) -> Any:
    if stored.IsBool or stored.IsNumeric:
        return stored.Value
    if stored.IsString:
        return elements.text(bytes(stored.AsStringBytes))
    return UNKNOWN_TENSOR


def custom_options(attributes: dict[str, Any]) -> bytes:
    """A value that is not known is written as null."""
    known = {name: None if value is UNKNOWN_TENSOR else value for name, value in attributes.items() if name.isascii()}
    return bytes(flexbuffers.Dumps(known))
