"""A sketch is offered only once its script has been seen to fail. ONNX's is tried in tests/github/test_reproduce.py."""

from bot.catalog.choice import Choice
from bot.reproduce.session import Options, reproduce_with
from tests.support import ROOT, converter_python


def test_a_tensorflow_reproducer_gets_a_sketch_that_stays_out_of_the_json(tmp_path):
    options = Options(
        choice=Choice(converter="tf2onnx"),
        python=converter_python("tf2onnx"),
        output=tmp_path,
        quick=True,
        sketch=True,
    )
    report = reproduce_with(ROOT / "examples/model.zip", options)
    [failure] = report.failures
    assert f'op: "{failure.op}"' in failure.sketch.text
    assert "sketch" not in report.to_dict()["failures"][0]
