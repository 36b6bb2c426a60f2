"""Binary protobuf, read forwards with the weights skipped.

Small messages are copied untouched and only large ones are opened, so that the protobuf library does the parsing.
"""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from bot.core.graph import Format
from bot.models import limits, protos

VARINT, FIXED64, SIZED, START_GROUP, END_GROUP, FIXED32 = range(6)
FIXED_WIDTHS = {FIXED64: 8, FIXED32: 4}
SMALL_BYTES = 16 * limits.MAX_VALUES  # holds a small constant in its least compact encoding
MAX_ATTRIBUTE_BYTES = 1 << 16
MAX_MESSAGE_DEPTH = 3 * limits.MAX_GRAPH_DEPTH + 8  # graph, node and attribute for each level; then a value's type
MAX_GROUP_DEPTH = 100  # protobuf's own limit
SNIFFED_BYTES = 512
HOPELESS_FIT = -10
# A parsed graph takes a few times its bytes, and a table of attributes for each node. Tiny nodes grow the most.
USUAL_GROWTH, PARSED_NODE_BYTES, WORST_GROWTH = 2, 1500, 20


class Payload(NamedTuple):
    """The fields of a message that can hold weights, and what is set in their place when they pass `limit` bytes."""

    fields: tuple[str, ...]
    limit: int
    mark: dict[str, Any]


PAYLOADS = {
    "tensorflow.TensorProto": Payload(protos.TENSORFLOW_DATA, SMALL_BYTES, {"version_number": protos.REMOVED_VERSION}),
    "tensorflow.AttrValue": Payload(("s", "list"), MAX_ATTRIBUTE_BYTES, {"placeholder": protos.REMOVED_ATTRIBUTE}),
    "onnx.TensorProto": Payload(protos.ONNX_DATA, SMALL_BYTES, {}),
    "onnx.AttributeProto": Payload(
        ("s", "floats", "ints", "strings"), MAX_ATTRIBUTE_BYTES, {"ref_attr_name": protos.REMOVED_ATTRIBUTE}
    ),
}
NO_PAYLOAD = Payload((), 0, {})


def parse(stream: io.BufferedReader, model_format: Format) -> Any:
    """The file's message without its weights. Raises EOFError if it is cut short and DecodeError if it is damaged."""
    root = protos.ROOTS[model_format]
    skimmer = _Skimmer(stream, SMALL_BYTES)
    skimmed = bytes(skimmer.message(root))
    worst_size = WORST_GROWTH * len(skimmed)
    _require_memory(min(worst_size, USUAL_GROWTH * len(skimmed) + PARSED_NODE_BYTES * skimmer.node_count))
    try:
        return protos.message_class(root).FromString(skimmed)
    except DecodeError:
        # protobuf does not say whether the cause is depth, which opening every message shows, or memory.
        _Skimmer(io.BufferedReader(io.BytesIO(skimmed)), 0).message(root)
        _require_memory(worst_size)
        raise


def _require_memory(size: int) -> None:
    """Raises MemoryError, where protobuf would crash or report damage. The pages are never touched."""
    bytes(size)


def recognise(head: bytes) -> Format | None:
    """The format whose schema fits the first bytes of a file. Protobuf has no magic number."""
    if re.search(rb"[\x08\x12\x1a]", head) is None:  # text, which can fit by chance, lacks the commonest tags
        return None
    least = 3  # a graph has at least a node, its name and its op
    if re.match(rb"\x08[\x03-\x1f]", head):
        least = 2  # a long doc string can hide all that follows ONNX's IR version
    for data in (head[:SNIFFED_BYTES], head):
        scores = {name: _fit(protos.descriptor(root), data, 0) for name, root in protos.ROOTS.items()}
        best = max(scores, key=scores.__getitem__)
        if scores[best] >= least:
            return best
    return None


