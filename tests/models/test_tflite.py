import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.graph import FunctionRef, Model, Unreadable
from bot.models import limits
from bot.models.files import read_stream
from bot.models.tflite import schema
from bot.models.tflite.decoding import decode
from bot.models.tflite.encoding import encode
from bot.strip.ledger import without_weights
from tests.models.samples import read, read_one, tarred, zipped
from tests.models.tflite_files import LiteFile, varied

VARIED = varied().content()
BROKEN = "This TensorFlow Lite model is truncated or damaged;"


def test_ops_options_and_subgraphs_are_read():
    model = read_one(VARIED)
    convolution, reshape, custom, flex, branch = model.graph.nodes
    assert (model.format, model.graph.inputs, model.graph.outputs) == ("tflite", ("x", "flag"), ("if_4",))
    assert [node.op for node in model.walk()] == [
        *("TFL_CONV_2D", "TFL_RESHAPE", "TFL_Mystery", "CheckNumerics", "TFL_IF", "TFL_GELU")
    ]
    assert (convolution.attrs["padding"], convolution.attrs["dilation_w_factor"]) == (
        "SAME",
        1,
    )  # the schema's defaults
    assert model.graph.tensors[reshape.inputs[1]].values == (-1,)
    assert model.graph.tensors["weights"].traits == (("scales", 2),)
    assert (custom.inputs[1], custom.attrs) == ("", {"gain": 77.25, "key": "hunter2"})
    assert flex.attrs == {"T": "float32", "message": "hunter2"}
    assert branch.attrs["then_subgraph_index"] == FunctionRef("body")


def test_signatures_name_the_tensors_of_their_own_subgraph():
    ends = {"inputs": [{"name": "in", "tensor_index": 0}], "outputs": [{"name": "out", "tensor_index": 1}]}
    content = encode(varied().record | {"signature_defs": [{"signature_key": "side", "subgraph_index": 1, **ends}]})
    assert read_one(content).signatures == {"side": ({"in": "arg"}, {"out": "gelu_0"})}


@pytest.mark.parametrize(
    ("code", "op"),
    [
        ({"deprecated_builtin_code": 19}, "TFL_RELU"),  # as before there was a wider field
        ({"deprecated_builtin_code": 127, "builtin_code": 150}, "TFL_GELU"),
        ({"deprecated_builtin_code": 127, "builtin_code": 999}, "TFL_BUILTIN_999"),
    ],
)
def test_an_op_code_is_read_from_either_field(code, op):
    main = LiteFile().subgraph()
    record = main.returns(main.op("ABS", [main.input("x", [1])], [1])).record
    assert read_one(encode(record | {"operator_codes": [code]})).graph.nodes[0].op == op


def test_missing_and_repeated_names_become_distinct():
    main = LiteFile().subgraph()
    inputs = [main.input(name, [1]) for name in ("x", "x", "")]
    model = read_one(main.returns(main.op("ADD_N", inputs, [1])).content())
    assert model.graph.nodes[0].inputs == ("x", "x#1", "#2")


