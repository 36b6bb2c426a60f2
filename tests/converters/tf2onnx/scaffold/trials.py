"""Every recipe in one copy of tf2onnx, and its tests run there. scripts/check_recipes.py uses this too."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.converters.tf2onnx.scaffold import draft, recipe
from bot.core.source import SourceTree
from bot.definitions.types import OpDefinition
from bot.drafting.edits import Edits, write
from bot.drafting.staging import run_python
from bot.drafting.types import Assignment

OPS = recipe.recipe_names()
FOR_OLDER_RELEASES = ("DepthToSpace", "InvertPermutation", "ReverseV2")  # tf2onnx has them by now
VARIABLES = {"TF2ONNX_SKIP_TFJS_TESTS": "True", "TF2ONNX_SKIP_TFLITE_TESTS": "False", "TF2ONNX_TEST_OPSET": "18"}


class Run(NamedTuple):
    name: str  # of a test method or, with seeds, of an op in unseen_inputs.py
    opset: int
    with_tflite: bool = False
    seeds: tuple[int, ...] = ()


class Applied(NamedTuple):
    op: str
    opset: int  # the recipe's lowest
    ops: list[str]  # all that it adds
    tests: list[str]


def apply_every_recipe(root):
    """Reading the checkout takes far longer than drafting, so recipes share one reading unless they change old code."""
    registry = Choice(source=root).registry()
    recipes = {op: recipe.find_recipe(op, registry) for op in OPS}
    adding = [op for op in OPS if not recipes[op].changes]
    applied = []
    for batch in [adding, *([op] for op in OPS if op not in adding)]:
        source, edits = SourceTree(root), Edits(root, "tf2onnx/tfonnx.py")
        for op in batch:
            found = recipes[op]
            is_alias = "same_as" in (recipe.FOLDER / f"{op}.toml").read_text()
            if not is_alias and not registry.supports(op):
                bare = OpDefinition(name=op, framework="tensorflow", inputs=(), outputs=(), attributes=())
                drafted = draft(Assignment(definition=bare, registry=registry, source=source, edits=edits))
                assert drafted.result == "working", op
                tests = [target.rpartition("::")[2] for target in drafted.test.targets]
                applied.append(Applied(op=op, opset=found.opset, ops=found.ops, tests=tests))
        write(root, edits.changes())
    return applied


def has_generator(op):
    """Whether unseen_inputs.py, which cannot be imported here, makes random nodes of that op."""
    return f'"{op}"' in Path(__file__).with_name("unseen_inputs.py").read_text()


def run(root, python, runs):
    """For each run, its problems and the ops whose handlers were called."""
    for script in ("run_in_tf2onnx.py", "unseen_inputs.py"):
        shutil.copy(Path(__file__).with_name(script), root)
    (root / "runs.json").write_text(json.dumps(runs))
    finished = run_python(python, ["run_in_tf2onnx.py", "runs.json", "results.jsonl"], root, "tf2onnx", VARIABLES)
    assert (root / "results.jsonl").exists(), finished.log[-3000:]
    lines = (root / "results.jsonl").read_text().splitlines()
    assert finished.status == 0, (runs[len(lines) :][:1], finished.log[-600:])
    return dict(zip(runs, map(json.loads, lines), strict=True))
