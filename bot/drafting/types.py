"""What passes between the scaffold core, a converter's `scaffold` module and the callers."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from bot.core.text import code

if TYPE_CHECKING:
    from bot.core.registry import Location, Registry
    from bot.core.source import SourceTree
    from bot.definitions.types import OpDefinition
    from bot.drafting.edits import Change, Edits


class Job(NamedTuple):
    """An op that the registry lacks, and the checkout to add it to."""

    definition: OpDefinition
    registry: Registry
    source: SourceTree
    edits: Edits  # the converter's module records its changes here; nothing is written yet
    python: Path | None = None  # may run the converter to prove a candidate; with None, nothing is run
    match: str | None = None  # the candidate that an earlier search proved

    @property
    def op(self) -> str:
        return self.definition.name


class GeneratedTest(NamedTuple):
    """How to run the one test that a scaffold adds, from the checkout's root."""

    target: str  # a pytest node id
    package: str  # the converter's package folder, such as "tf2onnx" or "python/tvm"
    variables: Mapping[str, str] = {}

    @property
    def folders(self) -> tuple[str, ...]:
        """What the test needs of the checkout."""
        return self.package, self.target.partition("/")[0]

    @property
    def command(self) -> str:
        parent = self.package.rpartition("/")[0]
        variables = {"PYTHONPATH": parent, **self.variables} if parent else self.variables
        assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        # A checkout's own options may need plugins, such as pytest-cov.
        return " ".join([*assignments, "python -m pytest -o addopts=", shlex.quote(self.target)])


class Draft(NamedTuple):
    """What a converter's module says of the edits that it made. The sentences are Markdown."""

    result: Literal["working", "template"]
    summary: str  # one sentence: what kind of handler this is, and what it rests on
    test: GeneratedTest
    constraints: tuple[str, ...] = ()  # what the new handler requires of a node
    todo: tuple[str, ...] = ()  # what is left for a person
    match: str | None = None  # names the candidate that a search proved, so that it can be drafted again without one


class Plan(NamedTuple):
    """A scaffold that is not written yet. It has no changes if the op has a handler, or a template, already."""

    op: str
    result: Literal["working", "unproven", "template", "exists"]
    summary: str
    root: Path
    changes: tuple[Change, ...] = ()
    test: GeneratedTest | None = None
    constraints: tuple[str, ...] = ()
    todo: tuple[str, ...] = ()
    match: str | None = None
    location: Location | None = None  # of the handler or template that was there
    sign_off: bool = False  # the repository asks for a Signed-off-by line
    support_tables: tuple[str, ...] = ()  # those of the changed files that tell readers what is supported

    def given(self, verified: str) -> Plan:
        """The plan once its test has been tried. A whole handler that fails it is not listed as supported."""
        if self.result != "working" or verified != "failed":
            return self
        listings = (f"Once the test passes, list the op in {code(table)}." for table in self.support_tables)
        return self._replace(
            result="unproven",
            summary=f"A whole handler for {code(self.op)}, which fails its test.",
            changes=tuple(change for change in self.changes if change.path not in self.support_tables),
            todo=("Get the test to pass.", *listings, *self.todo),
            support_tables=(),
        )

    @property
    def files(self) -> list[str]:
        return [change.path for change in self.changes]

    @property
    def patch(self) -> str:
        """For `git apply`. Encode it as UTF-8 and translate no line ends."""
        return "".join(change.patch() for change in self.changes)

    @property
    def test_command(self) -> str | None:
        return self.test.command if self.test else None


class Outcome(NamedTuple):
    """How the generated test went. `reason` and `log` come from the converter's code: quote them."""

    verified: Literal["passed", "failed", "not-run"]
    reason: str | None = None  # one line, unless it passed
    log: str = ""  # the end of pytest's output
