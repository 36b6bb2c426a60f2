"""Runs in a converter's environment, without optriage: `python probe.py TRIALS ANSWER`. See search.py.

A trial is the files of one scaffold, and the first is the template's. Each runs in a fork, which imports them afresh.
"""

import json
import multiprocessing
import runpy
import sys
from importlib import import_module
from pathlib import Path

PASSED, FAILED, REACHED_TEMPLATE = 0, 1, 2


def run_test(target: str) -> None:
    path, _, name = target.partition("::")
    try:
        runpy.run_path(path)[name]()
    except NotImplementedError as error:
        if "only a template" in str(error):
            sys.exit(REACHED_TEMPLATE)
        sys.exit(FAILED)
    except SystemExit:  # some handlers refuse by exiting
        sys.exit(FAILED)


def outcome(target: str, files: "dict[str, str]") -> "int | None":
    originals = {path: Path(path).read_bytes() for path in files if Path(path).exists()}
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(text.encode())
    child = multiprocessing.get_context("fork").Process(target=run_test, args=(target,))
    child.start()
    child.join()
    for path in files:
        Path(path).unlink()
    for path, content in originals.items():
        Path(path).write_bytes(content)
    return child.exitcode


def main(trials: Path, answer: Path) -> None:
    request = json.loads(trials.read_bytes())
    for library in ("onnx.reference", "onnxruntime", *request["libraries"]):
        import_module(library)
    template, *candidates = request["trials"]
    # A test that never reaches the handler says nothing of it.
    if outcome(request["test"], template) == REACHED_TEMPLATE:
        passing = ([index] for index, files in enumerate(candidates) if outcome(request["test"], files) == PASSED)
        answer.write_text(json.dumps(next(passing, [])), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
