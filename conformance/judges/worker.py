"""What the judges share: the form of a label, and the loop that answers one case a line."""

import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

Row = dict[str, Any]
SECONDS_PER_MODEL = 180
CONVERTS: Row = {"outcome": "converts", "kind": None, "blockers": [], "complete": True, "error": ""}


def refused(kind: str, ops: Iterable[str], error: object, complete: bool = False) -> Row:
    """`complete` says that no other op blocks. Most converters stop at the first."""
    outcome = "runtime" if kind == "runtime" else "blocked"
    text = " ".join(str(error).split())[:300]
    return {"outcome": outcome, "kind": kind, "blockers": sorted(set(ops)), "complete": complete, "error": text}


def kind_of(error: BaseException, package: str) -> str:
    """A refusal is a statement of the converter's own that is there to stop. Anything else is a crash."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    meant = (last.line or "").startswith(("raise ", "assert ", "sys.exit("))
    return "constraint" if meant and package in last.filename else "crash"


def held(error: BaseException, package: str, variable: str) -> list[Any]:
    """The values of a local variable in the converter's frames when it failed, the innermost first."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if package in frame.f_code.co_filename]
    return [frame.f_locals[variable] for frame in reversed(frames) if variable in frame.f_locals]


def serve(convert: Callable[[Path, Row], Row]) -> None:
    """Each model is converted from a copy, since onnx2tf overwrites its input."""
    sys.addaudithook(_stay_offline)
    with os.fdopen(os.dup(1), "w") as answers:
        for case in map(json.loads, sys.stdin):
            signal.alarm(SECONDS_PER_MODEL)
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch), _silenced():
                model = Path(case["file"])
                label = convert(model if model.is_dir() else Path(shutil.copy(model, f"model{model.suffix}")), case)
            signal.alarm(0)
            print(json.dumps(label), file=answers, flush=True)
    os._exit(0)  # TensorFlow takes a second to shut down


@contextmanager
def _silenced() -> Iterator[None]:
    errors = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def _stay_offline(event: str, arguments: object) -> None:
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise PermissionError("A converter under test may not use the network.")
