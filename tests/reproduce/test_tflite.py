"""tf2onnx itself, on TensorFlow Lite files."""

import subprocess

import numpy as np

from bot.reproduce import reproduce
from tests.models.samples import read_one
from tests.models.tflite_files import LiteFile, convolution
from tests.support import converter_python

IMAGES = [1, 4, 4, 2]


def test_a_refusal_in_a_branch_is_pinned_on_its_node(tmp_path):
    file = LiteFile()
    main, body = file.subgraph(), file.subgraph("body")
    clipped = convolution(body, body.op("TANH", [body.input("arg", IMAGES)], IMAGES), activation="RELU_N1_TO_1")
    body.returns(body.op("NEG", [clipped], IMAGES))
    operands = [main.input("flag", [], "bool"), main.op("SIN", [main.input("x", IMAGES)], IMAGES)]
    branches = "IfOptions", {"then_subgraph_index": 1, "else_subgraph_index": 1}
    path = main.returns(main.op("IF", operands, IMAGES, options=branches)).write(tmp_path / "renamed.bin")

    report = reproduce(path, python=converter_python("tf2onnx"), output=tmp_path / "out", quick=True)

    [failure] = report.failures
    assert (report.outcome, list(failure.ops), failure.is_seeded) == ("fails-to-convert", ["TFL_CONV_2D"], True)
    reproducer = (report.folder / failure.model).read_bytes()
    assert [node.op for node in read_one(reproducer).walk()] == ["TFL_CONV_2D"]
    assert np.float32(77).tobytes() not in reproducer


def test_wrong_numbers_are_pinned_on_their_node_and_the_script_shows_them(tmp_path):
    """tf2onnx's handler for a softmax scales the result by `beta`, where it should scale the input."""
    main = LiteFile().subgraph()
    softmax = main.op(
        "SOFTMAX",
        [main.op("SIN", [main.input("x", [2, 5])], [2, 5])],
        [2, 5],
        options=("SoftmaxOptions", {"beta": 3.0}),
    )
    path = main.returns(main.op("NEG", [softmax], [2, 5])).write(tmp_path / "model.tflite")
    python = converter_python("tf2onnx")

    report = reproduce(path, python=python, output=tmp_path / "out", quick=True)

    [failure] = report.failures
    assert (report.outcome, list(failure.ops)) == ("differs", ["TFL_SOFTMAX"])
    shown = subprocess.run([python, report.folder / failure.script], capture_output=True, text=True, check=False)
    assert "Not equal to tolerance" in shown.stderr
