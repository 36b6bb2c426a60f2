"""The four ways to choose a converter."""

from pathlib import Path
from typing import NamedTuple

from bot.models.graph import Framework
from bot.registry import Registry


class Choice(NamedTuple):
    converter: str | None = None  # NAME or NAME==VERSION
    source: Path | None = None
    registry_file: Path | None = None
    backend: str | None = None
    offline: bool = False  # a release that is not cached is an error

    def registry(self, framework: Framework | None = None) -> Registry:
        """The registry that the chosen converter would use for a model of that framework."""
        raise NotImplementedError
