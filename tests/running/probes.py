"""Harmless probes, run in a worker. Each is aimed at a file, a socket or a process that the test has set up."""

import ctypes
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from bot.running.guest import progress

prepared_in = []


def prepare():
    prepared_in.append(os.getpid())


def evaluate(expression):
    return eval(expression)


def ordinary_work():
    Path("folder").mkdir()
    Path("file").write_text("text")
    Path("file").chmod(0o600)
    Path("file").rename("folder/file")
    thread = threading.Thread(target=print, args=["from a thread"])
    thread.start()
    thread.join()
    return subprocess.check_output([sys.executable, "-c", "print(open('folder/file').read())"], text=True)


def send(family, kind, address):
    with socket.socket(family, kind) as sender:
        sender.connect(address if isinstance(address, str) else tuple(address))
        sender.send(b"hello")


def send_from_pair(address):
    sender, _ = socket.socketpair(type=socket.SOCK_DGRAM)
    sender.sendto(b"hello", address)


def reach_process(way, pid):
    if way == "signal":
        os.kill(pid, 0)
    elif way == "limits":
        resource.prlimit(pid, resource.RLIMIT_CORE)
    else:
        Path(f"/proc/{pid}/{way}").open("rb").close()


def crash():
    progress({"node": "last"})
    print("last words")
    ctypes.string_at(0)


def hang():
    progress("waiting")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)


def leave_a_daemon():
    return subprocess.Popen(["sleep", "600"], start_new_session=True).pid


def use_up(what):
    if what == "memory":
        held = b"x" * (300 << 20)
    elif what == "processes":
        held = [subprocess.Popen(["sleep", "600"]) for _ in range(12)]
    elif what == "named files":
        held = [Path(str(number)).write_bytes(bytes(1 << 20)) for number in range(12)]
    else:
        held = [tempfile.TemporaryFile() for _ in range(12)]  # noqa: SIM115
        for file in held:
            file.write(bytes(1 << 20))
    time.sleep(600)
