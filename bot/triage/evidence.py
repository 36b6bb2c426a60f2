"""All that triage has to read, download or scan before it can decide."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.analyzers.wrong_fixes import is_standard
from bot.converters.choice import Choice
from bot.definitions import FRAMEWORKS
from bot.findings import Finding, ModelReport
from bot.registry import Registry
from bot.threads.access import OFFLINE, Access
from bot.threads.links import Link
from bot.threads.reading import Reading, read_thread
from bot.threads.thread import Thread
from bot.triage import sandbox
from bot.triage.answers import Answer, Status, answer, older_release
from bot.triage.results import Job, Log, Result, Scan, Skipped

MAX_ANSWERS = 2000


class Evidence(NamedTuple):
    reading: Reading
    registry: Registry  # the current source's default
    answers: tuple[Answer, ...] = ()  # for the ops in the text
    scans: tuple[Scan, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def models(self) -> tuple[ModelReport, ...]:
        return tuple(scan.report for scan in self.scans)

    @property
    def statuses(self) -> dict[str, Status]:
        """Each op against the current source. A model says more than a log, and a missing handler most of all."""
        blockers = sorted((f for model in self.models for f in model.blockers), key=lambda f: f.needs_handler)
        outgrown: dict[str, Status] = {op: "supported" for scan in self.scans for op in scan.outgrown}
        return {a.op: a.status for a in self.answers} | outgrown | {f.op: _status(f) for f in blockers}

    @property
    def backend(self) -> str | None:
        """The one that a model's missing ops are missing from. An op in a log is missing only if every one lacks it."""
        lacking = (model.registry for model in self.models if any(f.needs_handler for f in model.blockers))
        return next((r.backend for r in lacking if r and r.backend not in (r.converter, "list")), None)

    @property
    def missing_ops(self) -> tuple[str, ...]:
        return tuple(op for op, status in self.statuses.items() if status == "missing")


def investigate(thread: Thread, choice: Choice, access: Access) -> Evidence:
    registries = choice.registries()
    deadline = time.monotonic() + access.limits.issue_seconds
    logs: dict[str, str] = {}
    reading = read_thread(thread, registries, access.server_url)

    def follow(*, is_log: bool) -> list[Result]:
        """The logs that turn up are added to the reading."""
        nonlocal reading
        links = [link for link in reading.links if link.is_log == is_log]
        results = list(_follow(links, reading, choice, access, deadline))
        if found := {result.url: result.text for result in results if isinstance(result, Log)}:
            logs.update(found)
            reading = read_thread(thread, registries, access.server_url, logs)
        return results

    results = follow(is_log=True)  # first, since they may hold the options to scan with
    if not reading.command and (reading.topic != "failure" or access.offline):
        results = [result for result in results if not isinstance(result, Skipped)]  # it may be any log
    if reading.command or reading.topic != "elsewhere":
        options = _scan_options(reading)
        models = follow(is_log=False)
        # A log that was packed with a model may tell how to scan it.
        is_outdated = _scan_options(reading) != options and any(isinstance(result, Scan) for result in models)
        results += follow(is_log=False) if is_outdated else models
    if not reading.command and reading.topic == "aside":
        results = [result for result in results if isinstance(result, Scan) and result.is_news]
    return Evidence(
        reading,
        next((registry for registry in registries if registry.converter == reading.converter), registries[0]),
        tuple(answer(mention, reading, registries, choice.offline) for mention in reading.mentions[:MAX_ANSWERS]),
        tuple(result for result in results if isinstance(result, Scan)),
        tuple(result for result in results if isinstance(result, Skipped)),
    )


def _scan_options(reading: Reading) -> tuple[object, ...]:
    return reading.request, reading.backend, reading.version


def _status(finding: Finding) -> Status:
    if finding.needs_handler:
        return "missing"
    if finding.kind == "unsupported":
        return "avoidable" if any(is_standard(finding.op, framework) for framework in FRAMEWORKS) else "custom"
    return "opset" if finding.kind == "opset" else "constraint"


def _follow(
    links: Sequence[Link], reading: Reading, choice: Choice, access: Access, deadline: float
) -> Iterator[Result]:
    """The newest links are kept when there are too many: a later comment usually corrects an earlier one."""
    limits = access.limits
    if len(links) > limits.links:
        yield Skipped(links[0].name, f"I follow only the last {limits.links} of {len(links)} links")
    models_left = limits.models
    for link in links[-limits.links :]:
        seconds = min(deadline - time.monotonic(), limits.download_seconds + limits.model_seconds)
        if obstacle := _obstacle(link, access):
            yield Skipped(link.name, obstacle)
        elif seconds <= 0 or models_left <= 0:
            yield Skipped(link.name, f"I stop after {limits.models} models or {limits.issue_seconds:.0f} seconds")
        else:
            share = access._replace(limits=limits._replace(models=models_left))
            for result in sandbox.run(_job(link, reading, choice, share), seconds):
                models_left -= isinstance(result, Scan)
                yield result


def _job(link: Link, reading: Reading, choice: Choice, access: Access) -> Job:
    registries = choice.registries()
    if any(registry.backend == reading.backend for registry in registries):
        choice = choice._replace(backend=reading.backend)
    current = next((registry for registry in registries if registry.converter == reading.converter), None)
    is_checkout = choice.source is not None
    theirs = older_release(reading.version, current, choice.offline, is_checkout=is_checkout) if current else None
    return Job(link, access, choice, reading.request, theirs)


def _obstacle(link: Link, access: Access) -> str | None:
    if link.url in access.attachments:
        return None
    return link.obstacle or access.refusal(access.secured(link.address)) or (OFFLINE if access.offline else None)
