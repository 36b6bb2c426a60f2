"""The result of a reproduction. `to_dict` is the JSON format in docs/reproduce.md."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bot.converters.runner import Outcome

if TYPE_CHECKING:
    from bot.core.sketch import Sketch

SCHEMA = 1

Stop = Literal["time-limit", "interrupted"]
RemedyKind = Literal["options", "rewrite", "backend", "release", "cut"]


@dataclass(frozen=True, kw_only=True)
class Failure:
    outcome: Outcome
    error: str
    op: str | None
    node: str | None
    ops: tuple[str, ...]
    signature: str  # the same for every model that meets this failure
    model: str  # this and the next two are names in the output folder
    data: str
    script: str
    is_minimal: bool  # the reduction ran to its end
    is_seeded: bool  # none of the given model's weights are in it
    sketch: Sketch | None = None  # only if asked for, and no part of the JSON

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"ops": list(self.ops)}
        del fields["sketch"]
        return fields


@dataclass(frozen=True, kw_only=True)
class Remedy:
    kind: RemedyKind
    text: str
    command: str | None
    model: str | None = None  # a rewritten copy that matches with no further option
    data: str | None = None
    file: str | None = None  # what `command` converts, if that is not the given model


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    converter: str  # or the program of a command
    version: str | None
    backend: str | None
    model: str
    model_format: str
    arguments: tuple[str, ...]  # the converter's options
    input_shapes: dict[str, tuple[int, ...]]
    outcome: Outcome
    reason: str | None  # why it is unchecked
    is_compared: bool  # results were compared, which a command's are not
    runs: int
    failures: tuple[Failure, ...]
    remedies: tuple[Remedy, ...]
    notes: tuple[str, ...]
    stopped: Stop | None
    folder: Path

    @property
    def label(self) -> str:
        return f"{self.converter} {self.version}" if self.version else self.converter

    @property
    def exit_status(self) -> int:
        return {"matches": 0, "unchecked": 2}.get(self.outcome, 1)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "converter": {"name": self.converter, "version": self.version, "backend": self.backend},
            "model": {"name": self.model, "format": self.model_format},
            "arguments": list(self.arguments),
            "inputs": {name: list(shape) for name, shape in self.input_shapes.items()},
            "outcome": self.outcome,
            "reason": self.reason,
            "runs": self.runs,
            "stopped": self.stopped,
            "output": str(self.folder),
            "failures": [failure.to_dict() for failure in self.failures],
            "remedies": [asdict(remedy) for remedy in self.remedies],
            "notes": list(self.notes),
        }
