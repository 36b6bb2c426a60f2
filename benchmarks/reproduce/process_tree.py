"""Time and memory of a command together with all that it starts, since `reproduce` works in several processes."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Command

SAMPLE_SECONDS = 0.05


class TreeCost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the sum over the processes, with shared pages counted once
    output: str


def run_tree(command: Command, folder: Path, samples_memory: bool = False) -> TreeCost:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG if samples_memory else 0)
            if ended:
                break
            peak = max(peak, _megabytes(process.pid))
            time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode and not text.startswith("{"):  # a reproduction that finds a failure has the status 1
        raise SystemExit(f"{command} failed:\n{text[-2000:]}")
    return TreeCost(seconds=seconds, cpu_seconds=usage.ru_utime + usage.ru_stime, megabytes=peak, output=text)


def _megabytes(root: int) -> float:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            children.setdefault(int(stat.read_text().rpartition(")")[2].split()[1]), []).append(int(stat.parent.name))
    kilobytes, tree = 0, [root]
    for pid in tree:
        tree += children.get(pid, [])
        with suppress(OSError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return kilobytes / 1024
