"""Runs in tf2onnx's environment: `python run_in_tf2onnx.py RUNS RESULTS`. See `trials.run`.

One process for all of them, since TensorFlow takes longer to import than a test takes to run.
"""

import json
import logging
import sys
import unittest
from pathlib import Path

runs, results = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
sys.path.insert(0, "tests")

import unseen_inputs  # noqa: E402
from common import get_test_config  # noqa: E402
from test_backend import BackendTests  # noqa: E402
from tf2onnx import tfonnx  # noqa: E402

handled = set()


def map_and_record(*arguments, mapping=tfonnx.tensorflow_onnx_mapping, **options):
    mapped, *rest = mapping(*arguments, **options)
    handled.update(mapped)
    return mapped, *rest


def problems_of(name, seeds):
    if seeds:
        return unseen_inputs.problems(name, seeds, get_test_config().opset)
    result = unittest.TestResult()
    BackendTests(name).run(result)
    return [text for _, text in result.errors + result.failures + result.skipped]


logging.disable()
tfonnx.tensorflow_onnx_mapping = map_and_record
with results.open("w", buffering=1) as lines:
    for name, opset, with_tflite, seeds in json.loads(runs.read_text()):
        config = get_test_config()
        config.opset, config.skip_tflite_tests = opset, not with_tflite
        handled.clear()
        print(json.dumps([problems_of(name, seeds), sorted(handled)]), file=lines)
