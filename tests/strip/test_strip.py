import zipfile

import pytest

from bot.converters.tf2onnx.loading import first_signature
from bot.core.graph import UNKNOWN_TENSOR, Tensor
from bot.models.files import read_path
from bot.strip.ledger import without_weights
from tests.models.samples import TEXTS, binary, message, read_one, zipped
from tests.support import optriage


def stripped(data):
    return read_one(without_weights(read_one(data))[0])


def onnx_values(nodes, constants):
    """The constants that keep their values, in a graph of `op(inputs) -> output` nodes with the input x."""
    proto = message("onnx", 'ir_version: 8 graph { input { name: "x" } } opset_import { version: 19 }')
    for op, inputs, output in nodes:
        proto.graph.node.add(op_type=op, input=inputs.split(), output=[output])
    for name, value in constants.items():
        items, dims = (value, [len(value)]) if isinstance(value, list) else ([value], [])
        is_float = isinstance(items[0], float)
        data = {"data_type": 1, "float_data": items} if is_float else {"data_type": 7, "int64_data": items}
        proto.graph.initializer.add(name=name, dims=dims, **data)
    return {name for name, tensor in stripped(proto.SerializeToString()).graph.tensors.items() if tensor.values}


@pytest.mark.parametrize(
    ("nodes", "constants", "kept"),
    [
        ([("Gather", "table row", "y")], {"table": [5, 6], "row": [-2]}, {"row"}),
        ([("Add", "x bias", "y")], {"bias": [5, 6]}, set()),
        ([("Add", "a b", "s"), ("Reshape", "x s", "y")], {"a": [5], "b": [6]}, {"a", "b"}),
        ([("Add", "x b", "s"), ("Reshape", "x s", "y")], {"b": [6]}, set()),
        ([("Shape", "x", "s"), ("Add", "s b", "t"), ("Reshape", "x t", "y")], {"b": [6]}, {"b"}),
        ([("Shape", "w", "s"), ("Reshape", "x s", "y")], {"w": [5, 6]}, set()),
        ([("Resize", "x roi scales", "y")], {"roi": [0.25] * 9, "scales": [1.0, 2.5]}, {"scales"}),
        ([("Clip", "x low", "y"), ("PRelu", "y slope", "z")], {"low": 0.25, "slope": 0.25}, {"low"}),
        ([("Mul", "x half", "y"), ("Mul", "y gain", "z")], {"half": 0.5, "gain": 0.37}, {"half"}),
        ([("QLinearConv", "x x x x x x x x bias", "y")], {"bias": [5]}, set()),
        ([("DequantizeLinear", "w scale", "y")], {"w": [5], "scale": 0.25}, {"scale"}),
        ([("DequantizeLinear", "w scale", "y")], {"w": [5, 6], "scale": [0.25, 0.75]}, set()),
        ([("ConstantOfShape", "dims", "y")], {"dims": [5, 6]}, {"dims"}),
        ([("Private", "x k", "y")], {"k": [5]}, set()),
        ([("Private", "k", "s"), ("Reshape", "x s", "y")], {"k": [5]}, set()),
        ([("Gather", "x ids", "y")], {"ids": [101, 2054, 102]}, set()),
        ([("Gather", "x id", "y")], {"id": 2054}, set()),
        ([("Shape", "x", "s"), ("Gather", "s at", "t"), ("Reshape", "x t", "y")], {"at": [2, 3]}, {"at"}),
        ([("Equal", "ids pad", "mask"), ("Where", "mask x x", "y")], {"ids": [101, 102], "pad": 9}, set()),
        ([("ReduceSum", "ids", "count"), ("Tile", "x count", "y")], {"ids": [101, 102]}, set()),
        ([("Pow", "x powers", "y"), ("Pow", "y power", "z")], {"powers": [0.7, 1.3], "power": 1.5}, {"power"}),
    ],
)
def test_only_settings_keep_their_values(nodes, constants, kept):
    assert onnx_values(nodes, constants) == kept


