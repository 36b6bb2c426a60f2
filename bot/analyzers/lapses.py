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
        findings = [
            doubted(finding, CHANGED) if finding in prepared.findings and _rests_on(finding, lapse) else finding
            for finding in findings
        ]
        if nodes:
            op = nodes[0].op
            names = tuple(node.name for node in nodes if node.op == op)
            message = f"it must pass the converter's {lapse.title}"
            findings.append(Finding(op, "constraint", "unchecked", names, message, lapse.source, found=CHANGED))
    return findings


def _concerned(model: Model, lapse: Lapse) -> list[Node]:
    """A stage that acts on the whole model is put down to its last node."""
    if not lapse.ops:
        return list(model.graph.nodes[-1:])
    return [node for node in model.walk() if node.op in lapse.ops]


def _rests_on(finding: Finding, lapse: Lapse) -> bool:
    return finding.status == "violated" and (finding.op in lapse.ops or lapse.covers(finding.source))
