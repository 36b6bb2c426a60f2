"""Real releases, edited as a maintainer would edit them."""

import ast
import json
import shutil

import onnx.parser
import pytest

from bot.analyzers.analysis import analyze
from bot.catalog.choice import Choice
from bot.catalog.registry_file import from_json, to_json
from bot.catalog.releases import release_source
from bot.cli import main
from bot.converters.table import CONVERTERS
from bot.core.prepared import Request
from bot.diff import UNREAD, compare
from bot.models.onnx import read
from tests.catalog import sources
from tests.converters.tf2onnx.models import fed, model, node, vector


def onnx_model(signature, body, opset):
    proto = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {signature} {body}')
    return read("model", "onnx", proto)


CONTRAST = model(
    fed("images", 1, 4, 4, 3, dtype="float16"),
    fed("factor"),
    node("out", "AdjustContrastv2", "images", "factor", T="float16"),
)
WRAP = onnx_model("(float[3] x) => (float[5] y)", '<int64[2] pads = {1, 1}> { y = Pad <mode = "wrap"> (x, pads) }', 19)
INDICES = onnx_model("(float[1, 1, 4] x) => (float[] y, int64[] i)", "{ y, i = MaxPool <kernel_shape = [2]> (x) }", 17)
# For each converter, a model that only a written rule blocks, and the definition that the rule describes.
CASES = {
    "tf2onnx": ("1.17.0", CONTRAST, "tf2onnx/onnx_opset/nn.py", "AdjustContrastv2.version_1"),
    "onnx2tf": ("1.29.16", WRAP, "onnx2tf/ops/Pad.py", "make_node"),
    "tvm": ("0.27.0.post1", INDICES, "tvm/relax/frontend/onnx/onnx_frontend.py", "Pool._impl_v1"),
}


def checkout(folder, name):
    source = release_source(CONVERTERS[name], CASES[name][0], offline=True)
    return shutil.copytree(source / name, folder / name).parent


def prepend(file, definition, statement):
    """Puts a statement first in a definition, and writes the whole file in another layout."""
    target = tree = ast.parse(file.read_text(encoding="utf-8"))
    for name in definition.split("."):
        target = next(member for member in target.body if getattr(member, "name", None) == name)
    target.body.insert(0, ast.parse(statement).body[0])
    file.write_text(ast.unparse(tree) + "\n", encoding="utf-8")


def statuses(folder, scanned):
    findings = analyze(scanned, Choice(source=folder).registry(scanned.framework), Request()).findings
    return [(finding.op, finding.status) for finding in findings if finding.kind == "constraint"]


def lapses(folder, capsys, status):
    assert main(["registry", "--source", str(folder), "--lapsed", "--format", "json"]) == status
    return json.loads(capsys.readouterr().out)["lapses"]


@pytest.mark.parametrize("name", CASES)
def test_a_docstring_changes_nothing_and_a_statement_makes_the_rule_unchecked(name, tmp_path, capsys):
    _, scanned, path, definition = CASES[name]
    folder, op = checkout(tmp_path, name), scanned.graph.nodes[-1].op
    prepend(folder / path, definition, '"""Converts the op."""')
    assert statuses(folder, scanned) == [(op, "violated")]
    assert lapses(folder, capsys, 0) == []

    prepend(folder / path, definition, "prepare()")
    assert statuses(folder, scanned) == [(op, "unchecked")]
    assert any(op in lapse["ops"] and len(lapse["fingerprint"]) == 12 for lapse in lapses(folder, capsys, 1))


