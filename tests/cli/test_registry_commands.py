import json

import cmarkgfm
import pytest

from bot.catalog.choice import Choice
from bot.cli import main
from bot.diff import compare, untested
from bot.explain import explain
from tests.catalog import sources


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main([*map(str, arguments)]) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else captured.out

    return run


@pytest.fixture
def old(tmp_path):
    return sources.write(tmp_path / "old", sources.files("9.0.0", ["Pad", "Tile"]))


@pytest.fixture
def new(tmp_path):
    edited = {"onnx2tf/ops/Pad.py": sources.HANDLER.replace("'b'", "'c'")}
    return sources.write(tmp_path / "new", sources.files("9.1.0", ["Scan"]) | edited)


def write_registry(path, handlers, **fields):
    head = {"schema": 1, "converter": "mine", "backend": "b", "target_opsets": True, **fields}
    path.write_text(json.dumps(head | {"handlers": {"Add": [{"path": "a.py", "line": 1, **h} for h in handlers]}}))
    return path


def test_diff_of_real_releases(run):
    (backend,) = json.loads(run("diff", "onnx2tf==1.29.16", "onnx2tf==1.29.18", "--format", "json"))["backends"]
    assert "Scan" in backend["added"]
    assert "DFT" not in backend["added"]
    (backend,) = json.loads(run("diff", "onnx2tf==1.29.17", "onnx2tf==1.29.19", "--format", "json"))["backends"]
    assert "DFT" in backend["added"]
    assert [change["op"] for change in backend["changed"] if change["constraints"]] == ["Col2Im"]
    assert run("diff", "onnx2tf==1.29.17", "onnx2tf==1.29.17") == "onnx2tf 1.29.17 to onnx2tf 1.29.17: no change\n"


def test_diff_as_text_and_markdown(run, old, new):
    assert run("diff", old, new) == (
        "onnx2tf 9.0.0 to onnx2tf 9.1.0\n\n"
        "tf_converter: 1 op added, 1 op removed, 1 op changed\n"
        "  added Scan\n"
        "    attribute `mode` must not be `b`\n"
        "  removed Tile\n"
        "  changed Pad\n"
        "    constraint added: attribute `mode` must not be `c`\n"
        "    constraint removed: attribute `mode` must not be `b`\n"
    )
    html = cmarkgfm.github_flavored_markdown_to_html(run("diff", old, new, "--format", "markdown"))
    assert html.count("<li>") == 6
    assert "<strong>Removed</strong> <code>Tile</code>" in html


def test_moved_lines_and_renamed_variables_are_no_change(old, tmp_path):
    moved = {"onnx2tf/ops/Pad.py": "\n# moved\n" + sources.HANDLER.replace("mode", "kind").replace("'kind'", "'mode'")}
    other = sources.write(tmp_path / "moved", sources.files("9.0.0", ["Tile"]) | moved)
    assert compare(Choice(source=old), Choice(source=other)).empty


def test_diff_of_opsets_and_defaults(run, tmp_path):
    old = write_registry(tmp_path / "old", [{"since": 7}], default_opset=9)
    new = write_registry(tmp_path / "new", [{"since": 7}, {"since": 18}], default_opset=13)
    diff = json.loads(run("diff", old, new, "--format", "json"))
    assert diff["settings"] == [{"name": "default opset", "old": 9, "new": 13}]
    assert diff["backends"][0]["changed"] == [{"op": "Add", "opsets": {"old": "7", "new": "7, 18"}, "constraints": []}]


def test_a_written_rule_that_lapsed_is_not_called_removed(run, tmp_path):
    rule = {"fails": "True", "origin": "written", "message": "it must be square", "path": "a.py", "line": 2}
    old = write_registry(tmp_path / "old", [{"guards": [rule]}])
    assert "constraint unchecked: it must be square" in run("diff", old, write_registry(tmp_path / "new", [{}]))


def test_diff_refuses_two_converters(run):
    assert "different converters" in run("diff", "tf2onnx==1.5.1", "onnx2tf==1.29.16", status=2)


@pytest.mark.parametrize(
    ("tests", "missing"),
    [
        ({}, ["GridSample"]),
        ({"tests/test_a.py": "affine_grid_sampler()"}, ["GridSample"]),
        ({"tests/deep/test_a.py": "def test_grid_sample_2d(): ..."}, []),
        ({"make_test_op/make_GridSample.py": ""}, []),
    ],
)
def test_new_handlers_that_no_test_mentions(old, tmp_path, tests, missing):
    head = sources.write(tmp_path / "head", sources.files(ops=["Pad", "GridSample"]) | tests)
    diff = compare(Choice(source=old), Choice(source=head))
    assert [handler.op for handler in untested(diff, head)] == missing


def test_a_printed_registry_is_the_same_registry(run, old, tmp_path):
    path = tmp_path / "registry.json"
    path.write_text(run("registry", "--source", old, "--format", "json"))
    assert run("registry", "--registry", path) == run("registry", "--source", old)
    run("registry", "--source", old, "--check", path)


def test_the_support_table_goes_stale_only_when_support_changes(run, old, tmp_path):
    table = run("registry", "--source", old, "--format", "markdown")
    assert "| `Pad` | any | attribute `mode` must not be `b`" in table
    path = tmp_path / "support.md"
    path.write_text(table, encoding="utf-8-sig", newline="\r\n")
    sources.write(old, sources.files("9.2.0", []) | {"onnx2tf/ops/Pad.py": "\n" + sources.HANDLER})
    assert "up to date" in run("registry", "--source", old, "--check", path)
    sources.write(old, sources.files("9.2.0", ["Scan"]))
    assert "\n+| `Scan` |" in run("registry", "--source", old, "--check", path, status=1)
    assert "No such file" in run("registry", "--source", old, "--check", tmp_path / "absent.md", status=2)


def test_explain_in_any_letter_case(run):
    text = run("explain", "reversev2")
    assert "input `axis`: int32, int64" in text
    assert "handled from opset 10" in text
    assert "first supported in tf2onnx 1.5.2" in text
    assert "input `axis` must be a constant" in text


def test_explain_an_op_that_a_later_release_added():
    explanation = explain("ReverseV2", Choice("tf2onnx==1.5.1").registry())
    assert (explanation.supported, explanation.first_release) == (False, "1.5.2")


def test_explain_covers_each_backend(run):
    explanations = json.loads(run("explain", "Scan", "--format", "json"))["explanations"]
    supported = {each["converter"]["backend"]: each["supported"] for each in explanations}
    assert supported == {"flatbuffer_direct": False, "tf_converter": True}


def test_explain_writes_standard_json(run):
    assert '"default": "-inf"' in run("explain", "DebugNumericSummary", "--format", "json")


def test_explain_suggests_the_nearest_names(run):
    assert "Did you mean `ReverseV2`" in run("explain", "RevereseV2", status=2)
