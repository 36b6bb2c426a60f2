"""The result of a scan. `to_dict` is the JSON format in docs/commands.md."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from bot.core.examples import NodeExample
from bot.core.registry import Guard, Location, Registry

SCHEMA = 1

Kind = Literal["unsupported", "opset", "constraint", "runtime", "device", "ignored"]
Status = Literal["violated", "unchecked"]
Verdict = Literal["blocked", "clear", "unreadable"]
# What a note means, for code that acts on it. Codes are internal: the JSON holds a note's words only.
NoteCode = Literal["no_tensorflow"]
BLOCKING_KINDS = frozenset({"unsupported", "opset", "constraint"})


class Neighbours(NamedTuple):
    """The ops next to a finding's first node."""

    before: tuple[str, ...]
    after: tuple[str, ...]


class Finding(NamedTuple):
    """One problem with one op, over all the nodes that have it. Texts quote the model through `bot.core.text.code`."""

    op: str
    kind: Kind
    status: Status
    nodes: tuple[str, ...]
    message: str  # what is required, in lower case and without a full stop
    source: Location | None = None
    found: str | None = None  # what the model has instead
    advice: str | None = None  # what to do about it, as a sentence
    needs_handler: bool = False  # a new handler is the right fix
    neighbours: Neighbours | None = None
    example: NodeExample | None = None  # one of the nodes, if the op has no handler
    guard: Guard | None = None  # that it breaks, or leaves open
    reads: frozenset[str] = frozenset()  # what its guard looks at, by the names in docs/conditions.md: attr, shape...

    @property
    def blocks(self) -> bool:
        return self.status == "violated" and self.kind in BLOCKING_KINDS

    @property
    def fails_at_run_time(self) -> bool:
        return self.status == "violated" and self.kind == "runtime"

    def to_dict(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "kind": self.kind,
            "status": self.status,
            "count": len(self.nodes),
            "nodes": list(self.nodes),
            "message": self.message,
            "source": self.source and self.source._asdict(),
            "found": self.found,
            "advice": self.advice,
        }


class Fix(NamedTuple):
    """A step that addresses the model as a whole, such as a higher opset."""

    text: str
    command: str | None = None


class ModelReport(NamedTuple):
    name: str
    format: str | None
    registry: Registry | None = None
    opset: int | None = None
    findings: tuple[Finding, ...] = ()
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()  # what was assumed, and what was not checked
    error: str | None = None
    note_codes: frozenset[NoteCode] = frozenset()
    is_result: bool = False  # the converter wrote this file, and cannot read it
    runtime: str = "onnxruntime"  # that the findings of the kind "runtime" speak of

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks]

    @property
    def runtime_failures(self) -> list[Finding]:
        """These leave the verdict clear, since the converter goes through, but they decide the headline."""
        return [finding for finding in self.findings if finding.fails_at_run_time]

    @property
    def ignored_attributes(self) -> list[Finding]:
        """These leave the verdict clear too: the converter goes through, and may compute something else."""
        return [finding for finding in self.findings if finding.kind == "ignored" and finding.status == "violated"]

    @property
    def open_checks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "unchecked"]

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return "unreadable"
        if self.blockers:
            return "blocked"
        return "clear"

    def to_dict(self) -> dict[str, Any]:
        head: dict[str, Any] = {"name": self.name, "format": self.format, "verdict": self.verdict}
        if self.error:
            head["error"] = self.error
        return head | {
            "converter": converter_fields(self.registry),
            "opset": self.opset,
            "findings": [finding.to_dict() for finding in self.findings],
            "fixes": [fix._asdict() for fix in self.fixes],
            "notes": list(self.notes),
        }


class Report(NamedTuple):
    models: tuple[ModelReport, ...]

    def to_dict(self) -> dict[str, Any]:
        registry = next((model.registry for model in self.models if model.registry), None)
        return {"schema": SCHEMA, "converter": converter_fields(registry), "models": [m.to_dict() for m in self.models]}


def converter_fields(registry: Registry | None) -> dict[str, str | None]:
    if registry is None:
        return {"name": None, "version": None, "backend": None}
    return {"name": registry.converter, "version": registry.version, "backend": registry.backend}
