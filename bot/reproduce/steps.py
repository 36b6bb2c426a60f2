"""Questions about the steps of a case."""

import re
from collections.abc import Iterable, Sequence, Set

from bot.core.graph import reach
from bot.reproduce.subject import Case, Step
from bot.reproduce.verdicts import Verdict

SHORTEST_TELLING_NAME = 4


def all_steps(case: Case) -> list[Step]:
    """With those of bodies and functions, each after the step that holds it."""
    return [each for step in case.steps for each in (step, *step.inner)]


def working_steps(case: Case) -> list[Step]:
    return [step for step in all_steps(case) if not step.is_plumbing]


def keys_of(steps: Iterable[Step]) -> set[str]:
    return {step.key for step in steps}


def upstream(case: Case, keys: Iterable[str], within: Set[str] | None = None) -> list[str]:
    """These steps and all that they depend on, the nearest first."""
    reads = {step.key: step.reads for step in case.steps if within is None or step.key in within}
    return list(reach(keys, lambda key: [source for source in reads.get(key, ()) if source in reads]))


def downstream(case: Case, keys: Iterable[str]) -> set[str]:
    """These steps and all that depend on them."""
    found = set(keys)
    for step in case.steps:
        if not found.isdisjoint(step.reads):
            found.add(step.key)
    return found


def sinks(case: Case) -> set[str]:
    """The steps that no other reads."""
    return keys_of(case.steps).difference(*(step.reads for step in case.steps))


def holder(case: Case, step: Step) -> Step:
    """The step of the main graph that is this one, or holds it."""
    return next(outer for outer in case.steps if step is outer or step in outer.inner)


def accused(case: Case, verdict: Verdict) -> list[Step]:
    """The step that an error names, or else those of the op that it names."""
    steps = all_steps(case)
    of_the_op = [step for step in steps if step.op == verdict.signature.op]
    return _named(of_the_op, verdict.names) or of_the_op or _named(steps, verdict.names)


def _named(steps: Sequence[Step], names: Sequence[str]) -> list[Step]:
    """Converters rewrite the punctuation in a name, and add prefixes and suffixes to it."""
    exact = [step for step in steps if not {step.name, *step.results}.isdisjoint(names)]
    if exact:
        return exact[:1]
    theirs = " ".join(map(_letters, names))
    lengths = [
        max((len(own) for own in map(_letters, (step.name, *step.results)) if own in theirs), default=0)
        for step in steps
    ]
    longest = max(lengths, default=0)
    if longest < SHORTEST_TELLING_NAME:
        return []
    return [steps[lengths.index(longest)]]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
