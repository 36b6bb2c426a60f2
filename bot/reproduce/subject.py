"""What a model format provides so that a failure can be confirmed, reduced and remedied.

A `Subject` lives in optriage's process and does its work in the sandbox. It knows no converter.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from bot.core.prepared import Request

# The files in a case's folder.
DATA = "data.npz"
EXPECTED = "expected.npz"

# Why the source framework gave no results: it rejects the model, lacks one of its ops, or fails on every input tried.
Obstacle = Literal["invalid", "no-kernel", "no-inputs"]
# What becomes of a tensor whose node is cut away.
#   "folded": a constant if it follows from constants and fixed shapes, else an input that keeps its dynamic axes.
#   "fed":    an input that keeps its dynamic axes.
#   "fixed":  a constant if it follows from constants and shapes, else an input. Every input gets a fixed shape.
Boundary = Literal["folded", "fed", "fixed"]


@dataclass(frozen=True)
class Step:
    """A node that computes something. Constants and placeholders are not steps: they come and go with their readers."""

    key: str  # unique in the model, and the same in every case that is made from it
    name: str  # as the given model has it
    op: str
    reads: tuple[str, ...] = ()  # the keys of the steps whose results it, or its bodies, read
    results: tuple[str, ...] = ()  # tensor names
    inner: tuple[Step, ...] = ()  # the steps of its bodies and of the functions that it calls, at any depth
    is_plumbing: bool = False  # such as an identity: not counted, and never blamed while there is another
    is_static: bool = False  # it follows from constants and shapes, whatever the values of the inputs
    is_erratic: bool = False  # random, or a rounding error in its input can change its result by much


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]  # of the value that is fed
    is_dynamic: bool = False


@dataclass(frozen=True)
class Case:
    """A model in the scratch folder, with inputs and the source framework's results."""

    model: Path  # a file or a folder
    model_format: str
    data: Path  # an .npz file of inputs by name
    expected: Path | None  # an .npz file of results, as `arr_0`, `arr_1` and so on; None if there is an obstacle
    steps: tuple[Step, ...]  # each after those that it reads
    inputs: tuple[Tensor, ...]
    outputs: tuple[str, ...]
    digest: str  # equal for cases that need not both be tried
    tolerance: float = 1e-3  # as a share of a result's largest magnitude
    obstacle: Obstacle | None = None
    error: str | None = None  # the source framework's, if there is an obstacle
    is_frozen_for_parts: bool = False  # its steps are those of a frozen and pruned copy, which loads in another way
    notes: tuple[str, ...] = ()  # sentences on what was assumed, such as seeded weights

    @property
    def folder(self) -> Path:
        """It holds this case and no other."""
        return self.data.parent


@dataclass(frozen=True)
class Gap:
    """How far one result is from the expected one."""

    size: float  # the largest difference, as a share of the largest expected magnitude; infinite for another shape
    share: float  # of the elements that are off by more than the tolerance


class Subject(Protocol):
    """Methods that return a case return None if what they made is not a valid model, or is no different."""

    def prepare(self, model: Path, request: Request, data: Path | None) -> Case:
        """The whole model, with seeded weights for any that were stripped. Raises ModelError or UsageError."""

    def cut(self, case: Case, keep: Set[str], boundary: Boundary) -> Case | None:
        """Only these steps, fed with the values that they had. Results that no kept step reads become outputs."""

    def bypass(self, case: Case, keys: Set[str]) -> Case | None:
        """Without those of these steps, inner ones too, whose readers can read one of their operands instead."""

    def opened(self, case: Case, key: str) -> Iterator[Case]:
        """With that step replaced by the steps of its function or of one of its bodies."""

    def reseeded(self, case: Case) -> Iterator[Case]:
        """With seeded values in place of learned weights and recorded inputs, the most thorough first."""

    def exposed(self, case: Case) -> Case | None:
        """With the results of its steps as outputs, in the order of the steps."""

    def control(self, case: Case) -> Case | None:
        """A model of one common op, with which any working converter copes."""

    def noise(self, case: Case) -> Sequence[Gap]:
        """For each result, how far rounding, ties and random ops can move it in the source framework itself."""

    def rewritten(self, case: Case, rewrite: str) -> Case | None:
        """A copy with the same input names and the same results, which was checked in the source framework."""
