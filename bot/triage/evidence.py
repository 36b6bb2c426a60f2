"""All that triage has to read, download or scan before it can decide."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.core.findings import ModelReport
from bot.core.registry import Registry
from bot.downloads.access import Access
from bot.threads.reading import Reading, read_thread
from bot.threads.thread import Thread
from bot.triage.answers import Answer, Status, answer
from bot.triage.following import Follower, Visit
from bot.triage.results import Scan, Skipped
from bot.triage.sections import Section, outline

MAX_ANSWERS = 2000


class Evidence(NamedTuple):
    reading: Reading
    registry: Registry  # the current source's default
    answers: tuple[Answer, ...] = ()  # for the ops in the text
    visits: tuple[Visit, ...] = ()

    @property
    def scans(self) -> list[Scan]:
        return [scan for visit in self.visits for scan in visit.scans]

    @property
    def models(self) -> list[ModelReport]:
        return [scan.report for scan in self.scans]

    @property
    def sections(self) -> list[Section]:
        """Of the models that were scanned now, without their text, and of those whose findings stand."""
        sections: list[Section] = []
        for visit in self.visits:
            sections += map(outline, visit.scans)
            if visit.standing:
                sections += visit.standing.sections
        return sections

    @property
    def skipped(self) -> list[Skipped]:
        """The files of which nothing is known, from this run or an earlier one."""
        return [file for visit in self.visits for file in (visit.standing or visit).skipped]

    @property
    def unread(self) -> int:
        """How many files may hold a failure that is not in `statuses`."""
        past_the_limit = len(self.reading.mentions) > MAX_ANSWERS
        return len(self.skipped) + sum(section.is_unreadable for section in self.sections) + past_the_limit

    @property
    def statuses(self) -> dict[str, Status]:
        """Each op against the current source. A model says more than a log, and a missing handler most of all."""
        sections = self.sections
        statuses = {answer.op: answer.status for answer in self.answers}
        for section in sections:
            statuses |= dict.fromkeys(section.outgrown, "supported")
        for op in (op for section in sections for op in section.failing_when_run):
            if statuses.get(op, "supported") == "supported":
                statuses[op] = "unknown"
        blockers = [blocker for section in sections for blocker in section.blockers.items()]
        return statuses | dict(sorted(blockers, key=lambda blocker: blocker[1] == "missing"))

    @property
    def backend(self) -> str | None:
        """The one that a model's missing ops are missing from. An op in a log is missing only if every one lacks it."""
        lacking = (section for section in self.sections if "missing" in section.blockers.values())
        return next((s.backend for s in lacking if s.backend not in (None, s.converter, "list")), None)

    @property
    def missing_ops(self) -> tuple[str, ...]:
        return tuple(op for op, status in self.statuses.items() if status == "missing")


def investigate(thread: Thread, choice: Choice, access: Access) -> Evidence:
    """Every link is followed, whatever the issue seems to be about."""
    registries = choice.registries()
    follower = Follower(choice, access, thread.previous_reply)

    def read_with(visits: Sequence[Visit]) -> Reading:
        logs = {visit.link.identity: visit.runs for visit in visits if visit.runs}
        return read_thread(thread, registries, access.server_url, logs)

    reading = read_with(())
    logs = list(follower.follow([link for link in reading.links if link.is_log], reading))
    if any(visit.runs for visit in logs):  # they may hold the options to scan with
        reading = read_with(logs)
    models = _follow_models(follower, reading)
    if any(visit.runs for visit in models):  # so may a log that was packed with a model
        scanned_with = _scan_options(reading)
        reading = read_with([*logs, *models])
        if _scan_options(reading) != scanned_with and any(visit.scans for visit in models):
            models = _rescanned(models, follower, reading)
    return Evidence(
        reading=reading,
        registry=next((registry for registry in registries if registry.converter == reading.converter), registries[0]),
        answers=tuple(
            answer(mention, reading, registries, choice.offline) for mention in reading.mentions[:MAX_ANSWERS]
        ),
        visits=tuple(visit for visit in (*logs, *models) if _bears_on(visit, reading)),
    )


def _follow_models(follower: Follower, reading: Reading) -> list[Visit]:
    links = [*reading.doubtful_links, *(link for link in reading.links if not link.is_log)]
    return list(follower.follow(links, reading))


def _bears_on(visit: Visit, reading: Reading) -> bool:
    """A link that could not be read gets its line, unless nothing suggests that it has to do with a conversion."""
    if reading.command or visit.runs or visit.standing or any(not scan.report.error for scan in visit.scans):
        return True
    return reading.topic in ("failure", "unstated") and visit.link not in reading.doubtful_links


def _rescanned(visits: list[Visit], follower: Follower, reading: Reading) -> list[Visit]:
    """If the second download fails, the first one's logs still count, and its scans, which name their options."""
    links = [visit.link for visit in visits if visit.scans]
    again = {visit.link: visit for visit in follower.follow(links, reading)}
    return [max(again.get(visit.link, visit), visit, key=lambda visit: len(visit.scans)) for visit in visits]


def _scan_options(reading: Reading) -> tuple[object, ...]:
    return reading.request, reading.backend, reading.version
