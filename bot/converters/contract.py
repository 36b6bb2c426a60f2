"""What a converter's package must provide.

A scan needs little of a converter, and start-up is most of its time. So each part is behind a loader: a function that
imports one module and returns it. The loader's return type is one of the protocols below, so mypy checks the module.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from bot.converters.common.leftovers import Leftover
    from bot.converters.common.messages import Logs
    from bot.converters.runner import Runner
    from bot.core.bugs import Bug
    from bot.core.findings import Finding
    from bot.core.graph import Framework, Model
    from bot.core.prepared import Prepared, Request
    from bot.core.registry import Registry
    from bot.core.source import SourceTree
    from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements


class Reader(Protocol):
    """Parses the converter's source."""

    def read_registries(self, source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
        """Every backend in the source, the default first. Raises RegistryError rather than return an empty one."""


class Pipeline(Protocol):
    """What a backend does with a model, and how it is called."""

    # Whether an input's name may carry a shape, as in `x:0[1,28,28]`. If not, `prepare` gets the bare names.
    TAKES_SHAPES: bool

    def prepare(self, model: Model, registry: Registry, request: Request) -> Prepared:
        """What the converter does before it looks for handlers. It leaves `model` as it is."""

    def command(self, registry: Registry, model_format: str | None, request: Request) -> str | None:
        """The shell command that converts such a model with these options, if the converter has one."""


class Scaffolder(Protocol):
    """Writes a new handler and its test in the backend's own style."""

    def draft(self, assignment: Assignment) -> Draft:
        """Record the handler, its registration, its table row and its test in `assignment.edits`."""

    def has_working_handler(self, op: str, registry: Registry) -> bool:
        """Whether `draft` is sure to give `working`. It needs no source and runs nothing."""

    def requirements(self, registry: Registry, source: SourceTree) -> Requirements:
        """The environment in which a generated test runs from that checkout."""


class ResultReader(Protocol):
    """Looks at a file that the converter wrote. People send the one that would not load."""

    RUNTIME: str  # that loads such files

    def is_result(self, model: Model) -> bool:
        """Whether the converter seems to have written this model. It is asked of any that the converter cannot read."""

    def writer_version(self, model: Model) -> str | None:
        """The release that wrote it, if the file tells."""

    def leftovers(self, model: Model) -> list[Leftover]: ...

    def runtime_refusals(self, model: Model) -> list[Finding]:
        """What else keeps the runtime from loading it."""


class RegressionWriter(Protocol):
    def add_regression_test(self, assignment: Assignment, bug: Bug) -> GeneratedTest:
        """Record a test in the backend's own style, which fails until the bug is fixed, in `assignment.edits`."""


class Backend(NamedTuple):
    """One set of handlers, for the models of one framework. A `Registry` describes one backend of one release."""

    name: str
    framework: Framework
    load_pipeline: Callable[[], Pipeline]
    load_scaffolder: Callable[[], Scaffolder]
    load_runner: Callable[[], Runner] | None = None  # None if `reproduce` cannot run it
    load_regression_writer: Callable[[], RegressionWriter] | None = None


class Converter(NamedTuple):
    name: str  # of its import package
    distribution: str  # as pip knows it
    repository: str  # OWNER/REPO on github.com
    markers: tuple[str, ...]  # a source tree that holds one of these files is this converter's; a checkout's come first
    snapshots: Path  # the folder for its latest release's registries and its history
    backends: tuple[Backend, ...]
    load_reader: Callable[[], Reader]
    load_logs: Callable[[], Logs]
    known_errors: tuple[Path, ...] = ()  # files in the format of docs/known-errors.md; an earlier entry wins a line
    default_for: tuple[Framework, ...] = ()  # it is used for these models when no converter is chosen
    own_options: tuple[str, ...] = ()  # those of `prepared.OWN_OPTIONS` that its pipelines honour
    custom_op_advice: Callable[[str], str] | None = None  # given the op's name
    load_result_reader: Callable[[], ResultReader] | None = None
