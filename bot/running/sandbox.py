"""The sandbox: Landlock for files, ports and other processes, and seccomp for the rest. It needs no privilege."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from bot.core.errors import OptriageError, UsageError
from bot.core.text import code
from bot.running import landlock, narrowing
from bot.running.child import MAX_OUTPUT, Capture, Command, Finished, started
from bot.running.limits import Exceeded, Limits, watch
from bot.running.signals import orderly_exit
from bot.running.variables import child_environment

LAUNCHER = Path(__file__).with_name("launcher.py")
SYSTEM = (
    *("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release"),
    *("/dev/urandom", "/dev/random", "/dev/zero"),
    *("/sys/devices/system/cpu", "/sys/devices/system/node"),
)
NETWORK_SETTINGS = ("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/host.conf")


class SandboxError(OptriageError):
    """No sandbox starts on this machine."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    scratch: Path  # the only place that can be written; it is also the home and the temporary folder
    readable: tuple[Path, ...] = ()  # besides the system's libraries
    sources: tuple[Path, ...] = ()  # checkouts: readable, but for their hidden entries, since .git may hold a token
    ports: tuple[int, ...] = ()  # those that it may connect to over TCP; with none, there is no network
    limits: Limits = field(default_factory=Limits)
    trust: bool = False  # whether it may run unconfined where no sandbox starts


@dataclass(frozen=True, kw_only=True)
class FinishedConfined(Finished):
    exceeded: Exceeded | None  # if so, there is no status


def obstacle() -> str | None:
    """Why no sandbox starts on this machine, as a clause."""
    if sys.platform != "linux":
        return "it needs Linux"
    if landlock.kernel_abi() < landlock.TRUNCATION_ABI:
        return "it needs Linux 6.2 or later, with Landlock enabled"
    if not _has_libseccomp():
        return "the system library libseccomp is not installed"
    return None


def run_confined(
    command: Command,
    policy: Policy,
    *,
    seconds: float,
    cwd: Path | None = None,
    stdin: bytes = b"",
    inherit: Iterable[str] = (),
    variables: Mapping[str, str] = {},
) -> FinishedConfined:
    """Like `child.run`, in the sandbox. The streams are merged, and the default folder is the scratch folder."""
    with orderly_exit(), tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        streams = {"stdin": given, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with confined(command, policy, inherit, variables, cwd=cwd or policy.scratch, **streams) as process:
            output = Capture(process.stdout, MAX_OUTPUT)
            is_done = partial(_has_ended, process)
            exceeded = watch(is_done, leader=process.pid, scratch=policy.scratch, limits=policy.limits, seconds=seconds)
    status: int | None = process.returncode
    if exceeded:
        status = None
    return FinishedConfined(
        status=status, stdout=output.result(), stderr=b"", truncated=output.truncated, exceeded=exceeded
    )


@contextmanager
def confined(
    command: Command, policy: Policy, inherit: Iterable[str], variables: Mapping[str, str], **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """A child that runs in the sandbox until the block ends. The caller holds it to its limits with `watch`."""
    homes = dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(policy.scratch))
    environment = child_environment(inherit, homes | dict(variables))
    program = shutil.which(command[0], path=environment.get("PATH"))
    if not program:
        raise UsageError(f"Cannot run {code(command[0])}: there is no such program.")
    command = [Path(program).absolute(), *command[1:]]
    reason = obstacle()
    if reason and not policy.trust:
        raise SandboxError(f"No sandbox starts here: {reason}. If the model is your own, add `--trust`.")
    with ExitStack() as stack:
        if not reason:
            abi = landlock.kernel_abi()
            ruleset = stack.enter_context(landlock.ruleset(_rights(policy, Path(program)), policy.ports, abi))
            command = [sys.executable, "-I", "-S", LAUNCHER, _launcher_settings(policy, ruleset, abi), *command]
            environment |= narrowing.settings(abi)
            options["pass_fds"] = [ruleset]
        yield stack.enter_context(started(command, environment, **options))


def _launcher_settings(policy: Policy, ruleset: int, abi: int) -> str:
    from bot.running.syscalls import compiled_filter

    program = compiled_filter(network=bool(policy.ports), signals_are_scoped=abi >= landlock.SIGNALS_ABI)
    return json.dumps({"ruleset": ruleset, "filter": program.hex(), "limits": policy.limits.for_the_kernel()})


def _rights(policy: Policy, program: Path) -> Iterator[tuple[Path, int]]:
    yield policy.scratch, landlock.WRITE
    yield Path(os.devnull), landlock.WRITE
    yield Path("/proc"), landlock.READ_FILE  # see narrowing.py
    readable = [program, *map(Path, SYSTEM), *policy.readable]
    readable += [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder.startswith("/")]
    if policy.ports:
        readable += map(Path, NETWORK_SETTINGS)
    for source in policy.sources:
        if source.is_dir():
            yield source, landlock.READ_DIR
            readable += [
                entry for entry in source.iterdir() if not entry.name.startswith(".") and not entry.is_symlink()
            ]
        else:
            readable.append(source)
    for path in readable:
        yield path, landlock.READ


def _has_ended(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


@cache
def _has_libseccomp() -> bool:
    try:
        import pyseccomp  # noqa: F401
    except (ImportError, RuntimeError, OSError):
        return False
    return True
