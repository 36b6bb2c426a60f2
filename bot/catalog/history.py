"""Each converter's releases, and when each op arrived. scripts/snapshot_history.py writes the files."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bot.converters.contract import Converter
from bot.converters.table import CONVERTERS


class History(NamedTuple):
    releases: list[str]  # oldest first
    tag_prefix: str  # a release's git tag is this and its version...
    irregular_tags: dict[str, str | None]  # ...but for these; None where there is no tag
    default_opsets: dict[str, int]  # by the release that changed it
    added: dict[str, dict[str, str]]  # backend, then op: the release from which it has been supported without a break

    def tag(self, version: str) -> str | None:
        return self.irregular_tags.get(version, self.tag_prefix + version)


def history_file(converter: Converter) -> Path:
    return converter.snapshots / "history.json"


@cache
def history(converter: str) -> History:
    """Empty for a converter that optriage does not know, such as a plain list of ops."""
    if converter in CONVERTERS and (path := history_file(CONVERTERS[converter])).exists():
        return History(**json.loads(path.read_bytes()))
    return History(releases=[], tag_prefix="v", irregular_tags={}, default_opsets={}, added={})


def first_release(converter: str, op: str, backend: str | None = None) -> str | None:
    """The release that added the op to that backend or, without one, to any."""
    known = history(converter)
    added = [ops[op] for name, ops in known.added.items() if op in ops and backend in (None, name)]
    return min(added, key=known.releases.index, default=None)


def default_opset(converter: str, version: str) -> int | None:
    """The opset that a known release targets when it is given none."""
    known = history(converter)
    if version not in known.releases:
        return None
    for release in reversed(known.releases[: known.releases.index(version) + 1]):
        if release in known.default_opsets:
            return known.default_opsets[release]
    return None
