"""An event in; the one comment and its labels out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from bot.catalog.choice import Choice
from bot.github.events import DEFAULT_LOGIN, Comment, Event, Issue, IssueGoneError, role_of, thread_of
from bot.github.labels import allowed_changes
from bot.github.limit import past_limit
from bot.github.related import related_to
from bot.github.runner import write_outputs, write_summary
from bot.threads.commands import TriageCommand, reproduce_command, triage_command
from bot.threads.reading import Reading
from bot.threads.thread import Thread
from bot.triage import LABELS, Access, Decision, Evidence, decide, investigate
from bot.triage.decision import Runs
from bot.triage.marker import is_reply
from bot.triage.reproducible import deserves_a_run, standing_result

if TYPE_CHECKING:
    from bot.github.repository import Repository
    from bot.github.reproductions import EndedRun

READINGS = 3  # of a thread that changes while it is read
SILENCE = Decision(None, (), Reading().to_dict(), ())


class Settings(NamedTuple):
    choice: Choice
    access: Access
    labels: dict[str, str]  # see `label_names`
    login: str = DEFAULT_LOGIN
    dry_run: bool = False
    investigate: Callable[[Thread, Choice, Access], Evidence] = investigate
    may_order_runs: bool = False  # a later job will run the converter if it is told to
    auto_reproduce: bool = False


class Response(NamedTuple):
    decision: Decision = SILENCE
    why_silent: str = "There is nothing to add."
    comment_url: str = ""
    order: str = ""  # a packed `RunOrder`, if the converter is to be run

    def report(self) -> None:
        """Write the step's summary and outputs."""
        decision = self.decision
        write_summary(decision.reply or f"No reply. {self.why_silent}")
        write_outputs(
            {
                "replied": str(decision.reply is not None).lower(),
                "comment-url": self.comment_url,
                "labels": ",".join(decision.labels),
                "missing-ops": " ".join(decision.missing_ops),
                "order": self.order,
            }
        )


def answer_event(event: Event, settings: Settings) -> Response:
    if reason := event.reason_to_ignore:
        return Response(why_silent=reason)
    command = event.scaffold_command
    opens_with_it = command and command.body.lstrip().lower().startswith("/scaffold")
    if command and opens_with_it and not (triage_command(command.body) or event.reproduce_command):
        return Response(why_silent="The comment asks for a scaffold, not for triage.")
    if settings.access.offline:
        return _answer_from_payload(event, settings)

    repository = _connect(event.repository, settings)
    try:
        issue = repository.issue(event.issue.number)  # the payload may be stale
        if event.reproduce_command:
            return _answer_reproduce(repository, issue, event.reproduce_command, settings)
        if reason := _reason_to_wait(repository, issue, event, settings):
            return Response(why_silent=reason)
        return _answer(repository, issue, settings)
    except IssueGoneError as error:  # after a transfer, it is for the other repository to answer
        return Response(why_silent=str(error))


def answer_issue(name: str, number: int, settings: Settings) -> Response:
    repository = _connect(name, settings)
    try:
        issue = repository.issue(number)
    except IssueGoneError as error:
        if not error.moved_to:
            raise
        return answer_issue(error.moved_to.repository, error.moved_to.number, settings)
    if reason := Event(name, issue).reason_to_ignore:
        return Response(why_silent=reason)
    return _answer(repository, issue, settings)


def report_run(event: Event, run: EndedRun, settings: Settings) -> Response:
    """Triage the issue again, with what the run saw."""
    repository = _connect(event.repository, settings)
    return _answer(repository, repository.issue(event.issue.number), settings, ended=run)


def _answer_reproduce(repository: Repository, issue: Issue, comment: Comment, settings: Settings) -> Response:
    refusal = None
    if not repository.may_write(comment.author):
        refusal = "`/reproduce` needs write permission."
    elif not settings.may_order_runs:
        refusal = "This workflow has no job for `/reproduce`. `optriage init` writes one that has."
    if not settings.dry_run:
        repository.react(issue, comment, "confused" if refusal else "eyes")
    if refusal:
        return Response(why_silent=refusal)
    return _answer(repository, issue, settings, asked=reproduce_command(comment.body))


