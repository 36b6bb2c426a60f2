"""The lowest opset that removes blockers, for converters that let the user choose one."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from bot.analyzers.constraints import check_constraints
from bot.analyzers.support import check_support
from bot.core.findings import BLOCKING_KINDS, Finding
from bot.core.graph import Framework
from bot.core.prepared import Prepared
from bot.core.registry import Registry


class BetterOpset(NamedTuple):
    opset: int
    freed: set[str]  # the ops that no longer block


def better_opset(
    findings: list[Finding], prepared: Prepared, registry: Registry, framework: Framework
) -> BetterOpset | None:
    """Tries each opset at which one of the model's ops gets a new handler, and keeps the first that frees most.

    An opset at which another op would block is passed over.
    """
    unhandled = {finding.op for finding in (*findings, *prepared.findings) if finding.kind == "unsupported"}
    blocked_now = _blocked_ops(findings)
    curable = blocked_now - unhandled - {finding.op for finding in prepared.findings}
    if not (curable and registry.target_opsets and prepared.opset):
        return None
    ops = {site.node.op for site in prepared.sites} - unhandled
    steps = {handler.since for op in ops for handler in registry.handlers.get(op, ())}
    best = None
    for opset in sorted(step for step in steps if step > prepared.opset):
        trial = replace(prepared, opset=opset)
        found = [*check_support(trial, registry), *check_constraints(trial, registry, framework)[0]]
        if _blocked_ops(found) - unhandled - blocked_now:
            continue
        freed = curable - {finding.op for finding in found if finding.kind in BLOCKING_KINDS}
        if freed and (best is None or len(freed) > len(best.freed)):
            best = BetterOpset(opset, freed)
        if freed == curable:
            break
    return best


def _blocked_ops(findings: list[Finding]) -> set[str]:
    return {finding.op for finding in findings if finding.blocks}
