"""Which files and ports a child may use, as a Landlock ruleset. Making one confines nobody until it is applied.

The three calls are made directly, as the kernel's manual describes them. The `landlock` package knows of files only.
"""

import ctypes
import os
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# The numbers are the same on x86-64 and Arm.
CREATE_RULESET = 444
ADD_RULE = 445
RESTRICT_SELF = 446
ASK_VERSION = 1
PATH_RULE = 1
PORT_RULE = 2

# The first version that governs each thing.
TRUNCATION_ABI = 3
PORTS_ABI = 4
SIGNALS_ABI = 6

EXECUTE = 1 << 0
WRITE_FILE = 1 << 1
READ_FILE = 1 << 2
READ_DIR = 1 << 3
REMOVE_DIR = 1 << 4
REMOVE_FILE = 1 << 5
MAKE_DIR = 1 << 7
MAKE_FILE = 1 << 8
MOVE = 1 << 13
TRUNCATE = 1 << 14
EVERY_FILE_RIGHT = (1 << 15) - 1
BIND_TCP = 1 << 0
CONNECT_TCP = 1 << 1
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

READ = EXECUTE | READ_FILE | READ_DIR
# Symbolic links, pipes, sockets and devices cannot be made, so none lies in wait for whoever reads the folder later.
WRITE = READ | WRITE_FILE | TRUNCATE | MAKE_FILE | MAKE_DIR | REMOVE_FILE | REMOVE_DIR | MOVE
RIGHTS_OF_A_FILE = EXECUTE | READ_FILE | WRITE_FILE | TRUNCATE


def kernel_abi() -> int:
    """The version of Landlock that this kernel has, or 0."""
    try:
        return _call(CREATE_RULESET, None, 0, ASK_VERSION)
    except OSError:
        return 0


@contextmanager
def ruleset(rights: Iterable[tuple[Path, int]], ports: Collection[int] | None, abi: int) -> Iterator[int]:
    """A descriptor for rules that deny all but these rights below these paths, and connections to these TCP ports.

    With None for `ports`, the rules say nothing of the network.
    """
    network = scopes = 0
    if abi >= PORTS_ABI and ports is not None:
        network = BIND_TCP | CONNECT_TCP
    if abi >= SIGNALS_ABI:
        scopes = ABSTRACT_SOCKETS_AND_SIGNALS
    denied = struct.pack("=QQQ", EVERY_FILE_RIGHT, network, scopes)  # an older kernel accepts trailing zeros
    descriptor = _call(CREATE_RULESET, denied, len(denied), 0)
    try:
        for path, allowed in rights:
            _allow_path(descriptor, path, allowed)
        if network:
            for port in ports or ():
                _call(ADD_RULE, descriptor, PORT_RULE, struct.pack("=QQ", CONNECT_TCP, port), 0)
        yield descriptor
    finally:
        os.close(descriptor)


def restrict_self(rules: int) -> None:
    """Add a layer to a sandbox that this process is in already. Only what every layer allows is allowed."""
    _call(RESTRICT_SELF, rules, 0)


def _allow_path(rules: int, path: Path, allowed: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:  # systems differ in what they have
        return
    try:
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            allowed &= RIGHTS_OF_A_FILE
        if allowed:
            _call(ADD_RULE, rules, PATH_RULE, struct.pack("=Qi", allowed, target), 0)
    finally:
        os.close(target)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
