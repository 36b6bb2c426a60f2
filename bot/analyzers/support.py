"""Ops that have no handler, or none at the opset in use."""

from __future__ import annotations

from functools import cache, partial

from bot.core.findings import Finding
from bot.core.grouping import Groups, doubted
from bot.core.prepared import Prepared
from bot.core.registry import Registry
from bot.core.text import code


def check_support(prepared: Prepared, registry: Registry) -> list[Finding]:
    @cache
    def handled(op: str) -> bool:
        return op in registry.builtins or registry.handler(op, prepared.opset) is not None

    groups = Groups()
    for node, _, doubt in prepared.sites:
        if not handled(node.op):
            describe = partial(missing_handler, node.op, registry, prepared.opset, doubt=doubt)
            groups.add((node.op, doubt), node, describe)
    return groups.findings()


def missing_handler(op: str, registry: Registry, opset: int | None, doubt: str | None = None) -> Finding:
    handlers = registry.handlers.get(op, ())
    extra = next((handler for handler in handlers if handler.domain and not handler.stub), None)
    finding = Finding(op=op, kind="unsupported", status="violated", nodes=(), message="no handler")
    if registry.target_opsets and (later := registry.first_handler(op, after=opset or 0)):
        finding = finding._replace(
            kind="opset",
            message=f"needs opset {later.since}",
            source=later.source,
            found=f"the opset is {opset}",
            advice=f"Convert with opset {later.since} or later.",
        )
    elif extra:
        finding = finding._replace(
            message=f"handled only with the extra opset {code(extra.domain)}",
            source=extra.source,
            advice="Ask the converter for that opset. Your runtime then needs its own kernels for it.",
        )
    elif handlers:
        message = "its handler refuses every use"
        finding = finding._replace(message=message, source=handlers[-1].source, needs_handler=True)
    else:
        finding = finding._replace(needs_handler=True)
    return doubted(finding, doubt)
