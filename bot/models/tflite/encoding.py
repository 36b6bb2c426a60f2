"""Records to a flatbuffer, by the schema."""

from typing import Any

from flatbuffers import Builder

from bot.models.tflite.file import IDENTIFIER
from bot.models.tflite.schema import NUMBER_FLAGS, ROOT, Field, Record, fields

OFFSET_BYTES = 4
BYTES_ALIGNMENT = 16  # the schema asks it of a buffer's data, which kernels use in place


def encode(model: Record) -> bytes:
    builder = Builder()
    builder.Finish(_table(builder, ROOT, model), IDENTIFIER)
    return bytes(builder.Output())


def _table(builder: Builder, name: str, record: Record) -> int:
    """A flatbuffer is built from its end, so what a table points to is written before the table."""
    present = [field for field in fields(name) if field.name in record]
    children = {field.name: _child(builder, field, record) for field in present if field.is_vector or not field.number}
    builder.StartObject(max((field.slot + 1 for field in present), default=0))
    for field in present:
        if field.name in children:
            builder.PrependUOffsetTRelativeSlot(field.slot, children[field.name], 0)
        elif field.number:
            builder.Prepend(NUMBER_FLAGS[field.number], field.numbered(record[field.name]))
            builder.Slot(field.slot)
    return int(builder.EndObject())


def _child(builder: Builder, field: Field, record: Record) -> int:
    value = record[field.name]
    if field.is_vector:
        return _vector(builder, field, value)
    if field.type == "string":
        return int(builder.CreateString(value))
    if field.is_union:
        return _table(builder, record[f"{field.name}_type"], value)
    return _table(builder, field.type, value)


def _vector(builder: Builder, field: Field, items: Any) -> int:
    if isinstance(items, bytes):
        builder.Prep(BYTES_ALIGNMENT, len(items))
        return int(builder.CreateByteVector(items))
    if field.number:
        flags = NUMBER_FLAGS[field.number]
        builder.StartVector(flags.bytewidth, len(items), flags.bytewidth)
        for item in reversed(items):
            builder.Prepend(flags, field.numbered(item))
        return int(builder.EndVector())
    tables = [_table(builder, field.type, item) for item in items]
    builder.StartVector(OFFSET_BYTES, len(tables), OFFSET_BYTES)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table)
    return int(builder.EndVector())
