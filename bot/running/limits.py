"""Limits on a whole process group. The kernel's own hold for one process or file, so the parent also keeps watch."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

POLL_SECONDS = 0.2
BLOCK_BYTES = 4096  # what even an empty file is taken to cost

Exceeded = Literal["timeout", "memory", "disk", "processes"]


def _most_of_the_memory() -> int:
    """A fixed limit would not do: tf2onnx takes seventy times a model's size."""
    if sys.platform != "linux":  # only there is memory watched
        return sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory_bytes: int = field(default_factory=_most_of_the_memory)
    disk_bytes: int = 8 << 30  # of the whole scratch folder
    processes: int = 32
    threads: int = 2048

    def for_the_kernel(self) -> dict[str, int]:
        """These stop a burst between two looks. They lie above ours, which can tell what was exceeded."""
        tasks_on_machine = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])  # "0.1 0.2 0.3 2/345 6"
        return {
            "RLIMIT_CORE": 0,
            "RLIMIT_DATA": 2 * self.memory_bytes + (4 << 30),  # this counts what is merely reserved, too
            "RLIMIT_FSIZE": self.disk_bytes + BLOCK_BYTES,
            "RLIMIT_NPROC": tasks_on_machine + 2 * self.threads,  # this counts all of the user's threads
        }


def watch(
    is_done: Callable[[float], bool], *, leader: int, scratch: Path, limits: Limits, seconds: float
) -> Exceeded | None:
    """Wait until `is_done`, which may block for the seconds that it is given, or until a limit is passed."""
    deadline = time.monotonic() + seconds
    while not is_done(max(0, min(POLL_SECONDS, deadline - time.monotonic()))):
        if time.monotonic() >= deadline:
            return "timeout"
        if exceeded := _exceeded(_members(leader), scratch, limits):
            return exceeded
    return _exceeded([], scratch, limits)


def _exceeded(members: list[Path], scratch: Path, limits: Limits) -> Exceeded | None:
    threads = memory = nameless = 0
    for process in members:
        with suppress(OSError):  # it has just ended
            fields = (process / "stat").read_bytes().rpartition(b")")[2].split()  # from the third, after its name
            threads += int(fields[17])
            memory += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
            nameless += sum(_deleted_sizes(process))
    if len(members) > limits.processes or threads > limits.threads:
        return "processes"
    if memory > limits.memory_bytes:
        return "memory"
    if not _fits(scratch, limits.disk_bytes - nameless):
        return "disk"
    return None


def _members(leader: int) -> list[Path]:
    """The folders in /proc of the group's processes."""
    members = []
    if sys.platform == "linux":
        for entry in os.scandir("/proc"):
            with suppress(OSError):
                if entry.name.isdigit() and os.getpgid(int(entry.name)) == leader:
                    members.append(Path(entry))
    return members


def _deleted_sizes(process: Path) -> Iterator[int]:
    """A file that is deleted while open still takes up the disk."""
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            status = descriptor.stat()
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                yield status.st_size


def _fits(folder: Path, room: int) -> bool:
    pending = [str(folder)]
    while pending and room >= 0:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        room -= max(entry.stat(follow_symlinks=False).st_size, BLOCK_BYTES)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # a folder that cannot be looked into could hide any amount
            return False
    return room >= 0
