"""TensorFlow Lite files. The real converter gives each case's verdict."""

import json
from functools import partial

import pytest

from bot import scan
from bot.catalog.choice import Choice
from bot.catalog.registry_file import to_json
from bot.explain import explain_name
from bot.strip import strip
from conformance import scoring
from conformance.labelling import judge
from conformance.suite import read_rows
from tests.models.tflite_files import LiteFile, convolution
from tests.support import SHARED, needs_shared

IMAGES = [1, 4, 4, 2]


def convolved(main, **options):
    return main.returns(convolution(main, main.input("x", IMAGES), **options))


def transposed(main, is_fed):
    order = main.input("order", [2], "int32") if is_fed else main.constant("order", [1, 0])
    return main.returns(main.op("TRANSPOSE", [main.input("x", [2, 3]), order], [3, 2]))


def single(main, op, shape=(2,), dtype="float32"):
    return main.returns(main.op(op, [main.input("x", [2])], shape, dtype))


def flex(main, op):
    return main.returns(main.flex(op, [main.input("x", [2])], [2], T={"type": 1}))


def beside_the_output(main, op, shape=(2,)):
    main.op(op, [main.input("x", [2])], shape)
    return main.returns(main.op("ABS", [0], [2]))


def branching(main, op):
    single(main.file.subgraph("then"), op)
    single(main.file.subgraph("else"), "NEG")
    branches = "IfOptions", {"then_subgraph_index": 1, "else_subgraph_index": 2}
    inputs = [main.input("flag", [], "bool"), main.input("y", [2])]
    return main.returns(main.op("IF", inputs, [2], options=branches))


def stored_outside(main):
    convolved(main).buffers[1] = {"offset": 16, "size": 16}
    return main.file


def of_halved_floats(main):
    return main.returns(main.op("CAST", [main.input("x", [2], "bfloat16")], [2]))


# Each with its opset, and the ops that block.
CASES = {
    "fused relu6": (partial(convolved, activation="RELU6"), 15, []),
    "fused clip": (partial(convolved, activation="RELU_N1_TO_1"), 15, ["TFL_CONV_2D"]),
    "one scale": (partial(convolved, dtype="int8", scales=1), 12, []),
    "a scale for each channel": (partial(convolved, dtype="int8", scales=2), 13, []),
    "a scale for each channel, too early": (partial(convolved, dtype="int8", scales=2), 12, ["TFL_DEQUANTIZE"]),
    "constant order": (partial(transposed, is_fed=False), 15, []),
    "fed order": (partial(transposed, is_fed=True), 15, ["TFL_TRANSPOSE"]),
    "opset of the TensorFlow op": (partial(single, op="HARD_SWISH"), 13, ["TFL_HARD_SWISH"]),
    "no TensorFlow handler": (partial(single, op="RANK", shape=(), dtype="int32"), 15, ["TFL_RANK"]),
    "custom": (partial(single, op="Mystery"), 15, ["TFL_Mystery"]),
    "flex": (partial(flex, op="Erf"), 15, []),
    "flex without a handler": (partial(flex, op="Lgamma"), 15, ["Lgamma"]),
    "unused": (partial(beside_the_output, op="GELU"), 15, []),
    "unused, without a result": (partial(beside_the_output, op="CALL_ONCE", shape=None), 15, ["TFL_CALL_ONCE"]),
    "unused, not in its schema": (partial(beside_the_output, op="STABLEHLO_ABS"), 15, ["TFL_STABLEHLO_ABS"]),
    "a branch": (partial(branching, op="ABS"), 15, []),
    "in a branch": (partial(branching, op="GELU"), 15, ["TFL_GELU"]),
    "weights after the flatbuffer": (stored_outside, 15, ["TFL_CONV_2D"]),
    "unknown type": (of_halved_floats, 15, ["TFL_CAST"]),
}


def written(folder, name):
    return CASES[name][0](LiteFile().subgraph()).write(folder / f"{list(CASES).index(name)}.tflite")


