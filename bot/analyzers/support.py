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
            groups.add((node.op, doubt), node, partial(missing_handler, node.op, registry, prepared.opset, doubt))
    return groups.findings()


def missing_handler(op: str, registry: Registry, opset: int | None, doubt: str | None = None) -> Finding:
    handlers = registry.handlers.get(op, ())
    later = registry.first_handler(op, after=opset or 0) if registry.target_opsets else None
    extra = next((handler for handler in handlers if handler.domain and not handler.stub), None)
    finding = Finding(op, "unsupported", "violated", (), "no handler", needs_handler=True)
    if later:
        message, found = f"needs opset {later.since}", f"the opset is {opset}"
        finding = Finding(
            op, "opset", "violated", (), message, later.source, found, f"Convert with opset {later.since} or later."
        )
    elif extra:
        message = f"handled only with the extra opset {code(extra.domain)}"
        advice = "Ask the converter for that opset. Your runtime then needs its own kernels for it."
        finding = Finding(op, "unsupported", "violated", (), message, extra.source, advice=advice)
    elif handlers:
        finding = finding._replace(message="its handler refuses every use", source=handlers[-1].source)
    return doubted(finding, doubt)
