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
from bot.triage.marker import blocking_ops, is_reply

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
    """Open issues whose text reports `op`, or whose reply found it to block a model; oldest first."""
    found = {hit.number: hit for hit in repository.search_issues(op)}
    # The search's index lags behind, and an issue that holds only a model names the op nowhere but in its reply.
    replies = repository.latest_own_comments
    numbers = {*found, *(number for number, body in replies if is_reply(body) and op in blocking_ops(body))}
    for number in sorted(number for number in numbers if before is None or number < before)[:THREADS_READ]:
        try:
            hit = found.get(number) or repository.issue(number)
            if not hit.is_open:
                continue
            # Without asking for anyone's permission: a link is not worth a request for each person in ten threads.
            thread = thread_of(hit, repository.comments(hit), repository.login)
        except IssueGoneError:
            continue
        reported = read_thread(thread, choice.registries()).ops
        if op in reported or op in blocking_ops(thread.previous_reply or ""):
            yield hit


def issues_with_failure(repository: Repository, signature: str, issue: Issue) -> tuple[int, ...]:
    """The numbers of the other open issues on which a reproduction saw this failure."""
    from bot.triage.seen import seen_in  # here, since most replies have no use for msgspec

    def has_it(reply: str | None) -> bool:
        seen = seen_in(reply)
        return seen is not None and any(failure.signature == signature for failure in seen.failures)

    numbers = {hit.number for hit in repository.search_issues(signature)}
    numbers |= {number for number, body in repository.latest_own_comments if is_reply(body) and has_it(body)}
    same = []
    for number in sorted(numbers - {issue.number})[:THREADS_READ]:
        with suppress(OptriageError):  # the reply is worth having without it
            other = repository.issue(number)
            if other.is_open and has_it(thread_of(other, repository.comments(other), repository.login).previous_reply):
                same.append(number)
    return tuple(same)
