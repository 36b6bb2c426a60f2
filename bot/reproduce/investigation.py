"""Confirm that a model fails, reduce the failure, and go on to the next ones."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core.text import code, counted
from bot.reproduce import steps
from bot.reproduce.bench import Bench, OutOfTimeError
from bot.reproduce.reduction import Failing, Reduction
from bot.reproduce.subject import Case, Step, Subject
from bot.reproduce.verdicts import Judge, Verdict, tidy_error, unchecked

MAX_FAILURES = 8
MAX_ROUNDS = 16
MAX_HANGING_STEPS = 10  # a larger part that takes long may just be large
SHARE_FOR_THE_FIRST_RUN = 1 / 3
SHARE_FOR_SHRINKING = 0.7


@dataclass(frozen=True)
class Found:
    """A reduced failure, and its step as the given model has it."""

    reduction: Reduction
    culprit: Step | None

    @property
    def case(self) -> Case:
        return self.reduction.smallest.case

    @property
    def verdict(self) -> Verdict:
        return self.reduction.smallest.verdict

    @property
    def op(self) -> str | None:
        return self.culprit.op if self.culprit else self.verdict.signature.op

    @property
    def signature(self) -> str:
        return self.verdict.signature.digest(self.op)


class Investigation:
    """It may be stopped at any moment: `verdict` and `found` then hold what is known so far."""

    def __init__(
        self, bench: Bench, subject: Subject, judge: Judge, whole: Case, scan: Callable[[Case], Sequence[str]]
    ) -> None:
        self.verdict = unchecked("It was stopped before the first conversion had ended.")
        self.whole = whole
        self.is_cut_short = False  # a step used up its share of the time
        self._reductions: list[Reduction] = []
        self._bench = bench
        self._subject = subject
        self._judge = judge
        self._scan = scan
        self._patience = 0.0

    @property
    def found(self) -> list[Found]:
        return [self._found(reduction) for reduction in self._reductions]

    @property
    def patience(self) -> float:
        """How long a run of the whole model may take."""
        return max(self._patience, 4 * self.verdict.seconds)

    def confirm(self) -> None:
        """Afterwards `verdict` is the whole model's, and a failure has its reproducer."""
        whole = self.whole
        if whole.obstacle == "invalid":
            self.verdict = _obstructed(whole)
            return
        self._bench.tell(f"Converting the whole model, of {counted(len(steps.working_steps(whole)), 'node')}")
        self._patience = min(SHARE_FOR_THE_FIRST_RUN * self._bench.seconds_left(), _ample_seconds(whole))
        verdict = self._judge.trial(whole, self._patience)
        if verdict.hangs:
            if self._confirm_hang(verdict):
                return
            verdict = self._judge.trial(whole, patience=float("inf"))
        failing = Failing(whole, verdict)
        if verdict.is_within_noise:
            failing = self._steady_part() or failing
        if self._fails_on_any_model(failing.verdict):
            error = code(failing.verdict.error)
            self.verdict = unchecked(f"It fails on a trivial model too, so its setup or options are at fault: {error}")
            return
        if whole.obstacle and (failing.verdict.fails or self._judge.compares_results):
            self._confirm_without_results(failing)
            return
        self.verdict = failing.verdict
        if self.verdict.fails:
            self._reduce_first(failing)

    def _fails_on_any_model(self, verdict: Verdict) -> bool:
        if not verdict.fails or verdict.signature.op or verdict.outcome == "differs":
            return False
        control = self._subject.control(self.whole)
        return control is not None and self._judge.trial(control, self._patience).signature == verdict.signature

    def _reduce_first(self, failing: Failing) -> None:
        reduction = self._reduction(failing)
        self._reductions.append(reduction)
        if not self._finish(reduction):
            self._reductions.clear()
            self.verdict = unchecked(f"It failed once and not again, with {code(failing.verdict.error)}.")

    def _confirm_hang(self, verdict: Verdict) -> bool:
        """A slow conversion is no failure. It is one if a few nodes take many times longer than any others."""
        self.verdict = unchecked(f"The conversion had not ended after {verdict.seconds:.0f} seconds.")
        reduction = self._reduction(Failing(self.whole, verdict))
        with suppress(OutOfTimeError), self._bench.share_of_time(SHARE_FOR_SHRINKING):
            reduction.shrink()
        if len(steps.working_steps(reduction.smallest.case)) > MAX_HANGING_STEPS or not reduction.fails_again():
            return False
        self.verdict = verdict
        self._reductions.append(reduction)
        reduction.reseed()
        return True

    def _steady_part(self) -> Failing | None:
        """Noise at the end of a model, as from a TopK, must not hide a fault before it."""
        whole = self.whole
        erratic = steps.downstream(whole, [step.key for step in whole.steps if step.is_erratic and not step.is_static])
        steady = [step.key for step in whole.steps if step.key not in erratic and not step.is_static]
        part = erratic and steady and self._subject.cut(whole, set(steps.upstream(whole, steady)), "folded")
        if not part:
            return None
        verdict = self._judge.trial(part, self._patience)
        return Failing(part, verdict) if verdict.outcome == "differs" else None

    def _confirm_without_results(self, failing: Failing) -> None:
        """The source framework does not run the model. The converter is blamed only for a part that is sound."""
        self.verdict = _obstructed(self.whole)
        if not failing.verdict.fails:
            return
        reduction = self._reduction(failing)
        if self._finish(reduction) and reduction.smallest.case.obstacle != "no-inputs":
            self.verdict = failing.verdict
            self._reductions.append(reduction)

    def find_further_failures(self) -> None:
        """Feed the model the results of each failing part in its place, and convert what is left."""
        removed: set[str] = set()
        latest = self.found[-1]
        is_repeat = False
        for _ in range(MAX_ROUNDS):
            failing_keys = self._failing_keys(latest, is_repeat)
            if failing_keys <= removed or len(self._reductions) == MAX_FAILURES:
                return
            removed |= failing_keys
            rest = self._without(removed)
            if rest is None:
                return
            self._bench.tell(f"Looking for further failures, with {counted(len(self._reductions), 'failure')} cut out")
            verdict = self._judge.trial(rest, self.patience)
            if not verdict.fails or verdict.hangs:
                return
            known = [found for found in self.found if found.verdict.signature == verdict.signature]
            is_repeat = bool(known and verdict.signature.op)
            if is_repeat:
                latest = known[0]
                continue
            reduction = self._reduction(Failing(rest, verdict))
            if not self._finish(reduction) or not reduction.is_finished:
                return
            latest = self._found(reduction)
            is_repeat = any(found.signature == latest.signature for found in self.found)
            if not is_repeat and not self._may_come_from_the_cut(latest, removed):
                self._reductions.append(reduction)

    def _without(self, removed: set[str]) -> Case | None:
        whole = self.whole
        kept = steps.keys_of(whole.steps) - removed
        working = [step.key for step in whole.steps if step.key in kept and not step.is_static]
        if not working:
            return None
        return self._subject.cut(whole, set(steps.upstream(whole, working, within=kept)), "folded")

    def _failing_keys(self, found: Found, is_repeat: bool) -> set[str]:
        """The steps of the whole model that make up a failure. One that keeps coming takes every node of its op."""
        keys = steps.keys_of(found.case.steps)
        if found.culprit:
            keys.add(steps.holder(self.whole, found.culprit).key)
        if is_repeat or found.verdict.is_unsupported:
            keys |= {step.key for step in self.whole.steps if any(each.op == found.op for each in (step, *step.inner))}
        return keys & steps.keys_of(self.whole.steps)

    def _may_come_from_the_cut(self, found: Found, removed: set[str]) -> bool:
        """A new input has no known layout or value, which can make a failure that the whole model would never meet."""
        if found.case.obstacle == "no-inputs":
            return True
        if found.verdict.is_unsupported:
            return False
        keys = steps.keys_of(found.case.steps)
        return any(not removed.isdisjoint(step.reads) for step in self.whole.steps if step.key in keys)

    def _reduction(self, failing: Failing) -> Reduction:
        hints = () if steps.accused(failing.case, failing.verdict) else self._scan(failing.case)
        return Reduction(self._bench, self._subject, self._judge, failing, hints)

    def _finish(self, reduction: Reduction) -> bool:
        try:
            with self._bench.share_of_time(SHARE_FOR_SHRINKING):
                reduction.shrink()
        except OutOfTimeError:
            self.is_cut_short = True
        reduction.reseed()
        return reduction.fails_again()

    def _found(self, reduction: Reduction) -> Found:
        case, verdict = reduction.smallest.case, reduction.smallest.verdict
        suspects = steps.accused(case, verdict)[:1]
        if reduction.is_finished and not reduction.is_about_loading:
            # An error that names a loop, where one node of its body is left, is about that node.
            innermost = [step for step in steps.working_steps(case) if not step.inner]
            if not suspects or (suspects[0].inner and not verdict.is_unsupported):
                suspects = _last_working(innermost) or suspects or list(case.steps[-1:])
        culprit = self._as_given(suspects[0]) if suspects else None
        return Found(reduction=reduction, culprit=culprit)

    def _as_given(self, step: Step) -> Step | None:
        """Inlining a function adds a suffix to the names of its nodes, and gives its results others."""
        alike = [given for given in steps.all_steps(self.whole) if given.op == step.op]
        same = [given for given in alike if given.key == step.key]
        renamed = [given for given in alike if step.name.startswith(given.name)]
        inner = [given for outer in self.whole.steps for given in outer.inner if given.op == step.op]
        return next(iter(same or sorted(renamed, key=lambda given: -len(given.name)) or inner), None)


def _last_working(innermost: Sequence[Step]) -> list[Step]:
    varying = [step for step in innermost if not step.is_static]
    return list((varying or innermost)[-1:])


def _ample_seconds(case: Case) -> float:
    files = [case.model, *case.model.rglob("*")]
    megabytes = sum(file.lstat().st_size for file in files) / 2**20
    return 60 + 2 * megabytes + 0.2 * len(case.steps)


def _obstructed(case: Case) -> Verdict:
    error = code(tidy_error(case.error or ""))
    if case.obstacle == "invalid":
        return unchecked(f"The model's own framework rejects it, so the fault is the model's: {error}")
    if case.obstacle == "no-kernel":
        return unchecked(f"It converts, but its own framework cannot run it, so nothing was compared: {error}")
    return unchecked(
        f"The model fails in its own framework on every input that was tried: {error} "
        "Either the fault is the model's, or it needs valid inputs from `--data`."
    )
