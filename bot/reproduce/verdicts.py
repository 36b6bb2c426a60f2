"""What one run showed, and when two runs count as the same failure."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from bot.converters.runner import Outcome
from bot.core.text import one_line
from bot.reproduce.bench import log
from bot.reproduce.subject import Case

MAX_ERROR = 400
SIGNATURE_WORDS = 12
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
FOLDERS = re.compile(
    r"(?<![\w.])/(?:[\w.+-]+/)+(?=[\w+-]+\.[a-z]+(?![\w/]))"
)  # of /usr/lib/python3/site-packages/ops.py
LIST = re.compile(r"\[[^\[\]]*\]|\([^()]*[,\d][^()]*\)")  # [1, ?, 8] and (None, 3)
WORD = re.compile(r"[A-Za-z][A-Za-z_.]*[A-Za-z]")
PUNCTUATION = "'\"`()[]{}<>.,:;!?"


@dataclass(frozen=True)
class Signature:
    """A failure without what changes as its model shrinks: names, sizes and line numbers."""

    outcome: Outcome
    kind: str = ""  # the exception's type, a signal's name, an exit status, "unsupported" or "hang"
    op: str | None = None
    frames: tuple[str, ...] = ()  # the innermost functions of the traceback
    words: tuple[str, ...] = ()  # how the message begins

    def digest(self, op: str | None) -> str:
        """A short name for this failure at that op, which is the same for every model that meets it."""
        parts = (self.outcome, self.kind, op or "", *self.frames, *self.words)
        return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Verdict:
    signature: Signature
    error: str = ""  # one line: the converter's error, the size of a difference, or why nothing could be told
    names: tuple[str, ...] = ()  # of the node that the converter had in hand, and of its results
    largest_gap: float | None = None  # of results that match
    wrong_outputs: tuple[int, ...] = ()  # the places of those that differ
    is_within_noise: bool = False  # unchecked, since the results differ by no more than rounding or ties explain
    seconds: float = 0

    @property
    def outcome(self) -> Outcome:
        return self.signature.outcome

    @property
    def fails(self) -> bool:
        return self.outcome not in ("matches", "unchecked")

    @property
    def hangs(self) -> bool:
        return self.signature.kind == "hang"

    @property
    def is_unsupported(self) -> bool:
        return self.signature.kind == "unsupported"


class Judge(Protocol):
    """Runs a converter, or a command, on a case."""

    runs: int
    folds_constants: bool
    compares_results: bool

    def trial(self, case: Case, patience: float) -> Verdict:
        """A case without expected results is only converted, and matches if that works.

        Past `patience` seconds it hangs. Raises OutOfTimeError if the time limit comes first.
        """


def log_trial(case: Case, verdict: Verdict) -> None:
    last_ops = [step.op for step in case.steps[-6:]]
    log.debug(
        "%d steps to %s, %.2f s: %s %.150s", len(case.steps), last_ops, verdict.seconds, verdict.outcome, verdict.error
    )


def hang(outcome: Outcome, patience: float) -> Verdict:
    error = f"It hangs: there was no result after {patience:.0f} seconds."
    return Verdict(Signature(outcome, kind="hang"), error=error, seconds=patience)


def unchecked(reason: str) -> Verdict:
    return Verdict(Signature("unchecked"), error=reason)


def tidy_error(text: str) -> str:
    """On one line, and without the folders of this machine."""
    line = " ".join(one_line(FOLDERS.sub("", COLOUR.sub("", text[: 20 * MAX_ERROR]))).split())
    if len(line) > MAX_ERROR:
        return line[:MAX_ERROR] + "…"
    return line


def plain_words(message: str, names: Iterable[str]) -> tuple[str, ...]:
    """The first words of a message that are no number, path, shape or name from the model."""
    known = set(names)
    text = LIST.sub(" ", LIST.sub(" ", tidy_error(message)))  # twice, for a list of shapes
    tokens = (token.strip(PUNCTUATION) for token in re.sub(r'layer "[^"]*"', "layer", text).split())
    words = [token for token in tokens if WORD.fullmatch(token) and token not in known and not token.startswith("fed_")]
    return tuple(words[:SIGNATURE_WORDS])


def names_in(case: Case) -> set[str]:
    steps = [each for step in case.steps for each in (step, *step.inner)]
    names = {name for step in steps for name in (step.name, *step.results)} | {tensor.name for tensor in case.inputs}
    # A plain word, such as `input`, may also be one of the message's own, and must not come and go with its node.
    return {name for name in names if not name.isalpha()}
