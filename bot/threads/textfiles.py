"""An attached text file or notebook as a stream of pieces that are small enough to search."""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from bot.downloads.links import LOG_NAME
from bot.threads.plain import INVISIBLE, plain

PIECE_BYTES = 2**19
OVERLAP = 2**15  # in characters; longer than a message with its traceback
# Source code quotes errors that never happened, and data can be long.
CODE_OR_DATA = re.compile(r"(?i)\.(?:pyi?|c|cc|cpp|cu|h|hpp|java|js|json|csv|tsv|xml|ya?ml|pb|onnx|pbtxt)$")
NOTEBOOK = re.compile(r'\W{0,20}\{\s*"(?:cells|metadata|nbformat)"')


class TextReader:
    """Reads the text files of one link, within one budget of bytes."""

    def __init__(self, limit: int) -> None:
        self._bytes_left = limit
        self.cut: list[str] = []  # the files of which a part was left unread

    def pieces(self, name: str, file: IO[bytes]) -> Iterator[str]:
        """`plain` text. Each piece begins with the end of the one before, so that every message is whole in one."""
        head = file.read(OVERLAP)
        if not _may_be_log(name, head):
            return
        blocks = chain([head], iter(partial(file.read, PIECE_BYTES), b""))
        texts: Iterator[str] = codecs.iterdecode(self._within_budget(name, blocks), "utf-8", errors="replace")
        if NOTEBOOK.match(head.decode(errors="replace")):
            texts = _notebook_texts("".join(texts))
        yield from map(plain, _overlapping(texts))

    def _within_budget(self, name: str, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Past the budget, only the file's end, where most errors are."""
        for block in blocks:
            if len(block) > self._bytes_left:
                self.cut.append(name)
                yield block[: self._bytes_left]
                if self._bytes_left:
                    self._bytes_left = 0
                    yield b"\n" + b"".join(deque(chain([block], blocks), maxlen=2))[-PIECE_BYTES:]
                return
            self._bytes_left -= len(block)
            yield block


def _may_be_log(name: str, head: bytes) -> bool:
    if LOG_NAME.search(name):
        return True
    text = head.replace(b"\0", b"").decode(errors="replace")  # UTF-16 has a NUL after each Latin letter
    is_text = len(INVISIBLE.findall(text)) < len(text) / 4
    return is_text and (bool(NOTEBOOK.match(text)) or not CODE_OR_DATA.search(name))


def _overlapping(texts: Iterable[str]) -> Iterator[str]:
    """Pieces end at a line break where there is one, as half an op's name may be another op's."""
    seen, waiting = "", ""
    for text in texts:
        waiting += text
        if len(waiting) < PIECE_BYTES:
            continue
        end = max(waiting.rfind("\n"), waiting.rfind("\r")) + 1 or len(waiting)
        piece, waiting = seen + waiting[:end], waiting[end:]
        yield piece
        seen = piece[-OVERLAP:]
        seen = seen[seen.find("\n") + 1 :]
    yield seen + waiting


def _notebook_texts(document: str) -> Iterator[str]:
    """Each code cell and what it printed. A notebook that is cut short or malformed is searched as it is."""
    try:
        cells = json.loads(document.removeprefix("\ufeff"))["cells"]
        texts = [text for cell in cells if cell["cell_type"] == "code" for text in _cell_texts(cell)]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        texts = [document.replace("\\n", "\n")]
    for text in texts:
        yield from (text[start : start + PIECE_BYTES] for start in range(0, len(text), PIECE_BYTES))
        yield "\n"


def _cell_texts(cell: dict[str, Any]) -> Iterator[str]:
    """The format allows a text to be one string or a list of its lines."""
    yield "".join(cell.get("source", ""))
    for output in cell.get("outputs", ()):
        yield "".join(output.get("text", ""))
        yield "".join(output.get("data", {}).get("text/plain", ""))
        yield "\n".join(output.get("traceback", ()))
        if "evalue" in output:
            yield f"{output.get('ename')}: {output['evalue']}"
