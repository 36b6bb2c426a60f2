"""Regenerate what a converter's handlers raise, and the release in which each handler last changed.

    python scripts/snapshot_handlers.py NAME [--clone DIR]

Run it after snapshot_registries.py. A handler is the class or function that the registry points to, with the helpers of
its module. Earlier releases are read from their git tags, newest first, for the same definition in the same file.
"""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from snapshot_history import git, run_on_a_clone

from bot.catalog.handler_history import Raise, condition_key, handler_history_file
from bot.catalog.history import history
from bot.catalog.releases import package_folders, release_source
from bot.catalog.snapshots import read_snapshots
from bot.conditions.fingerprints import fingerprint
from bot.conditions.raises import Raised, definitions_in, raises_in, with_helpers
from bot.converters.contract import Converter
from bot.core.registry import Registry

RELEASES_WITH_MESSAGES = 40  # the newest ones; onnx2tf has had hundreds

Place = tuple[str, str]  # a file, and a definition in it


class Module:
    """One version of one file."""

    def __init__(self, source: bytes) -> None:
        self.tree = ast.parse(source)
        self.definitions = definitions_in(self.tree)
        self._fingerprint = cache(fingerprint)
        self._raises = cache(lambda definition: list(raises_in(definition)))
        self._with_helpers = cache(lambda name: with_helpers(name, self.definitions))

    def name_at(self, line: int) -> str | None:
        for name, definition in self.definitions.items():
            first = min(node.lineno for node in (definition, *definition.decorator_list))
            if first <= line <= (definition.end_lineno or first):
                return name
        return None

    def code_of(self, name: str) -> list[str]:
        if name not in self.definitions:
            return []
        return [self._fingerprint(definition) for definition in self._with_helpers(name)]

    def raises_of(self, name: str) -> list[Raised]:
        if name not in self.definitions:
            return []
        return [raised for definition in self._with_helpers(name) for raised in self._raises(definition)]


class Releases:
    """A converter's files, from its latest release back."""

    def __init__(self, converter: Converter, latest: str, clone: Path) -> None:
        self.latest = latest
        self._root = release_source(converter, latest)
        self._converter, self._clone = converter, clone
        known, tags = history(converter.name), git(clone, "tag").decode().split()
        earlier = known.releases[: known.releases.index(latest)]
        self._tags = {release: known.tag(release) for release in reversed(earlier) if known.tag(release) in tags}
        self.present = cache(lambda path: Module((self._root / path).read_bytes()))
        self._blobs = cache(self._list_blobs)
        self._module = cache(lambda blob: Module(git(clone, "cat-file", "blob", blob)))

    def after(self, release: str) -> str:
        """The next one, which may have no tag. Such a release is taken to be like the one that follows it."""
        known = history(self._converter.name).releases
        return known[known.index(release) + 1]

    def earlier(self, path: str, count: int | None = None) -> Iterator[tuple[str, Module]]:
        for release in list(self._tags)[:count]:
            if path not in self._blobs(release):
                return
            yield release, self._module(self._blobs(release)[path])

    def _list_blobs(self, release: str) -> dict[str, str]:
        """By the path that the file has in a wheel."""
        name = self._converter.name
        listing = git(
            self._clone, "ls-tree", "-r", f"refs/tags/{self._tags[release]}", *package_folders(self._converter)
        )
        entries = [line.split(maxsplit=3) for line in listing.decode().splitlines()]
        return {path[path.index(f"{name}/") :]: blob for _, _, blob, path in entries}


def places_of(registry: Registry, releases: Releases) -> dict[str, set[Place]]:
    """By op. A handler that is only a row in a table has none."""
    places = defaultdict(set)
    for op, handlers in registry.handlers.items():
        for path, line in (handler.source for handler in handlers):
            if name := releases.present(path).name_at(line):
                places[op].add((path, name))
    return places


