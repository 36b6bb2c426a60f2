"""Each tested entry's error is provoked in the real converter, and then its remedy is applied. See cases/harness.py."""

import ast
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from bot.converters.table import CONVERTERS
from bot.known_errors.matching import find_known_errors
from bot.known_errors.sources import known_errors_of
from bot.running.worker import Worker
from tests.known_errors import other_releases
from tests.known_errors.cases.harness import BOUNDARY
from tests.known_errors.pasting import PASTINGS
from tests.known_errors.remedies import blocks_of
from tests.support import ROOT, converter_python

# Each converter's modules of cases, and their environments. An entry's cases run in this order, in one folder.
MODULES = {
    "tf2onnx": {"tf2onnx": "tf2onnx", "onnxruntime": "tf2onnx", "onnx2tf_2": "onnx2tf-2"},
    "onnx2tf": {"onnx2tf_1": "onnx2tf-1", "onnx2tf_2": "onnx2tf-2"},
    "tvm": {"tvm": "tvm"},
}


@cache
def functions_of(module):
    source = (Path(__file__).with_name("cases") / f"{module}.py").read_text()
    return {node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}


def function_for(error):
    return error.name.replace("-", "_")


def modules_for(converter, error):
    return [module for module in MODULES[converter] if function_for(error) in functions_of(module)]


CASES = [
    (converter, error) for converter in MODULES for error in known_errors_of(converter) if modules_for(converter, error)
]


@pytest.fixture(scope="module")
def worker_for(tmp_path_factory):
    """One process for each environment. It imports that environment's first module of cases, and so the converter."""
    scratch = tmp_path_factory.mktemp("known-errors")
    workers = {}
    with ExitStack() as stack:
        for modules in MODULES.values():
            for module, environment in modules.items():
                if environment not in workers:
                    python = converter_python(environment)
                    worker = Worker(python, f"tests.known_errors.cases.{module}", sources=[ROOT], scratch=scratch)
                    workers[environment] = stack.enter_context(worker)
        yield workers.__getitem__


@pytest.mark.parametrize(("converter", "error"), CASES, ids=[f"{converter}-{error.name}" for converter, error in CASES])
def test_the_error_is_recognised_and_its_remedy_works(worker_for, converter, error):
    folder = None
    failures = []
    healthy = []
    for module in modules_for(converter, error):
        worker = worker_for(MODULES[converter][module])
        folder = folder or worker.new_folder()
        arguments = {
            "module": f"tests.known_errors.cases.{module}",
            "function": function_for(error),
            "blocks": blocks_of(error),
        }
        trial = worker.trial("tests.known_errors.cases.harness:run_case", arguments, seconds=300, folder=folder)
        assert trial.ending == "returned", trial.log[-3000:]
        parts = trial.log.split(BOUNDARY)
        healthy += parts[0::2]
        failures += parts[1::2]

    errors = known_errors_of(converter)
    assert failures
    for log in failures:
        for pasting, paste in PASTINGS.items():
            found = [match.error.name for match in find_known_errors(paste(log), errors)]
            assert found[:1] == [error.name], f"{pasting}:\n{log[-3000:]}"
    assert not find_known_errors("\n".join(healthy), errors)


def test_an_entry_is_marked_as_tested_exactly_when_it_has_a_case():
    with_case = {error for _, error in CASES}
    for case in other_releases.CASES:
        with_case.add(next(error for error in known_errors_of(case.converter) if error.name == case.entry))
    marked = {error for converter in CONVERTERS for error in known_errors_of(converter) if error.tested}
    assert not [error.name for error in marked ^ with_case]
