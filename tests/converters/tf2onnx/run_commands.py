"""Run in tf2onnx's environment: a printed command, word for word."""

import runpy
import shlex
import sys

import onnxruntime
import tf2onnx  # noqa: F401 - once for all commands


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