def _fit(message: Any, data: bytes, depth: int) -> int:
    """A point for each field that the schema expects, less a penalty for each other. `data` may end anywhere."""
    score, read = 0, io.BytesIO(data).read
    try:
        while score > HOPELESS_FIT and (first := read(1)):
            tag, size, _ = _header(first, read)
            body = read(min(size, len(data)))
            field = message.fields_by_number.get(tag >> 3)
            if tag & 7 == END_GROUP:
                raise DecodeError
            if tag & 7 == START_GROUP:
                score -= 2
                for _, member_size in _group_fields(tag, read):
                    read(min(member_size, len(data)))
            elif field is None or not _may_encode(field, tag & 7):
                score -= 2
            elif field.type == FieldDescriptor.TYPE_STRING and body[:1] < b" " and body:
                score -= 1  # more likely a message than a name
            else:
                score += 1
                if field.message_type and depth < limits.MAX_GRAPH_DEPTH:
                    score += _fit(field.message_type, body, depth + 1)
    except DecodeError:
        score -= 2
    except EOFError:
        pass
    return score


def _may_encode(field: Any, wire_type: int) -> bool:
    if field.cpp_type in (FieldDescriptor.CPPTYPE_MESSAGE, FieldDescriptor.CPPTYPE_STRING):
        return wire_type == SIZED
    return wire_type != SIZED or field.default_value == []  # only a list of numbers can be packed


def _varint(encoded: bytes, read: Any) -> tuple[int, bytes]:
    """The number that begins with the byte `encoded`, and all its bytes."""
    if b"" < encoded < b"\x80":  # by far the commonest case
        return encoded[0], encoded
    value = 0
    for index in range(10):
        if len(encoded) == index:
            raise EOFError
        value |= (encoded[index] & 0x7F) << 7 * index
        if encoded[index] < 0x80:
            return value, encoded
        encoded += read(1)
    raise DecodeError


def _header(first: bytes, read: Any) -> tuple[int, int, bytes]:
    """A field's tag, the number of its bytes that are still unread, and those that were read."""
    tag, header = _varint(first, read)
    wire_type = tag & 7
    if tag < 8 or wire_type > FIXED32:
        raise DecodeError
    if wire_type in (START_GROUP, END_GROUP):
        return tag, 0, header
    if wire_type in FIXED_WIDTHS:
        return tag, FIXED_WIDTHS[wire_type], header
    value, encoded = _varint(read(1), read)
    if wire_type == SIZED:
        return tag, value, header + encoded
    return tag, 0, header + encoded


def _group_fields(start_tag: int, read: Any) -> Iterator[tuple[int, int]]:
    """Each field of a group, up to its end mark: the size of its header, and of the rest, which the caller skips.

    A group is an old way to nest a message. No model's schema has one, so it is always an unknown field.
    """
    open_groups = [start_tag >> 3]
    while open_groups:
        tag, size, header = _header(read(1), read)
        if tag & 7 == START_GROUP:
            open_groups.append(tag >> 3)
        elif tag & 7 == END_GROUP and open_groups.pop() != tag >> 3:
            raise DecodeError
        if len(open_groups) > MAX_GROUP_DEPTH:
            raise DecodeError
        yield len(header), size


