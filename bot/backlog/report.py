"""What the triaged issues add up to, and the JSON in which shards of them are kept."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.core.errors import UsageError
from bot.core.text import code, listing

SCHEMA = 1


class Entry(NamedTuple):
    """One open issue."""

    number: int
    title: str
    url: str
    reactions: int
    updated: str
    statuses: dict[str, str]  # of each op that it is about, as in `Evidence.statuses`
    scaffoldable: list[str]  # its missing ops for which `/scaffold` has a whole handler
    unread: int = 0  # its linked files that could not be scanned
    failure: str = ""  # the signature of the first one that `/reproduce` saw
    failing_op: str = ""

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(sorted(op for op, status in self.statuses.items() if status == "missing"))


class Demand(NamedTuple):
    """A missing op, and the issues that wait for it."""

    op: str
    issues: list[Entry]

    @property
    def reactions(self) -> int:
        return sum(issue.reactions for issue in self.issues)

    @property
    def score(self) -> int:
        return len(self.issues) + self.reactions

    @property
    def scaffoldable(self) -> bool:
        return any(self.op in issue.scaffoldable for issue in self.issues)

    def to_dict(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "issues": _numbers(self.issues),
            "reactions": self.reactions,
            "scaffoldable": self.scaffoldable,
        }


class Shard(NamedTuple):
    """One of several runs that share a repository's issues between them."""

    part: int = 1
    parts: int = 1

    def holds(self, issue_number: int) -> bool:
        """By number, so that shards agree even if issues open or close between their starts."""
        return issue_number % self.parts == self.part % self.parts


class Backlog(NamedTuple):
    repository: str
    converter: str
    shard: Shard
    issues: list[Entry]  # by number

    @property
    def closable(self) -> list[Entry]:
        """A file that was not read may hold another failure."""
        return [
            issue
            for issue in self.issues
            if set(issue.statuses.values()) == {"supported"} and not (issue.unread or issue.failure)
        ]

    @property
    def duplicates(self) -> list[list[Entry]]:
        """The groups of issues that wait for the same ops, each with its oldest first."""
        groups = defaultdict(list)
        for issue in self.issues:
            groups[issue.missing].append(issue)
        return [group for ops, group in groups.items() if ops and len(group) > 1]

    @property
    def same_failures(self) -> list[list[Entry]]:
        """The groups of issues on which the converter was seen to fail in the same way, each with its oldest first."""
        groups = defaultdict(list)
        for issue in self.issues:
            groups[issue.failure].append(issue)
        return [group for failure, group in groups.items() if failure and len(group) > 1]

    @property
    def ranking(self) -> list[Demand]:
        waiting = defaultdict(list)
        for issue in self.issues:
            for op in issue.missing:
                waiting[op].append(issue)
        demands = (Demand(op, issues) for op, issues in waiting.items())
        return sorted(demands, key=lambda demand: (-demand.score, -len(demand.issues), demand.op))

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "repository": self.repository,
            "converter": self.converter,
            "shard": self.shard._asdict(),
            "missing_ops": [demand.to_dict() for demand in self.ranking],
            "closable": _numbers(self.closable),
            "duplicates": [{"ops": list(group[0].missing), "issues": _numbers(group)} for group in self.duplicates],
            "same_failures": [
                {"failure": group[0].failure, "op": group[0].failing_op, "issues": _numbers(group)}
                for group in self.same_failures
            ],
            "issues": [issue._asdict() for issue in self.issues],
        }


def merge(paths: Sequence[Path]) -> Backlog:
    """The whole report, from the JSON of each of its shards."""
    shards = list(map(_read, paths))
    first = shards[0]
    if len({(shard.repository, shard.converter, shard.shard.parts) for shard in shards}) > 1:
        raise UsageError("The shards differ in their repository, their converter or their number.")
    parts = sorted(shard.shard.part for shard in shards)
    if len(parts) != first.shard.parts or len(set(parts)) != len(parts):
        raise UsageError(
            f"Each of the {first.shard.parts} shards is needed once, and these are {listing(map(str, parts))}."
        )
    issues = sorted((issue for shard in shards for issue in shard.issues), key=lambda issue: issue.number)
    return first._replace(shard=Shard(), issues=issues)


def _read(path: Path) -> Backlog:
    try:
        data = json.loads(path.read_bytes())
        if data["schema"] > SCHEMA:
            raise UsageError(f"{code(path)} was written by a later optriage.")
        return Backlog(
            repository=data["repository"],
            converter=data["converter"],
            shard=Shard(**data["shard"]),
            issues=[Entry(**fields) for fields in data["issues"]],
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{code(path)} is not the output of `backlog --format json`: {code(error)}.") from error


def _numbers(issues: list[Entry]) -> list[int]:
    return [issue.number for issue in issues]
