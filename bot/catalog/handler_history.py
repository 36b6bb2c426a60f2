"""What the handlers raise, and when each last changed. scripts/snapshot_handlers.py writes the files."""

import json
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bot.converters.contract import Converter
from bot.converters.table import CONVERTERS
from bot.core.registry import Guard


class Raise(NamedTuple):
    """A message that handlers raise, or once raised."""

    pieces: list[str]  # its fixed words, between which values are filled in
    backend: str
    ops: list[str]  # whose handlers reach it
    conditions: list[int]  # the `condition_key` of each guard that stands for it
    since: str | None  # the release from which its test has been what it is now; None if the test is gone

    def wrote(self, text: str) -> bool:
        """Whether the text holds the pieces in order. It must have one space between words."""
        position = 0
        for piece in self.pieces:
            position = text.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return True


class HandlerHistory(NamedTuple):
    release: str | None  # the newest that it covers
    changed: dict[str, dict[str, str]]  # backend, then op: the first release with the handler's present code
    raises: list[Raise]


def condition_key(guard: Guard) -> int:
    """It finds the guard in a checkout too, where lines have moved."""
    return zlib.crc32(guard.fails.encode())


def handler_history_file(converter: Converter) -> Path:
    return converter.snapshots / "handlers.json"


@cache
def handler_history(converter: str) -> HandlerHistory:
    """Empty for a converter that optriage does not know."""
    if converter not in CONVERTERS or not handler_history_file(CONVERTERS[converter]).exists():
        return HandlerHistory(release=None, changed={}, raises=[])
    fields = json.loads(handler_history_file(CONVERTERS[converter]).read_bytes())
    return HandlerHistory(fields["release"], fields["changed"], [Raise(*values) for values in fields["raises"]])