def replace(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_a_rule_whose_code_is_gone_or_no_longer_run_is_unchecked(tmp_path):
    folder = checkout(tmp_path, "tf2onnx")
    file = folder / "tf2onnx/onnx_opset/nn.py"
    newer = "    @classmethod\n    def version_13(cls, ctx, node, **kwargs):\n        pass\n\n"
    replace(file, "class AdjustContrastv2:\n", f"class AdjustContrastv2:\n{newer}")
    assert statuses(folder, CONTRAST) == [("AdjustContrastv2", "unchecked")]
    replace(file, "class AdjustContrastv2:", "class Contrast:")
    assert statuses(folder, CONTRAST) == [("AdjustContrastv2", "unchecked")]


def test_a_stage_survives_a_new_layout_and_is_unchecked_once_it_changes(tmp_path, capsys):
    folder = checkout(tmp_path, "tf2onnx")
    file = folder / "tf2onnx/rewriter/quantization_ops_rewriter.py"
    quantize = node("out", "QuantizeAndDequantizeV2", "x", "low", "high", T="float32", range_given=True)
    scanned = model(fed("x", 4), fed("low"), vector("high", 1.0, dtype="float32"), quantize)
    replace(file, "extract_numpy_array(qdq_node.inputs[1])", "extract_numpy_array(\n    qdq_node.inputs[1],\n)")
    assert statuses(folder, scanned) == [(quantize.op, "violated")]

    prepend(file, "create_qdq_nodes", "fold_ranges(g)")
    assert set(statuses(folder, scanned)) == {(quantize.op, "unchecked")}
    assert statuses(folder, model(fed("x", 4), node("out", "Relu", "x", T="float32"))) == []
    assert [lapse["kind"] for lapse in lapses(folder, capsys, 1)] == ["stage"]


HANDLER = """\
import library

LIMIT = 3

def is_odd(value):
    while value > 1:
        value -= 2
    return value

def check(size, most):
    if library.measure(size) > most:
        raise ValueError('too large')

def make_node(*, graph_node, tf_layers_dict, **kwargs):
    cost = 0
    while library.more():
        cost += 2
    name = 'unrelated'
    if cost > LIMIT or is_odd(library.rank(graph_node)):
        raise ValueError('too costly')
    check(graph_node, 7)
"""


def release(folder, handler):
    return sources.write(folder, sources.files(ops=()) | {"onnx2tf/ops/Frob.py": handler})


def changes(old, new):
    backends = compare(old, new).backends
    return [(each.change, each.text) for backend in backends for op in backend.changed for each in op.constraints]


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("cost > LIMIT", "cost >= LIMIT", True),
        ("LIMIT = 3", "LIMIT = 4", True),
        ("cost += 2", "cost += 1", True),
        ("value -= 2", "value -= 3", True),
        ("graph_node, 7", "graph_node, 8", True),
        ("'unrelated'", "'other'", False),
        ("cost", "price", False),
        ("'too large'", "\n            'much too large'  # why\n        ", False),
    ],
)
def test_diff_reports_an_edit_to_a_guard_that_it_cannot_read(tmp_path, old, new, is_change):
    before = Choice(source=release(tmp_path / "old", HANDLER))
    after = Choice(source=release(tmp_path / "new", HANDLER.replace(old, new)))
    expected = [("changed", UNREAD)] if is_change else []
    assert changes(before, after) == expected
    (tmp_path / "old.json").write_text(to_json(before.registry()))
    assert changes(Choice(registry_file=tmp_path / "old.json"), after) == expected


def test_diff_reports_a_rule_that_lapses_and_not_a_docstring(tmp_path):
    pad = (release_source(CONVERTERS["onnx2tf"], "1.29.16", offline=True) / "onnx2tf/ops/Pad.py").read_text()
    old, new = (sources.write(tmp_path / side, sources.files() | {"onnx2tf/ops/Pad.py": pad}) for side in "ab")
    prepend(new / "onnx2tf/ops/Pad.py", "make_node", '"Pads a tensor."')
    assert changes(Choice(source=old), Choice(source=new)) == []
    prepend(new / "onnx2tf/ops/Pad.py", "make_node", "prepare()")
    assert changes(Choice(source=old), Choice(source=new)) == [("unchecked", "attribute `mode` must not be `wrap`")]


def test_a_registry_file_without_fingerprints_opens_and_shows_no_change(tmp_path):
    source = Choice(source=release(tmp_path, HANDLER))
    document = json.loads(to_json(source.registry()))
    del document["guard_fingerprints"], document["lapses"]
    for guard in document["handlers"]["Frob"][0]["guards"]:
        del guard["unread"]
    (tmp_path / "first.json").write_text(json.dumps(document))
    assert len(from_json(json.dumps(document)).handler("Frob").guards) == 2
    assert changes(Choice(registry_file=tmp_path / "first.json"), source) == []
