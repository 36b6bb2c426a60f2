"""The reporter's release, beside the current source."""

from contextlib import suppress

from packaging.version import InvalidVersion, Version

from bot.catalog.choice import Choice
from bot.catalog.history import history
from bot.converters.table import CONVERTERS
from bot.core.registry import Registry
from bot.core.text import code


def older_release(
    version: str | None, registry: Registry, offline: bool, *, is_checkout: bool = False
) -> Choice | None:
    """The reporter's release, if it was published before the current source. A checkout keeps its last one's number."""
    known = version in history(registry.converter).releases and registry.converter in CONVERTERS
    if not known or is_older(registry.version, version) or (version == registry.version and not is_checkout):
        return None
    return Choice(f"{registry.converter}=={version}", offline=offline)


def is_older(version: str | None, other: str | None) -> bool:
    with suppress(InvalidVersion):
        return bool(version and other and Version(version) < Version(other))
    return False


def other_backend_advice(default: Registry) -> str:
    return f"The default backend of {default.label}, {code(default.backend)}, is other code, and so worth a try."
