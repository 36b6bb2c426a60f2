import json
import os
import subprocess
import sys

import pytest
import tensorflow as tf

from bot import scan
from bot.analyzers.device import CHANNELS_LAST_ONLY, NEED_ONEDNN
from tests.analyzers.builders import write_graphdef
from tests.support import triage_model

REFUSED_OPS = """
import json, tensorflow as tf
image, kernel = tf.ones([1, 4, 4, 4]), tf.ones([1, 1, 4, 4])
window = dict(strides=[1] * 4, padding="SAME", data_format="NCHW")
cases = {
    "DepthToSpace": dict(input=image, block_size=2, data_format="NCHW"),
    "SpaceToDepth": dict(input=image, block_size=2, data_format="NCHW"),
    "Conv2D": dict(input=image, filter=kernel, **window),
    "DepthwiseConv2dNative": dict(input=image, filter=kernel, **window),
    "Conv2DBackpropInput": dict(input_sizes=[1, 4, 4, 4], filter=kernel, out_backprop=image, **window),
    "Conv3D": dict(input=image[..., None], filter=kernel[None], strides=[1] * 5, padding="SAME", data_format="NCDHW"),
    "MaxPool": dict(input=image, ksize=[1, 1, 2, 2], **window),
    "AvgPool": dict(value=image, ksize=[1, 1, 2, 2], **window),
    "BiasAdd": dict(value=image, bias=tf.ones([4]), data_format="NCHW"),
}
refused = []
for op, arguments in cases.items():
    try:
        getattr(tf.raw_ops, op)(**arguments)
    except tf.errors.OpError:
        refused.append(op)
print(json.dumps(refused))
"""


@pytest.mark.parametrize(("onednn", "expected"), [("0", CHANNELS_LAST_ONLY | NEED_ONEDNN), ("1", CHANNELS_LAST_ONLY)])
def test_the_listed_ops_are_those_that_tensorflow_refuses(onednn, expected):
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": onednn}
    run = subprocess.run([sys.executable, "-c", REFUSED_OPS], env=environment, capture_output=True, check=True)
    assert set(json.loads(run.stdout)) == expected


@pytest.mark.parametrize(("layout", "expected"), [("NCHW", [("DepthToSpace", "device", "violated")]), ("NHWC", [])])
def test_depth_to_space_channels_first_is_reported_and_does_not_block(tmp_path, layout, expected):
    path = write_graphdef(tmp_path / "m.pb", lambda x: tf.nn.depth_to_space(x, 2, layout), x=(tf.float32, [1, 4, 4, 4]))
    (model,) = scan(path).models
    assert [(finding.op, finding.kind, finding.status) for finding in model.findings] == expected
    assert model.verdict == "clear"
    assert ("cannot run it as NCHW" in triage_model(path, "tf2onnx")) == bool(expected)


@pytest.mark.parametrize(("producer", "status"), [(134, "violated"), (2129, "unchecked")])
def test_a_convolution_is_sure_to_fail_only_in_a_tensorflow_without_onednn(tmp_path, producer, status):
    def convolve(x):
        return tf.nn.conv2d(x, tf.ones([1, 1, 4, 4]), 1, "SAME", "NCHW")

    path = write_graphdef(tmp_path / "m.pb", convolve, x=(tf.float32, [1, 4, 4, 4]))
    graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    graph.versions.producer = producer
    path.write_bytes(graph.SerializeToString())
    assert [(finding.kind, finding.status) for finding in scan(path).models[0].findings] == [("device", status)]
