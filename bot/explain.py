"""All that is known of one op: its definition, and what a converter does with it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from math import inf
from typing import Any, NamedTuple

from bot.catalog.history import first_release
from bot.conditions import is_kernel_check, is_readable
from bot.conditions.wording import requirement
from bot.core.errors import UsageError
from bot.core.findings import converter_fields
from bot.core.graph import Framework
from bot.core.registry import Guard, Handler, IgnoredAttribute, Registry
from bot.core.text import code, listing
from bot.definitions import FRAMEWORKS, definition, op_names
from bot.definitions.types import Attribute, OpDefinition

SCHEMA = 1
MAX_NAME = 100  # longer than any op's; difflib is quadratic


class Constraint(NamedTuple):
    """One requirement of an op's handlers."""

    text: str
    guard: Guard  # the first that states it
    opsets: tuple[int, ...]  # the `since` of the handlers that have it; empty if all do

    @property
    def scope(self) -> str:
        if not self.opsets:
            return ""
        return f" (opset {listing(map(str, self.opsets))} only)"

    def to_dict(self) -> dict[str, Any]:
        guard = self.guard
        return {"message": self.text, "kind": guard.kind, "opsets": list(self.opsets), "source": guard.source._asdict()}


class Explanation(NamedTuple):
    op: str
    registry: Registry
    definition: OpDefinition | None
    handler: Handler | None  # the working one with the lowest opset
    constraints: tuple[Constraint, ...]
    unread_guards: tuple[Guard, ...]  # refusals whose conditions are beyond extraction
    ignored: tuple[IgnoredAttribute, ...]
    first_release: str | None  # which may be later than the registry's own

    @property
    def supported(self) -> bool:
        return self.registry.supports(self.op)

    @property
    def min_opset(self) -> int | None:
        """Only where the user picks the opset: other converters fall back on their oldest handler."""
        if self.handler and self.registry.target_opsets:
            return self.handler.since
        return None

    @property
    def ignored_lines(self) -> list[str]:
        lines = []
        for attribute in self.ignored:
            if attribute.is_confirmed:
                lines.append(f"ignores attribute {code(attribute.name)}, which was seen to change the result")
            else:
                lines.append(f"never reads attribute {code(attribute.name)}; the effect was not checked")
        return lines

    @property
    def opsets(self) -> str:
        return describe_opsets(self.op, self.registry)

    def to_dict(self) -> dict[str, Any]:
        registry = self.registry
        return {
            "op": self.op,
            "converter": converter_fields(registry),
            "supported": self.supported,
            "min_opset": self.min_opset,
            "first_release": self.first_release,
            "handlers": [
                {"since": h.since, "domain": h.domain, "via": h.via, "stub": h.stub, "source": h.source._asdict()}
                for h in registry.handlers.get(self.op, ())
            ],
            "constraints": [constraint.to_dict() for constraint in self.constraints],
            "unread_guards": [guard.source._asdict() for guard in self.unread_guards],
            "ignored": [attribute._asdict() for attribute in self.ignored],
            "definition": self.definition and _definition_dict(self.definition),
        }


def explain(op: str, registry: Registry, opset: int | None = None) -> Explanation:
    """With an opset, the constraints are those of the handler for it; otherwise those of all the op's handlers."""
    handlers = [handler for handler in registry.handlers.get(op, ()) if not handler.stub and not handler.domain]
    if opset is not None and (chosen := registry.handler(op, opset)):
        handlers = [chosen]
    defined = op_definition(op, registry)
    unread = {guard.source: guard for handler in handlers for guard in _own_guards(handler) if not is_readable(guard)}
    return Explanation(
        op=op,
        registry=registry,
        definition=defined,
        handler=registry.first_handler(op),
        constraints=_constraints(handlers, defined),
        unread_guards=tuple(unread.values()),
        ignored=tuple(dict.fromkeys(attribute for handler in handlers for attribute in handler.ignored)),
        first_release=first_release(registry.converter, op, registry.backend),
    )


def _own_guards(handler: Handler) -> Iterable[Guard]:
    return filterfalse(is_kernel_check, handler.guards)


