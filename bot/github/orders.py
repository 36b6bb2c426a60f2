"""What triage asks of the job that runs a model. That job has no token, so the order holds all that it needs."""

import msgspec
from msgspec import Struct

from bot.core.errors import UsageError
from bot.core.prepared import Request
from bot.triage.packing import from_word, to_word


class RunOrder(Struct, frozen=True, kw_only=True):
    model_key: str
    url: str | None  # None if the issue has no model
    request: Request
    backend: str | None
    was_asked_for: bool
    problem: str | None = None  # a sentence on an option of the command that was left out

    def packed(self) -> str:
        """As one word, since it passes through a job's output and holds a stranger's text."""
        return to_word(msgspec.json.encode(self))


def read_order(word: str) -> RunOrder:
    try:
        return msgspec.json.decode(from_word(word), type=RunOrder)
    except (ValueError, msgspec.DecodeError) as error:
        raise UsageError("The input `order` must be the output `order` of the triage job.") from error
