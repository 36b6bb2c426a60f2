"""Marked weights and texts, planted in every place and encoding, must not reach the output."""

import struct
import zipfile

import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st

from bot.strip import strip
from bot.strip.ledger import without_weights
from tests.models.samples import binary, field, message, read_one, varint

NUMBER, TEXT, WORD = 0x2F5A41, b"/home/alice/secret", b"codeword"
MARKS = [TEXT, WORD, varint(NUMBER), *(struct.pack(code, NUMBER) for code in ("<i", "<f", "<d"))]
COUNTS = st.sampled_from([None, 1, 2, 4, 128, 129, 3000])  # None: a scalar
UNKNOWN_FIELD = field(1000, TEXT)

# The dtype's number, the field, and one element.
ONNX_ENCODINGS = [
    *[(1, "float_data", float(NUMBER)), (11, "double_data", float(NUMBER)), (8, "string_data", TEXT)],
    *[(6, "int32_data", NUMBER), (7, "int64_data", NUMBER), (13, "uint64_data", NUMBER)],
    *[(1, "raw_data", struct.pack("<f", NUMBER)), (7, "raw_data", struct.pack("<q", NUMBER))],
]
TENSORFLOW_ENCODINGS = [
    *[(1, "float_val", float(NUMBER)), (2, "double_val", float(NUMBER)), (7, "string_val", TEXT)],
    *[(3, "int_val", NUMBER), (9, "int64_val", NUMBER), (22, "uint32_val", NUMBER), (19, "half_val", NUMBER)],
    *[(8, "scomplex_val", float(NUMBER)), (21, "variant_val", {"metadata": TEXT}), (24, "float8_val", TEXT)],
    *[(1, "tensor_content", struct.pack("<f", NUMBER)), (3, "tensor_content", struct.pack("<i", NUMBER))],
]


def elements(name, element, count):
    return {name: (element if name in ("raw_data", "tensor_content", "float8_val") else [element]) * (count or 1)}


def assert_clean(data):
    assert any(mark in data for mark in MARKS)
    output = without_weights(read_one(data))[0]
    assert [mark for mark in MARKS if mark in output] == []
    assert read_one(output).graph.nodes


@given(
    st.sampled_from(ONNX_ENCODINGS),
    COUNTS,
    st.sampled_from(["main", "subgraph", "function", "training"]),
    st.sampled_from(["initializer", "sparse initializer", "t", "tensors", "sparse_tensor", "default"]),
    st.sampled_from(["MatMul x w", "Add x w", "Conv x x w", "Gather w x", "PRelu x w", "Private x w", "Identity w"]),
)
def test_onnx_weights(encoding, count, scope, place, use):
    dtype, name, element = encoding
    tensor = {"name": "secret", "data_type": dtype, "dims": [count] if count else [], **elements(name, element, count)}
    sparse = {"values": tensor, "indices": {"data_type": 7, "dims": [1], "int64_data": [NUMBER]}, "dims": [9]}
    model = message("onnx")
    graph = {"subgraph": model.graph.node[1].attribute[0].g, "training": model.training_info.add().algorithm}.get(
        scope, model.graph
    )
    nodes = model.functions[0].node if scope == "function" else graph.node
    if place == "initializer":
        graph.initializer.add(**tensor)
    elif place == "sparse initializer":
        graph.sparse_initializer.add(**sparse)
    elif place == "default":
        model.functions[0].attribute_proto.add(name="table", t=tensor)
    else:
        value = {"t": tensor, "tensors": [tensor], "sparse_tensor": sparse}[place]
        nodes.add(op_type="Constant", output=["secret"], attribute=[{"name": "value", place: value}])
    op, *inputs = use.replace(" w", " secret").split()
    nodes.add(op_type=op, input=inputs, output=["used"])
    assert_clean(model.SerializeToString())


