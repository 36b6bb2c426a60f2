"""Turning a reproducer into one short script that needs no file, and seeing that it fails in the same way."""

import os

import msgspec

from bot.converters.common.sketches import standalone_script
from bot.converters.runner import Script
from bot.core.sketch import MAX_VALUES, Sketch
from bot.reproduce.bench import QUIET_AND_SERIAL, Bench, Environment
from bot.reproduce.command_judge import read_log
from bot.reproduce.converter_judge import Invocation
from bot.reproduce.subject import Case
from bot.reproduce.verdicts import Verdict
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import run_confined
from bot.running.worker import Worker

SECONDS = 120  # for each of the three steps; a reproducer has a few nodes
SKETCHERS = {"onnx": "bot.reproduce.onnx.sketching:sketch", "graphdef": "bot.reproduce.tensorflow.sketching:sketch"}


def verified_sketch(
    bench: Bench, worker: Worker, invocation: Invocation, case: Case, verdict: Verdict
) -> Sketch | None:
    """None if the reproducer has no short text, or if its failure depends on values that a sketch does not keep.

    `worker` has the model's framework. A sketch's large arrays are drawn afresh, so its script is run, and must end
    as the same script does on the reproducer's own files.
    """
    if case.model_format not in SKETCHERS or verdict.hangs:
        return None
    sketch = _sketch(bench, worker, invocation, case)
    if sketch is None:
        return None
    converter = invocation.converter
    on_files = Script(
        model=str(case.model),
        data=str(case.data),
        model_format=case.model_format,
        arguments=sketch.arguments,
        inputs=tuple(tensor.name for tensor in case.inputs),
        outputs=case.outputs,
        outcome=verdict.outcome,
        tolerance=case.tolerance,
    )
    sources = (converter.runner.script(on_files), standalone_script(sketch, verdict.outcome, converter.runner))
    original, sketched = (_run(bench, converter.environment, source, case) for source in sources)
    if original and sketched and original.fails and original.signature == sketched.signature:
        return sketch
    return None


def _sketch(bench: Bench, worker: Worker, invocation: Invocation, case: Case) -> Sketch | None:
    files = {"model": case.model, "data": case.data, "max_values": MAX_VALUES}
    trial = worker.trial(SKETCHERS[case.model_format], files, seconds=SECONDS, folder=bench.new_folder())
    if not isinstance(trial.value, dict):
        return None
    options = {
        "model_format": case.model_format,
        "outputs": case.outputs,
        "arguments": invocation.arguments(case),
        "tolerance": case.tolerance,
    }
    try:
        return msgspec.convert(trial.value | options, Sketch)
    except msgspec.ValidationError:  # too long, or of a dtype that NumPy lacks
        return None


def _run(bench: Bench, environment: Environment, source: str, case: Case) -> Verdict | None:
    """None if the script ran into a limit."""
    script = bench.new_folder() / "script.py"
    script.write_text(source, encoding="utf-8")
    interpreter = inspect_interpreter(environment.python)
    policy = bench.policy(tuple(interpreter.installation), (*environment.sources, *interpreter.sources))
    variables = QUIET_AND_SERIAL | {"PYTHONPATH": os.pathsep.join(map(str, environment.sources))}
    finished = run_confined([interpreter.path, script], policy, seconds=SECONDS, cwd=script.parent, variables=variables)
    if finished.status is None:
        return None
    return read_log(finished.status, finished.log, case)
