"""A log as it was printed, from the log as it was pasted."""

import html
import re
import unicodedata
from functools import cache

from bot.converters.table import CONVERTERS
from bot.definitions import FRAMEWORKS, op_names

# The escape character survives pasting in many disguises, or not at all.
COLOUR = re.compile(
    r"(?:\x1b|\\x1b|\\033|\\e|\\u001b|\^\[|ESC|[\u241b\ufffd\u2190])\[[\d;?]{0,20}[A-Za-z]|\[\d[\d;]{0,20}m"
)
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\ufeff\ufffd]")
# Quote marks, a table's or a box's edge, and what CI services and pytest put before each line.
MARGIN = re.compile(r"(?:[>|\u2502] ?|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]? |E )*+")
# Bold, backticks, Markdown's backslashes and simple HTML tags.
MARKUP = re.compile(r"\*\*|`++|\\(?=[_*\[\]<>])|</?(?:b|code|em|pre|strong)>")
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u3001", "''\"\",")
NARROWEST_TERMINAL = 40
LONGEST_WORD = 80


def plain(text: str) -> str:
    """One space or one line break between words, and no colours, margins, markup or words split by wrapping."""
    text = INVISIBLE.sub("", COLOUR.sub("", text))
    text = html.unescape(re.sub(r"&#(?=\d{8})", "", text))  # `int` refuses a very long number
    text = unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES).replace("<br>", "\n")
    pieces: list[str] = []
    previous = ""
    for pasted in text.splitlines():
        spaced = " ".join(MARKUP.sub("", pasted).split())
        line = MARGIN.sub("", spaced, count=1).rstrip(" \u2502")
        if line:
            if pieces and not _splits_a_word(previous, line):
                pieces.append("\n")
            pieces.append(line)
        previous = line
    return "".join(pieces)


def _splits_a_word(line: str, next_line: str) -> bool:
    """Whether a terminal wrapped the text here: around an `=`, or so that the two halves make a word that we know."""
    if len(line) < NARROWEST_TERMINAL:
        return False
    if line.endswith("=") or next_line.startswith("="):
        is_ruled_line = line.endswith("==") or next_line.startswith("==")
        return not is_ruled_line
    reversed_head = re.match(r"\w+", line[:-LONGEST_WORD:-1], re.ASCII)
    tail = re.match(r"\w+(?!\w|\. )", next_line[:LONGEST_WORD], re.ASCII)  # "6. Then" is a list's item
    if not (reversed_head and tail):
        return False
    word = reversed_head[0][::-1] + tail[0]
    return word in _message_words() or any(word in op_names(framework) for framework in FRAMEWORKS)


@cache
def _message_words() -> frozenset[str]:
    return frozenset(word for converter in CONVERTERS.values() for word in converter.load_logs().words.split())
