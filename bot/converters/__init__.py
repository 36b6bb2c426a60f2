"""One package per converter. Each defines `CONVERTER`, and modules that are imported only when needed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from bot.core.graph import Framework, Model
    from bot.core.prepared import Prepared, Request
    from bot.core.registry import Registry
    from bot.core.source import SourceTree


class Reader(Protocol):
    """A converter's `reader` module."""

    def read_registries(self, source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
        """Every backend in the source, the default first. Raises RegistryError rather than return an empty one."""


class Pipeline(Protocol):
    """A converter's `pipeline` module."""

    def prepare(self, model: Model, registry: Registry, request: Request) -> Prepared:
        """What the converter does before it looks for handlers. It leaves `model` as it is."""

    def command(self, registry: Registry, model_format: str | None, request: Request) -> str | None:
        """The shell command that converts such a model with these options, if the converter has one."""


class Converter(NamedTuple):
    name: str
    distribution: str
    repository: str  # OWNER/REPO on github.com
    markers: tuple[str, ...]  # a source tree that holds one of these files is this converter's
    default_for: Framework | None = None
    custom_op_advice: Callable[[str], str] | None = None  # given the op's name

    def module(self, name: str) -> ModuleType:
        return import_module(f"{__name__}.{self.name}.{name}")

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    @property
    def reader(self) -> Reader:
        return cast("Reader", self.module("reader"))

    @property
    def pipeline(self) -> Pipeline:
        return cast("Pipeline", self.module("pipeline"))


def pipeline_of(registry: Registry) -> Pipeline:
    converter = converters().get(registry.converter) if registry.framework else None
    return converter.pipeline if converter else cast("Pipeline", import_module(f"{__name__}.unlisted"))


@cache
def converters() -> dict[str, Converter]:
    packages = sorted(path.parent.name for path in Path(__file__).parent.glob("*/reader.py"))
    return {name: import_module(f"{__name__}.{name}").CONVERTER for name in packages}
