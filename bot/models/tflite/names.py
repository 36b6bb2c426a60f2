"""The names of a file's ops, tensors and subgraphs, which the file itself refers to by number.

Ops are named as tf2onnx logs them: `TFL_GELU` for a builtin, `TFL_MyOp` for a custom op, and a Flex op by its
TensorFlow name.
"""

from collections.abc import Iterable

from bot.core.graph import TFLITE_PREFIX, UNKNOWN_BUILTIN_PREFIX
from bot.models.tflite import schema
from bot.models.tflite.schema import Record

FLEX_PREFIX = "Flex"


def op_name(code: Record) -> str:
    """A code is stored in one byte and, since those ran out, also in a wider field. The higher one counts."""
    wide_field = next(field for field in schema.fields("OperatorCode") if field.name == "builtin_code")
    number = max(code.get("deprecated_builtin_code", 0), wide_field.numbered(code.get("builtin_code", 0)))
    builtin = wide_field.named(number)
    if isinstance(builtin, int):
        return f"{UNKNOWN_BUILTIN_PREFIX}{builtin}"
    if builtin != "CUSTOM":
        return f"{TFLITE_PREFIX}{builtin}"
    custom: str = code.get("custom_code", "")
    if custom.startswith(FLEX_PREFIX):
        return custom.removeprefix(FLEX_PREFIX)
    return f"{TFLITE_PREFIX}{custom}"


def unique_names(records: Iterable[Record]) -> list[str]:
    """A file refers to tensors and subgraphs by index, so their names may be missing or repeated."""
    names: dict[str, None] = {}
    for index, record in enumerate(records):
        name = record.get("name", "")
        while not name or name in names:
            name += f"#{index}"
        names[name] = None
    return list(names)
