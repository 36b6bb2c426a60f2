"""`investigate` reads a thread and its files; `decide` turns what it found into a reply and labels."""

from bot.downloads.access import Access
from bot.triage.decision import LABELS, Decision, Related, decide
from bot.triage.evidence import Evidence, investigate

__all__ = ["LABELS", "Access", "Decision", "Evidence", "Related", "decide", "investigate"]
