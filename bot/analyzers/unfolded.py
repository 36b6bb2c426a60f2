"""Tells an input that merely needs folding from one that depends on the data."""

from __future__ import annotations

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR
from bot.core.prepared import Prepared, Site
from bot.core.text import code
from bot.passes.onnx_pruning import reads

_RANDOM = ("Random", "Multinomial", "Bernoulli")


def explain_unfolded(findings: list[Finding], prepared: Prepared) -> list[Finding]:
    """Rewords each ONNX blocker that would go if an input that follows from constants were a constant."""
    if not any(finding.blocks and finding.kind == "constraint" for finding in findings):
        return findings
    foldable = _foldable(prepared.sites)
    named = {name for finding in findings for name in finding.nodes}
    sites = {site.node.name: site for site in prepared.sites if site.node.name in named}
    explained = []
    for finding in findings:
        if finding.blocks and finding.kind == "constraint" and sites.keys() >= set(finding.nodes):
            causes = [_cause(finding, sites[name], foldable, prepared.opset) for name in finding.nodes]
            if causes and causes[0]:
                found = f"{code(causes[0])} follows from constants alone, but the converter does not fold it"
                finding = finding._replace(found=found)
            if causes and all(causes):
                finding = finding._replace(advice=prepared.folding_advice)
        explained.append(finding)
    return explained


def _foldable(sites: list[Site]) -> set[str]:
    """The computed tensors whose values do not depend on what the model is fed."""
    foldable: set[str] = set()
    for node, tensors, _ in sites:
        for name in reads(node):
            if name not in foldable and not tensors.get(name, UNKNOWN_TENSOR).constant:
                is_fixed = False
                break
        else:
            is_fixed = not node.op.startswith(_RANDOM) and not node.domain
        for name in node.outputs:
            if is_fixed or tensors.get(name, UNKNOWN_TENSOR).values is not None:
                foldable.add(name)
    return foldable


def _cause(finding: Finding, site: Site, foldable: set[str], opset: int | None) -> str | None:
    """The input that breaks the finding's guard only as long as it is not folded."""
    if finding.guard is None:
        return None
    for name in site.node.inputs:
        tensor = site.tensors.get(name, UNKNOWN_TENSOR)
        if name in foldable and not tensor.constant:
            folded = site.with_tensors({name: tensor._replace(constant=True, traits=())})
            if Evaluator(site.node, folded.tensors, opset).holds(parse(finding.guard.fails)) is not True:
                return name
    return None
