"""`/reproduce`, as the jobs with a token see it: when to order a run, and what the comment keeps of its result."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from bot.catalog.choice import Choice
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.sketch import MAX_NAME
from bot.github.events import Issue
from bot.github.orders import RunOrder
from bot.github.related import issues_with_failure
from bot.threads.commands import TriageCommand
from bot.triage import Evidence
from bot.triage.reproducible import model_key, model_to_run
from bot.triage.seen import RunResult, Seen
from bot.triage.vetting import handler_lines, vetted

if TYPE_CHECKING:
    from bot.github.repository import Repository


class EndedRun(NamedTuple):
    order: RunOrder
    result: RunResult | None  # None if the run left none that can be read
    url: str


def order_for(evidence: Evidence, command: TriageCommand | None) -> RunOrder:
    """The reporter's options, under those of the `/reproduce` if there was one."""
    request = evidence.reading.request
    backend = evidence.reading.backend
    if command:
        request = request.overridden_by(command.request)
        backend = command.backend or backend
    link = model_to_run(evidence)
    return RunOrder(
        model_key=model_key(evidence),
        url=link.url if link else None,
        request=request,
        backend=backend,
        was_asked_for=command is not None,
        problem=command.problem if command else None,
    )


def seen_after(run: EndedRun, earlier: Seen | None, evidence: Evidence, choice: Choice) -> Seen | None:
    """What the comment should keep. A run that tells nothing does not displace one that did."""
    if run.order.model_key != model_key(evidence):  # the model was replaced while it ran
        return earlier
    if run.result is None:
        return replace(earlier or Seen(model_key=run.order.model_key), lost_run_url=run.url, lost_run_reason=None)
    if run.result.outcome == "unchecked" and earlier and earlier.is_conclusive:
        return replace(earlier, lost_run_url=run.url, lost_run_reason=run.result.reason)
    registry = _registry_of(run.result, choice)
    result = vetted(run.result, registry)
    opset = run.order.request.opset or _scanned_opset(evidence) or registry.default_opset
    return Seen(
        model_key=run.order.model_key,
        result=result,
        converter=registry.converter,
        label=_label(registry),
        opset=opset,
        handlers=handler_lines(result, registry, opset),
        options=_options(run.order.request),
        problem=run.order.problem,
        run_url=run.url,
    )


def with_same_failures(seen: Seen, repository: Repository, issue: Issue) -> Seen:
    if not seen.failures:
        return seen
    return replace(seen, same_failure=issues_with_failure(repository, seen.failures[0].signature, issue))


def _registry_of(result: RunResult, choice: Choice) -> Registry:
    """The result may choose among our registries, and no more."""
    from bot.reproduce.installations import runnable  # here, since triage alone has no use for the runner

    registries = runnable(choice).registries()
    return next((registry for registry in registries if registry.backend == result.backend), registries[0])


def _scanned_opset(evidence: Evidence) -> int | None:
    link = model_to_run(evidence)
    opsets = (scan.report.opset for visit in evidence.visits if visit.link == link for scan in visit.scans)
    return next(filter(None, opsets), None)


def _options(request: Request) -> tuple[str, ...]:
    """Such as `opset 18`."""
    options = []
    for name, value in request.given.items():
        shown = " ".join(value) if isinstance(value, tuple) else value
        options.append(f"{name.replace('_', ' ')} {shown}"[:MAX_NAME])
    return tuple(options)


def _label(registry: Registry) -> str:
    if registry.backend == registry.converter:
        return registry.label
    return f"{registry.label}, {registry.backend}"
