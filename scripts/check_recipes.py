"""Applies every tf2onnx recipe to a copy of a checkout, and runs its linter, the new tests and random nodes there.

    python scripts/check_recipes.py CHECKOUT PYTHON... [--opsets 15 18] [--seeds 20]

Each PYTHON is an environment's interpreter, such as .envs/tf2onnx-ci/bin/python. The opset 0 stands for each recipe's
lowest. The exit status is 1 if anything fails.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.converters.tf2onnx.scaffold import trials
from tests.scaffold.checkouts import unregister


def runs_at(opsets: list[int], seeds: int, applied: list[trials.Applied]) -> list[trials.Run]:
    runs = []
    for one in applied:
        for opset in opsets:
            with_tflite = bool(opset) or one.op.startswith("TFL_")  # TFLite may use ops that need a higher opset
            runs += [trials.Run(name, opset or one.opset, with_tflite) for name in one.tests]
            if seeds and trials.has_generator(one.op):
                runs.append(trials.Run(one.op, opset or one.opset, seeds=tuple(range(100, 100 + seeds))))
    return runs


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("checkout", type=Path)
    parser.add_argument("pythons", type=Path, nargs="+")
    parser.add_argument("--opsets", type=int, nargs="+", default=[15, 18])
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(args.checkout, Path(folder, "copy"), ignore=shutil.ignore_patterns(".git", "models"))
        unregister(root, trials.FOR_OLDER_RELEASES)
        applied = trials.apply_every_recipe(root)
        lint = [Path(sys.executable).with_name("ruff"), "check", "tf2onnx", *root.glob("tests/*.py")]
        failures = subprocess.run(lint, cwd=root, check=False).returncode
        runs = runs_at(args.opsets, args.seeds, applied)
        for python in args.pythons:
            results = trials.run(root, python.absolute(), runs)
            failed = {run: problems for run, (problems, _) in results.items() if problems}
            for run, problems in failed.items():
                print(f"{run.name} at opset {run.opset}:", *problems, sep="\n")
            print(f"{python}: {len(applied)} recipes, {len(runs)} runs, {len(failed)} failed", flush=True)
            failures += len(failed)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
