"""Running a known converter on a case, and saying how it went."""

import math
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bot.converters.runner import Outcome, Runner
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.reproduce.bench import Bench, Environment, OutOfTimeError
from bot.reproduce.descriptions import read_gaps
from bot.reproduce.subject import Case, Gap, Subject
from bot.reproduce.verdicts import Signature, Verdict, hang, log_trial, names_in, plain_words, tidy_error, unchecked
from bot.running.trials import Trial

NOISE_MARGIN = 4  # a difference must be this many times what noise makes, in size or in spread
LEAST_SPREAD = 0.05  # the share of wrong elements, beyond that margin, that counts whatever their size
WITHIN_NOISE = "The results differ, but no more than rounding, ties or random ops make them in the source framework."


class Converter:
    """One release's worker. Its import begins at once, beside whatever is done next."""

    def __init__(self, bench: Bench, runner: Runner, registry: Registry, environment: Environment) -> None:
        self.runner = runner
        self.registry = registry
        self.environment = environment
        self.worker = bench.worker(environment, runner.driver(registry))


@dataclass(frozen=True)
class Invocation:
    """A converter, and the options that it is given."""

    converter: Converter
    request: Request
    further_arguments: tuple[str, ...]

    def arguments(self, case: Case) -> tuple[str, ...]:
        own = self.converter.runner.arguments(self.converter.registry, case.model_format, self._fitted(case))
        return (*own, *self.further_arguments)

    def _fitted(self, case: Case) -> Request:
        """A part of the model lacks some of the whole one's inputs."""
        names = {tensor.name for tensor in case.inputs}
        shapes = tuple(shape for shape in self.request.input_shapes if shape.rpartition(":")[0] in names)
        return self.request._replace(input_shapes=shapes)


class ConverterJudge:
    compares_results = True

    def __init__(self, bench: Bench, subject: Subject, invocation: Invocation) -> None:
        self.runs = 0
        self.folds_constants = invocation.converter.runner.folds_constants
        self.invocation = invocation
        self._bench = bench
        self._subject = subject

    def trial(self, case: Case, patience: float) -> Verdict:
        worker = self.invocation.converter.worker
        arguments = {
            "driver": worker.module,
            "model": case.model,
            "data": case.data,
            "expected": case.expected,
            "arguments": self.invocation.arguments(case),
            "inputs": [tensor.name for tensor in case.inputs],
            "outputs": case.outputs,
            "tolerance": case.tolerance,
        }
        worker.start()
        seconds = min(patience, self._bench.seconds_left())
        self.runs += 1
        trial = worker.trial("bot.reproduce.attempt:attempt", arguments, seconds=seconds)
        if trial.ending == "timeout" and seconds < patience:
            raise OutOfTimeError
        verdict = replace(self._verdict(case, trial, patience), seconds=trial.seconds)
        log_trial(case, verdict)
        return verdict

    def _verdict(self, case: Case, trial: Trial, patience: float) -> Verdict:
        outcome: Outcome = "fails-to-run" if trial.progress == "run" else "fails-to-convert"
        if trial.ending == "timeout":
            return hang(outcome, patience)
        if trial.ending in ("signal", "exited"):
            return died(outcome, trial.status or 0)
        if trial.error and trial.ending == "raised":
            return unchecked(f"The run could not be judged: {tidy_error(f'{trial.error.type}: {trial.error.message}')}")
        if trial.ending != "returned" or not isinstance(trial.value, dict):
            return unchecked(f"The converter passed the sandbox's limit on {trial.ending}.")
        if isinstance(trial.value.get("error"), dict):
            return _raised(outcome, trial.value["error"], case)
        if case.expected is None:
            return Verdict(Signature("matches"))
        if not trial.value.get("gaps"):
            return unchecked("The model converts, but has no results to compare.")
        return self._compared(case, read_gaps(trial.value["gaps"]))

    def _compared(self, case: Case, gaps: Sequence[Gap]) -> Verdict:
        if all(gap.size < case.tolerance for gap in gaps):
            return Verdict(Signature("matches"), largest_gap=max(gap.size for gap in gaps))
        noises = self._subject.noise(case)
        if len(noises) != len(gaps):
            return unchecked("The results differ, and it could not be measured whether rounding explains that.")
        faults = {
            place: gap
            for place, (gap, noise) in enumerate(zip(gaps, noises, strict=True))
            if gap.size >= case.tolerance and stands_out(gap, noise)
        }
        if not faults:
            return replace(unchecked(WITHIN_NOISE), is_within_noise=True)
        worst = max(faults.values(), key=lambda gap: gap.size)
        error = f"A result is off by {worst.size:.2g} of its largest magnitude, in {worst.share:.1%} of its elements."
        if math.isinf(worst.size):
            error = "A result has another shape, or is not finite where it should be."
        return Verdict(Signature("differs"), error=error, wrong_outputs=tuple(faults))


def stands_out(gap: Gap, noise: Gap) -> bool:
    return gap.size > NOISE_MARGIN * noise.size or gap.share > NOISE_MARGIN * noise.share + LEAST_SPREAD


def died(outcome: Outcome, status: int) -> Verdict:
    if status == -signal.SIGKILL:
        return unchecked("The converter was killed, as happens when the machine runs out of memory.")
    if status < 0:
        name = signal.strsignal(-status) or str(-status)
        return Verdict(Signature(outcome, kind=f"signal {-status}"), error=f"The process died of a signal: {name}.")
    return Verdict(Signature(outcome, kind=f"status {status}"), error=f"The process ended with status {status}.")


def _raised(outcome: Outcome, fields: dict[str, Any], case: Case) -> Verdict:
    kind, message = str(fields.get("type")), str(fields.get("message"))
    op = str(fields["op"]) if fields.get("op") else None
    signature = Signature(
        outcome, kind=kind, op=op, frames=_texts(fields.get("frames")), words=plain_words(message, names_in(case))
    )
    if outcome == "fails-to-run":  # a runtime reports one fault from different calls, as its model changes
        signature = replace(signature, frames=())
    if fields.get("is_unsupported"):  # the message may list other ops, too
        signature = Signature(outcome, kind="unsupported", op=op)
    return Verdict(signature, error=tidy_error(f"{kind}: {message}"), names=_texts(fields.get("names")))


def _texts(items: Any) -> tuple[str, ...]:
    return tuple(map(str, items)) if isinstance(items, list) else ()
