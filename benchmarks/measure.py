"""Wall time and peak memory of a whole process."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path | int]

ROUNDS = 7
PATIENCE = 20  # seconds, after which a row gets no further round


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(command: Command) -> Cost:
    """Each run has an empty folder of its own. This process stays small, since a child starts from its peak."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    # Status 1 is a scan that found a blocker, unless it came with a traceback.
    if process.returncode not in (0, 1) or (process.returncode and b"Traceback" in output):
        raise SystemExit(f"{command} failed:\n{output[-2000:].decode(errors='replace')}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def compare(*commands: Command) -> list[Cost]:
    """The median cost of each command. They take turns, so that a slow spell of the machine hits them all."""
    start, rounds = time.perf_counter(), list[list[Cost]]()
    while len(rounds) < ROUNDS and time.perf_counter() - start < PATIENCE:
        rounds.append([run(command) for command in commands])
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
