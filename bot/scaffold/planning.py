"""From an op's name and a checkout to a plan."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.analyzers.wrong_fixes import wrong_fix
from bot.catalog.choice import Choice, locate
from bot.converters.contract import Scaffolder
from bot.converters.table import backend_of
from bot.core.errors import UsageError
from bot.core.examples import NodeExample
from bot.core.graph import TFLITE_PREFIX, Framework
from bot.core.registry import Handler, Registry
from bot.core.source import SourceTree
from bot.core.text import code, listing
from bot.definitions import FRAMEWORK_NAMES, definition, op_names
from bot.definitions.types import OpDefinition
from bot.drafting.edits import Change, Edits, changed_meanwhile, write
from bot.drafting.staging import interpreter
from bot.drafting.types import Assignment, Requirements
from bot.explain import nearest_names, spelling
from bot.scaffold.plans import Plan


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
    op: str,
    source_dir: Path,
    backend: str | None = None,
    python: str | Path | None = None,
    match: str | None = None,
    examples: Mapping[str, NodeExample] = {},
) -> Plan:
    """The best handler that can be made for `op`, with its test. It writes nothing; an unknown op is a UsageError.

    The converter's code is run only if `python` is given, to try aliases and test cases. `match` repeats such a plan
    without it. `examples` are nodes of the reporter's model, by op.
    """
    converter, root = locate(source_dir)
    registries = Choice(source=source_dir, backend=backend).registries()
    op = _spelled(op, registries)
    registry = next((one for one in registries if one.supports(op) or op in _defined(one)), registries[0])
    op = _missing_link(op, registry)
    if present := _present(op, root, registry):
        return present._replace(summary=" ".join([present.summary, *_lacking_backends(op, registry, registries)]))
    if declined := _declined(op, root, registry):
        return declined
    source = SteadySource(root)
    assignment = Assignment(
        definition=_definition(op, registry),
        registry=registry,
        source=source,
        edits=Edits(root, model_file=next(filter(source.exists, converter.markers))),
        python=interpreter(python) if python else None,
        match=match,
        example=examples.get(op),
    )
    return _drafted(assignment, source)


def _spelled(name: str, registries: Sequence[Registry]) -> str:
    """The op that a person means, in whatever letter case, and with or without the prefix of a TFLite op."""
    if op := spelling(name, frozenset().union(*map(_defined, registries))):
        return op
    tflite_op = TFLITE_PREFIX + name
    for registry in registries:
        if tflite_op in {*registry.handlers, *_defined(registry)} or has_working_handler(tflite_op, registry):
            return tflite_op
    return name


def _missing_link(op: str, registry: Registry) -> str:
    """`TFL_RANK` has a handler that turns it into `Rank`. What it lacks is a handler for that."""
    for handler in registry.handlers.get(op, ()):
        if handler.via and not registry.supports(handler.via):
            return handler.via
    return op


def _drafted(assignment: Assignment, source: SteadySource) -> Plan:
    scaffolder = _scaffolder(assignment.registry)
    draft = scaffolder.draft(assignment)
    return Plan(
        op=assignment.op,
        root=source.root,
        changes=steady_changes(assignment, source),
        sign_off=asks_for_sign_off(source),
        support_tables=tuple(dict.fromkeys(assignment.edits.support_tables)),
        requirements=scaffolder.requirements(assignment.registry, source),
        **draft._asdict(),
    )


def steady_changes(assignment: Assignment, source: SteadySource) -> tuple[Change, ...]:
    changes = assignment.edits.changes()
    for change in changes:
        if source.is_stale(change.path):
            raise changed_meanwhile(change.path)
    return changes


def apply(plan: Plan) -> None:
    """Write the plan into its checkout: all of it or, with a UsageError, none."""
    write(plan.root, plan.changes)


def has_working_handler(op: str, registry: Registry) -> bool:
    """Whether scaffolding `op` is sure to give a whole handler. It needs no source and runs nothing."""
    backend = backend_of(registry)
    return backend is not None and backend.load_scaffolder().has_working_handler(op, registry)


def is_declined(op: str, registry: Registry) -> bool:
    """Whether a handler is the wrong fix. A recipe outranks that, since a model cannot always be exported again."""
    is_wrong_fix = op in _defined(registry) and wrong_fix(op, _framework(op, registry)) is not None
    return is_wrong_fix and not has_working_handler(op, registry)


def requirements(source_dir: Path, backend: str | None = None) -> Requirements:
    """The environment in which a generated test runs from this checkout."""
    _, root = locate(source_dir)
    registry = Choice(source=source_dir, backend=backend).registry()
    return _scaffolder(registry).requirements(registry, SourceTree(root))


def _scaffolder(registry: Registry) -> Scaffolder:
    backend = backend_of(registry)
    assert backend  # a checkout is only ever read by a converter of the table
    return backend.load_scaffolder()


def _present(op: str, root: Path, registry: Registry) -> Plan | None:
    """The plan that changes nothing, if the op has a handler or a template."""
    if handler := registry.first_handler(op):
        summary = f"{code(op)} is already handled at {place_of(handler)}."
        return Plan(op=op, result="exists", summary=summary, root=root, location=handler.source)
    if op in registry.builtins:
        summary = f"{code(op)} is already handled: {registry.converter} needs no handler for it."
        return Plan(op=op, result="exists", summary=summary, root=root)
    if stub := next((handler for handler in registry.handlers.get(op, ()) if not handler.domain), None):
        summary = f"{code(op)} has a handler that only raises, at {place_of(stub)}. Nothing was changed."
        todo = ("Write that handler's body.",)
        return Plan(op=op, result="template", summary=summary, root=root, todo=todo, location=stub.source)
    return None


def place_of(handler: Handler) -> str:
    return code(f"{handler.source.path}:{handler.source.line}")


def _lacking_backends(op: str, chosen: Registry, registries: Sequence[Registry]) -> list[str]:
    return [
        f"The {code(other.backend)} backend lacks it: add it with {code(f'--backend {other.backend}')}."
        for other in registries
        if other is not chosen and op in _defined(other) and not other.supports(op)
    ]


def _declined(op: str, root: Path, registry: Registry) -> Plan | None:
    """A scan gives the same advice."""
    fix = wrong_fix(op, _framework(op, registry))
    if not fix or not is_declined(op, registry):
        return None
    summary = f"A handler is the wrong fix for {code(op)}, which {fix.reason}. {fix.advice}"
    return Plan(op=op, result="declined", summary=summary, root=root)


def _framework(op: str, registry: Registry) -> Framework:
    assert registry.framework  # only a plain list of ops has none
    if op.startswith(TFLITE_PREFIX) and registry.reads("tflite"):
        return "tflite"
    return registry.framework


def _definition(op: str, registry: Registry) -> OpDefinition:
    framework = _framework(op, registry)
    if defined := definition(framework, op):
        return defined
    if has_working_handler(op, registry):  # a custom op, of which only its recipe knows
        return OpDefinition(name=op, framework=framework, inputs=(), outputs=(), attributes=())
    title = FRAMEWORK_NAMES[framework]
    message = f"{registry.converter} reads {title} models, and {title} defines no op {code(op)}."
    if nearest := nearest_names(op.rpartition(".")[2], _defined(registry)):
        message += f" Did you mean {listing(map(code, nearest), 'or')}?"
    raise UsageError(message)


def _defined(registry: Registry) -> frozenset[str]:
    return frozenset().union(*map(op_names, registry.frameworks))


def asks_for_sign_off(source: SourceTree) -> bool:
    guides = [path for folder in ("", ".github/", "docs/") for path in source.glob(f"{folder}CONTRIBUTING*")]
    texts = ((source.root / path).read_bytes() for path in guides if source.exists(path))
    asks = re.compile(rb"\bDCO\b|(?i:signed-off-by|certificate of origin)")
    return source.exists(".github/dco.yml") or any(map(asks.search, texts))
