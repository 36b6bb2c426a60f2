"""The ops around a finding's first node, for the picture in a reply."""

from bot.core.findings import Finding, Neighbours
from bot.core.graph import UNKNOWN_TENSOR
from bot.core.prepared import Site

MAX_PICTURED = 3
MAX_NEIGHBOURS = 6


def with_neighbours(findings: list[Finding], sites: list[Site]) -> list[Finding]:
    return [_locate(f, sites) if f.blocks and rank < MAX_PICTURED else f for rank, f in enumerate(findings)]


def _locate(finding: Finding, sites: list[Site]) -> Finding:
    centre = next((site for site in sites if site.node.op == finding.op and site.node.name in finding.nodes[:1]), None)
    if centre is None:
        return finding
    node, tensors, _ = centre
    before = {
        name: "constant" if tensors.get(name, UNKNOWN_TENSOR).constant else "input" for name in node.inputs if name
    }
    results, after = set(node.outputs), []
    for other, scope, _ in sites:
        if scope is tensors:
            before.update((name, other.op) for name in other.outputs if name in before)
            if not results.isdisjoint(other.inputs):
                after.append(other.op)
    return finding._replace(
        neighbours=Neighbours(tuple(before.values())[:MAX_NEIGHBOURS], tuple(after[:MAX_NEIGHBOURS]))
    )
