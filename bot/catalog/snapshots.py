"""The registries of each converter's latest release, which ship in its package."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from bot.catalog.registry_file import from_json, to_json
from bot.converters.contract import Converter
from bot.core.errors import RegistryError
from bot.core.registry import Registry

PATTERN = "registry-*.json"


def read_snapshots(converter: Converter) -> Iterator[Registry]:
    """The default backend first. Each is loaded only when it is reached."""
    paths = sorted(converter.snapshots.glob(PATTERN))
    if not paths:
        raise RegistryError(f"There is no snapshot of {converter.name}: give its version, or its source.")
    return map(_load, paths)


def write_snapshots(converter: Converter, registries: Sequence[Registry]) -> None:
    texts = {
        converter.snapshots / PATTERN.replace("*", f"{rank}-{registry.backend}"): to_json(registry)
        for rank, registry in enumerate(registries, 1)
    }
    for path, text in texts.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{text}\n", encoding="utf-8")
    for stale in set(converter.snapshots.glob(PATTERN)) - texts.keys():
        stale.unlink()


@cache
def _load(path: Path) -> Registry:
    return from_json(path.read_text(encoding="utf-8"), lazy=True)
