"""One conversion: convert, run and compare. It runs in the sandbox, in the converter's environment."""

import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from bot.converters.runner import Driver, Job
from bot.reproduce.arrays import load_arrays
from bot.reproduce.comparison import gaps
from bot.reproduce.subject import Gap
from bot.running.guest import progress

MAX_MESSAGE = 4000
MAX_FRAMES = 3
OWN_CODE = str(Path(__file__).parent.parent)


def attempt(
    driver: str,
    model: str,
    data: str,
    expected: str | None,
    arguments: list[str],
    inputs: list[str],
    outputs: list[str],
    tolerance: float,
) -> dict[str, Any]:
    """Either `error` or `gaps`, or neither if it only converted. The stage is told apart, so as to outlive a crash."""
    converter: Driver[Any] = import_module(driver).DRIVER
    job = Job(model=Path(model), arguments=tuple(arguments), inputs=tuple(inputs), outputs=tuple(outputs))
    closest: list[Gap] | None = None
    try:
        progress("convert")
        converted = converter.convert(job)
        if expected is None:
            return {}
        progress("run")
        wanted = list(load_arrays(expected).values())
        for results in converter.run(converted, job, load_arrays(data)):
            found = gaps(wanted, results, tolerance, converter.moves_axes)
            if closest is None or _largest(found) < _largest(closest):
                closest = found
            if _largest(closest) < tolerance:
                break
    except MemoryError:
        raise  # the sandbox's limit, not the converter's fault
    except (Exception, SystemExit) as error:
        return {"error": _described(converter, error)}
    return {"gaps": [asdict(found) for found in closest or ()]}


def _largest(found: list[Gap]) -> float:
    return max((each.size for each in found), default=0.0)


def _described(converter: Driver[Any], error: BaseException) -> dict[str, Any]:
    blame = converter.blame(error)
    frames = [frame.f_code for frame, _ in traceback.walk_tb(blame.error.__traceback__)]
    theirs = [frame for frame in frames if not frame.co_filename.startswith(OWN_CODE)]
    return {
        "type": type(blame.error).__name__,
        "message": (blame.message or str(blame.error))[:MAX_MESSAGE],
        "frames": [f"{Path(frame.co_filename).name}:{frame.co_name}" for frame in theirs[-MAX_FRAMES:]],
        "op": blame.op,
        "names": list(blame.names),
        "is_unsupported": blame.is_unsupported,
    }
