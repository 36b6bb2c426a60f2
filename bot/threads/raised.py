"""Traces an error message to the `raise` that wrote it, and so to its op."""

import re

from bot.catalog.handler_history import Raise, handler_history
from bot.converters.common.exceptions import EXCEPTION, MAX_MESSAGE
from bot.converters.common.messages import Mention
from bot.core.registry import Registry
from bot.definitions import op_names

DISTINCT_WORDS = 6  # a message of so many is no other program's
MAX_LINES = 400  # at the end of a text
# A traceback shows source code, and a notebook's shows the lines around it too, with raises that were not reached.
SOURCE_LINE = re.compile(r"(?:-*> ?)?\d{1,6} |raise |assert |f?['\"]|.*make_sure\(")


def raises_behind(error: str, converter: str) -> list[Raise]:
    """Those that may have written it. Where one's words are part of another's, only the longer counts."""
    found = [each for each in handler_history(converter).raises if each.wrote(error)]
    longest = max(map(_length, found), default=0)
    return [each for each in found if _length(each) == longest]


def _length(raised: Raise) -> int:
    return len("".join(raised.pieces).rstrip("."))


def raised_in(text: str, registry: Registry) -> Mention | None:
    """The op whose handler wrote the last such message in a `plain` text. It must be clear which op that is."""
    if registry.framework is None:
        return None
    lines = [line for line in text.split("\n")[-MAX_LINES:] if not SOURCE_LINE.match(line)]
    joined = " ".join(lines)
    present = [each for each in handler_history(registry.converter).raises if each.wrote(joined)]
    for position in reversed(range(len(lines))):
        line, unwrapped = lines[position], " ".join(lines[position : position + 2])
        if not any(each.pieces[0][:12] in line and each.wrote(unwrapped) for each in present):
            continue
        error = line
        if not raises_behind(line, registry.converter):
            error = unwrapped
        raises = raises_behind(error, registry.converter)
        ops = {op for each in raises for op in each.ops} & op_names(registry.framework)
        op = _only_op(ops, error, joined)
        if op and any(_is_told_apart(each, op, joined, registry) for each in raises):
            return Mention(op, "refused", registry.framework, error=_message_in(error, raises[0]))
    return None


def _message_in(line: str, raised: Raise) -> str:
    """An exception's line is the message. A sentence only quotes it."""
    if EXCEPTION.match(line):
        return line[:MAX_MESSAGE]
    return line[line.find(raised.pieces[0]) : line.rfind(raised.pieces[-1]) + len(raised.pieces[-1])][:MAX_MESSAGE]


def _only_op(ops: set[str], error: str, report: str) -> str | None:
    """Of several ops that share a message, the first that the message names, or else the one that the report does."""
    words: list[str] = re.findall(r"\w+", error)
    if named := [word for word in words if word in ops]:
        return named[0]
    ops = ops.intersection(re.findall(r"\w+", report)) or ops
    if len({re.sub(r"V\d$", "", op) for op in ops}) == 1:
        return max(ops)  # of `TopK` and `TopKV2`, today's
    return None


def _is_told_apart(raised: Raise, op: str, text: str, registry: Registry) -> bool:
    """A few common words may be any program's, unless the report names the op or its handler's file as well."""
    if len(" ".join(raised.pieces).split()) >= DISTINCT_WORDS or re.sub(r"V\d$", "", op).lower() in text.lower():
        return True
    paths = text.replace("\\", "/")
    return any(handler.source.path in paths for handler in registry.handlers.get(op, ()))
