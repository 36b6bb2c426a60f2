"""Runs in tf2onnx's environment: `python run_in_tf2onnx.py RUNS RESULTS`, with each run a test's name and an opset.

One process for all of them, since TensorFlow takes longer to import than a test takes to run.
"""

import json
import sys
import unittest
from pathlib import Path

runs, results = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
sys.path.insert(0, "tests")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from common import get_test_config  # noqa: E402
from test_backend import BackendTests  # noqa: E402
from tf2onnx.tfonnx import process_tf_graph  # noqa: E402


class Tests(BackendTests):
    def convert(self, op, value, shape=None):
        with tf.Graph().as_default() as graph:
            tf.identity(op(tf.compat.v1.placeholder(value.dtype, shape or [None] * value.ndim, "x")), name="y")
        return process_tf_graph(graph, opset=self.config.opset, input_names=["x:0"], output_names=["y:0"])

    def nchw_depth_to_space(self):
        """TensorFlow cannot run it on a CPU, so the reference is NHWC between two transposes."""
        images = np.random.rand(2, 8, 3, 5).astype(np.float32)
        expected = tf.nn.depth_to_space(images.transpose(0, 2, 3, 1), 2).numpy().transpose(0, 3, 1, 2)
        graph = self.convert(lambda x: tf.nn.depth_to_space(x, 2, data_format="NCHW"), images)
        np.testing.assert_array_equal(self.run_backend(graph, ["y:0"], {"x:0": images})[0], expected)

    def guards(self):
        with self.assertRaisesRegex(ValueError, "Expm1 is not supported for ONNX dtype"):
            self.convert(tf.math.expm1, np.zeros(2, np.complex64))
        with self.assertRaisesRegex(ValueError, "ReverseV2 needs a constant axis"):
            self.convert(lambda x: tf.reverse(x, x), np.zeros(1, np.int32))

    def empty_diagonals(self):
        for op in (tf.linalg.tensor_diag, tf.linalg.tensor_diag_part):
            with self.assertRaisesRegex(ValueError, "of an empty tensor needs opset 14"):
                self.convert(op, np.zeros(0, np.float32), [2, 0, 2, 0])


problems = {}
for name, opset in json.loads(runs.read_text()):
    get_test_config().opset = opset
    result = unittest.TestResult()
    Tests(name).run(result)
    problems[f"{name} {opset}"] = [text for _, text in result.errors + result.failures + result.skipped]
results.write_text(json.dumps(problems))