def _encode(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


class _Layout(NamedTuple):
    """What the skimmer needs of a message type, by field number."""

    children: dict[int, str]
    nodes: frozenset[int]
    node_tag: int | None  # the one byte that begins a node
    payload: frozenset[int]
    limit: int
    mark: bytes


@cache
def _layout(name: str) -> _Layout:
    fields = protos.descriptor(name).fields
    payload = PAYLOADS.get(name, NO_PAYLOAD)
    mark = b""
    if payload.mark:
        mark = protos.message_class(name)(**payload.mark).SerializeToString()
    nodes = frozenset(field.number for field in fields if field.name in ("node", "node_def"))
    return _Layout(
        children={field.number: field.message_type.full_name for field in fields if field.message_type},
        nodes=nodes,
        node_tag=next((number << 3 | SIZED for number in nodes), None),
        payload=frozenset(field.number for field in fields if field.name in payload.fields),
        limit=payload.limit,
        mark=mark,
    )


@cache
def _run_of(tag: int) -> re.Pattern[bytes]:
    """Matches the further elements of a list of numbers that is not packed."""
    value = rb"[\x80-\xff]{0,9}[\x00-\x7f]"  # a varint
    if width := FIXED_WIDTHS.get(tag & 7):
        value = b".{%d}" % width
    return re.compile(b"(?:%b%b)*" % (re.escape(_encode(tag)), value), re.DOTALL)


class _Skimmer:
    def __init__(self, stream: io.BufferedReader, small: int) -> None:
        self._stream = stream
        self._small = small
        self._bytes, self._nodes, self._parts = limits.graph_bytes(), limits.nodes(), limits.parts()

    @property
    def node_count(self) -> int:
        return self._nodes.spent

    def message(self, name: str, length: int | None = None, depth: int = 0) -> bytearray:
        """Copy a message of `length` bytes, or up to the end of the stream.

        Fields that may hold weights are gathered apart, and give way to a mark if they grow past their limit. A large
        child is copied in the same way, and gets its new length. All else is copied as it is.
        """
        if depth > MAX_MESSAGE_DEPTH:
            raise limits.too_deep()
        layout, read = _layout(name), self._stream.read
        kept, payload, payload_size = bytearray(), bytearray(), 0
        left = 1 << 64 if length is None else length
        while left:
            if layout.node_tag and (nodes := self._take_small_nodes(layout.node_tag, left)):
                kept += nodes
                left -= len(nodes)
                continue
            first = read(1)
            if not first and length is None:
                break
            tag, size, header = _header(first, read)
            left -= len(header) + size
            if tag & 7 == START_GROUP:
                left -= self._skip_group(tag)
            if left < 0 or tag & 7 == END_GROUP:
                raise DecodeError
            if tag & 7 == START_GROUP:
                continue
            number = tag >> 3
            if number in layout.nodes:
                self._nodes.spend()
            else:
                self._parts.spend()
            if number in layout.payload:
                payload_size += len(header) + size
                if payload_size <= layout.limit:
                    payload += header + self._take(size)
                else:
                    left -= self._skip(tag, size, left)
            elif size > self._small and tag & 7 == SIZED and number in layout.children:
                child = self.message(layout.children[number], size, depth + 1)
                kept += _encode(tag) + _encode(len(child))
                kept += child
            else:
                kept += header + self._take(size)
        if payload_size <= layout.limit:
            kept += payload
        else:
            kept += layout.mark
        return kept

    def _take_small_nodes(self, tag: int, left: int) -> bytes:
        """The nodes that come next, as far as they are small and in the stream's buffer. Most of a long graph is."""
        buffered = self._stream.peek()
        limit = min(len(buffered), left)
        end = count = 0
        while end + 3 <= limit and buffered[end] == tag:
            size, header_size = buffered[end + 1], 2
            if size >= 0x80:  # a second byte follows; with a third, the size comes out too large to pass below
                size, header_size = size & 0x7F | buffered[end + 2] << 7, 3
            if size > self._small or end + header_size + size > limit:
                break
            end += header_size + size
            count += 1
        self._nodes.spend(count)
        return self._take(end)

    def _take(self, size: int) -> bytes:
        self._bytes.spend(size)
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def _skip_bytes(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise DecodeError
        if size:
            self._stream.seek(size - 1, io.SEEK_CUR)
            if not self._stream.read(1):
                raise EOFError

    def _skip_group(self, start_tag: int) -> int:
        """Pass over the rest of a group, and return its size."""
        skipped = 0
        for header_size, size in _group_fields(start_tag, self._stream.read):
            self._parts.spend()
            self._skip_bytes(size)
            skipped += header_size + size
        return skipped

    def _skip(self, tag: int, size: int, left: int) -> int:
        """Pass over a field, and over like ones among the next `left` bytes. Returns the size of those."""
        self._skip_bytes(size)
        if tag & 7 == SIZED:
            return 0
        run = _run_of(tag).match(self._stream.peek()[:left])
        if run is None:
            return 0
        return len(self._stream.read(run.end()))
