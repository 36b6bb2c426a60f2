"""Triage of every open issue, kept in a journal so that an interrupted run goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.backlog.report import SCHEMA, Backlog, Entry, Shard
from bot.catalog.choice import Choice
from bot.catalog.releases import cache_folder
from bot.core.errors import UsageError
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.github.events import Issue, IssueGoneError
from bot.github.repository import Repository
from bot.scaffold import has_working_handler
from bot.triage import Access, investigate
from bot.triage.reproducible import standing_result

Progress = Callable[[Sequence[Issue]], Iterable[Issue]]


def survey(repository: Repository, choice: Choice, access: Access, shard: Shard, progress: Progress) -> Backlog:
    registries = choice.registries()
    choice = choice._replace(offline=True)  # the reporters' own releases do not change this report
    journal = _journal_for((repository.api.url, shard, choice, access, _supported_ops(registries)))
    done = {(entry.number, entry.updated): entry for entry in _recall(journal)}
    entries = []
    with journal.open("a", encoding="utf-8") as file:
        for issue in progress([issue for issue in repository.open_issues() if shard.holds(issue.number)]):
            entry = done.get((issue.number, issue.updated))
            if not entry:
                try:
                    entry = _triage(repository, issue, choice, access, registries)
                except IssueGoneError:
                    continue
                # The line break comes first, since a kill may have torn the last line.
                print(f"\n{json.dumps(entry._asdict())}", end="", file=file, flush=True)
            entries.append(entry._replace(reactions=issue.reactions))
    journal.unlink(missing_ok=True)
    converter = listing(dict.fromkeys(registry.label for registry in registries))
    return Backlog(repository=repository.name, converter=converter, shard=shard, issues=entries)


def _triage(
    repository: Repository, issue: Issue, choice: Choice, access: Access, registries: Sequence[Registry]
) -> Entry:
    thread = repository.thread(issue)
    evidence = investigate(thread._replace(previous_reply=None), choice, access)  # its findings may be out of date
    failure, failing_op = "", ""
    if (seen := standing_result(thread, evidence)) and seen.failures:
        failure, failing_op = seen.failures[0].signature, seen.failures[0].op or ""
    working = [op for op in evidence.missing_ops if any(has_working_handler(op, registry) for registry in registries)]
    return Entry(
        number=issue.number,
        title=issue.title,
        url=issue.url,
        reactions=issue.reactions,
        updated=issue.updated,
        statuses=dict(evidence.statuses),
        scaffoldable=working,
        unread=evidence.unread,
        failure=failure,
        failing_op=failing_op,
    )


def _supported_ops(registries: Sequence[Registry]) -> list[tuple[str, str, list[str]]]:
    """A checkout may gain a handler between two runs, which outdates the first one's journal."""
    return [
        (registry.label, registry.backend, sorted(filter(registry.supports, registry.handlers)))
        for registry in registries
    ]


def _journal_for(question: tuple[object, ...]) -> Path:
    """Only a run that asks the same question finds the same file."""
    folder = cache_folder() / f"backlog-v{SCHEMA}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot keep notes in {code(folder)}: {error.strerror}. Set OPTRIAGE_CACHE.") from error
    return folder / f"{hashlib.sha256(repr(question).encode()).hexdigest()[:16]}.jsonl"


def _recall(journal: Path) -> Iterator[Entry]:
    if not journal.exists():
        return
    for line in journal.read_bytes().splitlines():
        with suppress(ValueError):  # a line that a kill tore
            yield Entry(**json.loads(line))
