"""The ops around a finding's first node, for the picture in a reply."""

from bot.core.findings import Finding, Neighbours
from bot.core.graph import UNKNOWN_TENSOR
from bot.core.prepared import Site

# More would make a reply's pictures longer than its text.
MAX_PICTURED = 3
MAX_NEIGHBOURS = 6


def with_neighbours(findings: list[Finding], sites: list[Site]) -> list[Finding]:
    located = list(findings)
    for position, finding in enumerate(findings[:MAX_PICTURED]):
        if finding.blocks:
            located[position] = _locate(finding, sites)
    return located


def _locate(finding: Finding, sites: list[Site]) -> Finding:
    centre = next((site for site in sites if site.node.op == finding.op and site.node.name in finding.nodes[:1]), None)
    if centre is None:
        return finding
    node, tensors, _ = centre
    before = {}  # by input: what makes it
    for name in filter(None, node.inputs):
        before[name] = "input"
        if tensors.get(name, UNKNOWN_TENSOR).constant:
            before[name] = "constant"
    results, after = set(node.outputs), []
    for other, scope, _ in sites:
        if scope is tensors:
            for name in other.outputs:
                if name in before:
                    before[name] = other.op
            if not results.isdisjoint(other.inputs):
                after.append(other.op)
    return finding._replace(
        neighbours=Neighbours(tuple(before.values())[:MAX_NEIGHBOURS], tuple(after[:MAX_NEIGHBOURS]))
    )
