"""The elements of small constants, decoded without NumPy."""

import struct
from collections.abc import Sequence

from bot.core.graph import Scalar
from bot.models.limits import MAX_VALUES

MAX_RANK = 32
_STRUCT_CODES = {
    "bool": "?",
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
}


def small_count(shape: Sequence[int | None] | None) -> int | None:
    """The number of elements, if it is known and small enough for them to be kept."""
    if shape is None or len(shape) > MAX_RANK:
        return None
    count = 1
    for size in shape:
        if size is None:
            return None
        count *= size
    return count if count <= MAX_VALUES else None


def from_bytes(dtype: str | None, data: bytes, count: int) -> tuple[Scalar, ...] | None:
    if dtype == "bfloat16":  # the upper half of a float32
        dtype, data = "float32", b"".join(b"\0\0" + data[start : start + 2] for start in range(0, len(data), 2))
    if dtype not in _STRUCT_CODES:
        return None
    layout = f"<{count}{_STRUCT_CODES[dtype]}"
    if struct.calcsize(layout) != len(data):
        return None
    return struct.unpack(layout, data)


def from_list(dtype: str | None, items: Sequence[Scalar | bytes]) -> tuple[Scalar, ...] | None:
    if dtype in ("float16", "bfloat16"):  # both frameworks list their bit patterns
        return from_bytes(dtype, b"".join(struct.pack("<H", int(bits) & 0xFFFF) for bits in items), len(items))
    if dtype == "bool":
        return tuple(map(bool, items))
    if dtype != "string" and dtype not in _STRUCT_CODES:
        return None
    return tuple(text(item) if isinstance(item, bytes) else item for item in items)


def text(value: str | bytes) -> str:
    """Also for ONNX's string fields, which protobuf hands over as bytes when they are not UTF-8."""
    if isinstance(value, str):
        return value
    return value.decode(errors="replace")


def known_size(size: int) -> int | None:
    """A dimension as files store it, where a negative one is not known."""
    return size if size >= 0 else None