def last_change(place: Place, releases: Releases) -> str:
    path, name = place
    code, since = releases.present(path).code_of(name), releases.latest
    for release, module in releases.earlier(path):
        if module.code_of(name) != code:
            return releases.after(release)
        since = release
    return since


def raised_since(raised: Raised, path: str, releases: Releases) -> str:
    name, since = releases.present(path).name_at(raised.lines.start) or "", releases.latest
    for release, module in releases.earlier(path, RELEASES_WITH_MESSAGES):
        if all(earlier.test != raised.test for earlier in module.raises_of(name)):
            return releases.after(release)
        since = release
    return since


def present_raises(
    registry: Registry, places: dict[str, set[Place]], releases: Releases
) -> Iterator[tuple[Raised, Raise]]:
    """A raise belongs to the ops that have a guard on its lines, or else to those whose handlers' code holds it."""
    guards = defaultdict(list)
    for op, handlers in registry.handlers.items():
        for guard in (guard for handler in handlers for guard in handler.guards if guard.kind == "constraint"):
            guards[guard.source].append((op, condition_key(guard)))
    holders = defaultdict(set)
    for op in places:
        for path, name in places[op]:
            for raised in releases.present(path).raises_of(name):
                holders[path, raised].add(op)
    for path in sorted({path for path, _ in (*guards, *holders)}):
        for raised in raises_in(releases.present(path).tree):
            guarded = [entry for line in raised.lines for entry in guards.get((path, line), ())]
            if ops := {op for op, _ in guarded} or holders.get((path, raised)):
                yield (
                    raised,
                    Raise(
                        pieces=list(raised.pieces),
                        backend=registry.backend,
                        ops=sorted(ops),
                        conditions=sorted({key for _, key in guarded}),
                        since=raised_since(raised, path, releases),
                    ),
                )


def former_raises(
    backend: str, places: dict[str, set[Place]], present: list[tuple[Raised, Raise]], releases: Releases
) -> Iterator[Raise]:
    """A message that is gone was only reworded if the same op has a raise under the same test today."""
    ops_by_message, tests_by_message = defaultdict(set), defaultdict(set)
    for op in places:
        for path, name in places[op]:
            for _, module in releases.earlier(path, RELEASES_WITH_MESSAGES):
                for raised in module.raises_of(name):
                    ops_by_message[raised.pieces].add(op)
                    tests_by_message[raised.pieces].add(raised.test)
    for pieces in sorted(ops_by_message.keys() - {raised.pieces for raised, _ in present}):
        ops, tests = ops_by_message[pieces], tests_by_message[pieces]
        former = Raise(pieces=list(pieces), backend=backend, ops=sorted(ops), conditions=[], since=None)
        successors = [entry for raised, entry in present if raised.test in tests and ops.intersection(entry.ops)]
        if len(successors) == 1:
            former = former._replace(conditions=successors[0].conditions, since=successors[0].since)
        yield former


def write_handler_history(converter: Converter, clone: Path) -> None:
    registries = list(read_snapshots(converter))
    releases = Releases(converter, str(registries[0].version), clone)
    order = history(converter.name).releases.index
    changed = {}
    raises: list[Raise] = []
    for registry in registries:
        places = places_of(registry, releases)
        changed[registry.backend] = {
            op: max((last_change(place, releases) for place in places[op]), key=order) for op in sorted(places)
        }
        present = list(present_raises(registry, places, releases))
        raises += (entry for _, entry in present)
        raises += former_raises(registry.backend, places, present, releases)
    head = json.dumps({"release": releases.latest, "changed": changed}, indent=1).removesuffix("\n}")
    rows = ",\n  ".join(dict.fromkeys(map(json.dumps, raises)))  # one a line, so that a refresh makes a short diff
    handler_history_file(converter).write_text(f'{head},\n "raises": [\n  {rows}\n ]\n}}\n', encoding="utf-8")
    print(f"{converter.name}: {len(raises)} messages")


if __name__ == "__main__":
    run_on_a_clone(write_handler_history, __doc__)
