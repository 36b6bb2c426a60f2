"""Regenerate a converter's history: its releases, their tags and default opsets, and when each op was added.

    python scripts/snapshot_history.py NAME [--clone DIR]

A release is read from its git tag, or from its wheel where it has none. Only releases next to a change are read.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from bot.catalog.history import History, history_file
from bot.catalog.releases import package_folders, published_versions, release_source
from bot.converters.contract import Converter
from bot.converters.table import CONVERTERS
from bot.core.errors import RegistryError
from bot.core.source import SourceTree


class Support(NamedTuple):
    ops: dict[str, set[str]]  # by backend
    default_opset: int | None


NOTHING = Support({}, None)


def git(clone: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], stdout=subprocess.PIPE, check=True).stdout


def release_tags(clone: Path) -> dict[str, str]:
    tags = {}
    for tag in git(clone, "tag").decode().split():
        try:
            version = Version(tag.lstrip("v."))
        except InvalidVersion:
            continue
        if not version.is_prerelease:
            tags[str(version)] = tag
    return tags


def support_in(converter: Converter, root: Path, version: str) -> Support:
    try:
        registries = converter.load_reader().read_registries(SourceTree(root), version)
    except RegistryError as error:
        print(f"{converter.name} {version} counts as supporting nothing: {error}")
        return NOTHING
    ops = {r.backend: {op for op in (*r.handlers, *r.builtins) if r.supports(op)} for r in registries}
    return Support(ops, registries[0].default_opset)


def changes(releases: Sequence[str], support: Callable[[str], Support]) -> Iterator[str]:
    """The releases that differ from the one before, by bisection: a span whose ends agree is taken as unchanged."""
    if support(releases[0]) == support(releases[-1]):
        return
    if len(releases) == 2:
        yield releases[1]
    else:
        middle = len(releases) // 2
        yield from changes(releases[: middle + 1], support)
        yield from changes(releases[middle:], support)


def build_history(published: list[str], tags: dict[str, str], support: Callable[[str], Support]) -> History:
    # Some converters were released as source only, for years before their first wheel.
    releases = sorted((v for v in tags if Version(v) < Version(published[0])), key=Version) + published
    newest_tagged = max(tags, key=Version)
    prefix = tags[newest_tagged].removesuffix(newest_tagged)
    irregular = {v: tags.get(v) for v in releases if tags.get(v) != prefix + v and Version(v) < Version(newest_tagged)}
    history = History(releases, prefix, irregular, {}, {})
    previous = NOTHING
    for release in (releases[0], *changes(releases, support)):
        current = support(release)
        for backend, ops in current.ops.items():
            earlier = history.added.get(backend, {})
            history.added[backend] = {op: earlier.get(op, release) for op in sorted(ops)}
        if current.default_opset not in (None, previous.default_opset):
            history.default_opsets[release] = current.default_opset
        previous = current
    return history


def write_history(converter: Converter, clone: Path) -> None:
    tags = release_tags(clone)

    @cache
    def support(version: str) -> Support:
        if version not in tags:
            return support_in(converter, release_source(converter, version), version)
        tag = f"refs/tags/{tags[version]}"
        with TemporaryDirectory() as folder:
            for package in git(clone, "ls-tree", "--name-only", tag, *package_folders(converter)).decode().split():
                archive = git(clone, "archive", tag, f"{package}/*.py")
                subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
            return support_in(converter, Path(folder), version)

    history = build_history(published_versions(converter), tags, support)
    history_file(converter).write_text(json.dumps(history._asdict(), indent=1) + "\n", encoding="utf-8")
    print(f"{converter.name}: read {support.cache_info().currsize} of {len(history.releases)} releases")


def run_on_a_clone(write: Callable[[Converter, Path], None], description: str | None) -> None:
    """The command line of a script that reads one converter's git tags."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=CONVERTERS)
    parser.add_argument("--clone", type=Path, metavar="DIR", help="a clone with its tags (default: a temporary one)")
    args = parser.parse_args()
    converter = CONVERTERS[args.name]
    with TemporaryDirectory() as scratch:
        if not args.clone:
            git(Path(scratch), "clone", "--bare", f"https://github.com/{converter.repository}", ".")
        write(converter, args.clone or Path(scratch))


if __name__ == "__main__":
    run_on_a_clone(write_history, __doc__)
