"""Trying what might make a failing model work. Only what was seen to convert, run and match is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.converters.runner import Candidate, Situation
from bot.core.errors import OptriageError
from bot.core.registry import Registry
from bot.core.text import code, counted, listing
from bot.reproduce import steps
from bot.reproduce.bench import Bench
from bot.reproduce.converter_judge import Converter, ConverterJudge, Invocation
from bot.reproduce.findings import RemedyKind
from bot.reproduce.investigation import Investigation
from bot.reproduce.subject import Case, Step, Subject
from bot.reproduce.verdicts import Verdict

MAX_CUTS = 4
LEAST_SHARE_BEFORE_A_CUT = 0.5  # of the steps; converting less than that is no remedy


@dataclass(frozen=True)
class Proposal:
    kind: RemedyKind
    text: str
    invocation: Invocation
    case: Case  # what was converted
    needs_no_options: bool = False  # it is a rewrite, and nothing else

    @property
    def is_derived(self) -> bool:
        return self.kind in ("rewrite", "cut")


@dataclass(frozen=True)
class Alternatives:
    """Other backends and releases. Starting one may raise OptriageError, as when it cannot be installed."""

    backend: Callable[[str], Registry | None]
    latest: Registry | None  # if it is newer than the one in use
    start: Callable[[Registry, bool], Converter]  # and whether an environment may be installed for it


class RemedySearch:
    """It may be stopped at any moment: `verified` then holds what is known so far, the least intrusive first."""

    def __init__(self, bench: Bench, subject: Subject, invocation: Invocation, investigation: Investigation) -> None:
        self.verified: list[Proposal] = []
        self.notes: list[str] = []
        self.runs = 0
        self._bench = bench
        self._subject = subject
        self._invocation = invocation
        self._investigation = investigation
        self._whole = investigation.whole
        self._partial_cure: Proposal | None = None  # the first rewrite after which the model fails in another way
        self._tried = {(invocation.converter, self._whole.digest, invocation.arguments(self._whole))}

    def try_candidates(self, alternatives: Alternatives) -> None:
        whole, converter = self._whole, self._invocation.converter
        situation = Situation(
            registry=converter.registry,
            request=self._invocation.request,
            model_format=whole.model_format,
            outcome=self._investigation.verdict.outcome,
            op=self._investigation.found[0].op,
            ops=tuple(step.op for step in steps.working_steps(self._investigation.found[0].case)),
            error=self._investigation.verdict.error,
            input_shapes={tensor.name: tensor.shape for tensor in whole.inputs},
            has_dynamic_inputs=any(tensor.is_dynamic for tensor in whole.inputs),
        )
        cured_families = set()
        for candidate in converter.runner.candidates(situation):
            if candidate.family in cured_families:
                continue
            if self._try_candidate(candidate, alternatives) and candidate.family:
                cured_families.add(candidate.family)
        if alternatives.latest:
            self._try_elsewhere(
                "release", f"Upgrade to {alternatives.latest.label}.", alternatives.latest, alternatives
            )

    def try_cut(self) -> None:
        """Convert what comes before the failures, and leave the rest to the program that runs the model.

        Where a rewrite got past the first failure, the rewritten model is cut, since more of it is left.
        """
        if any(remedy.kind in ("options", "rewrite") for remedy in self.verified):
            return
        culprits = [found.culprit for found in self._investigation.found if found.culprit]
        if self._partial_cure:
            case, text = self._partial_cure.case, self._partial_cure.text
            later = [step for step in steps.all_steps(case) if step.key in steps.keys_of(culprits[1:])]
            # The rewrite may have cured some of those too, so the latest cut is tried first.
            firsts = range(len(later))[::-1][:MAX_CUTS]
            if any(self._try_ending_before(later[first:], case, text) for first in firsts):
                return
        self._try_ending_before(culprits, self._whole)

    def _try_ending_before(self, culprits: Sequence[Step], case: Case, preface: str = "") -> bool:
        after = steps.downstream(case, [steps.holder(case, culprit).key for culprit in culprits])
        working = [step.key for step in case.steps if not step.is_static]
        before = [key for key in working if key not in after]
        if not culprits or len(before) < max(1, LEAST_SHARE_BEFORE_A_CUT * len(working)):
            return False
        part = self._subject.cut(case, set(steps.upstream(case, before)), "folded")
        if part is None:
            return False
        ends, rest = listing(map(code, part.outputs), limit=4), counted(len(working) - len(before), "node")
        text = f"{preface} End the model at {ends}, and compute the remaining {rest} outside it.".strip()
        return self._verify(Proposal("cut", text, self._invocation, part))

    def _try_candidate(self, candidate: Candidate, alternatives: Alternatives) -> bool:
        if candidate.backend:
            registry = alternatives.backend(candidate.backend)
            return bool(registry and self._try_elsewhere("backend", candidate.text, registry, alternatives))
        invocation = replace(
            self._invocation,
            request=candidate.request or self._invocation.request,
            further_arguments=self._invocation.further_arguments + candidate.arguments,
        )
        if not candidate.rewrite:
            return self._verify(Proposal("options", candidate.text, invocation, self._whole))
        self._bench.tell(f"Trying a remedy: {candidate.text}")
        case = self._subject.rewritten(self._whole, candidate.rewrite)
        if case is None:
            return False
        is_plain = invocation == self._invocation
        return self._verify(Proposal("rewrite", candidate.text, invocation, case, needs_no_options=is_plain))

    def _try_elsewhere(self, kind: RemedyKind, text: str, registry: Registry, alternatives: Alternatives) -> bool:
        """An environment can take gigabytes, so one is installed only while nothing else has helped."""
        try:
            converter = alternatives.start(registry, not self.verified)
        except OptriageError:
            self.notes.append(f"{registry.label} with {code(registry.backend)} is not installed, and was not tried.")
            return False
        try:
            return self._verify(Proposal(kind, text, replace(self._invocation, converter=converter), self._whole))
        finally:
            converter.worker.stop()

    def _trial(self, remedy: Proposal, way: tuple[str, ...]) -> Verdict:
        self.runs += 1
        invocation = replace(remedy.invocation, further_arguments=remedy.invocation.further_arguments + way)
        return ConverterJudge(self._bench, self._subject, invocation).trial(remedy.case, self._investigation.patience)

    def _verify(self, remedy: Proposal) -> bool:
        case = remedy.case
        run = (remedy.invocation.converter, case.digest, remedy.invocation.arguments(case))
        is_cure = False
        if run not in self._tried:
            self._tried.add(run)
            self._bench.tell(f"Trying a remedy: {remedy.text}")
            converter = remedy.invocation.converter
            verdict = self._trial(remedy, ())
            is_cure = verdict.outcome == "matches" and all(
                self._trial(remedy, way).outcome == "matches" for way in converter.runner.other_ways(converter.registry)
            )
            is_further = verdict.fails and verdict.signature != self._investigation.verdict.signature
            if is_further and remedy.needs_no_options:
                self._partial_cure = self._partial_cure or remedy
        if is_cure:
            self.verified.append(remedy)
        elif remedy.is_derived and remedy is not self._partial_cure:
            self._bench.remove(case.folder)
        return is_cure