def _constraints(handlers: list[Handler], defined: OpDefinition | None) -> tuple[Constraint, ...]:
    """Guards that are worded alike are one constraint, whichever handlers have them."""
    guards_by_text: dict[str, dict[int, Guard]] = {}  # then by the handler's first opset
    for handler in handlers:
        for guard in filter(is_readable, _own_guards(handler)):
            guards_by_text.setdefault(requirement(guard, defined), {}).setdefault(handler.since, guard)
    constraints = []
    for text, guards in guards_by_text.items():
        opsets: tuple[int, ...] = ()
        if len(guards) < len(handlers):
            opsets = tuple(guards)
        constraints.append(Constraint(text, guard=next(iter(guards.values())), opsets=opsets))
    return tuple(constraints)


def explain_name(name: str, registries: Sequence[Registry]) -> list[Explanation]:
    """The op in each registry that could meet it, whatever its letter case. An unknown name gets the nearest ones."""
    known = [(registry, _known_ops(registry)) for registry in registries]
    found = [explain(op, registry) for registry, ops in known if (op := spelling(name, ops))]
    if not found:
        labels = listing(dict.fromkeys(code(registry.label) for registry in registries), "or")
        message = f"{code(name)} is not an op that {labels} can meet in a model."
        if nearest := nearest_names(name, (op for _, ops in known for op in ops)):
            message += f" Did you mean {listing(map(code, nearest), 'or')}?"
        raise UsageError(message)
    # A converter's internal op may share its name with the other framework's, as tf2onnx's `Scan` does.
    return [explanation for explanation in found if explanation.definition] or found


def listed_ops(registry: Registry) -> frozenset[str]:
    """Every op that the registry supports, if only with an extra domain."""
    return registry.builtins.union(
        op for op, handlers in registry.handlers.items() if not all(h.stub for h in handlers)
    )


def spelling(name: str, ops: frozenset[str]) -> str | None:
    name = name.strip()
    if name in ops:
        return name
    return min((op for op in ops if op.lower() == name.lower()), default=None)


def nearest_names(name: str, ops: Iterable[str]) -> list[str]:
    from difflib import get_close_matches

    by_lower_case = {op.lower(): op for op in sorted(ops)}
    return [by_lower_case[match] for match in get_close_matches(name[:MAX_NAME].lower(), by_lower_case)]


def op_definition(op: str, registry: Registry) -> OpDefinition | None:
    return next(filter(None, (definition(framework, op) for framework in _frameworks(registry))), None)


def describe_opsets(op: str, registry: Registry) -> str:
    """The opsets at which a handler of the op takes over, such as `8, 9 (refused), 10`."""
    handlers = registry.handlers.get(op, ())
    if not registry.target_opsets and len(handlers) <= 1:
        return "any"
    return ", ".join(map(_opset_label, handlers)) or "any"


def with_opsets(op: str, opsets: str) -> str:
    """`Pad: opset 1, 11`, given what `describe_opsets` says of the op."""
    if opsets == "any":
        return op
    return f"{op}: opset {opsets}"


def _opset_label(handler: Handler) -> str:
    label = str(handler.since)
    if handler.domain:
        label += f" in {handler.domain}"
    if handler.stub:
        label += " (refused)"
    return label


def backend_label(registry: Registry) -> str:
    if registry.framework and registry.backend != registry.converter:
        return f"{registry.label} ({registry.backend})"
    return registry.label


def _frameworks(registry: Registry) -> tuple[Framework, ...]:
    return registry.frameworks or FRAMEWORKS


def _known_ops(registry: Registry) -> frozenset[str]:
    return registry.builtins.union(registry.handlers, *map(op_names, _frameworks(registry)))


def _definition_dict(defined: OpDefinition) -> dict[str, Any]:
    return defined._asdict() | {
        "inputs": [argument._asdict() for argument in defined.inputs],
        "outputs": [argument._asdict() for argument in defined.outputs],
        "attributes": [_attribute_dict(attribute) for attribute in defined.attributes],
    }


def _attribute_dict(attribute: Attribute) -> dict[str, Any]:
    if attribute.default in (inf, -inf):  # JSON has no infinity
        attribute = attribute._replace(default=str(attribute.default))
    return attribute._asdict()
