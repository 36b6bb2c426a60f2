"""The program of a worker: `python guest.py MODULE SOURCE...`, in a converter's environment. See worker.py.

That environment has none of our dependencies, so this file needs the standard library alone.
"""

from __future__ import annotations

import ctypes
import gc
import json
import os
import signal
import sys
import tempfile
import traceback
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent.parent
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 10

# The files in which a trial is recorded.
LOG = "log"
ANSWER = "answer.json"
PROGRESS = "progress.json"
RECORD_VARIABLE = "OPTRIAGE_TRIAL_RECORD"


def progress(value: object) -> None:
    """Say how far this trial has come. The last value reaches the parent even after a crash or a hang."""
    record = Path(os.environ[RECORD_VARIABLE])
    (record / "progress.part").write_text(json.dumps(value), encoding="utf-8")
    (record / "progress.part").replace(record / PROGRESS)


class BarePackages:
    """Imports our packages without their `__init__.py`, which would need our dependencies."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *rest = name.split(".")
        folder = PACKAGE.joinpath(*rest)
        if top != PACKAGE.name or not folder.is_dir():
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        return spec


def describe(error: BaseException) -> dict[str, Any]:
    frames = [
        {"file": frame.f_code.co_filename, "function": frame.f_code.co_name, "line": line or 0}
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return {"type": type(error).__name__, "message": str(error)[:100_000], "frames": frames}


def run_trial(request: dict[str, Any]) -> None:
    """In the fork."""
    record = Path(request["record"])
    log = os.open(record / LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(request["folder"])
    os.environ[RECORD_VARIABLE] = os.environ["TMPDIR"] = tempfile.tempdir = str(record)
    signal.alarm(int(request["seconds"]) + GRACE_SECONDS)  # in case that the parent, who keeps the time, is killed
    try:
        function = getattr(import_module(request["module"]), request["function"])
        answer = json.dumps({"value": function(**request["arguments"])})
    except BaseException as error:  # some converters refuse by exiting
        traceback.print_exc()
        answer = json.dumps({"error": describe(error)})
    sys.stdout.flush()
    sys.stderr.flush()
    (record / ANSWER).write_text(answer, encoding="utf-8")


def has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def serve(module: str, sources: list[str]) -> None:
    """Answer each line of standard input with a line on standard output, which the converter never gets to write to."""
    requests = os.fdopen(os.dup(0))
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:1] = sources  # in place of this file's folder
    sys.meta_path.insert(0, BarePackages)
    if sys.platform == "linux":  # a trial's orphans become our children, so that they are noticed
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_long(1), 0, 0, 0)
    from bot.running.narrowing import narrow

    gc.disable()
    try:
        getattr(import_module(module), "prepare", lambda: None)()
    except Exception as error:
        print(json.dumps({"error": describe(error)}), file=replies, flush=True)
        return
    gc.freeze()  # a collection in a fork would copy every page
    gc.enable()
    print("{}", file=replies, flush=True)
    for line in requests:
        fork = os.fork()
        if not fork:
            status = 1
            try:
                requests.close()
                replies.close()
                narrow()
                run_trial(json.loads(line))
                status = 0
            finally:
                os._exit(status)
        _, status = os.waitpid(fork, 0)
        print(json.dumps({"status": status, "left_processes": has_children()}), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:])
