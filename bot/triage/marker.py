"""The first line of the bot's comment, by which a later run finds it and knows what it said."""

import re
from collections.abc import Iterable

PREFIX = "<!-- optriage:triage "
VERSION = 1
MAX_OPS = 50


def marker(missing_ops: Iterable[str]) -> str:
    names = [op for op in missing_ops if re.fullmatch(r"\w{1,80}", op, re.ASCII)]
    return f"{PREFIX}v{VERSION} missing={','.join(names[:MAX_OPS])} -->"


def is_reply(comment: str) -> bool:
    """True for every version of the marker. Anyone can paste one, so check the author too."""
    return comment.startswith(PREFIX)


def missing_ops(reply: str) -> tuple[str, ...]:
    """The ops for which that reply offered `/scaffold`."""
    field = re.search(r" missing=([\w,]+)", reply.partition("-->")[0], re.ASCII)
    return tuple(field[1].split(",")) if field else ()
