"""Attributes that a model relies on and that the handler never reads. They do not block."""

from __future__ import annotations

from functools import cache, partial

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.core.findings import Finding
from bot.core.graph import Node
from bot.core.grouping import Groups, doubted
from bot.core.prepared import Prepared, Site
from bot.core.registry import Handler, IgnoredAttribute, Registry
from bot.core.text import code


def check_ignored(findings: list[Finding], prepared: Prepared, registry: Registry) -> list[Finding]:
    """A node that one of the `findings` blocks is left out, since it never gets that far."""
    handler_of = cache(partial(registry.handler, opset=prepared.opset))
    blocked = {name for finding in findings if finding.blocks for name in finding.nodes}
    groups = Groups()
    for site in prepared.sites:
        node = site.node
        handler = handler_of(node.op)
        if handler is None or not handler.ignored or node.name in blocked:
            continue
        evaluator = Evaluator(node, site.tensors, prepared.opset)
        for attribute in handler.ignored:
            if evaluator.holds(parse(attribute.matters)) is True:
                groups.add((node.op, attribute.name, site.doubt), node, partial(_describe, site, handler, attribute))
    return groups.findings()


def _describe(site: Site, handler: Handler, attribute: IgnoredAttribute) -> Finding:
    finding = Finding(
        op=site.node.op,
        kind="ignored",
        status="violated",
        nodes=(),
        message=f"the handler ignores attribute {code(attribute.name)}, so the result can be wrong",
        source=handler.source,
        found=_setting(site.node, attribute.name),
        advice=attribute.advice,
    )
    if not attribute.is_confirmed:
        message = f"the handler never reads attribute {code(attribute.name)}, which may change the result"
        finding = finding._replace(status="unchecked", message=message, advice="Run `optriage reproduce` to compare.")
    return doubted(finding, site.doubt)


def _setting(node: Node, name: str) -> str:
    if name not in node.attrs:
        return "yours has the default, which the handler does not follow"
    value = node.attrs[name]
    if isinstance(value, float):
        value = f"{value:g}"
    return f"yours is {code(value)}"
