"""Write model.zip: a frozen graph with one op that tf2onnx lacks, and one use of an op that it refuses."""

import zipfile
from pathlib import Path

import tensorflow as tf

with tf.Graph().as_default() as graph:
    features = tf.compat.v1.placeholder(tf.float32, [1, 8, 4], name="features")
    order = tf.compat.v1.placeholder(tf.int32, [3], name="order")
    hidden = tf.nn.relu(tf.matmul(features, tf.eye(4), name="dense"), name="hidden")
    tail = tf.math.erfc(hidden, name="tail_probability")  # no handler
    arranged = tf.transpose(tail, order, name="arrange")  # the permutation is not a constant
    tf.nn.softmax(tf.matmul(arranged, tf.ones([4, 2]), name="logits"), name="scores")

with zipfile.ZipFile(Path(__file__).with_name("model.zip"), "w") as archive:
    frozen = graph.as_graph_def().SerializeToString(deterministic=True)
    archive.writestr(zipfile.ZipInfo("frozen.pb"), frozen, zipfile.ZIP_DEFLATED)
