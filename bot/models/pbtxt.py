"""Protobuf's text format, with the weights dropped before the library parses it."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from bot.core.graph import Format
from bot.core.text import code
from bot.models import limits, protos
from bot.models.unreadable import FlawError

BLOCK_CHARACTERS = 1 << 18
SPOOLED_BYTES = 4 * limits.MIB  # a larger copy goes to an unnamed temporary file
LONG_STRING = 64 * limits.MAX_VALUES  # more than a small constant takes

_OPENINGS: dict[Format, str] = {
    "graphdef": r"(node|library|versions)\s*(:\s*)?[{<\[]",
    "saved_model": r"saved_model_schema_version\s*:|meta_graphs\s*(:\s*)?[{<]",
    "metagraph": r"(meta_info_def|graph_def)\s*(:\s*)?[{<]",
    "onnx": r"ir_version\s*:\s*\d+\s+(producer_name|producer_version|domain|doc_string|graph|opset_import)\b",
}
_DATA_FIELD = rf"\n[ \t]*+(?:{'|'.join(protos.TENSORFLOW_DATA + protos.ONNX_DATA)}): *+"
# `tensor_content: "\000\000...`, to the end of its line or block
_LONG_STRING = rf'{_DATA_FIELD}"(?P<string>.{{{LONG_STRING},}}+)'
# `float_val: 0.25`, on one line after another
_ELEMENTS = rf'(?:{_DATA_FIELD}(?:[-+.\w]++|"(?:[^"\\\n]|\\.){{,{LONG_STRING}}}+")[ \t]*+(?=\n))++'
_LONG_STRING_OR_ELEMENTS = f"{_LONG_STRING}|{_ELEMENTS}"


def recognise(head: bytes) -> Format | None:
    lines = head.decode("utf-8-sig", errors="replace").splitlines()
    text = "\n".join(line for line in lines if not line.lstrip().startswith("#")).lstrip()
    return next((name for name, opening in _OPENINGS.items() if re.match(opening, text)), None)


def parse(stream: io.BufferedReader, model_format: Format) -> Any:
    """Parsing is slow, so the whole text is first copied without its weights, and held to the limits on the way."""
    import tempfile

    mark = ""
    if protos.ROOTS[model_format].startswith("tensorflow."):
        mark = f"version_number: {protos.REMOVED_VERSION} "
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    with tempfile.SpooledTemporaryFile(SPOOLED_BYTES, "w+", encoding="utf-8") as file:
        copy = _WeightlessCopy(file, mark)
        try:
            copy.fill(text)
        finally:
            text.detach()
        return _parse_copy(copy, model_format)


def _parse_copy(copy: "_WeightlessCopy", model_format: Format) -> Any:
    from google.protobuf import text_format

    message = protos.message_class(protos.ROOTS[model_format])()
    try:
        return text_format.MergeLines(copy.lines(), message, allow_unknown_extension=True, allow_unknown_field=True)
    except (text_format.ParseError, ValueError, TypeError) as error:
        if copy.ended or not copy.line.endswith(("\n", "}")):
            raise EOFError from error
        raise FlawError(
            f"in text form has a syntax error near line {copy.line_number:,} "
            f"({code(copy.line.strip())}); send the file as it was exported."
        ) from error


class _WeightlessCopy:
    """A text with `mark` for the elements of large tensors. Knows where in the original its reader has got to."""

    def __init__(self, file: IO[str], mark: str) -> None:
        self._file, self._mark = file, mark
        self._bytes, self._nodes = limits.text_bytes(), limits.nodes()
        self._lines_written = 0
        self._dropped_before: Counter[int] = Counter()  # by a line's index in the copy
        self.line_number, self.line, self.ended = 0, "", False

    def fill(self, text: IO[str]) -> None:
        """Works on blocks of whole lines, since a step for each line takes many times as long."""
        while block := text.read(BLOCK_CHARACTERS):
            block = "\n" + block + text.readline(BLOCK_CHARACTERS)  # the patterns begin at a line break
            start = 1
            for found in re.finditer(_LONG_STRING_OR_ELEMENTS, block):
                line_count = found[0].count("\n")
                if not found["string"] and line_count <= limits.MAX_VALUES:
                    continue
                self._write(block[start : found.start() + 1] + self._mark)
                self._dropped_before[self._lines_written] += line_count - 1
                if found["string"]:
                    self._write(_past_string(found["string"], text))
                start = found.end()
            self._write(block[start:])

    def _write(self, piece: str) -> None:
        self._bytes.spend(len(piece))
        self._nodes.spend(piece.count("node {") + piece.count("node_def {"))
        self._lines_written += piece.count("\n")
        self._file.write(piece)

    def lines(self) -> Iterator[str]:
        self._file.seek(0)
        for index, line in enumerate(self._file):
            self.line = line
            self.line_number += 1 + self._dropped_before.get(index, 0)
            yield line
        self.ended = True


def _past_string(piece: str, text: IO[str]) -> str:
    """What follows the string literal that `piece` is inside."""
    while True:
        unescaped = piece.replace("\\\\", "  ").replace('\\"', "  ")
        if (end := unescaped.find('"')) >= 0:
            return piece[end + 1 :]
        if not (more := text.readline(BLOCK_CHARACTERS)):
            raise EOFError
        piece = more
        if unescaped.endswith("\\"):
            piece = "\\" + more
