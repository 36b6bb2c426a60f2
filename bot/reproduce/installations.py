"""Which release of which converter runs, and in what environment."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.version import InvalidVersion, Version

from bot.catalog.choice import Choice, locate, parse_requirement
from bot.catalog.releases import cache_folder, canonical_version
from bot.converters.contract import Converter as KnownConverter
from bot.converters.runner import Runner
from bot.converters.table import CONVERTERS, backend_of
from bot.core.errors import OptriageError, UsageError
from bot.core.graph import Framework
from bot.core.registry import Registry
from bot.core.text import code
from bot.reproduce.bench import Bench, Environment
from bot.reproduce.converter_judge import Converter
from bot.reproduce.remedies import Alternatives
from bot.running.environments import environment
from bot.running.interpreters import inspect_interpreter
from bot.running.worker import WorkerError


@dataclass(frozen=True)
class Installed:
    converter: KnownConverter
    version: str
    folder: Path  # that holds its package


class Installations:
    def __init__(self, bench: Bench, choice: Choice, python: Path | None, framework: Framework) -> None:
        if choice.registry_file:
            raise UsageError("A registry file cannot be run. Name a converter, or give its command with `--command`.")
        as_given, choice = choice, runnable(choice)
        self.replaces_checkout = choice != as_given
        self._bench = bench
        self._python = python
        self._framework = framework
        self.choice = choice
        self._sources = (_import_root(choice.source),) if choice.source else ()
        if python and not choice.source:
            self.choice = _installed_choice(choice, python, framework)
        self.registry = self.choice.registry(framework)

    def start(self) -> Converter:
        """The chosen release, where the user said or else in an environment from the cache."""
        python = self._python or self._built(self.registry, may_install=True)
        return Converter(self._bench, _runner(self.registry), self.registry, Environment(python, self._sources))

    def _start_other(self, registry: Registry, may_install: bool) -> Converter:
        """Another backend may need more than the user's environment has."""
        is_chosen_release = registry.version == self.registry.version
        sources = self._sources if is_chosen_release else ()
        if is_chosen_release and self._python:
            with suppress(WorkerError):
                return self._started(registry, Environment(self._python, sources))
        return self._started(registry, Environment(self._built(registry, may_install), sources))

    def _started(self, registry: Registry, place: Environment) -> Converter:
        converter = Converter(self._bench, _runner(registry), registry, place)
        converter.worker.start()
        return converter

    def alternatives(self) -> Alternatives:
        latest = Choice(converter=self.registry.converter).registries()
        newer = (registry for registry in latest if self._can_replace(registry) and self._is_newer(registry))
        return Alternatives(backend=self._backend, latest=next(newer, None), start=self._start_other)

    def _backend(self, name: str) -> Registry | None:
        with suppress(OptriageError):
            return self.choice._replace(backend=name).registry(self._framework)
        return None

    def _can_replace(self, registry: Registry) -> bool:
        return self._framework in registry.frameworks

    def _is_newer(self, registry: Registry) -> bool:
        with suppress(InvalidVersion):
            return Version(registry.version or "") > Version(self.registry.version or "")
        return False

    def _built(self, registry: Registry, may_install: bool) -> Path:
        installation = _runner(registry).installation(registry)
        with self._bench.clock_stopped():
            return environment(
                registry.label,
                python=installation.python,
                requirements=installation.requirements,
                cache=cache_folder(),
                offline=self.choice.offline or not may_install,
                on_build=lambda: self._bench.tell(f"Installing {registry.label}, which is needed only once"),
            )


def runnable(choice: Choice) -> Choice:
    """The choice itself, or the latest release in place of a checkout that cannot be imported until it is built."""
    if not choice.source:
        return choice
    converter, _ = locate(choice.source)
    for backend in converter.backends:
        if backend.load_runner and not backend.load_runner().is_built(_import_root(choice.source)):
            return choice._replace(converter=converter.name, source=None)
    return choice


def _runner(registry: Registry) -> Runner:
    backend = backend_of(registry)
    if backend is None or backend.load_runner is None:
        raise UsageError(
            f"The {registry.backend} backend of {registry.label} cannot be run. Give its command with `--command`."
        )
    return backend.load_runner()


def _import_root(source: Path) -> Path:
    """The folder that holds the converter's package: in TVM's checkout, that is `python/`."""
    converter, root = locate(source)
    marker = next(Path(marker) for marker in converter.markers if (root / marker).is_file())
    return root.joinpath(*marker.parts[: marker.parts.index(converter.name)])


def _installed_choice(choice: Choice, python: Path, framework: Framework) -> Choice:
    """What runs is what the interpreter has, so that is what the report must name."""
    installed = list(_installed(python))
    wanted_version = None
    if choice.converter:
        wanted, wanted_version = parse_requirement(choice.converter)
        installed = [each for each in installed if each.converter == wanted]
    installed.sort(key=lambda each: framework not in each.converter.default_for)
    if not installed:
        return choice  # it may be on the import path in another way; if not, starting it says so
    found = installed[0]
    if wanted_version and canonical_version(found.converter, wanted_version) != found.version:
        raise UsageError(f"{code(python)} has {found.converter.name} {found.version}, not {code(wanted_version)}.")
    latest = Choice(converter=found.converter.name, backend=choice.backend, offline=choice.offline)
    package = found.folder / found.converter.name
    if not package.is_dir():  # an editable install
        return latest._replace(converter=f"{found.converter.name}=={found.version}")
    if Choice(converter=found.converter.name).registry().version == found.version:
        return latest
    return latest._replace(converter=None, source=package)


def _installed(python: Path) -> Iterator[Installed]:
    parts = inspect_interpreter(python).installation
    folders = [folder for part in parts if part.name == "lib" for folder in part.glob("python3*/*-packages")]
    for converter in CONVERTERS.values():
        for folder in folders:
            for distribution in distributions(name=converter.distribution, path=[str(folder)]):
                yield Installed(converter=converter, version=distribution.version, folder=folder)
