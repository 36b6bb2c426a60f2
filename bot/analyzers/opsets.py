"""The lowest opset that removes blockers, for converters that let the user choose one."""

from __future__ import annotations

from dataclasses import replace

from bot.analyzers.constraints import check_constraints
from bot.analyzers.support import check_support
from bot.core.findings import BLOCKING_KINDS, Finding
from bot.core.graph import Framework
from bot.core.prepared import Prepared
from bot.core.registry import Registry


def better_opset(
    findings: list[Finding], prepared: Prepared, registry: Registry, framework: Framework
) -> tuple[int, set[str]] | None:
    """That opset and the ops that it frees. An opset at which another op would block is passed over."""
    unhandled = {finding.op for finding in (*findings, *prepared.findings) if finding.kind == "unsupported"}
    blocked = {finding.op for finding in findings if finding.blocks} - unhandled
    blocked -= {finding.op for finding in prepared.findings}
    if not (blocked and registry.target_opsets and prepared.opset):
        return None
    ops = {site.node.op for site in prepared.sites} - unhandled
    steps = {handler.since for op in ops for handler in registry.handlers.get(op, ())}
    best: tuple[int, set[str]] | None = None
    for opset in sorted(step for step in steps if step > prepared.opset):
        trial = replace(prepared, opset=opset)
        found = [*check_support(trial, registry), *check_constraints(trial, registry, framework)[0]]
        if {finding.op for finding in found if finding.blocks} - unhandled <= {f.op for f in findings if f.blocks}:
            freed = blocked - {finding.op for finding in found if finding.kind in BLOCKING_KINDS}
            if len(freed) > (len(best[1]) if best else 0):
                best = opset, freed
            if freed == blocked:
                break
    return best