@given(
    st.sampled_from([("floats", float(NUMBER)), ("ints", NUMBER), ("strings", TEXT)]),
    COUNTS,
    st.sampled_from([("Constant", ""), ("LinearClassifier", "ai.onnx.ml"), ("TfIdfVectorizer", ""), ("Own", "own")]),
)
def test_onnx_weights_in_lists(encoding, count, op):
    model = message("onnx")
    attribute = {"name": f"value_{encoding[0]}", **elements(*encoding, count)}
    model.graph.node.add(op_type=op[0], domain=op[1], output=["secret"], attribute=[attribute])
    assert_clean(model.SerializeToString())


@given(
    st.sampled_from(TENSORFLOW_ENCODINGS),
    COUNTS,
    st.sampled_from(["main", "function", "attribute", "list", "default input", "object graph", "other meta graph"]),
    st.sampled_from(["MatMul x w", "BiasAdd x w", "Mul x w", "GatherV2 w x x", "AssignVariableOp x w", "Private w"]),
    st.booleans(),
)
def test_tensorflow_weights(encoding, count, place, use, as_text):
    dtype, name, element = encoding
    model = message("saved_model")
    meta = model.meta_graphs.add() if place == "other meta graph" else model.meta_graphs[0]
    nodes = meta.graph_def.library.function[0].node_def if place == "function" else meta.graph_def.node
    op, *inputs = use.split()
    user = nodes.add(name="user", op=op, input=inputs)
    if place == "attribute":
        tensor = user.attr["table"].tensor
    elif place == "list":
        tensor = user.attr["tables"].list.tensor.add()
    elif place == "default input":
        tensor = meta.signature_def["serving_default"].defaults["x"]
    elif place == "object graph":
        tensor = meta.object_graph_def.concrete_functions["f"].output_signature.tensor_value
    else:
        tensor = nodes.add(name="w", op="Const").attr["value"].tensor
    shape = {"dim": [{"size": count}] if count else []}
    tensor.CopyFrom(type(tensor)(dtype=dtype, tensor_shape=shape, **elements(name, element, count)))
    if as_text:
        output = without_weights(read_one(text_format.MessageToString(model).encode()))[0]
        assert [mark for mark in MARKS if mark in output] == []
    else:
        assert_clean(model.SerializeToString())


def test_onnx_texts():
    model, text = message("onnx"), TEXT.decode()
    graph, function = model.graph, model.functions[0]
    model.producer_name = model.domain = graph.node[0].attribute[0].doc_string = graph.input[0].type.denotation = text
    graph.node[1].attribute.add(name="ep_cache_context", s=TEXT)
    graph.initializer.add(name="e", data_location=1, external_data=[{"key": "location", "value": text}])
    for part in (model, graph, graph.node[0], graph.initializer[0], graph.input[0], function, function.node[0]):
        part.doc_string = text
        part.metadata_props.add(key="stack_trace", value=text)
        part.MergeFromString(UNKNOWN_FIELD)
    assert_clean(model.SerializeToString())


def test_tensorflow_texts_and_what_hides_behind_a_kept_value():
    model, text = message("saved_model"), TEXT.decode()
    meta = model.meta_graphs[0]
    node, function = meta.graph_def.node[1], meta.graph_def.library.function[0]
    node.device = function.signature.description = meta.saver_def.filename_tensor_name = text
    node.experimental_debug_info.original_node_names.append(text)
    node.attr["_class"].list.s.append(TEXT)
    node.attr["shared_name"].s = function.attr["_implements"].s = function.arg_attr[0].attr["_user"].s = TEXT
    meta.graph_def.node[2].attr["f"].func.attr["path"].s = TEXT
    meta.graph_def.debug_info.files.append(text)
    meta.asset_file_def.add(filename=text)
    meta.collection_def["variables"].bytes_list.value.append(TEXT)
    meta.object_graph_def.nodes.add().user_object.metadata = text
    axis = node.attr["value"].tensor
    axis.int_val.append(NUMBER)
    axis.float_val.append(NUMBER)
    for part in (model, meta, node, axis, axis.tensor_shape, node.attr["dtype"], function):
        part.MergeFromString(UNKNOWN_FIELD)
    assert_clean(model.SerializeToString())


