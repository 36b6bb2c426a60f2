"""What the child that follows a link is given, and what it hands back."""

from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.core.findings import ModelReport
from bot.core.prepared import Request
from bot.downloads.access import Access, Hindrance
from bot.downloads.links import Link
from bot.threads.logs import Runs


class Job(NamedTuple):
    link: Link
    access: Access
    choice: Choice
    request: Request
    reporters_choice: Choice | None = None  # the reporter's own release, if it is an older one
    version: str | None = None  # the reporter's


class Scan(NamedTuple):
    report: ModelReport
    fixed_since_their_release: tuple[str, ...] = ()  # the ops that block in the reporter's release alone

    @property
    def is_news(self) -> bool:
        return bool(self.fixed_since_their_release) or any(f.status == "violated" for f in self.report.findings)


class Skipped(NamedTuple):
    name: str
    reason: str  # a clause
    hindrance: Hindrance = "failed"


class Log(NamedTuple):
    """What the logs behind one link say."""

    runs: Runs


Result = Scan | Skipped | Log
