"""What the job that comments accepts of a run's result. A model may have forged it, to speak in the bot's name."""

import io
import re
import shlex
from itertools import takewhile
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from bot.converters.runner import Job, Runner
from bot.converters.table import backend_of
from bot.core.graph import Model
from bot.core.registry import Registry
from bot.core.sketch import Sketch
from bot.definitions import definition
from bot.models.files import read_stream
from bot.models.formats import FORMATS
from bot.running.outputs import OutputError, read_output
from bot.triage.seen import MAX_RESULT_BYTES, HandlerLine, RunResult, SeenFailure, SeenRemedy

RESULT_FILE = "result.json"
# An option, a file or a tensor: `-kat`, `model (1).onnx`, `wa/conv/out:0[1,3]`. It cannot name a file elsewhere.
PLAIN_WORD = re.compile(r"(?!/|.*(?:\.\.|://|=/))[\w ./:,=()\[\]+-]+")
LOADS_CODE = "--lo"  # how each abbreviation of tf2onnx's `--load_op_libraries` begins
# These TensorFlow ops are marked stateful, or take strings, and yet cannot reach outside the graph.
HARMLESS_OPS = re.compile(r"While|If|Case|StatefulPartitionedCall|Random\w+|TensorArray\w+")


def read_result(folder: Path) -> RunResult | None:
    """None if the file is missing, too large or not in the expected form."""
    try:
        result = msgspec.json.decode(read_output(folder, RESULT_FILE, MAX_RESULT_BYTES), type=RunResult)
    except (OutputError, OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None
    is_failing = result.outcome not in ("matches", "unchecked")
    if result.failures and not is_failing:
        return None
    return result


def vetted(result: RunResult, registry: Registry) -> RunResult:
    """Without any command or script that could do more than convert a model, since a maintainer will run them."""
    backend = backend_of(registry)
    if backend is None or backend.load_runner is None:
        return replace(result, failures=(), remedies=())
    runner = backend.load_runner()
    return replace(
        result,
        backend=registry.backend,
        failures=tuple(_vetted_failure(failure, registry) for failure in result.failures),
        remedies=tuple(_vetted_remedy(remedy, runner) for remedy in result.remedies),
    )


def handler_lines(result: RunResult, registry: Registry, opset: int | None) -> dict[str, HandlerLine]:
    """From our own registry, so that a result cannot supply a link."""
    lines = {}
    for failure in result.failures:
        if failure.op and (handler := registry.handler(failure.op, opset)):
            place = f"{PurePosixPath(handler.source.path).name}:{handler.source.line}"
            lines[failure.op] = HandlerLine(place=place, url=registry.link(handler.source))
    return lines


def _vetted_failure(failure: SeenFailure, registry: Registry) -> SeenFailure:
    sketch = failure.sketch
    if sketch is None:
        return failure
    framework = FORMATS[sketch.model_format].framework
    is_safe = framework == registry.framework and _are_plain(sketch.arguments) and not _may_touch_files(sketch)
    if is_safe:
        return failure
    return replace(failure, sketch=None)


def _may_touch_files(sketch: Sketch) -> bool:
    """A TensorFlow graph can read and write files. Each op that does so is stateful or takes a string, the path."""
    if sketch.model_format == "onnx":
        return False
    model = next(read_stream(io.BytesIO(sketch.text.encode()), "reproducer.pbtxt"))
    if not isinstance(model, Model):
        return True
    for node in model.walk():
        known = definition("tensorflow", node.op)
        if known is None or node.op.startswith(("ImmutableConst", "Debug")):  # their paths are in attributes
            return True
        takes_a_string = any(argument.dtypes == ("string",) for argument in known.inputs)
        if (known.stateful or takes_a_string) and not HARMLESS_OPS.fullmatch(node.op):
            return True
    return False


def _vetted_remedy(remedy: SeenRemedy, runner: Runner) -> SeenRemedy:
    """A command stays if it is the converter's own, followed by plain words."""
    try:
        words = shlex.split(remedy.command or "")
    except ValueError:
        words = []
    opening = _opening_words(runner)
    if opening and words[: len(opening)] == opening and _are_plain(words[len(opening) :]):
        return replace(remedy, command=shlex.join(words))
    return replace(remedy, command=None)


def _opening_words(runner: Runner) -> list[str]:
    """How the converter's command begins whatever the model is, such as `python -m tf2onnx.convert`."""
    commands = []
    for name, model_format in (("a", "graphdef"), ("b", "saved_model")):
        job = Job(model=Path(name), arguments=(), inputs=("x",), outputs=("y",))
        commands.append(shlex.split(runner.command(job, model_format) or ""))
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(*commands, strict=False))
    return [word for word, _ in pairs]


def _are_plain(words: tuple[str, ...] | list[str]) -> bool:
    return all(PLAIN_WORD.fullmatch(word) and not word.startswith(LOADS_CODE) for word in words)
