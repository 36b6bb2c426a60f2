"""Ending children. Each leads a process group, which a terminal's Ctrl-C does not reach, so we pass signals on."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

live_groups: set[int] = set()


def kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of which only zombies are left
            os.killpg(leader, signal.SIGKILL)


@contextmanager
def orderly_exit() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the children of every thread, and then unwind the stack, which removes temporary files.

    A program that has set a handler of its own keeps it.
    """
    previous = {}
    if threading.current_thread() is threading.main_thread():  # no other may set a handler
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                previous[number] = signal.signal(number, _stop)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop(number: int, _frame: FrameType | None) -> None:
    for leader in list(live_groups):
        kill_group(leader)
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + number)