@pytest.mark.parametrize("name", ["variables/variables.data-00000-of-00001", "assets/vocabulary.txt"])
def test_files_beside_the_graph_stay_behind(name, tmp_path):
    (tmp_path / "net" / name).parent.mkdir(parents=True)
    (tmp_path / "net" / name).write_bytes(TEXT)
    (tmp_path / "net/saved_model.pb").write_bytes(binary("saved_model"))
    strip(tmp_path / "net", tmp_path / "out.zip")
    assert zipfile.ZipFile(tmp_path / "out.zip").namelist() == ["saved_model/saved_model.pb"]


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("FakeQuantWithMinMaxVarsPerChannel", "x w w"),
        ("ClipByValue", "x w w"),
        ("UniformQuantize", "x w w"),
        ("GatherV2", "x w axis"),
        ("ResourceGather", "x w"),
        ("StatelessRandomUniform", "axis w"),
        ("InTopKV2", "x w axis"),
    ],
)
def test_tensorflow_operands_that_are_no_settings(op, inputs):
    graph = message("graphdef")
    graph.node.add(name="user", op=op, input=inputs.split())
    tensor = graph.node.add(name="w", op="Const").attr["value"].tensor
    tensor.CopyFrom(type(tensor)(dtype=3, tensor_shape={"dim": [{"size": 2}]}, int_val=[NUMBER, NUMBER]))
    assert_clean(graph.SerializeToString())


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("MatMulNBits", "x x secret"), ("GatherBlockQuantized", "x x secret"), ("EmbedLayerNormalization", "secret")],
)
def test_onnxruntime_operands_that_are_no_settings(op, inputs):
    model = message("onnx")
    model.graph.initializer.add(name="secret", data_type=1, dims=[2], float_data=[NUMBER, NUMBER])
    model.graph.node.add(op_type=op, domain="com.microsoft", input=inputs.split(), output=["used"])
    assert_clean(model.SerializeToString())


@pytest.mark.parametrize(
    ("op", "name", "value"),
    [
        ("StringToHashBucketStrong", "key", f"list {{ i: {NUMBER} i: 7 }}"),
        ("SparseCross", "hash_key", f"i: {NUMBER}"),
        ("RandomUniform", "seed2", f"i: {NUMBER}"),
        ("StaticRegexFullMatch", "pattern", 's: "codeword"'),
        ("HashTableV2", "shared_name", 's: "codeword"'),
        ("ParseSingleExample", "dense_keys", 'list { s: "codeword" }'),
        ("Relu", "strides", f"list {{ i: {NUMBER} }}"),
        *[("Private", name, f"list {{ f: {NUMBER} }}") for name in ("scales", "min", "max", "start")],
        ("Private", "gain", f"f: {NUMBER}"),
        ("Private", "equation", 's: "codeword"'),
    ],
)
def test_tensorflow_attributes_that_are_no_settings(op, name, value):
    graph = message("graphdef")
    text_format.Parse(value, graph.node.add(name="user", op=op).attr[name])
    assert_clean(graph.SerializeToString())


@pytest.mark.parametrize(
    ("op", "domain", "attribute"),
    [
        ("RegexFullMatch", "", {"name": "pattern", "s": WORD}),
        ("StringSplit", "", {"name": "delimiter", "s": WORD}),
        ("Tokenizer", "com.microsoft", {"name": "tokenexp", "s": WORD}),
        ("Binarizer", "ai.onnx.ml", {"name": "threshold", "f": NUMBER}),
        ("Upsample", "own", {"name": "scales", "floats": [NUMBER]}),
        ("Private", "own", {"name": "max", "f": NUMBER}),
    ],
)
def test_onnx_attributes_that_are_no_settings(op, domain, attribute):
    model = message("onnx")
    model.graph.node.add(op_type=op, domain=domain, output=["used"], attribute=[attribute])
    assert_clean(model.SerializeToString())
