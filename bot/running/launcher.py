"""Confines itself and then becomes the command: `python launcher.py SETTINGS COMMAND...`. See sandbox.py.

It is a process of its own because confinement must come before any thread starts. It needs only the standard library.
"""

import ctypes
import json
import os
import resource
import struct
import sys

PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
INSTRUCTION_BYTES = 8
LANDLOCK_RESTRICT_SELF = 446
CAPABILITIES_VERSION = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes) -> None:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    if getattr(libc, name)(*words) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)


def lower_limits(limits: dict[str, int]) -> None:
    for name, limit in limits.items():
        kind = getattr(resource, name)
        _, ceiling = resource.getrlimit(kind)
        if ceiling != resource.RLIM_INFINITY:
            limit = min(limit, ceiling)
        resource.setrlimit(kind, (limit, limit))


def confine(ruleset: int, seccomp_filter: bytes) -> None:
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", struct.pack("Ii", CAPABILITIES_VERSION, 0), bytes(24))  # root, as in a container, keeps no powers
    call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    instructions = ctypes.create_string_buffer(seccomp_filter)
    program = struct.pack("HP", len(seccomp_filter) // INSTRUCTION_BYTES, ctypes.addressof(instructions))
    call("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0)


if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    lower_limits(settings["limits"])
    confine(settings["ruleset"], bytes.fromhex(settings["filter"]))
    os.execv(sys.argv[2], sys.argv[2:])
