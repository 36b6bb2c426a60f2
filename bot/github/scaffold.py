"""`/scaffold`: who asks for what, and the branch, pull request and reply that answer it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bot.converters.choice import Choice
from bot.errors import OptriageError, UsageError
from bot.github.drafts import Checkout, Trial, merged_changes
from bot.github.events import MARKER_PREFIX, Comment, Event, Issue, thread_of
from bot.github.pulls import Pull, Pulls
from bot.github.repository import Repository
from bot.scaffold import Plan, has_working_handler, plan
from bot.templates import render
from bot.threads.commands import scaffold_command
from bot.triage.marker import missing_ops

BRANCH_PREFIX = "optriage-op-"
MAX_OPS = 5
MAX_PATCH = 50_000  # of the 65,536 characters in a comment

Batch = tuple[str, ...]  # the ops of one branch


class Note(NamedTuple):
    text: str
    link: str | None = None


class Result(NamedTuple):
    """What became of one batch. With neither a pull request nor an error, there is only the branch."""

    ops: Batch
    pull: Pull | None = None
    plans: Sequence[Plan] = ()  # empty if the pull request was there before
    trials: Mapping[str, Trial] = {}
    compare_url: str = ""
    error: str = ""


class Order(NamedTuple):
    issue: Issue
    command: Comment | None  # None where no one asked
    batches: Sequence[Batch] = ()  # to be tested and pushed
    earlier: Sequence[Result] = ()
    patch_for: Batch = ()  # asked for by someone who may not push
    notes: Sequence[Note] = ()


class Scaffolding:
    def __init__(self, repository: Repository, checkout: Checkout) -> None:
        self.repository = repository
        self.checkout = checkout
        self.pulls = Pulls(repository)
        self.registries = Choice(source=checkout.source, backend=checkout.backend).registries()

    def asked_for(self, number: int, command: Comment) -> Order:
        issue = self.repository.issue(number)
        ops, notes = self._checked(self._named_in(issue, command))
        batches, earlier = [], []
        branches = self._branches()
        for batch in (batch for batch in branches if set(batch) & set(ops)):
            if pull := self.pulls.find(_branch(batch)):
                earlier.append(Result(batch, pull))
            elif self._checked(batch)[0] == batch:  # an earlier run stopped after the push
                batches.append(batch)
            else:
                earlier.append(Result(batch, compare_url=self.pulls.compare_url(_branch(batch))))
        if not self.repository.may_write(command.author):
            wanted = tuple(op for op in ops if not any(op in result.ops for result in earlier))
            return Order(issue, command, earlier=earlier, patch_for=wanted, notes=notes)
        new = tuple(op for op in ops if not any(op in batch for batch in branches))
        return Order(issue, command, [*batches, new] if new else batches, earlier, notes=notes)

    def unasked(self, number: int, missing: Sequence[str]) -> Order:
        """A branch for each op with a whole handler, unless one was ever proposed."""
        working = [op for op in missing if any(has_working_handler(op, registry) for registry in self.registries)]
        ops = self._checked(working)[0]
        shared = {op for batch in self._branches() if len(batch) > 1 for op in batch} if ops else set()
        batches = [(op,) for op in ops if op not in shared and not self.pulls.find(_branch((op,)))]
        return Order(self.repository.issue(number), None, batches)

    def publish(self, order: Order, trials: Mapping[str, Trial], base: str, run_url: str) -> list[Result]:
        results = list(order.earlier)
        for batch in order.batches:
            if order.command or all(trials.get(op, Trial()).verified == "passed" for op in batch):
                try:
                    results.append(self._propose(order, batch, trials, base, run_url))
                except OptriageError as error:
                    results.append(Result(batch, error=str(error)))
        return results

    def reply(self, order: Order, results: Sequence[Result]) -> str:
        """Answer the command, in one comment however often it is delivered."""
        plans = list(self.checkout.plans(order.patch_for))
        patch = "".join(change.patch() for change in merged_changes(plans))
        text = render(
            "github/scaffold_reply.md.j2",
            results=results,
            notes=order.notes,
            plans=plans,
            patch=patch if len(patch) <= MAX_PATCH else None,
            backend=self.checkout.backend,
            branch=_branch,
        )
        if order.command:
            key = f"{MARKER_PREFIX}scaffold {order.command.id} "
            self.repository.put_comment(order.issue, f"{key}v1 -->\n\n{text}", lambda body: body.startswith(key))
        return text

    def _propose(self, order: Order, batch: Batch, trials: Mapping[str, Trial], base: str, run_url: str) -> Result:
        plans = list(self.checkout.plans(batch, trials))
        branch = _branch(batch)
        whole = all(scaffold.result == "working" for scaffold in plans)
        title = f"{'Add' if whole else 'Begin'} support for {', '.join(batch)}"
        was_tested = self.pulls.push(branch, base, merged_changes(plans), title, plans[0].sign_off)
        outcomes = {op: trials.get(op, Trial()) if was_tested else Trial() for op in batch}
        body = render(
            "github/pull_request.md.j2",
            order=order,
            plans=plans,
            trials=outcomes,
            run_url=run_url,
            was_tested=was_tested,
        )
        return Result(batch, self.pulls.open(branch, title, body), plans, outcomes, self.pulls.compare_url(branch))

    def _named_in(self, issue: Issue, comment: Comment) -> Batch:
        if (command := scaffold_command(comment.body)) and command.ops:
            return command.ops
        return missing_ops(
            thread_of(issue, self.repository.comments(issue), self.repository.login).previous_reply or ""
        )

    def _checked(self, names: Sequence[str]) -> tuple[Batch, list[Note]]:
        """The names of real ops for which there is something to write, and a sentence on each of the others."""
        ops, notes = [], []
        for name in names[:MAX_OPS]:
            try:
                scaffold = plan(name, self.checkout.source, self.checkout.backend)
            except UsageError as error:
                notes.append(Note(str(error)))
                continue
            if scaffold.changes:
                ops.append(scaffold.op)
            else:
                notes.append(Note(scaffold.summary, scaffold.location and self.registries[0].link(scaffold.location)))
        if len(names) > MAX_OPS:
            notes.append(Note(f"A command takes {MAX_OPS} ops, so I left out the other {len(names) - MAX_OPS}."))
        if not names:
            notes.append(Note("I have found no missing op in this issue. Name one: `/scaffold OP`."))
        return tuple(dict.fromkeys(ops)), notes

    def _branches(self) -> list[Batch]:
        return [tuple(name.removeprefix(BRANCH_PREFIX).split("-")) for name in self.pulls.branches(BRANCH_PREFIX)]


def command_in(event: Event) -> Comment | None:
    """The comment, if it is a new `/scaffold` from a person on an issue."""
    if event.reason_to_ignore or event.action != "created" or not event.comment:
        return None
    return event.comment if scaffold_command(event.comment.body) is not None else None


def _branch(batch: Batch) -> str:
    return BRANCH_PREFIX + "-".join(batch)
