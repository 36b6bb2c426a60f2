"""Calls onnx2tf with its defaults or, where a case has a `command`, through its own command line."""

import shlex
import sys
from pathlib import Path
from unittest.mock import patch

from onnx2tf import onnx2tf

from conformance.judges.worker import Row


def run_onnx2tf(model: Path, case: Row) -> None:
    if "command" not in case:
        onnx2tf.convert(str(model))
        return
    with patch.object(sys, "argv", shlex.split(case["command"])):
        onnx2tf.main()
