import shutil

import pytest

from bot.catalog.choice import Choice
from bot.converters.tf2onnx.reader import read_registries
from bot.core.errors import RegistryError
from bot.core.source import SourceTree
from tests.converters.tf2onnx.models import blockers, fed, model, node, release, report, vector
from tests.support import site_packages

TENSOR = "tf2onnx/onnx_opset/tensor.py"


def reverse(axis, *shape):
    return model(fed("x", *shape), axis, node("y", "ReverseV2", "x", "axis", T="float32"))


@pytest.fixture
def edited(tmp_path):
    """The registry of a copy of the source, with one piece of text replaced."""

    def edit(path, old, new):
        shutil.copytree(
            site_packages("tf2onnx") / "tf2onnx", tmp_path / "tf2onnx", ignore=lambda *_: ["__pycache__", "tflite"]
        )
        text = (tmp_path / path).read_text()
        assert old in text
        (tmp_path / path).write_text(text.replace(old, new))
        return Choice(source=tmp_path).registry("tensorflow")

    return edit


def test_three_ops_that_an_old_release_lacks_are_named_at_once():
    graph = model(
        *(fed("image", 1, 8, 8, 3), fed("order", 2, dtype="int64"), vector("axis", 1), vector("size", 4, 4)),
        *(fed("boxes", 2, 4), node("flip", "ReverseV2", "image", "axis", T="float32")),
        node("inverse", "InvertPermutation", "order", T="int64"),
        node("crop", "CropAndResize", "flip", "boxes", "inverse", "size", T="float32"),
    )
    assert blockers(graph, release("1.5.1")) == dict.fromkeys(
        ("ReverseV2", "InvertPermutation", "CropAndResize"), "unsupported"
    )
    assert blockers(graph) == {}


def test_reversing_needs_a_constant_axis():
    (finding,) = report(reverse(fed("axis", 1, dtype="int32"), 2, 2)).findings
    assert (finding.op, finding.kind, finding.status) == ("ReverseV2", "constraint", "violated")
    assert finding.message == "input `axis` must be a constant"
    assert "get_tensor_value" in SourceTree(site_packages("tf2onnx")).text(TENSOR).split("\n")[finding.source.line - 1]


def test_reversing_a_vector_converts_with_1_8_5_but_does_not_run():
    # Seen with tf2onnx 1.8.5, TensorFlow 2.4.4 and onnxruntime 1.8.1: a Gather reads past the shape.
    old = report(reverse(vector("axis", 0), 4), release("1.8.5"), opset=13)
    assert old.verdict == "clear"
    assert [(f.op, f.kind, f.status) for f in old.findings] == [("ReverseV2", "runtime", "violated")]
    assert report(reverse(vector("axis", 0), 2, 3), release("1.8.5"), opset=13).findings == ()
    assert report(reverse(vector("axis", 0), 4), opset=13).findings == ()


def test_a_guard_that_is_added_changes_the_verdict(edited):
    line = "        needs_squeeze = False\n        if input_rank == 1"
    registry = edited(TENSOR, line, f'        utils.make_sure(input_rank < 3, "too deep")\n{line}')
    assert blockers(reverse(vector("axis", 0), 2, 2, 2), registry) == {"ReverseV2": "constraint"}
    assert blockers(reverse(vector("axis", 0), 2, 2), registry) == blockers(reverse(vector("axis", 0), 2, 2, 2)) == {}


def test_a_guard_that_is_removed_changes_the_verdict(edited):
    graph = model(fed("x", 2, 2), fed("order", 2, dtype="int32"), node("y", "Transpose", "x", "order", T="float32"))
    registry = edited(TENSOR, """utils.make_sure(False, "perm can't be dynamic in ONNX")""", "pass")
    assert (blockers(graph), blockers(graph, registry)) == ({"Transpose": "constraint"}, {})


def test_a_written_rule_ends_with_the_code_that_it_describes(edited):
    graph = model(fed("x", 4), fed("at", 1, dtype="int32"), node("y", "Slice", "x", "at", "at", T="float32"))
    registry = edited(TENSOR, "size_dtype = ctx.get_dtype(size)", "size_dtype = ctx.get_dtype(starts)")
    assert (blockers(graph, opset=9), blockers(graph, registry, opset=9)) == ({"Slice": "constraint"}, {})


def test_a_rewriter_applies_only_to_a_release_that_has_it():
    graph = model(
        fed("x", 2), vector("end", 1.0, dtype="float32"), node("y", "QuantizeAndDequantizeV2", "x", "end", "end")
    )
    assert blockers(graph) == {}
    assert blockers(graph, release("1.5.1")) == {"QuantizeAndDequantizeV2": "unsupported"}


def test_a_handler_that_only_raises_leaves_a_hole():
    handlers = [release().handler("ReverseSequence", opset) for opset in (7, 8, 9, 10)]
    assert [handler and handler.since for handler in handlers] == [None, 8, None, 10]


def test_the_tables_of_the_first_releases_are_read():
    registry = release("1.4.1")
    assert (registry.default_opset, registry.max_opset) == (7, 9)
    assert [(h.since, h.target_op) for h in registry.handlers["RealDiv"]] == [(4, "Div"), (7, "Div")]
    graph = model(fed("x", 2, 2), fed("axis", dtype="int32"), node("y", "ArgMax", "x", "axis", T="float32"))
    assert blockers(graph, registry) == {"ArgMax": "constraint"}


def test_a_source_without_handlers_is_an_error(tmp_path):
    (tmp_path / "tf2onnx").mkdir()
    (tmp_path / "tf2onnx" / "tfonnx.py").write_text("")
    with pytest.raises(RegistryError, match="no handlers"):
        read_registries(SourceTree(tmp_path))
