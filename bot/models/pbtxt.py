"""Protobuf's text format, with the weights dropped before the library parses it."""

import io
import re
from collections.abc import Iterator
from typing import Any

from bot.errors import ModelError
from bot.models import limits, protos
from bot.models.graph import Format
from bot.text import code

MAX_LINE = 1 << 16

_OPENINGS: dict[Format, str] = {
    "graphdef": r"(node|library|versions)\s*(:\s*)?[{<\[]",
    "saved_model": r"saved_model_schema_version\s*:|meta_graphs\s*(:\s*)?[{<]",
    "metagraph": r"(meta_info_def|graph_def)\s*(:\s*)?[{<]",
    "onnx": r"ir_version\s*:\s*\d+\s+(producer_name|producer_version|domain|doc_string|graph|opset_import)\b",
}
_DATA_FIELD = rf"\s*(?:{'|'.join(protos.TENSORFLOW_DATA + protos.ONNX_DATA)}): *"


def recognise(head: str) -> Format | None:
    text = "\n".join(line for line in head.splitlines() if not line.lstrip().startswith("#")).lstrip()
    return next((name for name, opening in _OPENINGS.items() if re.match(opening, text)), None)


def parse(stream: io.BufferedReader, model_format: Format) -> Any:
    from google.protobuf import text_format

    message = protos.message_class(protos.ROOTS[model_format])()
    mark = "" if model_format == "onnx" else f"version_number: {protos.REMOVED_VERSION} "
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    lines = _Lines(text, mark)
    try:
        return text_format.MergeLines(lines, message, allow_unknown_extension=True, allow_unknown_field=True)
    except (text_format.ParseError, ValueError, TypeError) as error:
        if lines.ended or not lines.current.endswith(("\n", "}")):
            raise EOFError from error
        raise ModelError(
            f"This {protos.TITLES[model_format]} in text form has a syntax error near line {lines.number:,} "
            f"({code(lines.current.strip())}); send the file as it was exported."
        ) from error
    finally:
        text.detach()


class _Lines:
    """The lines of a file, with `mark` for the elements of large tensors. Knows where the parser has got to."""

    def __init__(self, text: io.TextIOWrapper, mark: str) -> None:
        self._text, self._mark = text, mark
        self.number, self.current, self.ended = 0, "", False

    def __iter__(self) -> Iterator[str]:
        is_element = re.compile(_DATA_FIELD + r'(?:[-+.\w]+|"(?:[^"\\]|\\.)*+")\s*$').match
        opens_string = re.compile(_DATA_FIELD + '"').match
        budget, elements = limits.text_bytes(), 0
        while line := self._text.readline(MAX_LINE):
            self.number += 1
            if len(line) > 64 * limits.MAX_VALUES and (opening := opens_string(line)):
                line = self._mark + self._past_string(line[opening.end() :])
            elements = elements + 1 if is_element(line) else 0
            if elements > limits.MAX_VALUES + 1:
                continue
            pieces = [self._mark if elements > limits.MAX_VALUES else line]
            budget.spend(len(line))
            while not line.endswith("\n") and (line := self._text.readline(MAX_LINE)):
                budget.spend(len(line))
                pieces.append(line)
            self.current = "".join(pieces)
            yield self.current
        self.ended = True

    def _past_string(self, piece: str) -> str:
        """What follows the string literal that `piece` is inside."""
        while True:
            unescaped = piece.replace("\\\\", "  ").replace('\\"', "  ")
            if (end := unescaped.find('"')) >= 0:
                return piece[end + 1 :]
            if not (more := self._text.readline(MAX_LINE)):
                raise EOFError
            piece = "\\" + more if unescaped.endswith("\\") else more
