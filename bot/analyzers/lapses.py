"""Says so when a step that comes before the handlers is no longer the one that the pipeline restates."""

from __future__ import annotations

from bot.core.findings import Finding
from bot.core.graph import Model, Node
from bot.core.grouping import doubted
from bot.core.prepared import Prepared
from bot.core.registry import Lapse, Registry

CHANGED = "that code has changed since optriage was checked against it"


def with_lapsed_stages(findings: list[Finding], model: Model, prepared: Prepared, registry: Registry) -> list[Finding]:
    """A changed stage is unchecked for the nodes that it acts on, and so is what the pipeline held against them."""
    for lapse in registry.lapsed_stages:
        nodes = _concerned(model, lapse)
        findings = [_doubted_for(lapse, finding, prepared) for finding in findings]
        if nodes:
            op = nodes[0].op
            names = tuple(node.name for node in nodes if node.op == op)
            message = f"it must pass the converter's {lapse.title}"
            finding = Finding(
                op=op,
                kind="constraint",
                status="unchecked",
                nodes=names,
                message=message,
                source=lapse.source,
                found=CHANGED,
            )
            findings.append(finding)
    return findings


def _concerned(model: Model, lapse: Lapse) -> list[Node]:
    """A stage that acts on the whole model is put down to its last node."""
    if not lapse.ops:
        return list(model.graph.nodes[-1:])
    return [node for node in model.walk() if node.op in lapse.ops]


def _doubted_for(lapse: Lapse, finding: Finding, prepared: Prepared) -> Finding:
    rests_on_it = finding.op in lapse.ops or lapse.covers(finding.source)
    if rests_on_it and finding.status == "violated" and finding in prepared.findings:
        return doubted(finding, CHANGED)
    return finding
