"""What passes between the scaffold core and a converter's `scaffold` module."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from bot.core.examples import NodeExample
    from bot.core.registry import Registry
    from bot.core.source import SourceTree
    from bot.definitions.types import OpDefinition
    from bot.drafting.edits import Edits


class Assignment(NamedTuple):
    """An op, and the checkout that is to get its handler or its regression test."""

    definition: OpDefinition
    registry: Registry
    source: SourceTree
    edits: Edits  # the converter's module records its changes here; nothing is written yet
    python: Path | None = None  # may run the converter to try candidates and test cases; with None, nothing is run
    match: str | None = None  # an earlier draft's `match`
    example: NodeExample | None = None  # a node of this op in the reporter's model

    @property
    def op(self) -> str:
        return self.definition.name


class Requirements(NamedTuple):
    """The environment in which a generated test runs from a checkout."""

    packages: tuple[str, ...] = ()  # for pip; none if pip cannot provide it
    python: str | None = None  # a version, where not every one will do
    workflow: str | None = None  # the checkout's own CI file, if the versions come from there
    pins: Mapping[str, str] = {}  # the versions that this file names, by library


class GeneratedTest(NamedTuple):
    """How to run the tests that a scaffold adds, from the checkout's root."""

    target: str  # a pytest node id
    package: str  # the converter's package folder, such as "tf2onnx" or "python/tvm"
    variables: Mapping[str, str] = {}
    further_targets: tuple[str, ...] = ()
    reruns: tuple[Mapping[str, str], ...] = ()  # other values of `variables` that the converter's CI runs too
    needs_sandbox: bool = False  # it holds a part of a stranger's model

    @property
    def targets(self) -> tuple[str, ...]:
        return self.target, *self.further_targets

    @property
    def folders(self) -> tuple[str, ...]:
        """What the test needs of the checkout."""
        return self.package, self.target.partition("/")[0]

    @property
    def command(self) -> str:
        variables = dict(self.variables)
        if package_parent := self.package.rpartition("/")[0]:
            variables = {"PYTHONPATH": package_parent, **variables}
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        # A checkout's own options may need plugins, such as pytest-cov.
        return " ".join([*settings, "python -m pytest -o addopts=", shlex.join(self.targets)])


class Draft(NamedTuple):
    """What a converter's module says of the edits that it made. The sentences are Markdown."""

    result: Literal["working", "template"]
    summary: str  # what kind of handler this is, and what it rests on
    test: GeneratedTest
    constraints: tuple[str, ...] = ()  # what the new handler requires of a node
    todo: tuple[str, ...] = ()  # what is left for a person
    match: str | None = None  # what running the converter showed, so that the same can be drafted without running it
    test_notes: tuple[str, ...] = ()  # where the test's inputs come from, and what is known of them