@pytest.mark.parametrize("model_format", TEXTS)
def test_the_graph_survives_and_settings_are_followed_into_bodies(model_format):
    before, after = read_one(binary(model_format)), stripped(binary(model_format))
    assert (after.format, after.signatures, after.opsets) == (before.format, before.signatures, before.opsets)
    assert [(node.op, node.inputs) for node in after.walk()] == [(node.op, node.inputs) for node in before.walk()]
    removed = {"w": Tensor("float32", (2,), True, None)} if model_format == "onnx" else {}
    assert after.graph.tensors == before.graph.tensors | removed


def test_removed_values_are_unknown_not_zero_or_absent():
    graph = message("graphdef")
    graph.node[2].op = "Bucketize"
    del graph.node[2].attr["f"], graph.node[2].input[1]
    graph.node[2].attr["boundaries"].list.f.extend([0.25, 0.75])
    after = stripped(graph.SerializeToString()).graph
    assert after.tensors["axis:0"] == Tensor("int32", (1,), True, None)
    assert after.nodes[2].attrs["boundaries"] == UNKNOWN_TENSOR


def test_the_command_says_what_it_kept(tmp_path):
    members = {
        "alice/net.onnx": binary("onnx"),
        "bob/net.onnx": binary("onnx"),
        "s/saved_model.pb": binary("saved_model"),
    }
    (tmp_path / "all.zip").write_bytes(zipped(members))
    done = optriage("strip", "all.zip", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.startswith(
        "net.onnx: removed 1 weight.\n  Kept the values of 1 constant:\n    int64[2] [2, -1]  shape\nnet_2.onnx:"
    )
    output = tmp_path / "all.stripped.zip"
    assert zipfile.ZipFile(output).namelist() == ["net.onnx", "net_2.onnx", "saved_model/saved_model.pb"]
    assert [model.format for model in read_path(output)] == ["onnx", "onnx", "saved_model"]


@pytest.mark.parametrize(("model", "output"), [("in/a.zip", "in/a.zip"), ("in/a.zip", "link.zip"), ("in", "in/a.zip")])
def test_the_input_is_never_overwritten(model, output, tmp_path):
    content = zipped({"net.onnx": binary("onnx")})
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.zip").write_bytes(content)
    (tmp_path / "link.zip").symlink_to("in/a.zip")
    done = optriage("strip", model, "--output", output, cwd=tmp_path)
    assert (done.returncode, "overwrite the input" in done.stderr) == (2, True)
    assert (tmp_path / "in/a.zip").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "output", "cause"),
    [
        (b"", "out.zip", "is empty"),
        (binary("onnx"), "absent/out.zip", "cannot write"),
        (b"", "net.data", "end in .zip"),
    ],
    ids=["input", "folder", "name"],
)
def test_a_failure_names_its_cause_and_writes_nothing(content, output, cause, tmp_path):
    (tmp_path / "net.onnx").write_bytes(content)
    done = optriage("strip", "net.onnx", "--output", output, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]


def test_an_existing_output_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "net.onnx").write_bytes(binary("onnx"))
    output = tmp_path / "net.stripped.zip"
    output.write_bytes(b"earlier")
    done = optriage("strip", "net.onnx", cwd=tmp_path)
    assert (done.returncode, "--force" in done.stderr, output.read_bytes()) == (2, True, b"earlier")
    assert optriage("strip", "net.onnx", "--force", cwd=tmp_path).returncode == 0
    assert zipfile.ZipFile(output).namelist() == ["net.onnx"]


def test_the_signature_that_was_saved_first_stays_first():
    model = message("saved_model")
    meta = model.meta_graphs[0]
    meta.signature_def["train"].CopyFrom(meta.signature_def["serving_default"])
    children = [{"local_name": "train"}, {"local_name": "serving_default"}]
    meta.object_graph_def.nodes.add(user_object={"identifier": "signature_map"}, children=children)
    assert first_signature(stripped(model.SerializeToString())) == "train"
