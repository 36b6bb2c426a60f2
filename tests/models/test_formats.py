import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.graph import UNKNOWN_TENSOR, FunctionRef, Model, Signature, Tensor
from bot.models.files import read_path
from tests.models.samples import GRAPH_TEXT, META_GRAPH_TEXT, TEXTS, binary, field, message, read_one
from tests.support import SHARED, needs_shared


def outline(model):
    return model.format, [(node.name, node.op, node.inputs, node.outputs) for node in model.walk()], model.graph.tensors


@pytest.mark.parametrize("model_format", TEXTS)
def test_the_format_comes_from_the_content(model_format):
    assert read_one(binary(model_format), "renamed.txt").format == model_format


@pytest.mark.parametrize("model_format", TEXTS)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n# exported\n  " + text.replace("\n", "  \n\n"),
        lambda text: text.replace("\n", " "),
    ],
)
def test_text_reads_as_binary_however_it_was_saved(model_format, save):
    assert outline(read_one(save(TEXTS[model_format]).encode())) == outline(read_one(binary(model_format)))


def test_tensorflow_graph():
    model = read_one(binary("graphdef"))
    call = model.graph.nodes[2]
    assert (call.inputs, call.outputs, call.controls) == (("x:0", "axis:0"), ("call:0",), ("axis",))
    assert (call.attrs["f"], call.attrs["Tin"]) == (FunctionRef("flip"), ["float32", "int32"])
    assert model.graph.tensors == {
        "x:0": Tensor("float32", (None, 4), False),
        "axis:0": Tensor("int32", (1,), True, (-2,)),
    }
    flip = model.functions["flip"]
    assert (flip.inputs, flip.outputs, flip.nodes[0].inputs) == (("a:0", "b:0"), ("reverse:0",), ("a:0", "b:0"))
    assert flip.nodes[0].attrs["Tidx"] == "int32"  # the default, which the file omits


def test_output_arguments_in_a_function_become_indices():
    nodes = """
      node_def { name: "top" op: "TopKV2" input: "a" input: "b" }
      node_def { name: "parts" op: "Unpack" input: "a" attr { key: "num" value { i: 3 } } }
      node_def { name: "own" op: "Private" input: "top:indices:0" input: "parts:output:2" }
      node_def { name: "sum" op: "AddV2" input: "own:left:0" input: "own:right:0" }"""
    function = read_one(binary("graphdef", GRAPH_TEXT.replace("  ret {", nodes + " ret {"))).functions["flip"]
    assert [(node.inputs, node.outputs) for node in function.nodes[2:]] == [
        (("a:0",), ("parts:0", "parts:1", "parts:2")),
        (("top:1", "parts:2"), ("own:0", "own:1")),
        (("own:0", "own:1"), ("sum:0",)),
    ]


@pytest.mark.parametrize(("producer", "shape"), [(21, None), (22, ())])
def test_an_empty_placeholder_shape_was_once_unknown(producer, shape):
    text = GRAPH_TEXT.replace("dim { size: -1 } dim { size: 4 }", "").replace("2129", str(producer))
    assert read_one(text.encode()).graph.tensors["x:0"].shape == shape


def test_a_saved_model_is_read_as_served():
    training = 'meta_info_def { tags: "train" } graph_def { node { name: "step" op: "NoOp" } }'
    model = read_one(binary("saved_model", f"meta_graphs {{ {training} }} meta_graphs {{ {META_GRAPH_TEXT} }}"))
    assert model.signatures == {"serving_default": Signature({"x": "x:0"}, {"y": "call:0"})}
    assert [node.op for node in model.walk()] == ["Placeholder", "Const", "PartitionedCall", "ReverseV2"]


def test_onnx_model():
    model = read_one(binary("onnx"))
    assert sorted((node.op, node.name) for node in model.walk()) == [
        *[("Constant", "shape"), ("If", "branch"), ("Mul", "out"), ("Reshape", "t"), ("Scale", "e")]
    ]
    assert (model.opsets, list(model.functions)) == ({"": 17, "local": 1}, ["local:Scale"])
    assert model.graph.tensors == {
        "x": Tensor("float32", (None, 2), False),
        "c": Tensor("bool", (), False),
        "y": Tensor("float32"),
        "w": Tensor("float32", (2,), True, (1.25, 7.5)),
        "shape": Tensor("int64", (2,), True, (2, -1)),
    }


def test_an_initializer_that_is_also_an_input_is_constant():
    proto = message("onnx")
    proto.graph.input.add(name="w")
    graph = read_one(proto.SerializeToString()).graph
    assert "w" in graph.inputs
    assert graph.tensors["w"].constant


def test_onnx_names_need_not_be_utf8():
    assert (
        read_one(binary("onnx").replace(b"\x1a\x06branch", b"\x1a\x06br\xe4nch")).graph.nodes[1].name == "br\ufffdnch"
    )


def test_a_long_doc_string_does_not_hide_the_format():
    proto = message("onnx")
    proto.ClearField("producer_name")
    proto.doc_string = "about " * 5000
    assert read_one(proto.SerializeToString()).format == "onnx"


def test_fields_from_a_later_release_are_passed_over():
    assert outline(read_one(field(99, b"new") + binary("onnx") + field(98, bytes(9000)))) == outline(
        read_one(binary("onnx"))
    )


def test_a_huge_attribute_is_unknown_not_absent():
    proto = message("onnx")
    proto.graph.node[1].attribute.add(name="table", type=6, floats=[0.5] * 20_000)
    assert read_one(proto.SerializeToString()).graph.nodes[1].attrs["table"] == UNKNOWN_TENSOR


def test_external_data_outside_the_folder_is_never_opened(tmp_path):
    proto = message("onnx")
    location = [{"key": "location", "value": "../secret"}]
    proto.graph.initializer.add(name="k", data_type=7, dims=[1], data_location=1, external_data=location)
    (tmp_path / "secret").write_bytes(bytes(8))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/model.onnx").write_bytes(proto.SerializeToString())
    (model,) = read_path(tmp_path / "in/model.onnx")
    assert model.graph.tensors["k"] == Tensor("int64", (1,), True, None)
    assert "external data" in model.notes[0]


def test_no_framework_is_imported(tmp_path):
    for model_format in TEXTS:
        (tmp_path / model_format).write_bytes(binary(model_format))
    script = f"""
import pathlib, sys
from bot.models.files import read_path
print(len(list(read_path(pathlib.Path({str(tmp_path)!r})))), {{"tensorflow", "onnx", "numpy"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4 set()\n"


@given(st.sampled_from(list(TEXTS)), st.booleans(), st.data())
def test_any_damage_gives_a_model_or_a_sentence(model_format, as_text, data):
    content = bytearray(TEXTS[model_format].encode() if as_text else binary(model_format))
    start = data.draw(st.integers(0, len(content)))
    content[start : start + data.draw(st.integers(0, 20))] = data.draw(st.binary(max_size=8))
    result = read_one(bytes(content))
    assert isinstance(result, Model) or result.error.endswith(".")


@needs_shared
def test_the_whole_corpus_is_read():
    paths = [path for path in (SHARED / "corpus").rglob("*") if path.suffix in (".pb", ".pbtxt", ".onnx")]
    results = [result for path in paths if path.name != "fingerprint.pb" for result in read_path(path)]
    assert len(results) > 500
    assert [result for result in results if not isinstance(result, Model)] == []