def blockers(path, **options):
    return sorted({finding.op for finding in scan(path, **options).models[0].blockers})


@pytest.mark.parametrize("name", CASES)
def test_a_model_and_its_stripped_copy_get_their_blockers(tmp_path, name):
    _, opset, ops = CASES[name]
    path = written(tmp_path, name)
    strip(path, tmp_path / "copy.zip")
    assert blockers(path, opset=opset) == blockers(tmp_path / "copy.zip", opset=opset) == ops


def test_the_real_converter_agrees(tmp_path):
    cases = [{"file": written(tmp_path, name).name, "opset": opset} for name, (_, opset, _) in CASES.items()]
    for (name, (_, _, ops)), label in zip(CASES.items(), judge("tf2onnx", tmp_path, cases), strict=True):
        assert label["outcome"] == ("blocked" if ops else "converts"), (name, label)
        assert label["blockers"] in (ops, []), name  # a failure to load names no op


def test_a_custom_op_is_called_custom(tmp_path):
    (finding,) = scan(written(tmp_path, "custom")).models[0].findings
    assert finding.message == "no handler; it is a custom op, which TensorFlow Lite does not define"
    assert "`--custom-ops TFL_Mystery:DOMAIN`" in finding.advice


def test_the_command_for_a_higher_opset_takes_the_file(tmp_path):
    (fix,) = scan(written(tmp_path, "a scale for each channel, too early"), opset=12).models[0].fixes
    assert fix.command == "python -m tf2onnx.convert --tflite MODEL.tflite --opset 13 --output model.onnx"


def test_a_blocker_after_the_network_can_be_cut_off(tmp_path):
    main = LiteFile().subgraph()
    path = main.returns(main.op("GELU", [convolution(main, main.input("x", IMAGES))], IMAGES)).write(tmp_path / "m")
    (fix,) = scan(path).models[0].fixes
    assert "--outputs conv_2d_0 " in fix.command
    assert blockers(path, outputs=["conv_2d_0"]) == []


def test_a_subgraph_that_is_never_called_does_not_block(tmp_path):
    file = single(LiteFile().subgraph(), "ABS")
    single(file.subgraph("other signature"), "GELU")
    (finding,) = scan(file.write(tmp_path / "m")).models[0].findings
    assert (finding.op, finding.status) == ("TFL_GELU", "unchecked")


def test_explain_follows_an_op_to_its_tensorflow_handler():
    (explanation,) = explain_name("tfl_transpose", Choice("tf2onnx").registries())
    (constraint,) = explanation.constraints
    assert (explanation.handler.via, constraint.text) == ("Transpose", "input `perm` must be a constant")
    assert constraint.guard.source.path == "tf2onnx/onnx_opset/tensor.py"


def test_a_registry_file_from_before_the_loader_was_read_says_so(tmp_path):
    document = json.loads(to_json(Choice("tf2onnx").registry()))
    document["facts"] = {name: values for name, values in document["facts"].items() if "tflite" not in name}
    (tmp_path / "old.json").write_text(json.dumps(document))
    (report,) = scan(written(tmp_path, "in a branch"), registry=tmp_path / "old.json").models
    assert [finding.op for finding in report.blockers] == ["TFL_GELU"]
    assert any("Print it again" in note for note in report.notes)


def test_a_converter_without_such_handlers_says_so(tmp_path):
    (report,) = scan(written(tmp_path, "flex"), converter="tvm").models
    assert "this model is in TensorFlow Lite's format" in report.error


@needs_shared
def test_the_field_files_get_the_converters_verdicts():
    folder = SHARED / "field" / "tflite"
    labels = read_rows(folder / "labels.jsonl")
    for label in labels:
        named = scoring.optriage(folder / label["file"], label).blockers
        assert (bool(named), named >= set(label["blockers"])) == (label["outcome"] == "blocked", True), label["file"]
    assert labels
