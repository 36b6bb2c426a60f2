"""The first line of the bot's comment, by which a later run finds it and knows what it said."""

import re
from collections.abc import Iterable

MARKER_PREFIX = "<!-- optriage:"  # of all the bot's comments
PREFIX = f"{MARKER_PREFIX}triage "
VERSION = 1
MAX_OPS = 50


def marker(
    missing_ops: Iterable[str],
    backend: str | None = None,
    kept: str | None = None,
    refused_ops: Iterable[str] = (),
    seen: str | None = None,
) -> str:
    fields = [f"v{VERSION}", f"missing={_joined(missing_ops)}"]
    if refused := _joined(refused_ops):
        fields.append(f"refused={refused}")
    if backend:
        fields.append(f"backend={backend}")
    if kept:
        fields.append(f"kept={kept}")
    if seen:
        fields.append(f"seen={seen}")
    return f"{PREFIX}{' '.join(fields)} -->"


def is_reply(comment: str) -> bool:
    """True for every version of the marker. Anyone can paste one, so check the author too."""
    return comment.startswith(PREFIX)


def missing_ops(reply: str) -> tuple[str, ...]:
    """The ops for which that reply offered `/scaffold`."""
    if names := _field("missing", reply):
        return tuple(names.split(","))
    return ()


def blocking_ops(reply: str) -> tuple[str, ...]:
    """Those, and the ops whose handlers refuse one of the issue's models."""
    return *missing_ops(reply), *filter(None, (_field("refused", reply) or "").split(","))


def backend_of(reply: str) -> str | None:
    """The backend that lacks those ops, if another may have them."""
    return _field("backend", reply)


def kept(reply: str) -> str | None:
    """The packed records of the reply's links."""
    return _field("kept", reply)


def seen(reply: str) -> str | None:
    """The packed result of a reproduction."""
    return _field("seen", reply)


def _joined(ops: Iterable[str]) -> str:
    names = [op for op in ops if re.fullmatch(r"\w{1,80}", op, re.ASCII)]
    return ",".join(names[:MAX_OPS])


def _field(name: str, reply: str) -> str | None:
    if field := re.search(rf" {name}=([\w,-]+)", reply.partition("-->")[0], re.ASCII):
        return field[1]
    return None
