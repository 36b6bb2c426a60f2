"""What a reproduction saw, as the job that ran it hands it over and as the bot's comment keeps it.

That job ran a stranger's model, so all of this is a stranger's data. Decoding enforces the bounds on every field.
Comments store these by field name: rename none, and give a new one a default.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from bot.converters.common.sketches import standalone_script
from bot.converters.runner import Outcome
from bot.converters.table import CONVERTERS
from bot.core.sketch import Name, Names, Sketch
from bot.triage import marker
from bot.triage.packing import from_word, to_word

MAX_RESULT_BYTES = 16_000  # it must fit in a comment twice: packed in the marker, and as text
MAX_FAILURES = 3
MAX_REMEDIES = 4
MAX_NOTES = 6
MAX_SENTENCE = 600

Sentence = Annotated[str, Meta(max_length=MAX_SENTENCE)]
Signature = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Address = Annotated[str, Meta(max_length=600, pattern=r"\Ahttps?://[^\s()<>]+\Z")]


class SeenFailure(Struct, frozen=True, kw_only=True):
    outcome: Literal["fails-to-convert", "fails-to-run", "differs"]
    error: Sentence
    op: Name | None
    node: Name | None
    ops: Names  # the first of its reproducer
    nodes: Annotated[int, Meta(ge=0, le=10**9)]  # how many that has
    signature: Signature  # the same for every model that meets this failure
    sketch: Sketch | None = None


class SeenRemedy(Struct, frozen=True, kw_only=True):
    text: Sentence
    command: Sentence | None = None
    file: Name | None = None  # in the run's artifact


class RunResult(Struct, frozen=True, kw_only=True):
    """The file that the job without permissions writes."""

    outcome: Outcome
    model: Name = ""
    backend: Name | None = None
    reason: Sentence | None = None  # why it is unchecked
    failures: Annotated[tuple[SeenFailure, ...], Meta(max_length=MAX_FAILURES)] = ()
    remedies: Annotated[tuple[SeenRemedy, ...], Meta(max_length=MAX_REMEDIES)] = ()
    notes: Annotated[tuple[Sentence, ...], Meta(max_length=MAX_NOTES)] = ()


class HandlerLine(Struct, frozen=True, kw_only=True):
    place: Name  # such as `nn.py:243`
    url: Address | None


class Seen(Struct, frozen=True, kw_only=True):
    """A run's result, with what the job that comments knows by itself."""

    model_key: str  # of the link whose model was run
    result: RunResult | None = None  # None if no run has ended with one
    converter: Name = ""
    label: Name = ""  # the converter and its version
    opset: int | None = None  # at which the handlers were chosen
    handlers: dict[str, HandlerLine] = {}  # by op
    options: Names = ()  # those that the converter was given
    problem: Sentence | None = None  # an option of the command that was left out
    run_url: Address | None = None
    lost_run_url: Address | None = None  # of a later run that ended without a result
    lost_run_reason: Sentence | None = None  # if that run gave one
    same_failure: tuple[int, ...] = ()  # the numbers of other open issues

    @property
    def failures(self) -> tuple[SeenFailure, ...]:
        if self.result is None:
            return ()
        return self.result.failures

    @property
    def is_conclusive(self) -> bool:
        return self.result is not None and self.result.outcome != "unchecked"

    def script(self) -> str | None:
        """One that shows the first failure. It is written here, from checked values, and never taken from the run."""
        if not (self.result and self.failures and self.failures[0].sketch and self.converter in CONVERTERS):
            return None
        for backend in CONVERTERS[self.converter].backends:
            if backend.name == self.result.backend and backend.load_runner:
                return standalone_script(self.failures[0].sketch, self.failures[0].outcome, backend.load_runner())
        return None

    def packed(self) -> str:
        return to_word(msgspec.json.encode(self))


def seen_in(reply: str | None) -> Seen | None:
    """What that comment keeps. None also if an edit has damaged it."""
    field = marker.seen(reply or "")
    if field is None:
        return None
    try:
        return msgspec.json.decode(from_word(field), type=Seen)
    except (ValueError, msgspec.DecodeError):
        return None
