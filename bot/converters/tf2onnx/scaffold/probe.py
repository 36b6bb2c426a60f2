"""Runs in tf2onnx's environment, without optriage: `python probe.py TRIALS ANSWERS`. See search.py."""

import json
import logging
import sys
import unittest
from importlib import import_module
from pathlib import Path
from typing import Any


class Refusal:
    @classmethod
    def version_1(cls, *arguments: object, **options: object) -> None:
        raise NotImplementedError


def passes(test_source: str, **overrides: object) -> bool:
    namespace: dict[str, Any] = {}
    exec(test_source, namespace)
    tests = type("Tests", (namespace["BackendTests"],), overrides)
    return unittest.defaultTestLoader.loadTestsFromTestCase(tests).run(unittest.TestResult()).wasSuccessful()


def accepted(test_source: str) -> bool:
    """Whether TensorFlow runs any of the test's cases."""
    return passes(test_source, _run_test_case=lambda *arguments, **options: None)


def first_match(op: str, trial: dict[str, Any], tf_op: Any) -> "tuple[str | None, list[str]]":
    def unregister() -> None:
        for handlers in tf_op.get_opsets()[""]:
            handlers.pop(op, None)

    usual = next(iter(trial["tests"].values()))
    tf_op(op)(Refusal)
    # A test that passes even so never reaches a handler, and would pass with any.
    decisive = accepted(usual) and not passes(usual)
    unregister()
    if not decisive:
        return None, []
    varied = {name for name, tests in trial["variant_tests"].items() if all(map(accepted, tests))}
    for candidate in trial["candidates"]:
        if varied.issuperset(candidate["must_vary"]):
            exec(candidate["source"], dict(vars(import_module(candidate["module"]))))
            dtypes = []
            if passes(usual, opset=candidate["opset"]):
                dtypes = [dtype for dtype, test in trial["tests"].items() if passes(test, opset=candidate["opset"])]
            unregister()
            if dtypes:
                return candidate["name"], dtypes
    return None, []


def main(trials: Path, answers: Path) -> None:
    for needed in ("onnxruntime", "tf2onnx.tfonnx"):  # without these, no answer is better than "no match"
        import_module(needed)
    tf_op = import_module("tf2onnx.handler").tf_op
    logging.disable()
    with answers.open("w", encoding="utf-8", buffering=1) as lines:
        for op, trial in json.loads(trials.read_text(encoding="utf-8")).items():
            print(json.dumps([op, *first_match(op, trial, tf_op)]), file=lines)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
