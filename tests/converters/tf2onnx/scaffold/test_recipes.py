"""Every recipe, in one copy of real tf2onnx, against TensorFlow and onnxruntime."""

import json
import shutil
from pathlib import Path

import pytest

from bot.catalog.choice import Choice
from bot.converters.tf2onnx.scaffold import draft, recipe
from bot.drafting.edits import write
from bot.drafting.verification import run_python
from bot.scaffold import plan, verify
from tests.scaffold.checkouts import copy_tf2onnx, jobs
from tests.support import converter_python

OPS = recipe.recipe_names()


def test_every_recipe_matches_tensorflow_at_its_lowest_opset_and_the_default(tmp_path):
    root = copy_tf2onnx(tmp_path, without=OPS)
    runs = [("nchw_depth_to_space", 15), ("guards", 15), ("empty_diagonals", 13)]
    for job in jobs(root, OPS):
        drafted, found = draft(job), recipe.find_recipe(job.op, job.registry)
        assert drafted.result == "working"
        highest = [job.registry.max_opset] if "Reduce" in found.code or "reduce_" in found.code else []
        opsets = [found.opset, job.registry.default_opset, *highest]  # reductions change at the highest
        runs += [(drafted.test.target.rpartition("::")[2], opset) for opset in opsets]
    write(root, job.edits.changes())
    (root / "runs.json").write_text(json.dumps(runs))

    script = shutil.copy(Path(__file__).with_name("run_in_tf2onnx.py"), root)
    arguments = [script, "runs.json", "results.json"]
    run = run_python(converter_python("tf2onnx"), arguments, root, "tf2onnx", drafted.test.variables)

    assert run.status == 0, run.output
    problems = json.loads((root / "results.json").read_text())
    assert len(problems) == len(runs) > 2 * 25
    assert {name: texts for name, texts in problems.items() if texts} == {}
    registry = Choice(source=root).registry()
    assert [op for op in OPS if not registry.handler(op, registry.default_opset)] == []


def test_a_wrong_recipe_fails_its_generated_test(tmp_path, monkeypatch):
    right = (recipe.FOLDER / "Expm1.toml").read_text()
    (tmp_path / "Expm1.toml").write_text(right.replace("scaled, plain)", "plain, plain)"))  # loses digits near 0
    monkeypatch.setattr(recipe, "FOLDER", tmp_path)

    outcome = verify(plan("Expm1", copy_tf2onnx(tmp_path / "checkout")), converter_python("tf2onnx"))

    assert outcome.verified == "failed"
    assert "Not equal to tolerance" in outcome.reason


@pytest.mark.parametrize("op", OPS)
def test_a_recipes_lines_fit_tf2onnxs_limit(op):
    code = recipe.find_recipe(op, Choice("tf2onnx").registry()).code.replace("TensorProto", "onnx_pb.TensorProto")
    assert max(map(len, code.splitlines())) + 8 <= 120
