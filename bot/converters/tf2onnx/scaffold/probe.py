"""Runs in tf2onnx's environment, without optriage: `python probe.py TASKS ANSWERS`. See search.py.

A case is first run with a handler that only raises. If it fails in any other way, or passes, it would tell nothing
about a real handler. Each candidate is then registered in turn, and tried on the cases that TensorFlow accepts.
"""

import json
import logging
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

# The relative tolerance of a proof. The usual one would fail float16, and miss a float64 that is computed in float32.
TOLERANCES = {"float16": 5e-3, "float64": 1e-12}


class HandlerReachedError(Exception):
    pass


class Refusal:
    @classmethod
    def version_1(cls, *arguments: object, **options: object) -> None:
        raise HandlerReachedError


class Harness:
    """Runs the statements of a generated test."""

    def __init__(self, source: str) -> None:
        self._names: dict[str, Any] = {}
        exec(source, self._names)
        self._test = self._names["BackendTests"]()
        self.config = self._test.config

    def error(self, case: str, runner: Any = None) -> Exception | None:
        """`runner` takes the place of `_run_test_case`."""
        test = type("Test", (), {"_run_test_case": staticmethod(runner or self._test._run_test_case)})
        self._test.setUp()
        try:
            exec(case, {**self._names, "self": test})
        except Exception as error:
            return error
        return None

    def is_valid(self, case: str) -> bool:
        """Whether TensorFlow itself runs it."""

        def run(func: Any, outputs: Any, feed_dict: Any, **options: Any) -> None:
            self._test.run_tf(func, outputs, feed_dict, options.get("premade_placeholders"))

        return self.error(case, run) is None

    def agrees(self, case: str, dtype: str) -> bool:
        """Whether the converted op gives TensorFlow's results, both with known sizes and with unknown ones."""
        tolerance = TOLERANCES.get(dtype, 1e-5)

        def run(func: Any, outputs: Any, feed_dict: Any, **_: Any) -> None:
            def func_of_unknown_sizes() -> Any:
                placeholder = self._names["tf_placeholder"]
                return func(*[placeholder(v.dtype, [None] * v.ndim, name[:-2]) for name, v in feed_dict.items()])

            options = {"rtol": tolerance, "atol": tolerance}
            self._test._run_test_case(func, outputs, feed_dict, **options)
            self._test._run_test_case(func_of_unknown_sizes, outputs, feed_dict, premade_placeholders=True, **options)

        return self.error(case, run) is None


def answer(op: str, task: dict[str, Any], tf_op: Any) -> str:
    def unregister() -> None:
        for handlers in tf_op.get_opsets()[""]:
            handlers.pop(op, None)

    harness = Harness(task["harness"])
    tf_op(op)(Refusal)
    errors = [harness.error(case) for case in task["cases"]]
    unregister()
    reaching = [str(number) for number, error in enumerate(errors) if isinstance(error, HandlerReachedError)]
    text = f"cases={','.join(reaching)}"
    if not (reaching and task["candidates"]):
        return text
    varied = {name for name, cases in task["variants"].items() if all(map(harness.is_valid, cases))}
    proofs = Proofs(harness, task["proofs"])
    for candidate in task["candidates"]:
        if varied.issuperset(candidate["must_vary"]):
            exec(candidate["source"], dict(vars(import_module(candidate["module"]))))
            harness.config.opset = candidate["opset"]
            dtypes = proofs.proven_dtypes()
            unregister()
            if dtypes:
                return f"{text};{candidate['name']}={','.join(dtypes)}"
    return text


class Proofs:
    """The cases of each dtype, with the usual dtype first."""

    def __init__(self, harness: Harness, cases: dict[str, list[str]]) -> None:
        self._harness = harness
        self._cases = cases
        self._valid: dict[str, list[str]] = {}

    def proven_dtypes(self) -> list[str]:
        """For the handler that is registered now. Most fail on the usual dtype, and are tried on no other."""
        usual, *others = self._cases
        if not self._holds(usual):
            return []
        return [usual, *filter(self._holds, others)]

    def _holds(self, dtype: str) -> bool:
        if dtype not in self._valid:
            self._valid[dtype] = list(filter(self._harness.is_valid, self._cases[dtype]))
        return bool(self._valid[dtype]) and all(self._harness.agrees(case, dtype) for case in self._valid[dtype])


def main(tasks: Path, answers: Path) -> None:
    for needed in ("onnxruntime", "tf2onnx.tfonnx"):  # without these, no answer is better than "no match"
        import_module(needed)
    tf_op = import_module("tf2onnx.handler").tf_op
    logging.disable()
    with answers.open("w", encoding="utf-8", buffering=1) as lines:
        for op, task in json.loads(tasks.read_text(encoding="utf-8")).items():
            print(json.dumps([op, answer(op, task, tf_op)]), file=lines)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
