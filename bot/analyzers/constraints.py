"""Checks each node against the guards of its handler."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, partial
from typing import NamedTuple

from bot.analyzers.lapses import CHANGED
from bot.conditions import is_readable
from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.conditions.values import UNREAD, Unknown, all_of
from bot.core.findings import Finding
from bot.core.graph import Framework
from bot.core.grouping import Groups, doubted
from bot.core.prepared import Prepared, Site
from bot.core.registry import Guard, Handler, Location, Registry
from bot.core.text import code, counted, listing
from bot.definitions import definition

_INFERABLE = ("shape", "rank", "dtype")
_LACKING = {"constant": "whether {} is constant", "dtype": "the type of {}"}


class Outcome(NamedTuple):
    """The first guard that a node breaks or, failing that, the first that the file leaves open."""

    guard: Guard | None = None
    unknown: Unknown | None = None
    inferable: bool = False  # shape inference could settle one of the open guards


def check_constraints(prepared: Prepared, registry: Registry, framework: Framework) -> tuple[list[Finding], list[str]]:
    """The findings, and a note on the guards that could not be read from the source."""
    checker = _Checker(registry, prepared.opset)
    outcomes = list(map(checker.check, prepared.sites))
    if prepared.refine and any(outcome.inferable for outcome in outcomes):
        prepared.refine()
        outcomes = list(map(checker.check, prepared.sites))
    groups = Groups()
    for site, outcome in zip(prepared.sites, outcomes, strict=True):
        if guard := outcome.guard:
            # What is left open is said once for an op, whichever guard it is.
            key = site.node.op, site.doubt, (guard.kind if outcome.unknown is not None else guard)
            groups.add(key, site.node, partial(_describe, site, guard, outcome.unknown, prepared.opset, framework))
    return groups.findings(), checker.notes()


class _Checker:
    def __init__(self, registry: Registry, opset: int | None) -> None:
        self._opset = opset
        self._handler = cache(partial(registry.handler, opset=opset))
        self._outcomes: dict[Hashable, Outcome] = {}
        self._unread: dict[Location, str] = {}

    def check(self, site: Site) -> Outcome:
        node, tensors, _ = site
        handler = self._handler(node.op)
        if handler is None or not handler.guards:
            return Outcome()
        # A model repeats its layers, and nodes that look alike get the same answer.
        inputs = tuple(name and tensors.get(name) for name in node.inputs)
        key = handler, node.domain, inputs, tuple(name and tensors.get(name) for name in node.outputs), repr(node.attrs)
        if key not in self._outcomes:
            self._outcomes[key] = self._evaluate(handler, Evaluator(node, tensors, self._opset))
        return self._outcomes[key]

    def _evaluate(self, handler: Handler, evaluator: Evaluator) -> Outcome:
        outcome = Outcome()
        # A refusal by the converter comes before anything that the runtime would say of the result.
        for guard in sorted(handler.guards, key=lambda guard: guard.kind == "runtime"):
            answer = all_of(evaluator.holds(parse(part)) for part in (guard.reached, guard.fails))
            if guard.origin == "lapsed":
                if answer is True or (answer is not False and guard.kind != "runtime" and not outcome.guard):
                    outcome = Outcome(guard, UNREAD, outcome.inferable)
                continue
            if answer is True:
                return Outcome(guard)
            if answer is False or guard.kind == "runtime":  # what the runtime might do is not worth a line
                continue
            if answer.missing is None or not is_readable(guard):
                self._unread.setdefault(guard.source, handler.op)
            else:
                inferable = outcome.inferable or answer.missing in _INFERABLE
                outcome = (outcome if outcome.guard else Outcome(guard, answer))._replace(inferable=inferable)
        return outcome

    def notes(self) -> list[str]:
        if not self._unread:
            return []
        ops = listing(map(code, sorted(set(self._unread.values()))))
        return [f"Not checked: {counted(len(self._unread), 'condition')} on {ops} that I cannot read from the source."]


def _describe(site: Site, guard: Guard, unknown: Unknown | None, opset: int | None, framework: Framework) -> Finding:
    from bot.conditions import wording  # most scans never need it

    node = site.node
    op_definition = definition(framework, node.op, opset)
    message = wording.requirement(guard, op_definition, reached_here=unknown is None)
    finding = Finding(node.op, guard.kind, "violated", (), message, guard.source, reads=wording.queries_of(guard))
    if guard.origin == "lapsed":
        return finding._replace(status="unchecked", found=CHANGED)
    if unknown is not None:
        lacking = _LACKING.get(unknown.missing or "", f"the {unknown.missing} of {{}}").format(code(unknown.tensor))
        return finding._replace(status="unchecked", found=f"the file does not tell {lacking}")
    found = wording.observation(guard, Evaluator(node, site.tensors, opset), op_definition)
    return doubted(finding._replace(found=found, advice=wording.advice(guard)), site.doubt)
