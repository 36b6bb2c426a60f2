"""From a failing model to the fewest steps that fail in the same way.

1. Try the step that the error names, alone. That is often the end of it.
2. Find where the failure shows: at that step, at the first wrong result, or else by bisecting the model's beginnings.
3. Find how far back it reaches, by bisecting what that step depends on.
4. Take out or bypass ever smaller runs of steps, until each one that is left is needed.
5. Open a function or a body that is left, and begin again.

Every trial has three answers: the same failure, a pass, or another failure. Only the first one counts.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Literal

from bot.core.text import counted
from bot.reproduce import steps
from bot.reproduce.bench import Bench
from bot.reproduce.subject import Boundary, Case, Step, Subject
from bot.reproduce.verdicts import Judge, Verdict

Answer = Literal["same", "passes", "other"]

MAX_SUSPECTS = 3
NEIGHBOURHOOD = 4  # most failures that need more than one step need no more than these
MAX_OPENINGS = 8
PATIENCE_FACTOR = 8  # a part hangs if it takes this many times longer than any run that ended
LEAST_PATIENCE = 3  # seconds, while a hang is being reduced
AMPLE_PATIENCE = 40  # otherwise, when waiting in vain is rare


@dataclass(frozen=True)
class Failing:
    case: Case
    verdict: Verdict


class Reduction:
    """`smallest` is always a case that was seen to fail, so the work can be stopped at any moment."""

    def __init__(self, bench: Bench, subject: Subject, judge: Judge, start: Failing, hints: Sequence[str] = ()) -> None:
        """`hints` name the nodes that a scan objects to."""
        self.smallest = start
        self.is_seeded = False
        self.is_finished = False
        self.is_about_loading = False  # the converter fails on the file, and on none of its steps
        self._has_failed_again = False
        self._bench = bench
        self._subject = subject
        self._judge = judge
        self._hints = hints
        self._start = start
        self._verdicts = {start.case.digest: start.verdict}
        self._slowest = 0.0 if start.verdict.hangs else start.verdict.seconds
        self._boundaries: tuple[Boundary, ...] = ("folded",) if judge.folds_constants else ("folded", "fed")

    @property
    def _case(self) -> Case:
        return self.smallest.case

    @property
    def patience(self) -> float:
        if self._slowest:
            least = LEAST_PATIENCE if self._start.verdict.hangs else AMPLE_PATIENCE
            return max(least, PATIENCE_FACTOR * self._slowest)
        return self._start.verdict.seconds

    def shrink(self) -> None:
        if self._start.verdict.hangs:  # learn how long a run takes that ends
            self._keep(steps.keys_of(self._case.steps[:1]))
        if self._fails_only_as_given():
            self.is_about_loading = self.is_finished = True
            return
        for _ in range(MAX_OPENINGS):
            if len(self._case.steps) > 1 and not self._try_suspects():
                self._find_beginning(self._find_end())
                self._thin_out(lambda: self._case.steps, (self._remove, self._bypass, self._remove_alone))
            if not self._open():
                break
        if len(self._case.steps) > 1:  # a suspect may have come with others that it cannot be cut from
            self._thin_out(lambda: self._case.steps, (self._bypass,))
        self._thin_out(lambda: [inner for step in self._case.steps for inner in step.inner], (self._bypass,))
        self.is_finished = True

    def reseed(self) -> None:
        tried = set(self._verdicts)
        self.is_seeded = any(self._try(case) == "same" for case in self._subject.reseeded(self._case))
        self._has_failed_again = self.is_seeded and self._case.digest not in tried

    def fails_again(self) -> bool:
        """The reproducer must fail a second time. The run of its seeded form counts as that."""
        if self._has_failed_again:
            return True
        self._tell("Checking the reproducer")
        return self._trial(self._case, 3 * self.patience).signature == self.smallest.verdict.signature

    def _fails_only_as_given(self) -> bool:
        if not self._case.is_frozen_for_parts or self._try_suspects():
            return False
        frozen = self._subject.cut(self._case, steps.keys_of(self._case.steps), "folded")
        return frozen is not None and self._try(frozen) != "same"

    def _try_suspects(self) -> bool:
        suspects = steps.accused(self._case, self.smallest.verdict)
        suspects += [step for step in steps.all_steps(self._case) if step.name in self._hints]
        keys = dict.fromkeys(steps.holder(self._case, step).key for step in suspects)
        return any(self._keep({key}) == "same" for key in list(keys)[:MAX_SUSPECTS])

    def _find_end(self) -> str:
        """The step at which the failure shows. What comes after it is cut away."""
        accused = steps.accused(self._case, self.smallest.verdict) or self._first_wrong_step()
        if len(accused) == 1:
            key = steps.holder(self._case, accused[0]).key
            if self._close_in_on(key):
                return key
        # A shape or a constant makes an odd result, so those steps come in only with their readers.
        order = [step.key for step in self._case.steps if not step.is_static] or [step.key for step in self._case.steps]
        count = self._fewest(len(order), lambda count: self._keep(set(steps.upstream(self._case, order[:count]))))
        key = order[count - 1]
        self._close_in_on(key)
        return key

    def _first_wrong_step(self) -> list[Step]:
        """One run that shows every result often saves a bisection. It is only a hint: showing them stops fusions."""
        if self.smallest.verdict.outcome != "differs" or len(self._case.steps) <= 2 * NEIGHBOURHOOD:
            return []
        exposed = self._subject.exposed(self._case)
        if exposed is None:
            return []
        wrong = {name for place in self._verdict(exposed).wrong_outputs for name in exposed.outputs[place : place + 1]}
        self._bench.remove(exposed.folder)
        wrong_keys = {step.key for step in exposed.steps if not wrong.isdisjoint(step.results)}  # it may rename results
        return [step for step in self._case.steps if step.key in wrong_keys][:1]

    def _close_in_on(self, key: str) -> bool:
        """Keep the step alone, or with its neighbours, or with all that it depends on."""
        nearest = steps.upstream(self._case, [key])
        return any(self._keep(set(nearest[:count])) == "same" for count in (1, NEIGHBOURHOOD, len(nearest)))

    def _find_beginning(self, end: str) -> None:
        order = [step.key for step in self._case.steps]
        if len(order) > 2 * NEIGHBOURHOOD:
            is_connected = steps.sinks(self._case) == {end}

            def keep_last(count: int) -> Answer:
                keep = set(order[-count:])
                return self._keep(set(steps.upstream(self._case, [end], within=keep)) if is_connected else keep)

            self._fewest(len(order), keep_last)

    def _fewest(self, most: int, attempt: Callable[[int], Answer]) -> int:
        """Bisect for the smallest count that fails. Where a cut makes a failure of its own, try beside it."""
        passing, failing = 0, most
        while failing - passing > 1:
            middle = (passing + failing) // 2
            answer: Answer = "other"
            for count in range(middle, min(failing, middle + 3)):
                answer = attempt(count)
                if answer != "other":
                    break
            if answer == "same":
                failing = count
            else:
                passing = count
        return failing

    def _thin_out(self, current: Callable[[], Sequence[Step]], ways: Sequence[Callable[[Set[str]], Answer]]) -> None:
        size = max(1, len(current()) // 2)
        while True:
            keys = [step.key for step in reversed(current())]
            has_shrunk = False
            for start in range(0, len(keys), size):
                run = steps.keys_of(current()).intersection(keys[start : start + size])
                if run and any(way(run) == "same" for way in ways):
                    has_shrunk = True
            if size == 1 and not has_shrunk:
                return
            size = max(1, min(size, len(current())) // 2)

    def _open(self) -> bool:
        for step in self._case.steps:
            if step.inner and any(self._adopt(case) for case in self._subject.opened(self._case, step.key)):
                return True
        return False

    def _adopt(self, opened: Case) -> bool:
        """Outside its body a node is reached by other code, so there the error need only name the same op or words."""
        old = self.smallest.verdict
        new = self._verdict(opened)
        is_quoted = bool(new.signature.op) and new.signature.op in old.error.replace(",", " ").split()
        if new.outcome != old.outcome:
            return False
        if (new.signature.kind, new.signature.words) != (old.signature.kind, old.signature.words) and not is_quoted:
            return False
        self.smallest = Failing(opened, new)
        return True

    def _remove(self, keys: Set[str]) -> Answer:
        """With them goes whatever only they needed."""
        keep = steps.keys_of(self._case.steps) - keys
        return self._keep(set(steps.upstream(self._case, steps.sinks(self._case) - keys, within=keep)))

    def _remove_alone(self, keys: Set[str]) -> Answer:
        """What came before them stays, since two steps that fail together need not be connected."""
        keep = steps.keys_of(self._case.steps) - keys
        if keep == set(steps.upstream(self._case, steps.sinks(self._case) - keys, within=keep)):
            return "other"  # `_remove` has tried that
        return self._keep(keep)

    def _bypass(self, keys: Set[str]) -> Answer:
        return self._try_smaller(self._subject.bypass(self._case, keys))

    def _keep(self, keys: Set[str]) -> Answer:
        if keys >= steps.keys_of(self._case.steps):
            return "same"
        answer: Answer = "other"
        if not keys:
            return answer
        cuts_nothing_off = len(steps.upstream(self._case, keys)) == len(keys)
        for boundary in self._boundaries:
            answer = self._try_smaller(self._subject.cut(self._case, keys, boundary))
            if answer == "same" or cuts_nothing_off:
                break
        return answer

    def _try_smaller(self, case: Case | None) -> Answer:
        if case is None or _size(case) >= _size(self._case):
            return "other"
        return self._try(case)

    def _try(self, case: Case) -> Answer:
        verdict = self._verdict(case)
        if verdict.signature != self.smallest.verdict.signature:
            self._bench.remove(case.folder)
            return "passes" if verdict.outcome == "matches" else "other"
        # In this order, so that an interruption never finds `smallest` without its files.
        larger, self.smallest = self._case, Failing(case, verdict)
        if larger is not self._start.case:
            self._bench.remove(larger.folder)
        return "same"

    def _verdict(self, case: Case) -> Verdict:
        if case.digest not in self._verdicts:
            self._tell("Reducing")
            verdict = self._verdicts[case.digest] = self._trial(case, self.patience)
            if not verdict.hangs:
                self._slowest = max(self._slowest, verdict.seconds)
        return self._verdicts[case.digest]

    def _trial(self, case: Case, patience: float) -> Verdict:
        if self._start.verdict.outcome == "fails-to-convert":  # then nothing is learnt by running the result
            case = replace(case, expected=None)
        return self._judge.trial(case, patience)

    def _tell(self, activity: str) -> None:
        nodes = counted(len(steps.working_steps(self._case)), "node")
        self._bench.tell(f"{activity}: {nodes} after {counted(self._judge.runs, 'run')}")


def _size(case: Case) -> tuple[int, int]:
    return len(steps.working_steps(case)), len(steps.all_steps(case))
