"""A flatbuffer to records, by the schema.

The flatbuffers library reads from memory, and checks nothing. So it is given an empty image of the file, whose pages
are filled as they are needed, after their bounds are checked. Pages of weights are never read or allocated.
"""

import io
import mmap
from typing import IO, Any

from flatbuffers import Table
from flatbuffers.number_types import SOffsetTFlags, UOffsetTFlags

from bot.models import elements, limits
from bot.models.tflite.schema import NUMBER_FLAGS, REMOVED_OFFSET, ROOT, Field, Record, Skipped, fields
from bot.models.unreadable import FlawError

PAGE_BYTES = 4096
OFFSET_BYTES = 4
VTABLE_HEADER_BYTES, VTABLE_ENTRY_BYTES = 4, 2
SMALL_BYTES = 8 * limits.MAX_VALUES  # holds a small constant of any type whose values are kept
MAX_OPTIONS_BYTES = 1 << 16
# The vectors that can hold weights, each with the size in bytes past which it is skipped.
PAYLOADS = {
    "data": SMALL_BYTES,
    **dict.fromkeys(("scale", "zero_point", "min", "max", "values", "custom", "boundaries"), SMALL_BYTES),
    **dict.fromkeys(("custom_options", "custom_attributes", "composite_attributes"), MAX_OPTIONS_BYTES),
}
# Many offsets may point to one place. A writer shares a few strings so; much more is a file that expands without end.
MAX_REREADING = 8
# A flatbuffer has no checksum and no end mark, so a cut and a wrong offset look alike.
BROKEN = "is truncated or damaged; upload or download it again, zipped, and send all of it."


def skim(file: IO[bytes]) -> Record:
    """The model without its weights."""
    return _decode(file, PAYLOADS)


def decode(content: bytes) -> Record:
    """The model with its weights. Those that lay after the flatbuffer are in their buffers' `data`."""
    return _decode(io.BytesIO(content), payloads={})


def _decode(file: IO[bytes], payloads: dict[str, int]) -> Record:
    size = file.seek(0, io.SEEK_END)
    try:
        memory = mmap.mmap(-1, size)
    except OSError as error:
        raise MemoryError from error
    with memory:
        return _Decoder(_Image(file, memory), payloads).model()


class _Image:
    def __init__(self, file: IO[bytes], memory: mmap.mmap) -> None:
        self.memory, self.size = memory, len(memory)
        self._file = file
        self._pages: set[int] = set()

    def check(self, start: int, size: int) -> None:
        if start < 0 or start + size > self.size:
            raise FlawError(BROKEN)

    def load(self, start: int, size: int) -> None:
        self.check(start, size)
        for page in range(start // PAGE_BYTES, (start + size - 1) // PAGE_BYTES + 1):
            if page not in self._pages:
                self._pages.add(page)
                self._file.seek(page * PAGE_BYTES)
                data = self._file.read(min(PAGE_BYTES, self.size - page * PAGE_BYTES))
                self.memory[page * PAGE_BYTES : page * PAGE_BYTES + len(data)] = data


class _Decoder:
    """The schema has no table that holds its own kind, so the recursion is as deep as the schema at most."""

    def __init__(self, image: _Image, payloads: dict[str, int]) -> None:
        self._image, self._payloads = image, payloads
        self._whole = Table(image.memory, 0)  # reads at positions that count from the start of the file
        self._layouts: dict[tuple[str, int], list[tuple[Field, int]]] = {}
        self._unread_bytes = MAX_REREADING * image.size
        self._nodes, self._parts, self._graph_bytes = limits.nodes(), limits.parts(), limits.graph_bytes()

    def model(self) -> Record:
        model = self._table(ROOT, self._follow(0))
        for buffer in model.get("buffers", ()):
            if buffer.get("offset", 0) > REMOVED_OFFSET:
                buffer["data"] = self._elements("data", "uint8", buffer["offset"], buffer.get("size", 0))
                buffer["offset"] = REMOVED_OFFSET
        return model

    def _number(self, flags: Any, position: int) -> Any:
        self._image.load(position, flags.bytewidth)
        return self._whole.Get(flags, position)

    def _follow(self, position: int) -> int:
        return position + int(self._number(UOffsetTFlags, position))

    def _table(self, name: str, position: int) -> Record:
        record: Record = {}
        self._count_read(OFFSET_BYTES)
        for field, offset in self._layout(name, position):
            place = position + offset
            if field.is_vector:
                record[field.name] = self._vector(field, self._follow(place))
            elif field.number:
                record[field.name] = field.named(self._number(NUMBER_FLAGS[field.number], place))
            elif field.type == "string":
                record[field.name] = self._string(self._follow(place))
            elif not field.is_union:
                record[field.name] = self._table(field.type, self._follow(place))
            elif isinstance(kind := record.get(f"{field.name}_type"), str):
                record[field.name] = self._table(kind, self._follow(place))
        return record

    def _layout(self, name: str, position: int) -> list[tuple[Field, int]]:
        """The fields that a table stores, each with its offset. Like tables share the vtable that tells."""
        vtable = position - self._number(SOffsetTFlags, position)
        if (name, vtable) not in self._layouts:
            self._image.load(vtable, VTABLE_HEADER_BYTES)
            size = self._number(NUMBER_FLAGS["uint16"], vtable)
            self._image.load(vtable, size + size % VTABLE_ENTRY_BYTES)
            table = Table(self._image.memory, position)
            offsets = [table.Offset(VTABLE_HEADER_BYTES + VTABLE_ENTRY_BYTES * field.slot) for field in fields(name)]
            stored = [(field, offset) for field, offset in zip(fields(name), offsets, strict=True) if offset]
            self._layouts[name, vtable] = stored
        return self._layouts[name, vtable]

    def _string(self, position: int) -> str:
        return elements.text(self._bytes(position + OFFSET_BYTES, self._number(UOffsetTFlags, position)))

    def _vector(self, field: Field, position: int) -> Any:
        length, start = self._number(UOffsetTFlags, position), position + OFFSET_BYTES
        if field.number:
            items = self._elements(field.name, field.number, start, length)
            if field.members:
                return [field.named(item) for item in items]
            return items
        self._image.check(start, length * OFFSET_BYTES)
        if field.name == "operators":
            self._nodes.spend(length)
        self._parts.spend(length)
        places = range(start, start + length * OFFSET_BYTES, OFFSET_BYTES)
        return [self._table(field.type, self._follow(place)) for place in places]

    def _elements(self, name: str, dtype: str, start: int, length: int) -> Any:
        size = length * NUMBER_FLAGS[dtype].bytewidth
        self._image.check(start, size)
        if size > self._payloads.get(name, size):
            return Skipped(length)
        if dtype == "uint8":
            return self._bytes(start, size)
        if name not in PAYLOADS:
            self._parts.spend(length)
        return list(elements.from_bytes(dtype, self._bytes(start, size), length) or ())

    def _bytes(self, start: int, size: int) -> bytes:
        self._image.check(start, size)
        self._count_read(size)
        self._image.load(start, size)
        return self._image.memory[start : start + size]

    def _count_read(self, size: int) -> None:
        if self._payloads:  # otherwise the weights are read too, and they count towards no limit
            self._graph_bytes.spend(size)
        self._unread_bytes -= size
        if self._unread_bytes < 0:
            raise FlawError(BROKEN)
