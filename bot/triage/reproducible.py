"""Which of an issue's models a reproduction runs, and for how long its result stands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.downloads.links import Link
from bot.threads.thread import Thread, visible
from bot.threads.topic import reports_wrong_results
from bot.triage import marker
from bot.triage.evidence import Evidence
from bot.triage.records import key_of

if TYPE_CHECKING:
    from bot.triage.seen import Seen

NO_MODEL = "none"


def model_to_run(evidence: Evidence) -> Link | None:
    """The latest link that holds a model, since a later comment usually corrects an earlier one.

    A converter's own result is not one. Failing any, it is the latest link that could not be scanned, which may
    have been too large for a scan, or down.
    """
    holding = []
    unread = []
    for visit in evidence.visits:
        is_model = any(scan.report.format and not scan.report.is_result for scan in visit.scans)
        if is_model or (visit.standing and any(not section.is_result for section in visit.standing.sections)):
            holding.append(visit.link)
        elif visit.skipped and not visit.link.is_log:
            unread.append(visit.link)
    return next(reversed(holding or unread), None)


def deserves_a_run(thread: Thread, evidence: Evidence) -> bool:
    """Whether the issue has a model, and reports a failure or wrong results that triage cannot explain."""
    if model_to_run(evidence) is None:
        return False
    return evidence.is_unexplained or reports_wrong_results(thread.title, visible(thread.posts[0].body))


def model_key(evidence: Evidence) -> str:
    """A result stands for as long as this stays the same."""
    link = model_to_run(evidence)
    if link is None:
        return NO_MODEL
    return key_of(link)


def standing_result(thread: Thread, evidence: Evidence) -> Seen | None:
    """What the bot's comment keeps of a run, unless the issue has another model by now."""
    if not marker.seen(thread.previous_reply or ""):
        return None
    from bot.triage.seen import seen_in  # here, since most replies have no use for msgspec

    seen = seen_in(thread.previous_reply)
    if seen is None or seen.model_key != model_key(evidence):
        return None
    return seen
