"""Evidence in, a reply and labels out. Nothing here reads a file of the reporter's or the network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from bot.converters.table import backend_of
from bot.templates import render, tidy
from bot.threads.logs import logs_of
from bot.threads.reading import Reading
from bot.threads.thread import Thread
from bot.triage.answers import Answer, Status
from bot.triage.evidence import Evidence
from bot.triage.following import Visit
from bot.triage.marker import marker
from bot.triage.next_step import next_step
from bot.triage.records import NOTHING, Record, key_of, pack
from bot.triage.releases import is_older, other_backend_advice
from bot.triage.reproducible import standing_result
from bot.triage.sections import Section, written

if TYPE_CHECKING:
    from bot.triage.seen import Seen

MAX_REPLY = 60_000  # GitHub refuses more than 65,536 characters
ROW_LIMITS = (150, 40, 10, 2)

LABELS = {
    "unsupported-op": "An op has no handler",
    "op-constraint": "A handler refuses this use of an op",
    "needs-higher-opset": "The op converts at another opset",
    "already-supported": "The op has a handler by now",
    "custom-op": "An op that the framework does not define",
    "needs-model": "The model would tell more than the log",
}
LABEL_BY_STATUS = {
    "missing": "unsupported-op",
    "constraint": "op-constraint",
    "opset": "needs-higher-opset",
    "supported": "already-supported",
    "custom": "custom-op",
}


class Related(NamedTuple):
    """Another open issue or pull request about the same op."""

    op: str
    number: int
    is_pull_request: bool = False


class Decision(NamedTuple):
    reply: str | None
    labels: tuple[str, ...]
    read: dict[str, Any]
    missing_ops: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"reply": self.reply, "labels": list(self.labels), "read": self.read}


class Runs(NamedTuple):
    """What triage is told about running the converter on the issue's model."""

    seen: Seen | None = None  # by default, what the earlier reply keeps
    was_asked_for: bool = False  # then even a run that tells nothing gets its line
    by_comment: bool = True  # whether `/reproduce` starts one in this repository


NO_RUNS = Runs()


def decide(thread: Thread, evidence: Evidence, related: Sequence[Related] = (), runs: Runs = NO_RUNS) -> Decision:
    reading = evidence.reading
    seen = runs.seen or standing_result(thread, evidence)
    runs = runs._replace(seen=seen)
    has_run_news = seen is not None and (seen.is_conclusive or runs.was_asked_for)
    wants_model = _wants_model(evidence)
    # An earlier reply must not go on saying what an edit has made untrue.
    if not (_has_news(evidence) or has_run_news or reading.command or thread.previous_reply):
        return Decision(None, (), reading.to_dict(), ())
    statuses = set(evidence.statuses.values())
    if statuses != {"supported"} or evidence.unread or (seen and seen.failures):  # it invites closing the issue
        statuses.discard("supported")
    labels = [label for status, label in LABEL_BY_STATUS.items() if status in statuses]
    if wants_model:
        labels.append("needs-model")
    return Decision(
        reply=_reply(evidence, related, wants_model, runs),
        labels=tuple(labels),
        read=reading.to_dict(),
        missing_ops=evidence.missing_ops,
    )


def _has_news(evidence: Evidence) -> bool:
    """A fault in a model always is. The topic decides whether a clear scan or an unread file is."""
    reading = evidence.reading
    if evidence.answers or reading.hides_an_op or any(scan.is_news for scan in evidence.scans):
        return True
    if evidence.known_error or _successor(evidence):
        return True
    if reading.topic in ("aside", "elsewhere"):
        return False
    return bool(_worth_telling(evidence))


def _worth_telling(evidence: Evidence) -> list[Visit]:
    """The links whose clear scan or failed download is reason enough for a comment."""
    reading = evidence.reading
    visits = []
    for visit in evidence.visits:
        is_offline = any(file.hindrance == "offline" for file in visit.skipped)
        may_be_any_log = visit.link.is_log and not visit.scans and (is_offline or reading.topic != "failure")
        if (visit.scans or visit.skipped) and not may_be_any_log and visit.link not in reading.doubtful_links:
            visits.append(visit)
    return visits


def _wants_model(evidence: Evidence) -> bool:
    """Only where a model would change the answer, and no other line of the reply says what to send."""
    unread = [file for visit in _worth_telling(evidence) for file in visit.skipped]
    if evidence.sections or any(file.hindrance in ("offline", "too_large") for file in unread):
        return False
    if evidence.known_error and not evidence.is_unexplained:
        return False
    if not evidence.answers:
        return bool(evidence.reading.hides_an_op or evidence.reading.command or unread)
    return any(answer.status == "crash" and not answer.upgrade for answer in evidence.answers)


