"""Gathers the nodes that share a problem into one finding."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from bot.core.findings import Finding
from bot.core.graph import Node


class Groups:
    def __init__(self) -> None:
        self._groups: dict[Hashable, tuple[Finding, list[str]]] = {}

    def add(self, key: Hashable, node: Node, describe: Callable[[], Finding]) -> None:
        """`describe` is called for a key's first node only."""
        if key not in self._groups:
            self._groups[key] = describe(), []
        self._groups[key][1].append(node.name)

    def findings(self) -> list[Finding]:
        return [finding._replace(nodes=tuple(names)) for finding, names in self._groups.values()]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for those that differ only in their nodes."""
    nodes: dict[Finding, list[str]] = {}
    for finding in findings:
        nodes.setdefault(finding._replace(nodes=()), []).extend(finding.nodes)
    return [finding._replace(nodes=tuple(names)) for finding, names in nodes.items()]


def doubted(finding: Finding, doubt: str | None) -> Finding:
    """The finding for a node that the converter may have removed before it matters."""
    if doubt is None:
        return finding
    return finding._replace(status="unchecked", message=f"{finding.message}, but {doubt}", needs_handler=False)
