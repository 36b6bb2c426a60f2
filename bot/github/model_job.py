"""The job that runs an issue's model. It has no permissions, and hands one small file to the job that comments."""

from dataclasses import replace
from pathlib import Path

import msgspec

from bot.core.errors import OptriageError
from bot.core.sketch import MAX_NAME, MAX_NAMES
from bot.github.orders import RunOrder
from bot.reproduce import wording
from bot.reproduce.findings import Failure, Remedy, Reproduction
from bot.reproduce.session import Options, reproduce_with
from bot.triage import seen
from bot.triage.seen import RunResult, SeenFailure, SeenRemedy
from bot.triage.vetting import RESULT_FILE


def run_order(order: RunOrder, options: Options, result_folder: Path) -> RunResult:
    result = _result(order, options)
    if len(msgspec.json.encode(result)) > seen.MAX_RESULT_BYTES:
        failures = tuple(msgspec.structs.replace(failure, sketch=None) for failure in result.failures)
        result = msgspec.structs.replace(result, failures=failures)
    result_folder.mkdir(parents=True, exist_ok=True)
    (result_folder / RESULT_FILE).write_bytes(msgspec.json.encode(result))
    return result


def _result(order: RunOrder, options: Options) -> RunResult:
    if order.url is None:
        return RunResult(outcome="unchecked", reason="The issue has no attached or linked model.")
    choice = options.choice._replace(backend=options.choice.backend or order.backend)
    try:
        report = reproduce_with(
            order.url, replace(options, choice=choice, request=order.request, sketch=True, takes_first_member=True)
        )
    except OptriageError as error:
        return RunResult(outcome="unchecked", reason=_sentence(str(error)))
    return RunResult(
        outcome=report.outcome,
        model=report.model[-MAX_NAME:],
        backend=report.backend,
        reason=report.reason and _sentence(report.reason),
        failures=tuple(map(_failure, report.failures[: seen.MAX_FAILURES])),
        remedies=tuple(map(_remedy, report.remedies[: seen.MAX_REMEDIES])),
        notes=tuple(map(_sentence, _notes(report)[: seen.MAX_NOTES])),
    )


def _notes(report: Reproduction) -> list[str]:
    notes = []
    if len(report.failures) > seen.MAX_FAILURES:
        notes.append(f"These are the first {seen.MAX_FAILURES} of {len(report.failures)} failures.")
    return [*notes, *wording.notes(report)]


def _failure(failure: Failure) -> SeenFailure:
    assert failure.outcome in ("fails-to-convert", "fails-to-run", "differs")
    return SeenFailure(
        outcome=failure.outcome,
        error=_sentence(failure.error),
        op=failure.op and failure.op[:MAX_NAME],
        node=failure.node and failure.node[-MAX_NAME:],
        ops=tuple(op[:MAX_NAME] for op in failure.ops[:MAX_NAMES]),
        nodes=len(failure.ops),
        signature=failure.signature,
        sketch=failure.sketch,
    )


def _remedy(remedy: Remedy) -> SeenRemedy:
    command = remedy.command
    if command and len(command) > seen.MAX_SENTENCE:  # half a command is none
        command = None
    return SeenRemedy(text=_sentence(remedy.text), command=command, file=remedy.file)


def _sentence(text: str) -> str:
    if len(text) <= seen.MAX_SENTENCE:
        return text
    return text[: seen.MAX_SENTENCE - 1] + "…"
