"""Small TensorFlow networks of many kinds, to score `reproduce` on: `python tensorflow_networks.py FOLDER [NAME...]`.

It runs in tf2onnx's environment. The weights are seeded.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

NETWORKS = {}


def network(suffix):
    return lambda build: NETWORKS.setdefault(build.__name__ + suffix, build)


def weight(*shape):
    return tf.Variable((np.random.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))).astype("float32"))


def save(path, function, *inputs, **held):
    module = tf.Module()
    module.held = held
    module.run = tf.function(function, input_signature=inputs)
    if path.suffix == ".pb":
        frozen = convert_variables_to_constants_v2(module.run.get_concrete_function(), lower_control_flow=False)
        path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    else:
        tf.saved_model.save(module, str(path), module.run)


@network(".keras")
def unet(path):
    image = keras.Input((None, None, 3))
    x, skips = image, []
    for width in (8, 16):
        x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x)))
        skips.append(x)
        x = layers.MaxPooling2D()(x)
    for skip in reversed(skips):
        x = layers.Concatenate()([layers.Conv2DTranspose(8, 3, 2, padding="same")(x), skip])
        x = layers.SeparableConv2D(8, 3, padding="same", activation="swish")(x)
    keras.Model(image, layers.Conv2D(2, 1, activation="softmax")(x)).save(path)


@network("")
def transformer(path):
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = layers.Embedding(100, 16)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8)(x, x, use_causal_mask=True))
        x = layers.LayerNormalization()(x + layers.Dense(16)(layers.Dense(32, activation="gelu")(x)))
    keras.Model(tokens, layers.Dense(100)(x)).export(path, verbose=False)


@network(".h5")
def tagger(path):
    old = tf_keras.layers
    tokens = tf_keras.Input((12,), dtype="int32")
    x = old.Bidirectional(old.LSTM(8, return_sequences=True))(old.Embedding(50, 8, mask_zero=True)(tokens))
    tf_keras.Model(tokens, old.Dense(5, activation="softmax")(old.GRU(8, return_sequences=True)(x))).save(path)


@network("")
def keyword_spotter(path):
    kernel, dense = weight(3, 13, 8), weight(8, 4)

    def spot(audio):
        spectrum = tf.abs(tf.signal.stft(audio, 256, 128))
        mel = tf.tensordot(spectrum, tf.signal.linear_to_mel_weight_matrix(20, 129, 16000), 1)
        features = tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-6))[..., :13]
        return tf.reduce_mean(tf.nn.relu(tf.nn.conv1d(features, kernel, 1, "SAME")), 1) @ dense

    save(path, spot, tf.TensorSpec((None, 2048), name="audio"), kernel=kernel, dense=dense)


@network(".pb")
def detector(path):
    stem, boxes, scores = weight(3, 3, 3, 8), weight(1, 1, 8, 4), weight(1, 1, 8, 1)

    def detect(image):
        resized = tf.image.resize(tf.cast(image, tf.float32) / 127.5 - 1, (32, 32), "bicubic")
        x = tf.nn.relu6(tf.nn.conv2d(resized, stem, 4, "SAME"))
        corners = tf.sigmoid(tf.reshape(tf.nn.conv2d(x, boxes, 1, "SAME"), (-1, 4)))
        corners = tf.concat([corners[:, :2] / 2, corners[:, :2] / 2 + corners[:, 2:] / 2], 1)
        found = tf.sigmoid(tf.reshape(tf.nn.conv2d(x, scores, 1, "SAME"), (-1,)))
        chosen = tf.image.non_max_suppression(corners, found, 5)
        return tf.image.crop_and_resize(x, tf.gather(corners, chosen), tf.zeros_like(chosen), (3, 3))

    save(path, detect, tf.TensorSpec((1, None, None, 3), tf.uint8, "image"))


@network("")
def decoder(path):
    table, cell, head = weight(20, 8), weight(16, 8), weight(8, 20)

    def decode(state):
        token = tf.zeros(tf.shape(state)[:1], tf.int32)
        scores = tf.TensorArray(tf.float32, 6)
        for step in tf.range(6):
            state = tf.tanh(tf.concat([state, tf.gather(table, token)], 1) @ cell)
            logits = tf.math.log1p(tf.nn.softplus(state @ head))
            token = tf.argmax(logits, 1, tf.int32)
            scores = scores.write(step, logits)
        return scores.stack()

    save(path, decode, tf.TensorSpec((None, 8), name="state"), table=table, cell=cell, head=head)


@network(".pb")
def old_recurrent(path):
    old = tf.compat.v1
    old.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        series = old.placeholder(tf.float32, (None, 6, 4), "series")
        mix, keep = (tf.constant(np.random.standard_normal((4, 4)).astype("float32")) for _ in range(2))
        states = tf.scan(lambda state, row: tf.tanh(row @ mix + state @ keep), tf.transpose(series, (1, 0, 2)))
        last = tf.cond(tf.reduce_mean(series) > -9, lambda: tf.nn.elu(states[-1]), lambda: -states[-1])
        tf.nn.softmax(last @ mix, name="classes")
    old.enable_control_flow_v2()
    path.write_bytes(graph.as_graph_def().SerializeToString())


@network("")
def recommender(path):
    rows = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a", "b", "c"], [1, 2, 3], value_dtype=tf.int64), 0
    )
    items, ages, dense = weight(4, 8), weight(4, 8), weight(16, 6)

    def rank(item, age):
        bucket = tf.raw_ops.Bucketize(input=age, boundaries=[-1.0, 0.0, 1.0])
        features = tf.concat([tf.gather(items, rows.lookup(item)), tf.gather(ages, bucket)], 1)
        return tf.math.top_k(tf.nn.l2_normalize(features, 1) @ dense, 3).values

    inputs = tf.TensorSpec((None,), tf.string, "item"), tf.TensorSpec((None,), name="age")
    save(path, rank, *inputs, rows=rows, items=items, ages=ages, dense=dense)


@network("")
def volumes(path):
    scan = keras.Input((9, 10, 11, 1))
    x = layers.AveragePooling3D(2, padding="same")(layers.Conv3D(4, 3, padding="same", activation="selu")(scan))
    x = layers.GroupNormalization(2)(layers.Conv3DTranspose(4, 3, 2, padding="same")(x))
    keras.Model(scan, layers.Dense(3)(layers.GlobalMaxPooling3D()(layers.UpSampling3D()(x)))).export(
        path, verbose=False
    )


@network(".pb")
def sampler(path):
    encode, decode = weight(12, 8), weight(4, 12)

    def sample(x):
        mean, spread = tf.split(tf.nn.leaky_relu(x @ encode), 2, 1)
        return mean, tf.sigmoid((mean + tf.exp(spread) * tf.random.normal(tf.shape(mean))) @ decode)

    save(path, sample, tf.TensorSpec((None, 12), name="x"))


FULL_SIZE = {"resnet50.keras": lambda path: keras.applications.ResNet50(weights=None).save(path)}

if __name__ == "__main__":
    for name in sys.argv[2:] or NETWORKS:
        keras.utils.set_random_seed(0)
        (NETWORKS | FULL_SIZE)[name](Path(sys.argv[1], name))
