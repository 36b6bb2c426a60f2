"""onnx2tf starts the `onnxsim` command for each model, which costs more than converting a small one."""

import subprocess
import sys
from typing import Any
from unittest.mock import patch

import onnxsim

_check_output = subprocess.check_output


def _in_this_process(command: list[str], **options: Any) -> Any:
    if command[0] != "onnxsim":
        return _check_output(command, **options)
    try:
        with patch.object(sys, "argv", command):
            onnxsim.main()
    except (Exception, SystemExit) as error:
        raise subprocess.CalledProcessError(1, command) from error
    return b""


inline_onnxsim = patch.object(subprocess, "check_output", _in_this_process)
