"""Each kind of tf2onnx command that a report or a reply prints is run as printed, in one process for them all."""

import json
import re
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow.compat import v1

from bot import scan
from bot.cli import main
from conformance.labelling import own_worker
from tests.analyzers.builders import write_graphdef

MATRIX = (tf.float32, [2, 4])


def dense(x):
    return tf.matmul(x, tf.ones([4, 4]))


def needs_opset_11(x):
    return tf.cumsum(dense(x), 1)


def blocked_at_both_ends(x):
    return tf.math.digamma(needs_opset_11(tf.math.lgamma(x)) * 2)


def blocked_after_two_results(x):
    values, indices = tf.nn.top_k(dense(x), 2)
    return tf.math.igamma(values, tf.cast(indices, tf.float32))


def frozen(folder, build, spec=MATRIX):
    return write_graphdef(folder / "MODEL.pb", build, x=spec)


def in_session(build, save):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(*MATRIX, name="x")
        y = tf.identity(build(x, v1.Variable(tf.ones([4, 4]))), "y")
        session.run(v1.global_variables_initializer())
        save(session, x, y)


def checkpoint(folder, build):
    in_session(build, lambda session, *_: v1.train.Saver().save(session, str(folder / "MODEL.ckpt")))
    return folder / "MODEL.ckpt.meta"


def first_generation_saved_model(folder, build):
    path = folder / "SAVED_MODEL_DIR"
    in_session(build, lambda session, x, y: v1.saved_model.simple_save(session, str(path), {"rows": x}, {"sums": y}))
    return path


def saved_model(folder, **steps):
    signatures = {
        key: tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec([2, 4]))
        for key, step in steps.items()
    }
    tf.saved_model.save(tf.Module(), str(folder / "SAVED_MODEL_DIR"), signatures)
    return folder / "SAVED_MODEL_DIR"


def lite_model(folder):
    function = tf.function(needs_opset_11, autograph=False).get_concrete_function(tf.TensorSpec([2, 4]))
    path = folder / "MODEL.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert())
    return path


def weighted(x, weights):
    return tf.cumsum(x @ weights, 1)


def weighted_and_blocked(x, weights):
    return tf.math.digamma(tf.math.lgamma(x) @ weights)


def reported(path, **options):
    return [fix.command for fix in scan(path, **options).models[0].fixes if fix.command]


def replied(path, arguments):
    """The commands in the reply to an issue that holds only the reporter's own command and its log."""
    log = (
        f"python -m tf2onnx.convert {arguments} --opset 9 --output model.onnx\n"
        "INFO - Using tensorflow=2.19.1, onnx=1.17.0, tf2onnx=1.17.0/None\nINFO - Using opset <onnx, 9>\n"
        "ERROR - Tensorflow op [Cumsum: Cumsum] is not supported\n"
    )
    user = {"login": "reporter", "type": "User"}
    issue = {"number": 1, "title": "Conversion fails", "body": f"```\n{log}```", "state": "open", "user": user}
    event = path.with_name("event.json")
    event.write_text(json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "a/b"}}))
    with redirect_stdout(StringIO()) as printed:
        main(["triage", "--event", str(event), "--converter", "tf2onnx", "--dry-run", "--offline", "--format", "json"])
    return re.findall(r"(?m)^python -m .*", json.loads(printed.getvalue())["reply"])


KINDS = {
    "opset of a frozen graph": lambda folder: reported(frozen(folder, needs_opset_11), opset=9),
    "opset with a given shape": lambda folder: reported(
        frozen(folder, needs_opset_11, (tf.float32, None)), opset=9, inputs=["x:0[-1,4]"]
    ),
    "opset of a checkpoint": lambda folder: reported(checkpoint(folder, weighted), opset=9),
    "opset of a SavedModel": lambda folder: reported(saved_model(folder, run=needs_opset_11), opset=9),
    "opset of a signature": lambda folder: reported(
        saved_model(folder, first=lambda x: tf.math.lgamma(x), second=needs_opset_11), opset=9, signature="second"
    ),
    "opset of a TensorFlow 1 SavedModel": lambda folder: reported(
        first_generation_saved_model(folder, weighted), opset=9
    ),
    "opset and cut": lambda folder: reported(frozen(folder, blocked_at_both_ends), opset=9),
    "cut at two results": lambda folder: reported(frozen(folder, blocked_after_two_results)),
    "cut after decoding": lambda folder: reported(
        frozen(folder, lambda x: dense(tf.cast(tf.io.decode_png(x, 4), tf.float32)), (tf.string, []))
    ),
    "cut of a checkpoint": lambda folder: reported(checkpoint(folder, weighted_and_blocked)),
    "cut of a TensorFlow 1 SavedModel": lambda folder: reported(
        first_generation_saved_model(folder, weighted_and_blocked)
    ),
    "opset of a TensorFlow Lite file": lambda folder: reported(lite_model(folder), opset=9),
    "log of a frozen graph": lambda folder: replied(
        frozen(folder, needs_opset_11), "--input a.pb --inputs x:0 --outputs y:0"
    ),
    "log of a checkpoint": lambda folder: replied(
        checkpoint(folder, weighted), "--checkpoint a.meta --inputs x:0 --outputs y:0"
    ),
    "log of a signature": lambda folder: replied(
        saved_model(folder, first=lambda x: tf.math.lgamma(x), second=needs_opset_11),
        "--saved-model a --signature_def second",
    ),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each kind, the commands that are printed, and what came of the last."""
    root = tmp_path_factory.mktemp("commands")
    runs = {}
    with own_worker("tf2onnx", "run_commands", Path(__file__).parent, scratch=root) as worker:
        for kind, commands_for in KINDS.items():
            (root / kind).mkdir()
            printed = commands_for(root / kind)
            trials = [
                worker.trial("outcome", {"command": last}, seconds=180, folder=root / kind) for last in printed[-1:]
            ]
            runs[kind] = printed, [trial.value for trial in trials]
    return runs


@pytest.mark.parametrize("kind", KINDS)
def test_the_one_command_that_is_printed_gives_a_model_that_loads(runs, kind):
    commands, outcomes = runs[kind]
    assert outcomes == ["loads"], commands
    assert len(commands) == 1


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda x: dense(tf.math.lgamma(needs_opset_11(x))), id="an opset leaves a blocker"),
        pytest.param(lambda x: tf.math.digamma(dense(tf.math.lgamma(dense(x)))), id="a cut leaves a blocker"),
        pytest.param(lambda x: tf.tan(tf.cast(needs_opset_11(x), tf.float64)), id="an opset leaves a runtime failure"),
        pytest.param(
            lambda x: tf.math.digamma(tf.tan(tf.cast(dense(x), tf.float64))), id="a cut leaves a runtime failure"
        ),
    ],
)
def test_a_command_that_is_known_not_to_suffice_is_not_printed(tmp_path, build):
    assert reported(frozen(tmp_path, build), opset=9) == []
