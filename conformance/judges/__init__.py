"""Runs the real converters. A judge is a module that runs in its converter's environment, which lacks optriage."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from conformance.judges.worker import Row, refused

ROOT = Path(__file__).parents[2]
JUDGES = {"tf2onnx": "tf2onnx", "onnx2tf-1": "onnx2tf_keras", "onnx2tf-2": "onnx2tf_flatbuffer", "tvm": "tvm"}


def interpreter(environment: str) -> Path:
    python = ROOT / ".envs" / environment / "bin" / "python"
    if not python.exists():
        raise SystemExit(f"{python} is missing: run scripts/install.")
    return python


def judge(environment: str, folder: Path, cases: Sequence[Row], source: Path | None = None) -> Iterator[Row]:
    """What the converter does with each case's `file`, in order. The package under `source` replaces the installed."""
    command = [str(interpreter(environment)), "-B", "-m", f"conformance.judges.{JUDGES[environment]}"]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, (ROOT, source))))}
    pending: list[Any] = [case | {"file": str((folder / case["file"]).resolve())} for case in reversed(cases)]
    while pending:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=variables) as worker:
            assert worker.stdin and worker.stdout
            while pending:
                print(json.dumps(pending.pop()), file=worker.stdin, flush=True)
                if not (answer := worker.stdout.readline()):
                    if worker.wait() >= 0:
                        raise RuntimeError(f"The judge for {environment} failed.")
                    yield refused("crash", (), f"ended by signal {-worker.returncode}")
                    break
                yield json.loads(answer)