class Counting(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


def test_weights_are_never_read():
    main = LiteFile().subgraph()
    weights = main.constant("weights", range(2_000_000))
    file = Counting(main.returns(main.op("ADD", [main.input("x", [1], "int32"), weights], [2_000_000])).content())
    (model,) = read_stream(file, "m")
    assert model.graph.tensors["weights"][:4] == ("int32", (2_000_000,), True, None)
    assert file.bytes_read < 50_000


def test_a_constant_after_the_flatbuffer_is_read_from_there():
    file = varied()
    file.buffers[3] = {"offset": 8192, "size": 4}
    content = file.content().ljust(8192, b"\0") + struct.pack("<i", 32)
    assert read_one(content).graph.tensors["shape"].values == (32,)
    assert read_one(content[:-1]).error.startswith(BROKEN)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_packed_and_renamed_file_reads_the_same(pack):
    (model,) = read(pack({"model.txt": VARIED, "labels.txt": b"cat\n"}))
    assert model.proto == read_one(VARIED).proto


def test_a_file_that_is_cut_anywhere_gets_one_sentence():
    padding = 4  # a file may end in the zeros after a string
    assert all(read_one(VARIED[:size]).error.startswith(BROKEN) for size in range(8, len(VARIED) - padding, 7))


def test_tables_that_share_one_large_part_are_refused():
    main = LiteFile().subgraph()
    record = main.returns(main.op("ABS", [main.input("x" * 5000, [1])], [1])).record
    content = bytearray(encode(record | {"subgraphs": [main.record, *[{}] * 200]}))
    start = content.index(struct.pack("<I", 201)) + 4
    (first,) = struct.unpack_from("<I", content, start)
    assert isinstance(read_one(bytes(content)), Model)
    struct.pack_into("<201I", content, start, *range(first, first - 4 * 201, -4))
    assert read_one(bytes(content)).error.startswith(BROKEN)


@pytest.mark.parametrize("limit", ["MAX_NODES", "MAX_PARTS", "MAX_GRAPH_BYTES"])
def test_the_limits_hold(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 4)
    assert "past the limit" in read_one(VARIED).error


def values_of(field):
    if field.members:
        single = st.sampled_from(field.members)
    elif field.number in ("bool", "float32"):
        single = {"bool": st.booleans(), "float32": st.floats(width=32, allow_nan=False)}[field.number]
    elif field.number:
        flags = schema.NUMBER_FLAGS[field.number]
        single = st.integers(flags.min_val, flags.max_val)
    elif field.type == "string":
        single = st.text(max_size=8)
    else:
        single = records(field.type)
    if not field.is_vector:
        return single
    return st.binary(max_size=40) if field.number == "uint8" else st.lists(single, max_size=3)


@st.composite
def records(draw, table):
    record = {}
    for field in schema.fields(table):
        if field.is_union and record.get(f"{field.name}_type", "NONE") != "NONE":
            record[field.name] = draw(records(record[f"{field.name}_type"]))
        elif not field.is_union and (table, field.name) != ("Buffer", "offset") and draw(st.booleans()):
            record[field.name] = draw(values_of(field))
    return record


@given(records(schema.ROOT))
def test_any_record_of_the_schema_survives_encoding(record):
    content = encode(record)
    assert decode(content) == record
    assert isinstance(read_one(content), Model | Unreadable)


@given(st.dictionaries(st.integers(8, len(VARIED) - 1), st.integers(0, 255), min_size=1, max_size=4))
def test_changed_bytes_give_a_model_that_strips_or_a_sentence(changes):
    result = read_one(bytes(changes.get(place, byte) for place, byte in enumerate(VARIED)))
    if isinstance(result, Unreadable):
        assert result.error.startswith("This TensorFlow Lite model ")
    else:
        copy = read_one(without_weights(result)[0])
        assert [node.op for node in copy.walk()] == [node.op for node in result.walk()]


def test_a_stripped_copy_keeps_the_graph_and_no_weight():
    content = encode(varied().record | {"description": "hunter2", "metadata": [{"name": "hunter2", "buffer": 1}]})
    secrets = (b"hunter2", b"MMMM", *(struct.pack("<f", number) for number in (77, 77.25, 0.375)))
    stripped, _ = without_weights(read_one(content))
    assert [(secret in content, secret in stripped) for secret in secrets] == [(True, False)] * len(secrets)
    original, copy = read_one(content).graph, read_one(stripped).graph
    assert copy.tensors["shape"].values == (-1,)
    assert copy.nodes[0].attrs == original.nodes[0].attrs
    assert [tensor._replace(values=None) for tensor in copy.tensors.values()] == [
        tensor._replace(values=None) for tensor in original.tensors.values()
    ]
