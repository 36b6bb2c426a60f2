"""A log as it was printed, from the log as it was pasted."""

import html
import re
import unicodedata

from bot.definitions import FRAMEWORKS, op_names

# The escape character survives pasting in many disguises, or not at all.
COLOUR = re.compile(
    r"(?:\x1b|\\x1b|\\033|\\e|\\u001b|\^\[|ESC|[\u241b\ufffd\u2190])\[[\d;?]{0,20}[A-Za-z]|\[\d[\d;]{0,20}m"
)
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\ufeff\ufffd]")
# Quote marks, a table's or a box's edge, and what CI services and pytest put before each line.
MARGIN = re.compile(r"(?:[>|\u2502] ?|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]? |E )*+")
MARKUP = re.compile(r"\*\*|`++|\\(?=[_*\[\]<>])|</?(?:b|code|em|pre|strong)>")
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u3001", "''\"\",")
NARROWEST_TERMINAL = 40
MESSAGE_WORDS = {
    *("Tensorflow", "tensorflow", "supported", "Unsupported", "Counter", "implemented", "following", "operators"),
    *("frontend", "registered", "corresponding", "matches", "converting", "operator", "convert", "Failed", "Name"),
    *("not", "yet", "is", "are", "for", "op", "ops", "OP", "of", "type", "node", "ONNX", "message", "ERROR"),
    *("onnx_op_name", "reason_code", "unsupported_onnx_op"),
}


def plain(text: str) -> str:
    """One space or one line break between words, and no colours, margins, markup or words split by wrapping."""
    text = INVISIBLE.sub("", COLOUR.sub("", text))
    text = html.unescape(re.sub(r"&#(?=\d{8})", "", text))  # `int` refuses a very long number
    text = unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES).replace("<br>", "\n")
    pieces: list[str] = []
    previous = ""
    for pasted in text.splitlines():
        spaced = " ".join(MARKUP.sub("", pasted).split())
        if line := MARGIN.sub("", spaced, count=1).rstrip(" \u2502"):
            pieces += ["" if _splits_a_word(previous, line) else "\n", line]
        previous = line
    return "".join(pieces[1:])


def _splits_a_word(line: str, next_line: str) -> bool:
    if len(line) < NARROWEST_TERMINAL:
        return False
    if "=" in (line[-1], next_line[0]):
        return line[-2:] != "==" != next_line[:2]  # not a rule
    head = re.match(r"\w*", line[:-80:-1], re.ASCII)
    tail = re.match(r"\w*(?!\w|\. )", next_line[:80], re.ASCII)  # "6. Then" is a list's item
    if not (head and head[0] and tail and tail[0]):
        return False
    word = head[0][::-1] + tail[0]
    return word in MESSAGE_WORDS or any(word in op_names(framework) for framework in FRAMEWORKS)