def _reply(evidence: Evidence, related: Sequence[Related], wants_model: bool, runs: Runs) -> str:
    """It is written with ever fewer rows until it fits in a comment."""
    in_models = {op for section in evidence.sections for op in section.blockers}
    answers = [answer for answer in evidence.answers if answer.op not in in_models]
    crashed = []
    if evidence.known_error and not evidence.is_unexplained:  # it says more than that a handler crashed
        crashed = [answer.op for answer in answers if answer.status == "crash"]
        answers = [answer for answer in answers if answer.status != "crash"]
    values = {
        "evidence": evidence,
        "answers": answers,
        "crashed": crashed,
        "groups": _grouped(answers),
        "tally": Counter(answer.status for answer in answers),
        "fix": next_step(evidence, answers),
        "warning": next((a.mention.warning for a in answers if a.mention.warning and not (a.upgrade or a.opset)), None),
        "related": related,
        "release_note": _release_note(evidence),
        "successor": _successor(evidence),
        "can_reproduce": _can_reproduce(evidence) and runs.seen is None,
        "reproduces_by_comment": runs.by_comment,
        "wants_model": wants_model,
    }
    seen = runs.seen
    first_line = partial(
        marker,
        evidence.missing_ops,
        evidence.backend,
        refused_ops=evidence.refused_ops,
        seen=seen.packed() if seen else None,
    )
    for rows in ROW_LIMITS:
        records = [(visit, _record(visit, evidence.reading, rows)) for visit in evidence.visits]
        sections = _in_order(record for _, record in records)
        body = tidy(render("reply.md.j2", rows=rows, sections=sections, **values))
        if seen:
            has_blockers = bool(in_models or evidence.missing_ops)
            body = (
                render(
                    "reproduced.md.j2", seen=seen, script=seen.script(), body=body, has_blockers=has_blockers
                ).strip()
                + "\n"
            )
        kept = pack({key_of(v.link): record for v, record in records if record.has_findings and not v.is_local})
        reply = f"{first_line(kept=kept)}\n\n{body}"
        if len(reply) <= MAX_REPLY:
            return reply
    reply = f"{first_line(kept=NOTHING)}\n\n{body}"
    return reply[:MAX_REPLY].rpartition("\n")[0] + "\n"  # whole lines, so that no code span is left open


def _successor(evidence: Evidence) -> str | None:
    """What to use instead of a converter that will never be mended."""
    if evidence.is_unexplained and evidence.reading.run.is_converters_error:
        return logs_of(evidence.registry).successor
    return None


def _release_note(evidence: Evidence) -> str | None:
    """For an error that no op accounts for: how the reporter's release stands to the current one."""
    reading, registry = evidence.reading, evidence.registry
    if not is_older(reading.version, registry.version):
        return None
    backends = {reading.run.printed_backend, *(section.backend for section in evidence.sections)}
    if backends - {None, registry.backend}:
        return f"You are on {reading.version}. {other_backend_advice(registry)}"
    return f"You are on {reading.version}, and I cannot tell whether {registry.label} has this error too."


def _can_reproduce(evidence: Evidence) -> bool:
    """Every model of the issue must be for a backend that can be run."""
    registries = [model.registry for model in evidence.models if model.registry] or [evidence.registry]
    backends = [backend_of(registry) for registry in registries]
    return evidence.is_unexplained and all(backend and backend.load_runner for backend in backends)


def _grouped(answers: Sequence[Answer]) -> list[list[Answer]]:
    """The rows of the table, the gravest first."""
    groups: dict[str, list[Answer]] = {}
    for answer in sorted(answers, key=lambda answer: get_args(Status).index(answer.status)):
        key = answer.op
        if answer.status in ("avoidable", "unknown"):  # the five ops of one loop are one problem
            key = answer.summary
        groups.setdefault(key, []).append(answer)
    return list(groups.values())


def _record(visit: Visit, reading: Reading, rows: int) -> Record:
    sections = tuple(written(scan, reading, rows) for scan in visit.scans)
    if visit.standing:
        return Record(sections=sections + visit.standing.sections, runs=visit.runs, skipped=visit.standing.skipped)
    return Record(sections=sections, runs=visit.runs, skipped=visit.skipped)


def _in_order(records: Iterable[Record]) -> list[Section]:
    """What blocks comes first. A file that is linked twice is shown once."""
    sections = {section.text: section for record in records for section in record.sections}.values()
    return sorted(sections, key=lambda s: (not s.blockers, not s.failing_when_run, not s.outgrown, s.is_unreadable))
