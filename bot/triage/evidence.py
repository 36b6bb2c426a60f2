"""All that triage has to read, download or scan before it can decide."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.core.findings import ModelReport
from bot.core.registry import Registry
from bot.downloads.access import Access
from bot.known_errors.matching import Match, find_in_title, find_known_errors
from bot.known_errors.sources import known_errors_of
from bot.threads.reading import Reading, read_thread
from bot.threads.thread import Thread
from bot.triage.answers import Answer, Status
from bot.triage.following import Follower, Visit
from bot.triage.judging import answer
from bot.triage.results import Scan, Skipped
from bot.triage.sections import Section, outline

MAX_ANSWERS = 2000


class Evidence(NamedTuple):
    reading: Reading
    registry: Registry  # the current source's default
    answers: tuple[Answer, ...] = ()  # for the ops in the text
    visits: tuple[Visit, ...] = ()
    known_errors: tuple[Match, ...] = ()  # the best answer first

    @property
    def known_error(self) -> Match | None:
        """The one to answer with. A message that has many causes gives way to a finding about an op."""
        if not self.known_errors or (self.known_errors[0].error.fallback and self._has_finding):
            return None
        return self.known_errors[0]

    @property
    def is_unexplained(self) -> bool:
        """Whether a failure is reported whose cause neither the text nor a scan gives."""
        if self.reading.topic != "failure" or (self.known_error and not self.known_error.error.fallback):
            return False
        faulty = {op for section in self.sections for op in section.faulty_ops}
        has_open_op = any(not answer.is_explained and answer.op not in faulty for answer in self.answers)
        return has_open_op or not self._has_finding

    @property
    def _has_finding(self) -> bool:
        return any(answer.is_explained for answer in self.answers) or any(s.faulty_ops for s in self.sections)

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
        """How many files may hold a failure that is not in `statuses`. All screenshots count as one."""
        past_the_limit = len(self.reading.mentions) > MAX_ANSWERS
        unreadable = sum(section.is_unreadable for section in self.sections)
        return len(self.skipped) + unreadable + past_the_limit + self.reading.has_screenshot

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
    def refused_ops(self) -> tuple[str, ...]:
        """By their handlers, in a model."""
        blockers = (blocker for section in self.sections for blocker in section.blockers.items())
        return tuple(dict.fromkeys(op for op, status in blockers if status == "constraint"))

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
    registry = next((registry for registry in registries if registry.converter == reading.converter), registries[0])
    known_errors = _known_errors(reading, registry, access)
    if known_errors and not known_errors[0].error.fallback:  # then an op that the text merely names is not the cause
        reading = reading._replace(mentions=tuple(mention for mention in reading.mentions if mention.cause != "named"))
    return Evidence(
        reading=reading,
        registry=registry,
        answers=tuple(
            answer(mention, reading, registries, choice.offline) for mention in reading.mentions[:MAX_ANSWERS]
        ),
        visits=tuple(visit for visit in (*logs, *models) if _bears_on(visit, reading)),
        known_errors=known_errors,
    )


def _known_errors(reading: Reading, registry: Registry, access: Access) -> tuple[Match, ...]:
    """In the reporter's text, then in the attached logs, and last in the title's looser words."""
    errors = known_errors_of(registry.converter, access.known_errors_file)
    by_name = {error.name: error for error in errors if error.applies_to(reading.version)}
    in_logs = [Match(by_name[name], quote) for name, quote in reading.run.known_errors.items() if name in by_name]
    matches = [*find_known_errors(reading.said, errors, reading.version), *in_logs]
    if not matches:
        matches = find_in_title(reading.title, reading.said, errors, reading.version)
    return tuple(sorted(matches, key=lambda match: match.error.fallback))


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
