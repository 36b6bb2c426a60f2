"""`optriage scaffold`, on copies of tf2onnx."""

import ast
import json
import shutil
import subprocess

import pytest

from bot.catalog.choice import Choice
from bot.catalog.releases import release_source
from bot.converters.tf2onnx import CONVERTER
from bot.converters.tf2onnx.scaffold import draft
from bot.definitions import op_names
from bot.drafting.edits import Edits
from bot.scaffold import apply, has_working_handler, plan
from tests.scaffold.checkouts import add_workflow, assignments, contents, copy_tf2onnx
from tests.support import converter_python, optriage

TABLE = """\
### Domain: "" (default domain)
| Tensorflow Op | Convertible to ONNX Op Versions |
| ------------- | ------------------------------- |
| Abs | 1 ~ 18 |
| Cross | 1 ~ 12 |
| Where | 9 ~ 18 |
| ZerosLike | 1 ~ 18 |
### Domain: "com.microsoft"
| Xor | 1 |
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "support_status.md").write_text(TABLE)
    return copy_tf2onnx(tmp_path, tests=False)


def scaffold(op, root, *options):
    done = optriage("scaffold", op, "--source", root, "--format", "json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_recipe_is_written_and_verified_and_leaves_no_litter(root):
    before = contents(root)

    answer = scaffold("Cross", root, "--python", converter_python("tf2onnx"))

    assert (answer["op"], answer["result"], answer["verified"]) == ("Cross", "working", "passed")
    assert answer["files"] == ["tf2onnx/onnx_opset/math.py", "tests/test_cross.py", "support_status.md"]
    assert answer["test_command"].endswith("tests/test_cross.py::BackendTests::test_cross")
    assert {path for path, data in contents(root).items() if before.get(path) != data} == set(answer["files"])
    assert (root / "support_status.md").read_text() == TABLE.replace("1 ~ 12", "11 ~ 18")


def test_a_template_fails_its_test_and_never_counts_as_support(tmp_path):
    root = copy_tf2onnx(tmp_path, without=["CropAndResize"])
    (root / "support_status.md").write_text(TABLE)

    answer = scaffold("CropAndResize", root, "--python", converter_python("tf2onnx"))

    assert (answer["result"], answer["verified"]) == ("template", "failed")
    assert answer["reason"] == "NotImplementedError: The CropAndResize handler is only a template"
    assert answer["files"] == ["tf2onnx/onnx_opset/nn.py", "tests/test_backend.py"]
    assert not Choice(source=root).registry().supports("CropAndResize")
    again = plan("CropAndResize", root)
    assert (again.result, again.files, again.location.path) == ("template", [], "tf2onnx/onnx_opset/nn.py")


def test_a_second_scaffold_points_to_the_first(root):
    assert scaffold("xlogy", root)["verified"] == "not-run"
    before = contents(root)

    done = optriage("scaffold", "Xlogy", "--source", root)

    path, line = done.stdout.partition("already handled at `")[2].partition("`")[0].split(":")
    assert "class Xlogy" in "".join((root / path).read_text().splitlines()[int(line) - 6 : int(line)])
    assert (done.returncode, contents(root)) == (0, before)


def test_a_dry_run_prints_what_a_real_run_writes_in_a_crlf_checkout(root, tmp_path_factory, capsysbinary):
    from bot.cli import main

    for file in [*root.rglob("*.py"), root / "support_status.md"]:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    before = contents(root)
    patched = shutil.copytree(root, tmp_path_factory.mktemp("patched"), dirs_exist_ok=True)

    assert main(["scaffold", "ApproximateEqual", "--source", str(root), "--dry-run"]) == 0
    assert contents(root) == before
    subprocess.run(["git", "apply", "-"], input=capsysbinary.readouterr().out, cwd=patched, check=True)
    apply(planned := plan("ApproximateEqual", root))

    assert contents(patched) == contents(root)
    assert all(change.after.count(b"\n") == change.after.count(b"\r\n") for change in planned.changes)
    assert b"| Abs | 1 ~ 18 |\r\n| ApproximateEqual | 11 ~ 18 |\r\n" in (root / "support_status.md").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ReverseV22"], "Did you mean `ReverseV2`"),
        (["tf.math.xlogy"], "Did you mean `Xlogy`"),
        (["../../x; rm"], "TensorFlow defines no op"),
        (["GridSample"], "tf2onnx reads TensorFlow models"),
        (["Xlogy", "--python", "no/such/python"], "is not an interpreter"),
        (["Xlogy", "--backend", "relay"], "no backend `relay`"),
    ],
)
def test_a_wrong_call_changes_nothing(root, arguments, message):
    before = contents(root)
    done = optriage("scaffold", *arguments, "--source", root)
    assert (done.returncode, contents(root)) == (2, before)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("op", "advice"),
    [
        ("StatefulPartitionedCall", "jit_compile=False"),
        ("DecodeJpeg", "outside the model"),
        ("CTCBeamSearchDecoder", "logits"),
    ],
)
def test_where_a_handler_is_the_wrong_fix_the_right_one_is_given(root, op, advice):
    before = contents(root)
    answer = scaffold(op, root)
    assert (answer["result"], answer["files"], contents(root)) == ("declined", [], before)
    assert advice in answer["summary"]


def test_the_tables_own_order_is_kept(root):
    (root / "support_status.md").write_text("| RFFT | 1 ~ 18 |\n| Range | 7 ~ 18 |\n| Relu | 1 ~ 18 |\n")
    assert "| RFFT | 1 ~ 18 |\n+| RGBToHSV | 11 ~ 18 |\n | Range" in plan("RGBToHSV", root).patch


def test_offline_the_environment_of_the_checkouts_ci_is_not_installed(root, tmp_path_factory, monkeypatch):
    add_workflow(root)
    monkeypatch.setenv("OPTRIAGE_CACHE", str(tmp_path_factory.mktemp("cache")))
    done = optriage("scaffold", "Erfc", "--source", root, "--offline", "--format", "json")
    assert json.loads(done.stdout)["verified"] == "not-run" and "No environment" in done.stderr


def test_a_tflite_op_is_known_with_or_without_its_prefix(root):
    assert [plan(op, root).result for op in ("TFL_VAR_HANDLE", "TFL_ABS")] == ["declined", "exists"]
    assert plan("TFL_RANK", root).op == "Rank"  # its own handler is there, and hands over to that
    template = plan("TFL_SKIP_GRAM", root)
    assert '+@tfl_op("TFL_SKIP_GRAM")' in template.patch and "No valid inputs" in template.test_notes[0]

    answer = scaffold("Convolution2DTransposeBias", root, "--python", converter_python("tf2onnx-ci"))

    assert (answer["op"], answer["verified"]) == ("TFL_Convolution2DTransposeBias", "passed"), answer["reason"]
    assert plan("Convolution2DTransposeBias", root).result == "exists"


def test_a_sign_off_is_noticed(root):
    assert not plan("Inv", root).sign_off
    (root / "CONTRIBUTING.md").write_text("Agree to the Developer Certificate of Origin.")
    assert plan("Inv", root).sign_off


def test_an_old_release_gets_a_recipe_only_if_it_can_write_its_opset():
    old = release_source(CONVERTER, "1.5.1", offline=True)
    assert [plan(op, old).result for op in ("ReverseV2", "Xlogy")] == ["working", "template"]
    assert [has_working_handler("Xlogy", Choice(name).registry()) for name in ("tf2onnx==1.5.1", "tf2onnx")] == [
        False,
        True,
    ]


def test_a_sample_of_all_missing_ops_compiles(root):
    """scripts/count_scaffolds.py does them all."""
    for assignment in assignments(root, sorted(op_names("tensorflow"))[::75]):
        if not assignment.registry.supports(assignment.op):
            edits = Edits(root, "tf2onnx/tfonnx.py")
            draft(assignment._replace(edits=edits))
            assert f'"{assignment.op}"' in edits.changes()[0].patch()
            assert all(ast.parse(change.after) for change in edits.changes() if change.path.endswith(".py"))
