"""`/scaffold`: who asks for what, and the branch, pull request and reply that answer it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.catalog.choice import Choice
from bot.core.bugs import Bug
from bot.core.errors import OptriageError, UsageError
from bot.core.examples import NodeExample
from bot.github.bugs import bugs_in
from bot.github.drafts import Checkout, Trial, merged_changes
from bot.github.events import Comment, Event, Issue, IssueGoneError, thread_of
from bot.github.limit import past_limit
from bot.github.pulls import Pull, Pulls
from bot.github.repository import Repository
from bot.scaffold import Plan, has_working_handler, plan
from bot.scaffold.examples import examples_in
from bot.scaffold.regressions import NO_OP, plan_regression, verdict
from bot.templates import render
from bot.threads.commands import scaffold_command
from bot.triage import Access, investigate
from bot.triage.marker import MARKER_PREFIX, backend_of, missing_ops

BRANCH_PREFIX = "optriage-op-"
BUG_BRANCH_PREFIX = "optriage-bug-"
MAX_OPS = 5
MAX_PATCH = 50_000  # of the 65,536 characters in a comment
NO_CHECKOUT = (
    "I was set up without a checkout of the converter, so I cannot write a handler here. "
    "In your own checkout, with optriage installed, run `optriage scaffold OP --source .` for each op."
)
NO_CHECKOUT_FOR_BUGS = (
    "I was set up without a checkout of the converter, so I cannot write a regression test here. "
    "In your own checkout, with optriage installed, run `optriage scaffold --reproducer MODEL --source .`."
)
NO_SKETCH = (
    "I cannot write a test for a failure that has no script in my comment. "
    "Its reproducer is among the files of the run that found it."
)
WRITERS_ONLY = "I open regression tests only for people with write permission. The script in my comment shows the bug."

Batch = tuple[str, ...]  # the ops of one branch


class Note(NamedTuple):
    text: str
    link: str | None = None


class Proposal(NamedTuple):
    """What became of one batch. With neither a pull request nor an error, there is only the branch."""

    ops: Batch
    pull: Pull | None = None
    plans: Sequence[Plan] = ()  # empty if the pull request was there before
    trials: Mapping[str, Trial] = {}
    compare_url: str = ""
    error: str = ""
    bug: Bug | None = None  # if it is a regression test

    @property
    def branch(self) -> str:
        if self.bug:
            return BUG_BRANCH_PREFIX + self.bug.signature
        return _branch(self.ops)


class Order(NamedTuple):
    issue: Issue
    command: Comment | None  # None where no one asked
    choice: Choice
    batches: Sequence[Batch] = ()  # to be tested and pushed
    earlier: Sequence[Proposal] = ()
    patch_for: Batch = ()  # to be shown, not pushed
    notes: Sequence[Note] = ()
    may_push: bool = True
    examples: Mapping[str, NodeExample] = {}  # nodes of the issue's models, by op
    bugs: Sequence[Bug] = ()  # each to get a regression test on a branch of its own


class Scaffolding:
    def __init__(self, repository: Repository, choice: Choice) -> None:
        self.repository = repository
        self.choice = choice
        self.pulls = Pulls(repository)

    def asked_for(self, number: int, command: Comment) -> Order:
        issue = self.repository.issue(number)
        offer = thread_of(issue, self.repository.comments(issue), self.repository.login).previous_reply or ""
        choice = _as_judged(self.choice, offer)
        bugs, lacks_sketch = bugs_in(offer, choice)
        if _named(command):
            bugs = [bug for bug in bugs if bug.op in _named(command)]
        names = [name for name in _named(command) or missing_ops(offer) if all(name != bug.op for bug in bugs)]
        order = Order(issue=issue, command=command, choice=choice, may_push=self.repository.may_write(command.author))
        if names or not (bugs or lacks_sketch):
            order = self._with_ops(order, names)
        if lacks_sketch and not _named(command):
            order = order._replace(notes=[*order.notes, Note(NO_SKETCH)])
        return self._with_bugs(order, bugs)

    def _with_bugs(self, order: Order, bugs: Sequence[Bug]) -> Order:
        earlier, new = list(order.earlier), []
        for bug in bugs:
            proposal = Proposal(ops=(bug.op or NO_OP,), bug=bug)
            if pull := self.pulls.find(proposal.branch):
                earlier.append(proposal._replace(pull=pull))
            else:
                new.append(bug)
        order = order._replace(earlier=earlier)
        if new and not order.choice.source:
            return order._replace(notes=[*order.notes, Note(NO_CHECKOUT_FOR_BUGS)])
        if new and not order.may_push:
            return order._replace(notes=[*order.notes, Note(WRITERS_ONLY)])
        return order._replace(bugs=new)

    def _with_ops(self, order: Order, names: Sequence[str]) -> Order:
        choice = order.choice
        ops, notes = _checked(names, choice)
        batches, earlier = [], []
        branches = self._branches()
        for batch in (batch for batch in branches if set(batch) & set(ops)):
            if pull := self.pulls.find(_branch(batch)):
                earlier.append(Proposal(batch, pull))
            elif _checked(batch, choice)[0] == batch:  # an earlier run stopped after the push
                batches.append(batch)
            else:
                earlier.append(Proposal(batch, compare_url=self.pulls.compare_url(_branch(batch))))
        if not order.may_push:
            wanted = tuple(op for op in ops if not any(op in result.ops for result in earlier))
            return order._replace(earlier=earlier, patch_for=wanted, notes=notes)
        new = tuple(op for op in ops if not any(op in batch for batch in branches))
        if new:
            batches.append(new)
        return order._replace(batches=batches, earlier=earlier, notes=notes)

    def unasked(self, number: int, missing: Sequence[str]) -> Order:
        """A branch for each op with a whole handler, unless one was ever proposed."""
        registries = self.choice.registries()
        working = [op for op in missing if any(has_working_handler(op, registry) for registry in registries)]
        ops = _checked(working, self.choice)[0]
        shared: set[str] = set()  # the ops on a branch with others, which their own name would not find
        if ops:
            shared = {op for batch in self._branches() if len(batch) > 1 for op in batch}
        batches = [(op,) for op in ops if op not in shared and not self.pulls.find(_branch((op,)))]
        return Order(issue=self.repository.issue(number), command=None, choice=self.choice, batches=batches)

    def with_examples(self, order: Order, access: Access) -> Order:
        """The order with a node of each op from the issue's models, which are read in the sandbox, as in triage."""
        ops = {op for batch in order.batches for op in batch}
        if not ops:
            return order
        thread = thread_of(order.issue, self.repository.comments(order.issue), self.repository.login)
        found = examples_in(investigate(thread, order.choice, access).models)
        return order._replace(examples={op: example for op, example in found.items() if op in ops})

    def acknowledge(self, order: Order) -> str | None:
        """React to a command that will take a while, or that is refused. Returns the refusal."""
        refusal = order.command and past_limit(self.repository, order.issue, order.command)
        if order.command and (refusal or order.may_push):
            self.repository.react(order.issue, order.command, "confused" if refusal else "eyes")
        return refusal

    def publish(self, order: Order, trials: Mapping[str, Trial], base: str = "", run_url: str = "") -> list[Proposal]:
        """`base` is the checkout's commit; by default, the head of the default branch."""
        results = list(order.earlier)
        for batch in order.batches:
            if order.command or all(trials.get(op, Trial()).verified == "passed" for op in batch):
                try:
                    results.append(self._propose(order, batch, trials, base, run_url))
                except OptriageError as error:
                    results.append(Proposal(batch, trials=trials, error=str(error)))
        for bug in order.bugs:
            try:
                results.append(self._propose_test(order, bug, trials.get(bug.signature, Trial()), base, run_url))
            except OptriageError as error:
                results.append(Proposal(ops=(bug.op or NO_OP,), bug=bug, error=str(error)))
        return results

    def reply(self, order: Order, results: Sequence[Proposal]) -> str:
        """Answer the command, in one comment however often it is delivered."""
        text = _reply(order, results)
        if order.command:
            key = f"{MARKER_PREFIX}scaffold {order.command.id} "
            self.repository.put_comment(order.issue, f"{key}v1 -->\n\n{text}", lambda body: body.startswith(key))
        return text

    def _propose(self, order: Order, batch: Batch, trials: Mapping[str, Trial], base: str, run_url: str) -> Proposal:
        plans = _plans(batch, order, trials)
        title = f"Begin support for {', '.join(batch)}"
        if all(scaffold.result == "working" for scaffold in plans):
            title = f"Add support for {', '.join(batch)}"
        return self._open(order, Proposal(ops=batch, plans=plans, trials=trials), title, base, run_url)

    def _propose_test(self, order: Order, bug: Bug, trial: Trial, base: str, run_url: str) -> Proposal:
        assert order.choice.source  # or the order would hold no bug
        regression = plan_regression(bug, order.choice.source)
        note = verdict(trial.verified, trial.is_as_reported is True)
        regression = regression._replace(test_notes=(note, *regression.test_notes))
        proposal = Proposal(ops=(regression.op,), plans=[regression], trials={regression.op: trial}, bug=bug)
        return self._open(order, proposal, f"Add a regression test for {bug.op or 'a reported model'}", base, run_url)

    def _open(self, order: Order, proposal: Proposal, title: str, base: str, run_url: str) -> Proposal:
        branch, plans, trials = proposal.branch, proposal.plans, proposal.trials
        was_tested = self.pulls.push(branch, base, merged_changes(plans), title, plans[0].sign_off)
        if not was_tested:  # the branch holds someone else's commits
            trials = {}
        trials = {op: trials.get(op, Trial()) for op in proposal.ops}
        body = render(
            "github/pull_request.md.j2",
            order=order,
            plans=plans,
            trials=trials,
            run_url=run_url,
            was_tested=was_tested,
        )
        pull = self.pulls.open(branch, title, body)
        return proposal._replace(pull=pull, trials=trials, compare_url=self.pulls.compare_url(branch))

    def _branches(self) -> list[Batch]:
        return [tuple(name.removeprefix(BRANCH_PREFIX).split("-")) for name in self.pulls.branches(BRANCH_PREFIX)]


