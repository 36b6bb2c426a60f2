"""Follow an issue's links, each in a child process, within the limits of one issue."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.downloads.access import OFFLINE, Access
from bot.downloads.links import Link
from bot.threads.logs import Run
from bot.threads.reading import Reading
from bot.triage import sandbox
from bot.triage.recall import recall
from bot.triage.records import Record
from bot.triage.releases import older_release
from bot.triage.results import Job, Log, Result, Scan, Skipped


class Visit(NamedTuple):
    """What one link gave."""

    link: Link
    scans: tuple[Scan, ...] = ()
    runs: Mapping[str, Run] = {}
    skipped: tuple[Skipped, ...] = ()
    is_local: bool = False  # its bytes were supplied, and no host was asked
    standing: Record | None = None  # from the earlier reply, in place of what could not be fetched now


class Follower:
    def __init__(self, choice: Choice, access: Access, previous_reply: str | None) -> None:
        self._choice = choice
        self._access = access
        self._previous_reply = previous_reply
        self._deadline = time.monotonic() + access.limits.issue_seconds

    def follow(self, links: Sequence[Link], reading: Reading) -> Iterator[Visit]:
        """The newest links are kept when there are too many: a later comment usually corrects an earlier one."""
        limits = self._access.limits
        if older := links[: -limits.links]:
            reason = f"I follow only the last {limits.links} of {len(links)} links"
            yield Visit(older[0], skipped=(Skipped(older[0].name, reason, "limit"),))
        models_left = limits.models
        for link in links[-limits.links :]:
            results = list(self._results(link, reading, models_left))
            visit = Visit(
                link,
                scans=tuple(result for result in results if isinstance(result, Scan)),
                runs=next((result.runs for result in results if isinstance(result, Log)), {}),
                skipped=tuple(result for result in results if isinstance(result, Skipped)),
                is_local=link.url in self._access.attachments,
            )
            models_left -= len(visit.scans)
            yield self._with_standing(visit, reading)

    def _results(self, link: Link, reading: Reading, models_left: int) -> Iterator[Result]:
        limits = self._access.limits
        seconds = min(self._deadline - time.monotonic(), limits.download_seconds + limits.model_seconds)
        if obstacle := _obstacle(link, self._access):
            yield obstacle
        elif seconds <= 0:
            yield Skipped(link.name, f"I stop after {limits.issue_seconds:.0f} seconds")
        elif models_left <= 0:
            yield Skipped(link.name, f"I stop after {limits.models} models", "limit")
        else:
            share = self._access._replace(limits=limits._replace(models=models_left))
            yield from sandbox.run(_job(link, reading, self._choice, share), seconds)

    def _with_standing(self, visit: Visit, reading: Reading) -> Visit:
        """Only a link that is still in the thread comes here, so the findings of any other go."""
        if not any(file.hindrance in ("failed", "too_large") for file in visit.skipped):
            return visit
        earlier = recall(self._previous_reply, visit.link, reading.ops)
        if not earlier.has_findings:
            return visit
        scanned = {scan.report.name for scan in visit.scans}
        sections = tuple(section for section in earlier.sections if section.name not in scanned)
        return visit._replace(runs=earlier.runs or visit.runs, standing=earlier._replace(sections=sections))


def _job(link: Link, reading: Reading, choice: Choice, access: Access) -> Job:
    registries = choice.registries()
    if any(registry.backend == reading.backend for registry in registries):
        choice = choice._replace(backend=reading.backend)
    current = next((registry for registry in registries if registry.converter == reading.converter), None)
    theirs = None
    if current:
        theirs = older_release(reading.version, current, choice.offline, is_checkout=choice.source is not None)
    return Job(
        link=link,
        access=access,
        choice=choice,
        request=reading.request,
        reporters_choice=theirs,
        version=reading.version,
    )


def _obstacle(link: Link, access: Access) -> Skipped | None:
    if link.url in access.attachments:
        return None
    if reason := link.obstacle or access.refusal(access.secured(link.address)):
        return Skipped(link.name, reason, "refused")
    if access.offline:
        return Skipped(link.name, OFFLINE, "offline")
    return None
