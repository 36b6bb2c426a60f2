"""The four ways to choose a converter."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from bot.catalog.permalinks import checkout_url, release_url
from bot.catalog.registry_file import read_registry_file
from bot.catalog.releases import canonical_version, package_folders, release_source
from bot.catalog.snapshots import read_snapshots
from bot.converters.contract import Converter
from bot.converters.table import CONVERTERS
from bot.core.errors import ModelError, RegistryError, UsageError
from bot.core.graph import Framework
from bot.core.registry import Location, Registry
from bot.core.source import SourceTree
from bot.core.text import code, listing
from bot.definitions import FRAMEWORK_NAMES


class Choice(NamedTuple):
    converter: str | None = None  # NAME or NAME==VERSION
    source: Path | None = None
    registry_file: Path | None = None
    backend: str | None = None
    offline: bool = False  # a release that is not cached is an error

    def registry(self, framework: Framework | None = None) -> Registry:
        """The registry that the chosen converter would use for a model of that framework."""
        if not (framework or self.converter or self.source or self.registry_file or self.backend):
            raise UsageError(f"Choose a converter: --converter with {_names()}, or --source, or --registry.")
        for registry in self._of_backend(framework):
            if framework is None or registry.reads(framework):
                return registry
        assert framework and registry.framework
        subject = code(registry.label)
        if self.backend:
            subject = f"The {registry.backend} backend of {subject}"
        raise ModelError(
            f"{subject} converts {FRAMEWORK_NAMES[registry.framework]} models, "
            f"and this model is in {FRAMEWORK_NAMES[framework]}'s format."
        )

    def registries(self) -> tuple[Registry, ...]:
        """Every backend, or the chosen one, with the default first. With no converter chosen, those of the defaults."""
        return tuple(self._of_backend(None))

    def _of_backend(self, framework: Framework | None) -> Iterable[Registry]:
        registries = self._all(framework)
        if not self.backend:
            return registries
        by_name = {registry.backend.lower(): registry for registry in registries}
        if chosen := by_name.get(self.backend.strip().lower().replace("-", "_")):
            return [chosen]
        labels = listing(dict.fromkeys(code(registry.label) for registry in by_name.values()), "or")
        raise UsageError(
            f"There is no backend {code(self.backend)} in {labels}. Choose {listing(map(code, by_name), 'or')}."
        )

    def _all(self, framework: Framework | None) -> Iterable[Registry]:
        if sum(map(bool, (self.converter, self.source, self.registry_file))) > 1:
            raise UsageError("Give only one of a converter, a source folder and a registry file.")
        if self.registry_file:
            return [_read_file(self.registry_file, framework, _stamp([self.registry_file]))]
        if self.source:
            return _read_source(self.source)
        if self.converter:
            return _read_named(*parse_requirement(self.converter), self.offline)
        defaults = [converter for converter in CONVERTERS.values() if converter.default_for]
        if framework:
            defaults = [converter for converter in defaults if framework in converter.default_for]
        return (registry for converter in defaults for registry in read_snapshots(converter))


def parse_requirement(text: str) -> tuple[Converter, str | None]:
    """`NAME` or `NAME==VERSION`, in any letter case. A distribution's name does too."""
    name, _, version = (part.strip() for part in text.partition("="))
    for converter in CONVERTERS.values():
        if name.lower().replace("_", "-") in (converter.name, converter.distribution):
            if "=" in text:
                return converter, version.lstrip("= ")
            return converter, None
    raise UsageError(f"Unknown converter {code(text)}. Write NAME or NAME==VERSION, where NAME is {_names()}.")


def locate(folder: Path) -> tuple[Converter, Path]:
    """The converter in a checkout, a package or a package's parent, and the root that its markers are relative to."""
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long
        raise RegistryError(f"{code(folder)} is not a folder.")
    resolved = folder.resolve()
    found = {}
    for converter in CONVERTERS.values():
        for marker in reversed(converter.markers):  # a checkout's layout comes first, and wins
            for root in (resolved, *resolved.parents[: marker.count("/")]):
                if (root / marker).is_relative_to(resolved) and (root / marker).is_file():
                    found[converter] = root
    if not found:
        raise RegistryError(f"{code(folder)} does not hold the source of {_names()}.")
    if len(found) > 1:
        names = listing(converter.name for converter in found)
        raise UsageError(f"{code(folder)} holds {names}. Give the folder of one of these packages.")
    return found.popitem()


def read_release(converter: Converter, version: str, offline: bool = False) -> tuple[Registry, ...]:
    """A release's registries, parsed from its wheel. Every guard is extracted, and none taken from the snapshot."""
    root = release_source(converter, version, offline)
    return _parse(converter, root.absolute(), version, release_url(converter, version))


def _read_named(converter: Converter, version: str | None, offline: bool) -> Iterable[Registry]:
    if version is not None:
        version = canonical_version(converter, version)
        if version != next(read_snapshots(converter)).version:
            return _reusing_guards(converter, read_release(converter, version, offline))
    return read_snapshots(converter)


def _read_source(folder: Path) -> tuple[Registry, ...]:
    converter, root = locate(folder)
    installed = sorted(root.glob(f"{converter.distribution.replace('-', '_')}-*.dist-info"))
    if installed:
        version = installed[-1].stem.rpartition("-")[2]
        url = release_url(converter, version)
    else:
        version, url = None, checkout_url(converter, root)
    registries = _parse(converter, root, version, url, stamp=_stamp(_source_files(converter, root)))
    return _reusing_guards(converter, registries)


@lru_cache(maxsize=16)
def _reusing_guards(converter: Converter, registries: tuple[Registry, ...]) -> tuple[Registry, ...]:
    from bot.catalog.reuse import with_reused_guards  # a scan against a snapshot never needs it

    return tuple(with_reused_guards(converter, registry) for registry in registries)


def _source_files(converter: Converter, root: Path) -> Iterator[str | Path]:
    yield from root.iterdir()  # the version is often kept beside the package
    for package in package_folders(converter):
        for folder, _, names in os.walk(root / package):
            yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def _stamp(paths: Iterable[str | Path]) -> int:
    """Changes when one of the files does, so that what was read from them is read again."""
    stats = (os.stat(path) for path in paths if os.path.isfile(path))  # noqa: PTH113, PTH116  Path is slow by the thousand
    return hash(tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats))


@lru_cache(maxsize=16)
def _parse(
    converter: Converter, root: Path, version: str | None, url: str | None, stamp: int = 0
) -> tuple[Registry, ...]:
    source = SourceTree(root)
    registries = converter.load_reader().read_registries(source, version)
    fingerprints = cache(partial(_guard_fingerprint, converter, source))
    return tuple(replace(registry, source_url=url, guard_fingerprint=fingerprints) for registry in registries)


def _guard_fingerprint(converter: Converter, source: SourceTree, place: Location) -> str | None:
    from bot.conditions.dependencies import guard_fingerprint  # a scan never needs it
    from bot.conditions.symbols import Symbols

    if not source.exists(place.path):
        return None
    prefix = place.path.partition(f"{converter.name}/")[0]
    return guard_fingerprint(Symbols(source, prefix, converter.name), place)


@lru_cache(maxsize=16)
def _read_file(path: Path, framework: Framework | None, stamp: int) -> Registry:
    return read_registry_file(path, framework)


def _names() -> str:
    return listing(CONVERTERS, "or")
