"""A scaffold that is decided on, and not written yet."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from bot.core.registry import Location
from bot.core.text import code, listing
from bot.drafting.edits import Change
from bot.drafting.types import GeneratedTest, Requirements


class Plan(NamedTuple):
    """It has no changes if the op has a handler or a template already, or if a handler is the wrong fix."""

    op: str
    result: Literal["working", "unproven", "template", "exists", "declined", "regression"]
    summary: str
    root: Path
    changes: tuple[Change, ...] = ()
    test: GeneratedTest | None = None
    constraints: tuple[str, ...] = ()
    todo: tuple[str, ...] = ()
    match: str | None = None
    test_notes: tuple[str, ...] = ()
    location: Location | None = None  # of the handler or template that was there
    sign_off: bool = False  # the repository asks for a Signed-off-by line
    support_tables: tuple[str, ...] = ()  # those of the changed files that tell readers what is supported
    requirements: Requirements = Requirements()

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

    def describe_run(self, verified: str, versions: Mapping[str, str]) -> str | None:
        """What the test ran with, and how that compares with the checkout's own CI. None if it did not run."""
        if not (versions and self.test):
            return None
        sentences = [f"It ran with {_libraries(versions)}."]
        if verified == "passed" and self.test.reruns:
            settings = (f"{name}={value}" for rerun in self.test.reruns for name, value in rerun.items())
            sentences.append(f"It also passed with {listing(map(code, settings))}.")
        if workflow := self.requirements.workflow:
            others = {name: pin for name, pin in self.requirements.pins.items() if versions.get(name) != pin}
            if others:
                sentences.append(f"It was not run with {_libraries(others)}, which {code(workflow)} names.")
            else:
                sentences.append(f"The versions of {listing(self.requirements.pins)} are from {code(workflow)}.")
        return " ".join(sentences)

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


def _libraries(versions: Mapping[str, str]) -> str:
    return listing(f"{name} {version}" for name, version in versions.items())