def _answer_from_payload(event: Event, settings: Settings) -> Response:
    comments = []
    if event.comment and event.action != "deleted":
        comments.append(event.comment)
    thread = thread_of(event.issue, comments, settings.login)
    evidence = investigate(thread, settings.choice, settings.access)
    return Response(_renamed(decide(thread, evidence), settings))


def _connect(name: str, settings: Settings) -> Repository:
    from bot.github.repository import Repository  # here, so that an offline run does not load PyGithub

    return Repository(name, settings.login)


def _reason_to_wait(repository: Repository, issue: Issue, event: Event, settings: Settings) -> str | None:
    """Why this event should not change the reply, or None if it should. A `/triage` also gets its reaction here."""
    comment = event.comment
    if comment and role_of(comment, issue, repository.may_write) == "other":
        return "Only the reporter and the maintainers change the reply."
    if event.is_revision and repository.thread(issue).previous_reply:
        return None  # a reply must not go on quoting what was taken back, even on a closed issue
    if event.action == "deleted" or event.by_app:
        return "There is no reply to bring up to date."
    if not (comment and triage_command(comment.body)):
        if issue.is_open:
            return None
        return "The issue is closed."
    refusal = past_limit(repository, issue, comment)
    if not settings.dry_run:
        repository.react(issue, comment, "confused" if refusal else "eyes")
    return refusal


def _answer(
    repository: Repository,
    issue: Issue,
    settings: Settings,
    asked: TriageCommand | None = None,
    ended: EndedRun | None = None,
) -> Response:
    """`asked` is a `/reproduce` that may be obeyed. `ended` is a run whose result is to be reported."""
    from bot.github import reproductions  # here, so that an offline run does not load msgspec

    issue, thread, evidence = _latest_evidence(repository, issue, settings)
    seen = standing_result(thread, evidence)
    if ended:
        seen = reproductions.seen_after(ended, seen, evidence, settings.choice)
    if seen:
        seen = reproductions.with_same_failures(seen, repository, issue)
    runs = Runs(
        seen=seen,
        was_asked_for=bool(ended and ended.order.was_asked_for),
        by_comment=settings.may_order_runs or settings.dry_run,
    )
    related = related_to(repository, issue, (*evidence.missing_ops, *evidence.refused_ops), settings.choice)
    response = Response(_renamed(decide(thread, evidence, related, runs), settings))
    if settings.dry_run:
        return response

    if asked or (
        settings.may_order_runs and settings.auto_reproduce and not (seen or ended) and deserves_a_run(thread, evidence)
    ):
        response = response._replace(order=reproductions.order_for(evidence, asked).packed())
    if response.decision.reply:
        url = repository.put_comment(issue, response.decision.reply, is_reply)
        _relabel(repository, issue, response.decision.labels, settings.labels)
        response = response._replace(comment_url=url)
    return response


def _latest_evidence(repository: Repository, issue: Issue, settings: Settings) -> tuple[Issue, Thread, Evidence]:
    """A scan can take minutes. If the thread changed meanwhile, its result would overwrite that of a later run."""
    thread = repository.thread(issue)
    for _ in range(READINGS):
        evidence = settings.investigate(thread, settings.choice, settings.access)
        investigated = thread
        issue = repository.issue(issue.number)
        thread = repository.thread(issue)
        if (thread.title, thread.heard) == (investigated.title, investigated.heard):
            break
    return issue, thread, evidence


def _renamed(decision: Decision, settings: Settings) -> Decision:
    """With its labels as this repository names them."""
    names = (settings.labels[label] for label in decision.labels if label in settings.labels)
    return decision._replace(labels=tuple(dict.fromkeys(names)))


def _relabel(repository: Repository, issue: Issue, wanted: tuple[str, ...], names: dict[str, str]) -> None:
    present = {name.casefold() for name in issue.labels}
    descriptions = {name: LABELS[label] for label, name in names.items()}
    missing = [name for name in wanted if name.casefold() not in present]
    stale = [name for name in descriptions if name.casefold() in present and name not in wanted]
    if missing or stale:
        to_add, to_remove = allowed_changes(missing, stale, repository.label_history(issue))
        for name in to_add:
            repository.add_label(issue, name, descriptions[name])
        for name in to_remove:
            repository.remove_label(issue, name)
