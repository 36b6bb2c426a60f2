"""Labels models by giving them to a real converter, in the sandbox and with a fork for each."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.core.graph import Model
from bot.models.files import read_path
from bot.reproduce.bench import QUIET_AND_SERIAL
from bot.running.worker import Worker
from conformance.labels import Row, refused

ROOT = Path(__file__).parents[1]
SECONDS_PER_MODEL = 180


@dataclass(frozen=True, kw_only=True)
class Judge:
    driver: str  # its module
    handlers: str  # an error that is raised on purpose below this path is a refusal
    runs_result: bool = False  # otherwise a model converts as soon as a result is written


JUDGES = {
    "tf2onnx": Judge(driver="bot.converters.tf2onnx.running.driver", handlers="/tf2onnx/", runs_result=True),
    "onnx2tf-1": Judge(driver="bot.converters.onnx2tf.running.tf_converter", handlers="/onnx2tf/"),
    "onnx2tf-2": Judge(driver="bot.converters.onnx2tf.running.flatbuffer_direct", handlers="/onnx2tf/"),
    "tvm": Judge(driver="bot.converters.tvm.running.driver", handlers="/relax/frontend/onnx/"),
}


def interpreter(environment: str) -> Path:
    python = ROOT / ".envs" / environment / "bin" / "python"
    if not python.exists():
        raise SystemExit(f"{python} is missing: run scripts/install.")
    return python


def own_worker(environment: str, module: str, *sources: Path | None, **options: object) -> Worker:
    """One that may import this checkout's code. Its models are our own, so it also runs where no sandbox starts."""
    paths = [*filter(None, sources), ROOT]
    return Worker(interpreter(environment), module, sources=paths, variables=QUIET_AND_SERIAL, trust=True, **options)


def judge(environment: str, folder: Path, cases: Sequence[Row], source: Path | None = None) -> Iterator[Row]:
    """What the converter does with each case's `file`, in order. The package under `source` replaces the installed.

    A case may have `opset`, `inputs`, `outputs` and `feeds`, and further `arguments` or a whole `command` of onnx2tf.
    """
    chosen = JUDGES[environment]
    with own_worker(environment, chosen.driver, source, readable=[folder]) as worker:
        for case in cases:
            model = (folder / case["file"]).resolve()
            request = {
                "driver": chosen.driver,
                "job": _job(model, case),
                "handlers": chosen.handlers,
                "feeds": _feeds(model, case) if chosen.runs_result else None,
            }
            trial = worker.trial("conformance.labels:label", request, seconds=SECONDS_PER_MODEL)
            if trial.ending == "raised":
                raise RuntimeError(f"Labelling {model.name} failed:\n{trial.log}")
            yield trial.value or refused("crash", (), f"{trial.ending}, with status {trial.status}")


def _job(model: Path, case: Row) -> Row:
    arguments = list(case.get("arguments", ()))
    if case.get("opset"):
        arguments.append(f"--opset={case['opset']}")
    if "command" in case:
        program, option, _, *rest = shlex.split(case["command"])
        assert (program, option) == ("onnx2tf", "-i")
        arguments += [*rest, "-osd"]  # which the command implies, and the driver does not
    return {
        "model": model,
        "arguments": arguments,
        "inputs": case.get("inputs", ()),
        "outputs": case.get("outputs", ()),
    }


def _feeds(model: Path, case: Row) -> dict[str, Row]:
    """A case has plain lists. Unless it names their `dtypes`, they are those of the graph's inputs."""
    if not case.get("feeds"):
        return {}
    dtypes = case.get("dtypes")
    if not dtypes:
        read = next(read_path(model))
        assert isinstance(read, Model)
        dtypes = {name: read.graph.tensors[name].dtype for name in case["feeds"]}
    return {
        name: {"values": values, "dtype": "object" if dtypes[name] == "string" else dtypes[name]}
        for name, values in case["feeds"].items()
    }
