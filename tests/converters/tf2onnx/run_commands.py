"""Run in tf2onnx's environment: runs the `command.txt` of each folder there, and writes `outcome.txt` beside it."""

import contextlib
import runpy
import shlex
import sys
from pathlib import Path

import onnxruntime


def outcome(command):
    python, flag, module, *arguments = shlex.split(command)
    assert (python, flag) == ("python", "-m")
    sys.argv = [module, *arguments]
    try:
        runpy.run_module(module, run_name="__main__")
        onnxruntime.InferenceSession("model.onnx")
    except (Exception, SystemExit) as error:
        return repr(error)
    return "loads"


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*/command.txt")):
        with contextlib.chdir(path.parent):
            Path("outcome.txt").write_text(outcome(path.read_text()))
