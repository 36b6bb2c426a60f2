"""The issues and pull requests that are about an op. Search matches loosely, so each hit is read again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from bot.catalog.choice import Choice
from bot.core.errors import OptriageError
from bot.github.events import Issue, IssueGoneError, thread_of
from bot.threads.reading import read_thread
from bot.triage import Related
from bot.triage.marker import missing_ops

if TYPE_CHECKING:
    from bot.github.repository import Repository

SEARCHED_OPS = 3  # at two searches each, of the 30 that GitHub allows a minute
LINKS = 2
THREADS_READ = 10


def related_to(repository: Repository, issue: Issue, ops: Sequence[str], choice: Choice) -> list[Related]:
    related = []
    for op in filter(str.isidentifier, ops[:SEARCHED_OPS]):
        earlier = islice(issues_about(repository, op, choice, before=issue.number), LINKS)
        named = (pull for pull in repository.search_pull_requests(op) if re.search(rf"\b{op}\b", pull.title))
        with suppress(OptriageError):  # the reply is worth having without them
            related += [Related(op, hit.number, hit.is_pull_request) for hit in (*earlier, *islice(named, LINKS))]
    return related


def issues_about(repository: Repository, op: str, choice: Choice, before: int | None = None) -> Iterator[Issue]:
    """Open issues whose text reports `op`, or whose reply found it missing in a model; oldest first."""
    hits = sorted(hit for hit in repository.search_issues(op) if before is None or hit.number < before)
    for hit in hits[:THREADS_READ]:
        try:
            # Without asking for anyone's permission: a link is not worth a request for each person in ten threads.
            thread = thread_of(hit, repository.comments(hit), repository.login)
        except IssueGoneError:
            continue
        reported = read_thread(thread, choice.registries()).ops
        if op in reported or op in missing_ops(thread.previous_reply or ""):
            yield hit
