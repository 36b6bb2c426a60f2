"""Every recipe, in real tf2onnx, against TensorFlow and onnxruntime. scripts/check_recipes.py runs the whole matrix."""

import subprocess
import tomllib

import pytest

from bot.catalog.choice import Choice
from bot.converters.tf2onnx.scaffold import recipe
from bot.scaffold import apply, plan, verify
from tests.converters.tf2onnx.scaffold import trials
from tests.converters.tf2onnx.scaffold.trials import Run
from tests.scaffold.checkouts import copy_tf2onnx
from tests.support import converter_python

SIGNAL = "tf2onnx/onnx_opset/signal.py"


@pytest.fixture(scope="module")
def patched(tmp_path_factory):
    root = copy_tf2onnx(tmp_path_factory.mktemp("tf2onnx"), without=trials.FOR_OLDER_RELEASES)
    return root, trials.apply_every_recipe(root)


def problems_in(results):
    return {run: problems for run, (problems, _) in results.items() if problems}


def test_every_test_passes_with_the_pins_of_tf2onnxs_ci_and_meets_its_handlers(patched):
    root, applied = patched
    runs = [Run(name, opset=15, with_tflite=True) for one in applied for name in one.tests]

    results = trials.run(root, converter_python("tf2onnx-ci"), runs)

    assert problems_in(results) == {}
    handled = {op for _, ops in results.values() for op in ops}
    assert [op for one in applied for op in one.ops if op not in handled] == []
    assert len(applied) > 50


def test_every_recipe_matches_on_unseen_inputs_with_the_newest_libraries(patched):
    root, applied = patched
    # An odd seed hides the input's sizes. The TFLite ops, and the one that needs a GPU, have only their own tests.
    runs = [Run(one.op, opset=18, seeds=(0, 1)) for one in applied if trials.has_generator(one.op)]
    runs += [Run(name, 18, True) for one in applied if not trials.has_generator(one.op) for name in one.tests]
    runs.append(Run("guards", opset=15, seeds=(0,)))
    assert problems_in(trials.run(root, converter_python("tf2onnx"), runs)) == {}


def test_the_new_code_passes_tf2onnxs_linter_and_fits_its_lines(patched):
    root, applied = patched
    ruff = [converter_python("tf2onnx-ci").with_name("ruff"), "check", "--isolated", "--no-cache"]
    # What tf2onnx's pyproject.toml selects, without the rules that it turns off for these files.
    rules = ["--select=E,F,W", "--ignore=E741,F841,E402,E701,E722,E731,F401,F403,F405,F811", "--line-length=120"]
    files = ["tests/test_backend.py", "tf2onnx/onnx_opset", "tf2onnx/tflite_handlers"]

    options = ["--per-file-ignores=nn.py:F821", "--output-format=concise"]
    linted = subprocess.run([*ruff, *rules, *options, *files], cwd=root, capture_output=True, text=True, check=False)
    assert linted.returncode == 0, linted.stdout
    registry = Choice(source=root).registry()
    assert [op for one in applied for op in one.ops if not registry.handler(op, registry.default_opset)] == []


def test_a_wrong_recipe_fails_its_generated_test(tmp_path, monkeypatch):
    right = (recipe.FOLDER / "Expm1.toml").read_text()
    (tmp_path / "Expm1.toml").write_text(right.replace("near_zero, plain]", "plain, plain]"))  # loses digits near 0
    monkeypatch.setattr(recipe, "FOLDER", tmp_path)

    verification = verify(plan("Expm1", copy_tf2onnx(tmp_path / "checkout", tests=False)), converter_python("tf2onnx"))

    assert verification.verified == "failed"
    assert "Not equal to tolerance" in verification.reason


def test_two_recipes_share_their_change_to_an_existing_handler(tmp_path):
    root = copy_tf2onnx(tmp_path, tests=False)
    for op in ("Real", "IRFFT"):
        apply(plan(op, root))
    assert '{\n    "ComplexAbs",\n    "IRFFT",\n    "Imag",\n    "Real",\n}' in (root / SIGNAL).read_text()
    assert (root / SIGNAL).read_text().count("RFFT_CONSUMERS = ") == 1


def test_a_recipe_whose_change_does_not_fit_gives_way_to_a_template(tmp_path):
    root = copy_tf2onnx(tmp_path, tests=False)
    (root / SIGNAL).write_text((root / SIGNAL).read_text().replace("axis == 0 or consumer_types", "consumer_types"))
    assert plan("Real", root).result == "template"


@pytest.mark.parametrize("op", trials.OPS)
def test_a_recipes_opset_is_that_of_its_handlers(op):
    fields = tomllib.loads((recipe.FOLDER / f"{op}.toml").read_text())
    for handler in fields.get("handlers", ()):
        assert f"def version_{fields['opset']}(" in handler["code"]
