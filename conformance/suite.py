"""A generated sample as a folder: the models, cases.jsonl and the real converter's labels.jsonl."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from bot.catalog.choice import Choice
from bot.converters.table import CONVERTERS
from conformance.generation import generate, models_of
from conformance.labelling import ROOT, interpreter, judge
from conformance.labels import Row

CACHE = ROOT / ".cache" / "conformance"
SIZES = {"tf2onnx": 400, "tvm": 300, "onnx2tf-2": 250, "onnx2tf-1": 200, "tflite": 130}
TFLITE_ENVIRONMENT = "tf2onnx"  # every other suite is named after its own


def site_packages(environment: str) -> Path:
    return next(interpreter(environment).parents[1].glob("lib/python*/site-packages"))


def installed(environment: str) -> str:
    """The environment's converter, as NAME==VERSION."""
    converter = CONVERTERS[environment.partition("-")[0]]
    (found,) = distributions(name=converter.distribution, path=[str(site_packages(environment))])
    return f"{converter.name}=={found.version}"


def write_suite(name: str, count: int, seed: int) -> Path:
    folder = CACHE / f"{name}-{seed}-{count}"
    if name == "tflite":
        from conformance import tflite_models  # here, since it imports TensorFlow

        environment, make_samples, suffix = TFLITE_ENVIRONMENT, tflite_models.generate, tflite_models.SUFFIX
    else:
        environment, make_samples, suffix = name, generate, models_of(Choice(installed(name)).registry()).SUFFIX
    converter = installed(environment)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    cases = []
    for number, (family, op, model) in enumerate(make_samples(converter, count, seed)):
        cases.append({"file": f"{number:03}_{op}{suffix}", "family": family, **model.options})
        (folder / cases[-1]["file"]).write_bytes(model.content)
    _write_rows(folder / "cases.jsonl", cases)
    _write_rows(folder / "labels.jsonl", _labels(environment, converter, folder, cases))
    return folder


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def _labels(environment: str, converter: str, folder: Path, cases: list[Row]) -> list[Row]:
    """A label is kept for as long as the model, its options, the converter's version and its driver are the same."""
    code = [*ROOT.glob("conformance/label*.py"), *ROOT.glob("bot/converters/*/running/*.py")]
    judge_code = b"".join(path.read_bytes() for path in sorted(code))
    store = CACHE / "labels" / converter
    store.mkdir(parents=True, exist_ok=True)

    def stored(case: Row) -> Path:
        options = json.dumps({**case, "file": None, "family": None}).encode()
        return store / hashlib.sha256(judge_code + options + (folder / case["file"]).read_bytes()).hexdigest()

    new = [case for case in cases if not stored(case).exists()]
    for case, label in zip(new, judge(environment, folder, new), strict=True):
        _write_rows(stored(case), [label])
    return [{**case, "converter": converter, **read_rows(stored(case))[0]} for case in cases]
