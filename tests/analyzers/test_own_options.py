"""The options that only some converters have, and the fixes that are no handler."""

import pytest
from onnx import parser

from bot import scan
from bot.core.errors import UsageError
from tests.converters.tf2onnx.models import blockers, fed, model, node, report
from tests.support import SHARED, needs_shared

SPLIT = """<ir_version: 8, opset_import: ["" : 17]>
g (float[n, 3, 8, 8] x) => (float[m, 3, 8, 8] y) { y, z = Split<axis = 0>(x) }"""


def test_an_extra_opset_or_a_custom_op_takes_the_op_from_the_standard_handlers():
    graph = model(fed("x", 2, 2), node("inverse", "MatrixInverse", "x"), node("y", "Lgamma", "inverse"))
    assert set(blockers(graph)) == {"MatrixInverse", "Lgamma"}
    assert set(blockers(graph, extra_opsets=("com.microsoft:1",))) == {"Lgamma"}
    assert set(blockers(graph, extra_opsets=("ai.onnx.contrib:1",), custom_ops=("Lgamma:mine",))) == {"MatrixInverse"}
    with pytest.raises(UsageError, match="not an extra opset"):
        blockers(graph, extra_opsets=("contrib",))


def test_a_default_is_ignored_or_used():
    graph = model(fed("x", 2), node("d", "Lgamma", "x"), node("y", "PlaceholderWithDefault", "d"))
    assert "PlaceholderWithDefault" in blockers(graph)
    assert blockers(graph, ignore_default=("y",)) == {}
    assert set(blockers(graph, use_default=("y",))) == {"Lgamma"}


def test_another_converters_option_is_said_to_be_unused():
    assert any("batch size" in note for note in report(model(fed("x", 2), node("y", "Relu", "x")), batch_size=1).notes)


@pytest.mark.parametrize("option", [{"overwrite_input_shape": "x:2,3,8,8"}, {"batch_size": 2}])
def test_a_fixed_shape_lifts_the_blocker_of_an_open_one(tmp_path, option):
    path = tmp_path / "m.onnx"
    path.write_bytes(parser.parse_model(SPLIT).SerializeToString())
    assert scan(path).models[0].findings
    assert not scan(path, **option).models[0].findings


def test_random_augmentation_needs_no_handler():
    (finding,) = report(model(fed("x", 2), node("net/random_zoom_1/y", "Lgamma", "x"))).blockers
    assert "`training=False`" in finding.advice
    assert not finding.needs_handler


@needs_shared
def test_the_shared_faults():
    faults = SHARED / "field" / "faults"
    assert scan(faults / "text_vectorization.zip", extra_opset="ai.onnx.contrib:1").models[0].verdict == "clear"
    assert all("training=False" in finding.advice for finding in scan(faults / "augmentation.zip").models[0].blockers)
    assert "tf_keras.models.load_model" in scan(faults / "keras2_lstm.h5").models[0].fixes[0].command
