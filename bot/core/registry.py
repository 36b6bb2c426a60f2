"""What a converter handles: its handlers by op and opset, and the guards inside them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from bot.core.graph import TFLITE_PREFIX, Framework


class Location(NamedTuple):
    path: str  # relative to the folder that holds the package, with forward slashes
    line: int


class Span(NamedTuple):
    path: str
    first_line: int
    last_line: int

    def holds(self, place: Location) -> bool:
        return place.path == self.path and self.first_line <= place.line <= self.last_line


class Basis(NamedTuple):
    """All the code that a handler's guards can depend on. See docs/conditions.md."""

    digest: str  # of its text, and not of where it stands
    spans: tuple[Span, ...]  # in an order that the digest decides


class Guard(NamedTuple):
    """One refusal: a node is rejected when `reached` and `fails` both hold. See docs/conditions.md."""

    fails: str
    source: Location
    reached: str = "True"
    origin: Literal["extracted", "written", "lapsed"] = "extracted"  # lapsed: written for code that has since changed
    kind: Literal["constraint", "runtime"] = "constraint"
    message: str | None = None  # what is required; by default it is worded from `fails`
    advice: str | None = None
    unread: str | None = None  # a digest of the whole condition, if parts of it were not understood


class IgnoredAttribute(NamedTuple):
    """An attribute of the op that its handler never reads. The conversion succeeds, and may compute something else."""

    name: str
    matters: str  # the condition under which a node is concerned
    is_confirmed: bool = False  # the real converter was seen to give wrong numbers for it
    advice: str | None = None


class Lapse(NamedTuple):
    """A written rule, stage or wording whose code is not the code that it was written for."""

    kind: Literal["rule", "stage", "wording"]
    title: str
    describes: str
    ops: tuple[str, ...] = ()
    fingerprint: str | None = None  # of the code as it is now; None if it is gone
    source: Location | None = None
    last_line: int = 0  # of a stage

    def covers(self, place: Location | None) -> bool:
        if place is None or self.source is None:
            return False
        return place.path == self.source.path and self.source.line <= place.line <= self.last_line


@dataclass(frozen=True, eq=False)
class Handler:
    """The code that converts one op from opset `since` until the op's next handler takes over."""

    op: str
    source: Location
    since: int = 1
    domain: str = ""  # of the ops that it writes; a non-default one applies only when the user asks for it
    target_op: str | None = None  # what the converter renames the node to, which is the name in its logs
    stub: bool = False  # registered, but it refuses every node: not support
    read_guards: Callable[[], Sequence[Guard]] = tuple
    via: str | None = None  # the op that the node is turned into first, whose handler's opset and guards these are
    read_basis: Callable[[], Basis | None] = lambda: None  # without one, guards are never reused
    read_ignored: Callable[[], Sequence[IgnoredAttribute]] = tuple

    @cached_property
    def guards(self) -> Sequence[Guard]:
        """In the order that the handler meets them. Read on first use, since a model needs few of them."""
        return self.read_guards()

    @cached_property
    def ignored(self) -> Sequence[IgnoredAttribute]:
        return self.read_ignored()


@dataclass(frozen=True, eq=False)
class Registry:
    """One backend of one release."""

    converter: str
    version: str | None
    backend: str
    framework: Framework | None  # of the models that it reads; None for a plain list of ops
    handlers: dict[str, tuple[Handler, ...]]  # by op, in rising `since`
    builtins: frozenset[str] = frozenset()  # ops that the converter takes care of outside its handlers
    target_opsets: bool = False  # the user picks the opset of the result; otherwise it is the model's own
    default_opset: int | None = None
    max_opset: int | None = None
    facts: dict[str, list[str]] = field(default_factory=dict)  # what else the converter's package read in the source
    source_url: str | None = None  # a Location's path is appended to this to link to it
    read_lapsed_stages: Callable[[], Iterable[Lapse]] = tuple
    read_lapsed_rules: Callable[[], Iterable[Lapse]] = tuple  # and wordings; a scan learns of these from its guards
    guard_fingerprint: Callable[[Location], str | None] = lambda _: None  # of the code behind an unread guard

    @cached_property
    def frameworks(self) -> tuple[Framework, ...]:
        """Its own, and TensorFlow Lite if it has handlers for that too. Empty for a plain list of ops."""
        if self.framework is None:
            return ()
        if self.framework != "tflite" and any(op.startswith(TFLITE_PREFIX) for op in self.handlers):
            return self.framework, "tflite"
        return (self.framework,)

    def reads(self, framework: Framework) -> bool:
        return self.framework in (None, framework) or framework in self.frameworks

    @cached_property
    def lapsed_stages(self) -> tuple[Lapse, ...]:
        return tuple(self.read_lapsed_stages())

    def lapses(self) -> list[Lapse]:
        return [*self.read_lapsed_rules(), *self.lapsed_stages]

    @property
    def label(self) -> str:
        if self.version:
            return f"{self.converter} {self.version}"
        return self.converter

    def handler(self, op: str, opset: int | None = None) -> Handler | None:
        """The handler that the converter would call, or None. Without an opset, the newest."""
        handlers = [handler for handler in self.handlers.get(op, ()) if not handler.domain]
        applicable = [handler for handler in handlers if opset is None or handler.since <= opset]
        # Where the opset is the model's own, a converter falls back on its oldest handler.
        if applicable:
            chosen = applicable[-1]
        elif handlers and not self.target_opsets:
            chosen = handlers[0]
        else:
            return None
        return None if chosen.stub else chosen

    def first_handler(self, op: str, after: int = 0) -> Handler | None:
        """The working handler with the lowest opset above `after`."""
        for handler in self.handlers.get(op, ()):
            if handler.since > after and not handler.domain and not handler.stub:
                return handler
        return None

    def supports(self, op: str) -> bool:
        return op in self.builtins or self.first_handler(op) is not None

    def link(self, source: Location) -> str | None:
        if not self.source_url:
            return None
        return f"{self.source_url}{source.path}#L{source.line}"