def answer_command(event: Event, choice: Choice, access: Access, login: str, dry_run: bool) -> str | None:
    """The whole answer in one process. That one holds the token, so the generated test is not run."""
    if dry_run or not event.scaffold_command:
        return preview(event, choice)
    scaffolding = Scaffolding(Repository(event.repository, login), choice)
    with suppress(IssueGoneError):
        order = scaffolding.asked_for(event.issue.number, event.scaffold_command)
        if not scaffolding.acknowledge(order):
            order = scaffolding.with_examples(order, access)
            return scaffolding.reply(order, scaffolding.publish(order, {}))
    return None


def preview(event: Event, choice: Choice) -> str | None:
    """The answer to a `/scaffold`, from the payload alone: a patch, since nothing is pushed."""
    if not (comment := event.scaffold_command):
        return None
    ops, notes = _checked(_named(comment), choice)
    return _reply(Order(event.issue, comment, choice, patch_for=ops, notes=notes), ())


def _as_judged(choice: Choice, offer: str) -> Choice:
    """The backend in which the triage comment found the ops missing: the default one may have them."""
    backend = backend_of(offer)
    if choice.backend or not (backend and choice.source):
        return choice
    if any(registry.backend == backend for registry in choice.registries()):
        return choice._replace(backend=backend)
    return choice


