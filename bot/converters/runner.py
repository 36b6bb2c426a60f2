"""What a converter provides so that it can be run: a `Runner` for optriage's process, a `Driver` for the sandbox.

The sandbox imports this module in the converter's own environment, so it needs the standard library only.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bot.core.prepared import Request
    from bot.core.registry import Registry

Outcome = Literal["matches", "fails-to-convert", "fails-to-run", "differs", "unchecked"]
Converted = TypeVar("Converted")


@dataclass(frozen=True)
class Blame:
    """What an error says about its cause. A driver fills in what it can tell."""

    error: BaseException  # the telling one, where the converter wraps or swallows errors
    message: str | None = None  # in place of the error's own text
    op: str | None = None
    names: tuple[str, ...] = ()  # of the node in hand and of its results, as the converter knows them
    is_unsupported: bool = False  # `op` has no handler
    refused_ops: tuple[str, ...] = ()  # all that it failed on, where it went on after the first
    is_complete: bool = False  # it met every node, so no other op blocks


@dataclass(frozen=True)
class Job:
    """One conversion, as a driver sees it. The current folder is its own, and empty."""

    model: Path  # not to be changed
    arguments: tuple[str, ...]  # from `Runner.arguments`, then a remedy's
    inputs: tuple[str, ...]  # the model's, by the names that the feeds have
    outputs: tuple[str, ...]  # in the order of the source framework's results


@dataclass(frozen=True)
class Driver(Generic[Converted]):
    """Runs in the sandbox. Its module imports the converter at the top, once for all conversions."""

    convert: Callable[[Job], Converted]  # raises if the converter fails, also where it only logs the failure
    # Yields the results once for each way to run the converted model. It is right if one of them is.
    run: Callable[[Converted, Job, Mapping[str, NDArray[Any]]], Iterator[Sequence[NDArray[Any]]]]
    blame: Callable[[BaseException], Blame]
    moves_axes: bool = False  # results may come in any order, and with their axes in any order


@dataclass(frozen=True)
class Installation:
    """What to put into an environment that runs one backend of one release."""

    python: str  # such as "3.11"
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Situation:
    """A confirmed failure, from which a converter proposes remedies."""

    registry: Registry
    request: Request
    model_format: str
    outcome: Outcome
    op: str | None
    input_shapes: Mapping[str, tuple[int, ...]]  # of the inputs that were fed
    has_dynamic_inputs: bool
    error: str = ""  # the converter's
    ops: tuple[str, ...] = ()  # of the reproducer, since the op that fails is often not the one at fault


@dataclass(frozen=True)
class Candidate:
    """A remedy to try. It is reported only if the model then converts, runs and matches."""

    text: str  # an imperative sentence
    arguments: tuple[str, ...] = ()  # added to the converter's
    request: Request | None = None  # in place of the user's, as for another opset
    rewrite: str | None = None  # one of the model format's, by name
    backend: str | None = None
    family: str | None = None  # once one of a family has worked, the rest are not tried


@dataclass(frozen=True)
class Script:
    """The values from which a script is written that shows a failure. File names are relative to the script."""

    model: str
    data: str
    model_format: str
    arguments: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    outcome: Outcome
    tolerance: float  # as a share of a result's largest magnitude


@dataclass(frozen=True)
class Runner:
    """How to run one converter. Each converter's `running` module has one, named RUNNER."""

    driver: Callable[[Registry], str]  # the name of a module that defines DRIVER
    installation: Callable[[Registry], Installation]
    # The converter's own options for a model of that format. The case's inputs and outputs are in the Job.
    arguments: Callable[[Registry, str, Request], tuple[str, ...]]
    command: Callable[[Job, str], str | None]  # the shell command for a job and its model's format
    candidates: Callable[[Situation], Iterator[Candidate]]  # the least intrusive first
    script: Callable[[Script], str]  # Python source that needs only the converter's environment
    folds_constants: bool  # it computes what follows from constants before it looks for handlers
    # Where users call a converter in ways that differ, the arguments that make each other way. A remedy must suit all.
    other_ways: Callable[[Registry], tuple[tuple[str, ...], ...]] = lambda _registry: ()
    is_built: Callable[[Path], bool] = lambda _folder: True  # whether the package in that folder can be imported
