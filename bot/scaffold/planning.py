"""From an op's name and a checkout to a plan."""

import re
from pathlib import Path

from bot.catalog.choice import Choice, locate
from bot.converters.contract import Scaffolder
from bot.converters.table import backend_of
from bot.core.errors import UsageError
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.core.text import code, listing
from bot.definitions import FRAMEWORK_NAMES, definition, op_names
from bot.drafting.edits import Edits, changed_meanwhile, write
from bot.drafting.types import Job, Plan
from bot.drafting.verification import interpreter
from bot.explain import nearest_names, spelling


class SteadySource(SourceTree):
    """Keeps each file as it was first read. Edits go by line number, and a person may save during a long search."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._first_texts: dict[str, str] = {}

    def text(self, path: str) -> str:
        if path not in self._first_texts:
            self._first_texts[path] = super().text(path)
        return self._first_texts[path]

    def is_stale(self, path: str) -> bool:
        return path in self._first_texts and self._first_texts[path] != super().text(path)


def plan(
    op: str, source_dir: Path, backend: str | None = None, python: str | Path | None = None, match: str | None = None
) -> Plan:
    """The best handler that can be made for `op`, with its test. It writes nothing; an unknown op is a UsageError.

    The converter's code is run only if `python` is given, to prove an alias. `match` repeats such a plan without it.
    """
    converter, root = locate(source_dir)
    registries = Choice(source=source_dir, backend=backend).registries()
    op = spelling(op, frozenset().union(*map(_defined, registries))) or op
    registry = next((r for r in registries if r.supports(op) or op in _defined(r)), registries[0])
    if present := _present(op, root, registry):
        lacking = (r.backend for r in registries if r is not registry and op in _defined(r) and not r.supports(op))
        hints = (f" The {code(name)} backend lacks it: add it with {code(f'--backend {name}')}." for name in lacking)
        return present._replace(summary=present.summary + "".join(hints))
    found = definition(registry.framework, op) if registry.framework else None
    if not found:
        raise UsageError(_unknown(op, registry))
    source = SteadySource(root)
    edits = Edits(root, next(filter(source.exists, converter.markers)))
    job = Job(found, registry, source, edits, interpreter(python) if python else None, match)
    draft = _scaffolder(registry).draft(job)
    changes = edits.changes()
    for change in changes:
        if source.is_stale(change.path):
            raise changed_meanwhile(change.path)
    return Plan(
        op,
        root=root,
        changes=changes,
        sign_off=_asks_for_sign_off(source),
        support_tables=tuple(edits.support_tables),
        **draft._asdict(),
    )


def apply(plan: Plan) -> None:
    """Write the plan into its checkout: all of it or, with a UsageError, none."""
    write(plan.root, plan.changes)


def has_working_handler(op: str, registry: Registry) -> bool:
    """Whether scaffolding `op` is sure to give a whole handler. It needs no source and runs nothing."""
    backend = backend_of(registry)
    return backend is not None and backend.load_scaffolder().has_working_handler(op, registry)


def requirements(source_dir: Path, backend: str | None = None) -> tuple[str, ...]:
    """What pip must install for a generated test to run from this checkout; nothing if pip cannot provide it."""
    registry = Choice(source=source_dir, backend=backend).registry()
    return _scaffolder(registry).requirements(registry)


def _scaffolder(registry: Registry) -> Scaffolder:
    backend = backend_of(registry)
    assert backend  # a checkout is only ever read by a converter of the table
    return backend.load_scaffolder()


def _present(op: str, root: Path, registry: Registry) -> Plan | None:
    if handler := registry.first_handler(op):
        place = "{}:{}".format(*handler.source)
        return Plan(op, "exists", f"{code(op)} is already handled at {code(place)}.", root, location=handler.source)
    if op in registry.builtins:
        return Plan(op, "exists", f"{code(op)} is already handled: {registry.converter} needs no handler for it.", root)
    if stub := next((handler for handler in registry.handlers.get(op, ()) if not handler.domain), None):
        place = "{}:{}".format(*stub.source)
        summary = f"{code(op)} has a handler that only raises, at {code(place)}. Nothing was changed."
        return Plan(op, "template", summary, root, todo=("Write that handler's body.",), location=stub.source)
    return None


def _defined(registry: Registry) -> frozenset[str]:
    return op_names(registry.framework) if registry.framework else frozenset()


def _unknown(op: str, registry: Registry) -> str:
    nearest = [code(name) for name in nearest_names(op.rpartition(".")[2], _defined(registry))]
    hint = f" Did you mean {listing(nearest, 'or')}?" if nearest else ""
    assert registry.framework  # only a plain list of ops has none
    framework = FRAMEWORK_NAMES[registry.framework]
    return f"{registry.converter} reads {framework} models, and {framework} defines no op {code(op)}.{hint}"


def _asks_for_sign_off(source: SourceTree) -> bool:
    guides = [path for folder in ("", ".github/", "docs/") for path in source.glob(f"{folder}CONTRIBUTING*")]
    texts = ((source.root / path).read_bytes() for path in guides if source.exists(path))
    asks = re.compile(rb"\bDCO\b|(?i:signed-off-by|certificate of origin)")
    return source.exists(".github/dco.yml") or any(map(asks.search, texts))
