"""What the first line of a report or a reply says when nothing stops the converter itself."""

import pytest
import tensorflow as tf

from bot import scan
from bot.templates import render
from bot.templates.terminal import report_lines
from tests.analyzers.builders import write_graphdef
from tests.support import optriage, triage_model


@pytest.fixture(scope="module")
def unloadable(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "frozen.pb"
    return write_graphdef(path, lambda x: tf.image.resize(x, [8, 8]) / 255, x=(tf.uint8, [1, 4, 4, 3]))


def headlines(report):
    return next(report_lines(report)).text, render("report.md.j2", report=report).splitlines()[0]


def test_a_result_that_does_not_load_decides_the_headline_but_not_the_verdict(unloadable):
    report = scan(unloadable)
    assert headlines(report) == (
        "`frozen.pb`: 1 problem that onnxruntime will fail on (tf2onnx 1.17.0, opset 15)",
        "**1 problem in `frozen.pb` that onnxruntime will fail on** (tf2onnx 1.17.0, opset 15).",
    )
    assert report.to_dict()["models"][0]["verdict"] == "clear"


def test_a_result_that_does_not_load_heads_the_reply(unloadable):
    reply = triage_model(unloadable, "tf2onnx")
    assert "that onnxruntime will fail on**" in reply
    assert "No known blockers" not in reply


def test_the_headline_counts_the_checks_that_are_left_open(tmp_path):
    path = write_graphdef(tmp_path / "frozen.pb", lambda x: x**3.0, x=(tf.bfloat16, [2]))
    assert all("with 1 check left open" in headline for headline in headlines(scan(path)))


def test_the_note_on_other_signatures_names_an_option_that_tf2onnx_and_a_scan_both_take(tmp_path):
    steps = {"first": tf.exp, "second": tf.math.lgamma}
    signatures = {
        key: tf.function(lambda x, step=step: step(x), autograph=False).get_concrete_function(tf.TensorSpec([2]))
        for key, step in steps.items()
    }
    tf.saved_model.save(tf.Module(), str(tmp_path), signatures)
    assert "`--signature_def` picks from `second`" in " ".join(scan(tmp_path).models[0].notes)
    assert "`Lgamma`" in optriage("scan", tmp_path, "--signature_def", "second").stdout
