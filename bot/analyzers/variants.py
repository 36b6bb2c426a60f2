"""Checks nodes a second time, as the converter may see them instead."""

from __future__ import annotations

from collections import defaultdict

from bot.analyzers.constraints import check_constraints
from bot.core.findings import Finding
from bot.core.graph import Framework
from bot.core.prepared import Prepared, Site, Twist
from bot.core.registry import Registry


def check_variants(
    findings: list[Finding], prepared: Prepared, registry: Registry, framework: Framework
) -> list[Finding]:
    """The guards that only a variant of a node breaks. What a variant leaves open is not worth a line."""
    if prepared.variants is None:
        return []
    reported = {name for finding in findings if finding.blocks for name in finding.nodes}
    in_doubt = {name for finding in findings for name in finding.nodes}
    groups: dict[tuple[Twist, str], list[Site]] = defaultdict(list)
    for variant in prepared.variants():
        if variant.twist.is_certain or variant.site.node.name not in in_doubt:
            groups[variant.twist, variant.op].append(variant.site)
    found = []
    for twist, op in sorted(groups, key=lambda key: not key[0].is_certain):
        sites = [site for site in groups[twist, op] if site.node.name not in reported]
        broken, _ = check_constraints(Prepared(sites, prepared.opset), registry, framework)
        for finding in broken:
            if finding.blocks:
                reported.update(finding.nodes)
                found.append(_with_cause(finding._replace(op=op), twist))
    return found


def _with_cause(finding: Finding, twist: Twist) -> Finding:
    if not twist.is_certain:
        finding = finding._replace(status="unchecked")
    return finding._replace(found=twist.cause, advice=twist.advice)
