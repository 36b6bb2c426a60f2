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


class _Result(NamedTuple):
    """The first guard that a node breaks or, failing that, the first that the file leaves open."""

    guard: Guard | None = None
    unknown: Unknown | None = None
    inferable: bool = False  # shape inference could settle one of the open guards


_NOTHING = _Result()


def check_constraints(prepared: Prepared, registry: Registry, framework: Framework) -> tuple[list[Finding], list[str]]:
    """The findings, and a note on the guards that could not be read from the source."""
    checker = _Checker(registry, prepared.opset)
    results = list(map(checker.check, prepared.sites))
    if prepared.refine and any(result.inferable for result in results):
        prepared.refine()
        results = list(map(checker.check, prepared.sites))
    groups = Groups()
    for site, result in zip(prepared.sites, results, strict=True):
        if result.guard is None:
            continue
        cause: Hashable = result.guard
        if result.unknown is not None:  # what is left open is said once for an op, whichever guard it is
            cause = result.guard.kind
        describe = partial(_describe, site, result.guard, result.unknown, opset=prepared.opset, framework=framework)
        groups.add((site.node.op, site.doubt, cause), site.node, describe)
    return groups.findings(), checker.notes()


class _Checker:
    def __init__(self, registry: Registry, opset: int | None) -> None:
        self._opset = opset
        self._handler = cache(partial(registry.handler, opset=opset))
        self._results: dict[Hashable, _Result] = {}
        self._unread: dict[Location, str] = {}

    def check(self, site: Site) -> _Result:
        node, tensors, _ = site
        handler = self._handler(node.op)
        if handler is None or not handler.guards:
            return _NOTHING
        # A model repeats its layers, and nodes that look alike get the same answer.
        names = node.inputs + node.outputs
        key = handler, node.domain, node.layout(), repr(node.attrs), tuple(map(tensors.get, names))
        result = self._results.get(key)
        if result is None:
            result = self._results[key] = self._evaluate(handler, Evaluator(node, tensors, self._opset))
        return result

    def _evaluate(self, handler: Handler, evaluator: Evaluator) -> _Result:
        result = _Result()
        # A refusal by the converter comes before anything that the runtime would say of the result.
        for guard in sorted(handler.guards, key=lambda guard: guard.kind == "runtime"):
            answer = all_of(evaluator.holds(parse(part)) for part in (guard.reached, guard.fails))
            if guard.origin == "lapsed":
                if answer is True or (answer is not False and guard.kind != "runtime" and not result.guard):
                    result = _Result(guard, UNREAD, result.inferable)
                continue
            if answer is True:
                return _Result(guard)
            if answer is False or guard.kind == "runtime":  # what the runtime might do is not worth a line
                continue
            if answer.missing is None or not is_readable(guard):
                self._unread.setdefault(guard.source, handler.op)
            else:
                if result.guard is None:
                    result = result._replace(guard=guard, unknown=answer)
                if answer.missing in _INFERABLE:
                    result = result._replace(inferable=True)
        return result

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
    finding = Finding(
        op=node.op,
        kind=guard.kind,
        status="violated",
        nodes=(),
        message=message,
        source=guard.source,
        guard=guard,
        reads=wording.queries_of(guard),
    )
    if guard.origin == "lapsed":
        return finding._replace(status="unchecked", found=CHANGED)
    if unknown is not None:
        lacking = _LACKING.get(unknown.missing or "", f"the {unknown.missing} of {{}}").format(code(unknown.tensor))
        return finding._replace(status="unchecked", found=f"the file does not tell {lacking}")
    found = wording.observation(guard, Evaluator(node, site.tensors, opset), op_definition)
    return doubted(finding._replace(found=found, advice=wording.advice(guard)), site.doubt)
