"""Calling onnx2tf as its command does. This runs in the sandbox."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from bot.converters.runner import Job

MODEL = "model.onnx"
RESULT = Path("saved_model", "model_float32.tflite")

onnx2tf: Any = import_module("onnx2tf.onnx2tf")
_check_output = subprocess.check_output


def prepare_command() -> None:
    """Nothing can be downloaded in the sandbox."""
    onnx2tf.download_test_image_data = lambda: np.random.default_rng(0).random((20, 128, 128, 3), np.float32)
    fork_onnxsim()


def fork_onnxsim() -> None:
    """Starting onnxsim thrice would take longer than the conversion."""
    if shutil.which("onnxsim"):
        with suppress(ImportError):
            import_module("onnxsim")
            subprocess.check_output = _check_output_with_forked_onnxsim  # type: ignore[assignment]


def run_command(job: Job) -> Path:
    shutil.copyfile(job.model, MODEL)  # onnx2tf overwrites its input
    sys.argv = ["onnx2tf", "-i", MODEL, *job.arguments]
    convert = onnx2tf.convert

    def convert_as_python_does(**options: Any) -> Any:
        """The command always writes signatures. `onnx2tf.convert` does so only if asked, and fails on more models."""
        options["output_signaturedefs"] = not {"-osd", "--output_signaturedefs"}.isdisjoint(job.arguments)
        return convert(**options)

    with patch.object(onnx2tf, "convert", convert_as_python_does):
        onnx2tf.main()
    return next(Path().rglob("*_float32.tflite"), RESULT)


def _check_output_with_forked_onnxsim(command: Any, *arguments: Any, **options: Any) -> Any:
    """A fork, since onnx2tf carries on when onnxsim crashes."""
    if command[0] != "onnxsim":
        return _check_output(command, *arguments, **options)
    child = os.fork()
    if child == 0:
        sys.argv = list(command)
        try:
            import_module("onnxsim").main()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        raise subprocess.CalledProcessError(status, command)
    return b""
