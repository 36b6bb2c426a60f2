"""tf2onnx itself, on each kind of TensorFlow file."""

import shlex
import subprocess
import zipfile
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf

from bot.core.errors import ModelError
from bot.reproduce import reproduce
from tests.reproduce.tensorflow_planting import chain, in_a_loop, planted_copy
from tests.support import converter_python, optriage

BUGS = {
    "wrong op": ({30: tf.sin}, "differs", ["Sin"]),
    "wrong attribute": ({31: partial(tf.nn.leaky_relu, alpha=0.5)}, "differs", ["LeakyRelu"]),
    "does not load": ({20: tf.exp}, "fails-to-run", ["Exp"]),
    "abort": ({13: tf.atan}, "fails-to-convert", ["Atan"]),
    "pair": ({9: tf.nn.softplus, 23: tf.cos}, "fails-to-convert", ["Softplus", "Cos"]),
    "body": ({32: in_a_loop}, "differs", ["Sin"]),
}


@pytest.fixture
def run(tmp_path):
    return partial(reproduce, python=converter_python("tf2onnx"), output=tmp_path / "out")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return planted_copy(tmp_path_factory.mktemp("tf2onnx"))


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_pinned_on_its_op(run, planted, bug, tmp_path):
    inserted, outcome, ops = BUGS[bug]

    report = run(chain(tmp_path / "chain.pb", inserted), source=planted, quick=True)

    [failure] = report.failures
    assert (report.outcome, failure.op, list(failure.ops), failure.is_seeded) == (outcome, ops[-1], ops, True)
    assert failure.node == ("Sin" if bug == "body" else f"layer{max(inserted)}/{ops[-1]}")
    if bug == "wrong op":  # the script that goes through every stage
        script = [converter_python("tf2onnx"), report.folder / failure.script]
        shown = subprocess.run(script, env={"PYTHONPATH": str(planted)}, capture_output=True)
        assert b"Mismatched elements" in shown.stderr


class Decoder(tf.Module):
    """It gathers from a variable in a loop, which TensorFlow's own freezing cannot follow."""

    def __init__(self):
        self.table = tf.Variable(np.full((5, 4), 0.123, "float32"))

    @tf.function(input_signature=[tf.TensorSpec((None,), tf.int32, "Tokens")])
    def run(self, tokens):
        state = tf.gather(self.table, tokens)
        for _ in tf.range(3):
            state = tf.math.digamma(tf.abs(state * tf.gather(self.table, tokens)) + 2)
        return {"state": state}


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_saved_model_is_reduced_inside_its_loop(run, tmp_path, is_stripped):
    model, decoder = tmp_path / "decoder", Decoder()
    tf.saved_model.save(decoder, str(model), decoder.run)
    if is_stripped:
        optriage("strip", model, "--output", model := tmp_path / "stripped.zip")

    report = run(model, quick=True)

    [failure] = report.failures
    assert (failure.outcome, failure.ops, failure.node) == ("fails-to-convert", ("Digamma",), "while/Digamma")
    assert any("seeded" in note for note in report.notes) == is_stripped


def test_a_keras_file_matches_under_any_name_with_the_users_data(run, tmp_path):
    image, tokens = keras.Input((None, None, 3), name="image"), keras.Input((2,), dtype="int32", name="tokens")
    features = keras.layers.GlobalMaxPooling2D()(keras.layers.BatchNormalization()(keras.layers.Conv2D(4, 3)(image)))
    words = keras.layers.Flatten()(keras.layers.Embedding(7, 2)(tokens))
    keras.Model([image, tokens], [features + words, features]).save(tmp_path / "model.keras")
    np.savez(tmp_path / "data.npz", tokens=[[1, 6]], image=np.ones((1, 5, 4, 3)))

    report = run((tmp_path / "model.keras").rename(tmp_path / "model.bin"), data=tmp_path / "data.npz")

    assert (report.outcome, report.input_shapes) == ("matches", {"image": (1, 5, 4, 3), "tokens": (1, 2)})


def graph_file(path, build):
    with tf.Graph().as_default() as graph:
        tf.identity(build(tf.compat.v1.placeholder(tf.float32, (None, 4), "x")), "y")
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def test_the_reporters_options_are_used_and_a_printed_remedy_works(run, tmp_path):
    model = graph_file(tmp_path / "model.pb", lambda x: tf.math.digamma(tf.cumsum(tf.tanh(x, "inner"), name="sums")))

    report = run(model, opset=9, inputs=["inner:0[3,4]"], outputs=["sums:0"])

    assert ([failure.op for failure in report.failures], report.input_shapes) == (["Cumsum"], {"inner:0": (3, 4)})
    remedy = report.remedies[0]
    assert remedy.text == "Convert with `--opset 11`."
    command = [converter_python("tf2onnx"), *shlex.split(remedy.command)[1:]]
    assert b"ERROR" not in subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr


def test_fixing_the_shapes_is_a_remedy_where_it_folds_the_failing_op_away(run, tmp_path):
    model = graph_file(tmp_path / "model.pb", lambda x: x * tf.math.digamma(tf.cast(tf.shape(x)[0], tf.float32)))

    [remedy] = [remedy for remedy in run(model).remedies if remedy.model]

    assert remedy.text.startswith("Fix the input shapes as `x:0[2, 4]`")
    assert b"Digamma" not in (tmp_path / "out" / remedy.model).read_bytes()


def test_random_ops_and_ties_are_not_the_converters_fault(run, tmp_path):
    def build(x):
        return x * tf.random.uniform(tf.shape(x), seed=1) + tf.cast(tf.math.top_k(tf.nn.relu(x - 9), 4)[1], tf.float32)

    report = run(graph_file(tmp_path / "model.pb", build))

    assert (report.outcome, report.failures) == ("unchecked", ())


def test_a_custom_op_that_the_user_asked_for_is_not_blamed_for_lacking_a_kernel(run, tmp_path):
    report = run(graph_file(tmp_path / "model.pb", tf.math.digamma), arguments=["--custom-ops=Digamma:mine"])

    assert (report.outcome, report.failures) == ("unchecked", ())


def test_a_graph_cannot_write_a_file(run, tmp_path):
    def build(x):
        with tf.control_dependencies([tf.io.write_file(str(tmp_path / "written"), "text")]):
            return x + 1

    report = run(graph_file(tmp_path / "model.pb", build), quick=True)

    assert not (tmp_path / "written").exists()
    assert "PermissionDenied" in report.reason


def test_a_file_that_keras_rejects_gets_one_sentence(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        for name in ("config.json", "metadata.json", "model.weights.h5"):
            archive.writestr(name, "{")
    with pytest.raises(ModelError, match="does not load in TensorFlow"):
        run(tmp_path / "model.keras")
