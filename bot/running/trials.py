"""How one trial ended, read from the record that it left. All of that is a stranger's data."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bot.running import guest
from bot.running.limits import Exceeded
from bot.running.outputs import OutputError, open_output, read_output

MAX_ANSWER = 64 << 20
MAX_LOG = 1 << 20

Ending = Literal["returned", "raised", "exited", "signal"] | Exceeded


@dataclass(frozen=True, kw_only=True)
class Frame:
    file: str
    function: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Raised:
    type: str
    message: str
    frames: tuple[Frame, ...]  # the innermost is the last


@dataclass(frozen=True, kw_only=True)
class Trial:
    ending: Ending  # "exited" is an end without an answer, as by C's exit()
    value: Any = None  # what the function returned: any JSON
    error: Raised | None = None
    status: int | None = None  # negative for a signal, and None when a limit was passed
    log: str = ""
    progress: Any = None  # the last value given to `guest.progress`
    seconds: float = 0


def read_trial(record: Path, *, status: int | None, exceeded: Exceeded | None, seconds: float) -> Trial:
    answer = _read_json(record, guest.ANSWER)
    if not isinstance(answer, dict) or status != 0:
        answer = {}
    error = read_raised(answer.get("error"))
    ending: Ending = "exited"
    if exceeded:
        ending = exceeded
    elif status is not None and status < 0:
        ending = "signal"
    elif error and error.type == "MemoryError":
        ending = "memory"
    elif error:
        ending = "raised"
    elif "value" in answer:
        ending = "returned"
    return Trial(
        ending=ending,
        value=answer.get("value"),
        error=error,
        status=status,
        log=_read_log(record),
        progress=_read_json(record, guest.PROGRESS),
        seconds=seconds,
    )


def read_raised(fields: Any) -> Raised | None:
    """The inverse of `guest.describe`, or None for anything else."""
    try:
        frames = tuple(
            Frame(file=str(frame["file"]), function=str(frame["function"]), line=int(frame["line"]))
            for frame in fields["frames"]
        )
        return Raised(type=str(fields["type"]), message=str(fields["message"]), frames=frames)
    except (TypeError, ValueError, LookupError, OverflowError):
        return None


def _read_json(record: Path, name: str) -> Any:
    try:
        return json.loads(read_output(record, name, MAX_ANSWER))
    except (OutputError, ValueError, RecursionError):
        return None


def _read_log(record: Path) -> str:
    """Of a long log, the beginning and the end."""
    try:
        with open_output(record, guest.LOG, limit=1 << 62) as file:
            beginning = file.read(MAX_LOG // 2)
            file.seek(max(len(beginning), file.seek(0, os.SEEK_END) - MAX_LOG // 2))
            return (beginning + file.read(MAX_LOG // 2)).decode(errors="replace")
    except OutputError:
        return ""
