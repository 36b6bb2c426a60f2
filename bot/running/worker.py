"""A sandboxed process that imports a converter once, and forks for each trial. A fork costs a fortieth of an import.

The module that it is given runs in the converter's environment. It may import any module of ours that needs no more
than that environment has: no package's `__init__.py` is run there. Its `prepare()`, if any, makes the slow imports.
It must start no threads, which a fork would lack.
"""

import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from bot.core.errors import OptriageError
from bot.core.text import code
from bot.running import guest
from bot.running.child import Capture, Command
from bot.running.interpreters import inspect_interpreter
from bot.running.limits import Exceeded, Limits, watch
from bot.running.sandbox import Policy, confined
from bot.running.signals import orderly_exit
from bot.running.trials import Raised, Trial, read_raised, read_trial

OLDEST_PYTHON = (3, 10)  # that our modules for the sandbox are written for
START_SECONDS = 300
MAX_REPLY = 1 << 20


class WorkerError(OptriageError):
    """The interpreter could not prepare for trials, most often because it lacks the converter."""

    def __init__(self, message: str, raised: Raised | None = None) -> None:
        super().__init__(message)
        self.raised = raised


class Worker:
    """Use it in a `with` block, and from one thread. Its process starts with the first trial, and again if need be."""

    def __init__(
        self,
        python: str | Path,
        module: str,
        *,
        sources: Iterable[Path] = (),
        readable: Iterable[Path] = (),
        variables: Mapping[str, str] = {},
        scratch: Path | None = None,
        limits: Limits | None = None,
        trust: bool = False,
    ) -> None:
        """`sources` come first on the import path. Without a `scratch` folder, it makes one and removes it."""
        if not hasattr(os, "fork"):
            raise WorkerError("Running a converter needs Linux or macOS. On Windows, use WSL.")
        interpreter = inspect_interpreter(python)
        if interpreter.version < OLDEST_PYTHON:
            version = ".".join(map(str, interpreter.version))
            raise WorkerError(f"{code(python)} is Python {version}, and running a converter needs 3.10 or later.")
        sources = [source.absolute() for source in sources]
        self.python = interpreter.path
        self.module = module
        self._resources = ExitStack()
        self._running = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._starting_log: Capture | None = None  # set while it imports
        self._received = b""
        if not scratch:
            made = tempfile.TemporaryDirectory(prefix="optriage-", ignore_cleanup_errors=True)
            scratch = Path(self._resources.enter_context(made))
        self.scratch = scratch.absolute()
        self._command: Command = [self.python, "-u", Path(guest.__file__).resolve(), module, *sources]
        self._variables = {
            "PATH": os.pathsep.join([str(self.python.parent), os.environ.get("PATH", os.defpath)]),
            "PYTHONUSERBASE": interpreter.user_base,
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            **variables,
        }
        self._policy = Policy(
            scratch=self.scratch,
            readable=(guest.PACKAGE, *interpreter.installation, *readable),
            sources=(*sources, *interpreter.sources),
            limits=limits or Limits(),
            trust=trust,
        )

    def __enter__(self) -> Self:
        self._resources.enter_context(orderly_exit())
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            self.stop()

    def new_folder(self) -> Path:
        """An empty folder for one trial's files. It counts against the limit on disk until it is removed."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def trial(
        self, function: str, arguments: Mapping[str, object] = {}, *, seconds: float, folder: Path | None = None
    ) -> Trial:
        """Call `function`, or `other.module:function`, with these keywords, in a fork whose working folder is `folder`.

        No process of the trial is left when this returns, so its files can no longer change.
        """
        self.start()
        module, _, name = function.rpartition(":")
        record = self.new_folder()
        request = {
            "module": module or self.module,
            "function": name,
            "arguments": arguments,
            "folder": folder or record,
            "record": record,
            "seconds": seconds,
        }
        began = time.monotonic()
        try:
            status, exceeded = self._ask(request, seconds)
            return read_trial(record, status=status, exceeded=exceeded, seconds=time.monotonic() - began)
        except BaseException:
            self.stop()  # after Ctrl-C, its next reply would be taken for another trial's
            raise
        finally:
            shutil.rmtree(record, ignore_errors=True)

    def launch(self) -> None:
        """Begin to import the converter, unless that is begun. It does not wait."""
        if self._process and self._process.poll() is None:
            return
        self.stop()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = confined(self._command, self._policy, (), self._variables, cwd=self.scratch, **streams)
        self._process = self._running.enter_context(child)
        self._starting_log = Capture(self._process.stderr, MAX_REPLY)

    def start(self) -> None:
        """Wait until the converter is imported."""
        self.launch()
        log, self._starting_log = self._starting_log, None
        if not log:
            return
        try:
            reply, exceeded = self._reply(START_SECONDS)
        except BaseException:
            self.stop()
            raise
        if reply == {}:
            return
        self.stop()
        raised = read_raised((reply or {}).get("error"))
        if raised:
            cause = f"{raised.type}: {raised.message}"
        else:
            cause = exceeded or log.result().decode(errors="replace").strip().rpartition("\n")[2] or "it crashed"
        raise WorkerError(f"{code(self.python)} cannot load the converter: {code(cause)}.", raised)

    def stop(self) -> None:
        """End its processes, which frees their memory."""
        self._running.close()
        if self._process:
            for pipe in (self._process.stdin, self._process.stdout):
                assert pipe
                pipe.close()
        self._process = None
        self._received = b""

    def _ask(self, request: Mapping[str, object], seconds: float) -> tuple[int | None, Exceeded | None]:
        assert self._process and self._process.stdin
        unsent = memoryview(json.dumps(request, default=os.fspath).encode() + b"\n")
        with suppress(BrokenPipeError):  # then there is no reply either
            while unsent:
                unsent = unsent[self._process.stdin.write(unsent) :]
        reply, exceeded = self._reply(seconds)
        if exceeded:
            self.stop()
            return None, exceeded
        if not reply:  # the worker itself is gone
            self.stop()
            return -signal.SIGKILL, None
        if reply["left_processes"]:
            self.stop()
        return os.waitstatus_to_exitcode(reply["status"]), None

    def _reply(self, seconds: float) -> tuple[dict[str, Any] | None, Exceeded | None]:
        assert self._process
        limits = self._policy.limits
        exceeded = watch(self._receive, leader=self._process.pid, scratch=self.scratch, limits=limits, seconds=seconds)
        line, self._received = self._received, b""
        if exceeded or not line.endswith(b"\n"):
            return None, exceeded
        return json.loads(line), None

    def _receive(self, seconds: float) -> bool:
        """Whether a whole line has come, or none will."""
        assert self._process and self._process.stdout
        if not select.select([self._process.stdout], [], [], seconds)[0]:
            return False
        chunk = self._process.stdout.read(MAX_REPLY)
        self._received += chunk
        return not chunk or chunk.endswith(b"\n") or len(self._received) > MAX_REPLY
