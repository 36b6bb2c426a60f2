"""Traces an error message to the `raise` that wrote it, and so to its op."""

import re
from collections.abc import Iterable

from bot.catalog.handler_history import Raise, handler_history
from bot.converters.common.exceptions import EXCEPTION, MAX_MESSAGE
from bot.converters.common.messages import Mention
from bot.core.registry import Registry
from bot.definitions import op_names

MAX_LINES = 400  # at the end of a text
# A traceback shows source code, and a notebook's shows the lines around it too, with raises that were not reached.
SOURCE_LINE = re.compile(r"(?:-*> ?)?\d{1,6} |raise |assert |f?['\"]|.*make_sure\(")


def raises_behind(error: str, converter: str) -> list[Raise]:
    """Those that may have written it. Where one's words are part of another's, only the longer counts."""
    found = [each for each in handler_history(converter).raises if each.wrote(error)]
    longest = max((len("".join(each.pieces)) for each in found), default=0)
    return [each for each in found if len("".join(each.pieces)) == longest]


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
        op = _only_op(ops, (error, joined))
        if op and any(_is_told_apart(each, op, joined) for each in raises):
            return Mention(op, "refused", registry.framework, error=_message_in(error, raises[0]))
    return None


def _message_in(line: str, raised: Raise) -> str:
    """An exception's line is the message. A sentence only quotes it."""
    if EXCEPTION.match(line):
        return line[:MAX_MESSAGE]
    return line[line.find(raised.pieces[0]) : line.rfind(raised.pieces[-1]) + len(raised.pieces[-1])][:MAX_MESSAGE]


def _only_op(ops: set[str], texts: Iterable[str]) -> str | None:
    """Of several ops that share a message, the one that the message names, or else the one that the report does."""
    for text in texts:
        if named := ops.intersection(re.findall(r"\w+", text)):
            ops = named
            break
    if len({re.sub(r"V\d$", "", op) for op in ops}) == 1:
        return max(ops)  # of `TopK` and `TopKV2`, today's
    return None


def _is_told_apart(raised: Raise, op: str, text: str) -> bool:
    """A few common words may be any program's, unless the report names the op as well."""
    return len(" ".join(raised.pieces).split()) >= 6 or re.sub(r"V\d$", "", op).lower() in text.lower()
