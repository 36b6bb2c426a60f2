"""Start a child with a listed environment, a time limit and bounded output, and leave no process of it behind."""

import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import IO, Any

from bot.core.errors import UsageError
from bot.core.text import code
from bot.running.signals import kill_group, live_groups, orderly_exit
from bot.running.variables import child_environment

MAX_OUTPUT = 1 << 20  # bytes of each stream
DRAIN_SECONDS = 2  # a process that left the group may hold a pipe open for ever

Command = Sequence[str | Path]


@dataclass(frozen=True, kw_only=True)
class Finished:
    status: int | None  # negative for a signal, and None when it ran out of time
    stdout: bytes
    stderr: bytes
    truncated: bool  # whether the middle of stdout was dropped

    @property
    def log(self) -> str:
        """Both streams as text. It may be a stranger's."""
        return (self.stdout + self.stderr).decode(errors="replace")


class Capture(threading.Thread):
    """Reads a pipe to its end. Past the limit it keeps the beginning, for versions, and the end, for errors."""

    def __init__(self, pipe: IO[bytes] | None, limit: int) -> None:
        super().__init__(daemon=True)
        self.truncated = False
        self._pipe = pipe
        self._limit = limit
        self._kept = bytearray()
        self.start()

    def run(self) -> None:
        if not isinstance(self._pipe, FileIO):
            return
        with self._pipe:
            while chunk := self._pipe.read(1 << 16):
                self._kept += chunk
                excess = len(self._kept) - self._limit
                if excess > 0:
                    middle = self._limit // 2
                    del self._kept[middle : middle + excess]
                    self.truncated = True

    def result(self) -> bytes:
        self.join(DRAIN_SECONDS)
        return bytes(self._kept)


def run(
    command: Command,
    *,
    seconds: float,
    cwd: Path | None = None,
    stdin: bytes = b"",
    inherit: Iterable[str] = (),
    variables: Mapping[str, str] = {},
    merge_streams: bool = False,
    max_output: int = MAX_OUTPUT,
) -> Finished:
    """Run a command to its end. `inherit` takes groups from `variables.py`; `merge_streams` sends stderr to stdout."""
    errors = subprocess.PIPE
    if merge_streams:
        errors = subprocess.STDOUT
    environment = child_environment(inherit, variables)
    with orderly_exit(), tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        with started(command, environment, cwd=cwd, stdin=given, stdout=subprocess.PIPE, stderr=errors) as process:
            stdout = Capture(process.stdout, max_output)
            stderr = Capture(process.stderr, MAX_OUTPUT)
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                status = None
    return Finished(status=status, stdout=stdout.result(), stderr=stderr.result(), truncated=stdout.truncated)


@contextmanager
def started(command: Command, environment: Mapping[str, str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A running child. It and all that it started end with the block. For this package, whose callers set limits."""
    try:
        process = subprocess.Popen(command, env=environment, start_new_session=True, bufsize=0, **options)
    except OSError as error:
        raise UsageError(f"Cannot run {code(command[0])}: {error.strerror}.") from error
    live_groups.add(process.pid)
    try:
        yield process
    finally:
        kill_group(process.pid)
        live_groups.discard(process.pid)
        process.kill()  # Windows has no groups
        process.wait()
