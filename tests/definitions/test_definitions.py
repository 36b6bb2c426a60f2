import shutil
import subprocess
import sys

import onnx
import pytest

from bot.core.graph import Tensor
from bot.definitions import FRAMEWORKS, definition, op_names, versions
from tests.support import ROOT


def attribute(op, name):
    return next(attribute for attribute in op.attributes if attribute.name == name)


def test_tensorflow_signature():
    reverse = definition("tensorflow", "ReverseV2")
    assert [(a.name, a.type_name) for a in reverse.inputs] == [("tensor", "T"), ("axis", "Tidx")]
    assert reverse.inputs[1].dtypes == ("int32", "int64")
    assert attribute(reverse, "Tidx").default == "int32"
    assert definition("tensorflow", "ConcatV2").inputs[0].count_attr == "N"
    assert definition("tensorflow", "RandomUniform").stateful


def test_defaults_have_the_form_of_a_nodes_attributes():
    assert attribute(definition("tensorflow", "MatMul"), "transpose_a").default is False
    assert attribute(definition("tensorflow", "Conv2D"), "dilations").default == [1, 1, 1, 1]
    assert attribute(definition("tensorflow", "Placeholder"), "shape").default is None
    colour = attribute(definition("tensorflow", "ImageSummary"), "bad_color").default
    assert colour == Tensor("uint8", (4,), True, (255, 0, 0, 255))
    assert attribute(definition("onnx", "Softmax", 11), "axis").default == 1
    assert attribute(definition("onnx", "Softmax", 13), "axis").default == -1


def test_internal_ops_are_known_and_test_fixtures_are_not():
    assert {"_FusedMatMul", "_Arg", "RefSwitch", "Any"} <= op_names("tensorflow")
    assert not {"A", "None", "Simple", "Counter"} & op_names("tensorflow")


def test_onnx_opsets_and_domains():
    assert definition("onnx", "Resize", 12).since == 11
    assert definition("onnx", "Resize", 9) is None
    assert definition("onnx", "Gelu").domain == ""
    assert definition("onnx", "Gelu", domain="com.microsoft").attributes == ()
    assert definition("onnx", "FusedMatMul").domain == "com.microsoft"
    assert definition("onnx", "Relu", domain="private") is None
    assert definition("onnx", "Upsample").deprecated


def test_agrees_with_the_installed_onnx():
    snapshot_opset = max(v.since for op in op_names("onnx") for v in versions("onnx", op) if not v.domain)
    schemas = [
        s for s in onnx.defs.get_all_schemas_with_history() if not s.domain and s.since_version <= snapshot_opset
    ]
    assert len(schemas) > 400
    for schema in schemas:
        ours = definition("onnx", schema.name, schema.since_version, "")
        assert ours.since == schema.since_version
        assert [argument.name for argument in ours.inputs] == [parameter.name for parameter in schema.inputs]
        assert {a.name: a.required for a in ours.attributes} == {n: a.required for n, a in schema.attributes.items()}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_op_decodes(framework):
    assert all(definition(framework, op).name == op for op in op_names(framework))
    assert definition(framework, "NoSuchOp") is None


def test_an_older_library_cannot_rewrite_the_definitions(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    snapshot = tmp_path / "bot/definitions/onnx.tsv"
    snapshot.parent.mkdir(parents=True)
    newer = "# Generated from onnx 1.100.0 and onnxruntime 1.0.0\n"
    snapshot.write_text(newer)
    command = [sys.executable, tmp_path / "scripts/snapshot_definitions.py", "onnx"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, snapshot.read_text()) == (1, newer)
    assert "from a newer onnx" in done.stderr