def _named(comment: Comment) -> Batch:
    command = scaffold_command(comment.body)
    return command.ops if command else ()


def _checked(names: Sequence[str], choice: Choice) -> tuple[Batch, list[Note]]:
    """The names of real ops for which there is something to write, and a sentence on each of the others."""
    if not names:
        return (), [Note("I have found no missing op in this issue. Name one: `/scaffold OP`.")]
    if not choice.source:
        return (), [Note(NO_CHECKOUT)]
    ops, notes = [], []
    for name in names[:MAX_OPS]:
        try:
            scaffold = plan(name, choice.source, choice.backend)
        except UsageError as error:
            notes.append(Note(str(error)))
            continue
        if scaffold.changes:
            ops.append(scaffold.op)
        else:
            notes.append(Note(scaffold.summary, scaffold.location and choice.registry().link(scaffold.location)))
    if len(names) > MAX_OPS:
        notes.append(Note(f"A command takes {MAX_OPS} ops, so I left out the other {len(names) - MAX_OPS}."))
    return tuple(dict.fromkeys(ops)), notes


def _plans(ops: Batch, order: Order, trials: Mapping[str, Trial]) -> list[Plan]:
    if not order.choice.source:
        return []
    checkout = Checkout(source=order.choice.source, backend=order.choice.backend, examples=order.examples)
    return list(checkout.plans(ops, trials))


def _reply(order: Order, results: Sequence[Proposal]) -> str:
    """What could not be pushed is given as a patch."""
    unpushed: dict[str, Trial] = {}
    for result in results:
        if result.error and not result.bug:  # which may be about a trial's match, so that is left out
            unpushed |= {op: Trial(result.trials.get(op, Trial()).verified) for op in result.ops}
    plans = _plans((*order.patch_for, *unpushed), order, unpushed)
    patch = "".join(change.patch() for change in merged_changes(plans))
    return render(
        "github/scaffold_reply.md.j2",
        results=results,
        order=order,
        plans=plans,
        patch=patch if len(patch) <= MAX_PATCH else None,
        backend=order.choice.backend,
    )


def _branch(batch: Batch) -> str:
    return BRANCH_PREFIX + "-".join(batch)
