"""A second layer, which our own programs add inside the sandbox before they meet a model. Standard library only.

TensorFlow aborts unless it can read its own command line, and no rule can name a process that is yet to start. So the
sandbox opens /proc, where any user may read another process's command line, though not its environment or memory.
"""

import json
import os
from pathlib import Path

from bot.running import landlock

VARIABLE = "OPTRIAGE_SANDBOX"
MACHINE_FILES = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat")  # numerical libraries size themselves by these


def settings(abi: int) -> dict[str, str]:
    """Made outside, since the root folder cannot be listed inside."""
    roots = [str(entry) for entry in Path("/").iterdir() if entry.name != "proc" and not entry.is_symlink()]
    return {VARIABLE: json.dumps({"abi": abi, "paths": [*roots, *MACHINE_FILES]})}


def narrow() -> None:
    """Give up all of /proc but this process's own folder, and any hold on the sandbox's other processes."""
    if VARIABLE not in os.environ:  # there is no sandbox
        return
    layer = json.loads(os.environ[VARIABLE])
    os.open("/proc/self", os.O_PATH)  # left open, or the kernel may forget the folder that the rule is about
    rights = [(Path(path), landlock.EVERY_FILE_RIGHT) for path in layer["paths"]]
    with landlock.ruleset([*rights, (Path("/proc/self"), landlock.READ)], ports=None, abi=layer["abi"]) as rules:
        landlock.restrict_self(rules)
