"""One model's report: its findings, each with a next step, and the fixes that address the model as a whole."""

from __future__ import annotations

from bot.analyzers.advice import advise
from bot.analyzers.examination import as_taken, examine
from bot.analyzers.examples import with_examples
from bot.analyzers.neighbours import with_neighbours
from bot.analyzers.retries import Retries
from bot.converters.table import CONVERTERS
from bot.core.findings import Finding, ModelReport
from bot.core.graph import Model
from bot.core.prepared import Request
from bot.core.registry import Registry
from bot.core.text import listing


def analyze(model: Model, registry: Registry, request: Request) -> ModelReport:
    def scan_against(other: Registry) -> list[Finding]:
        return examine(model, other, request).findings

    prepared, findings, unread = examine(model, registry, request)
    findings, upgrades = advise(findings, registry, model, scan_against)
    findings, retries = Retries(model, registry, prepared).propose(findings, as_taken(request, registry))
    findings.sort(key=lambda finding: (not finding.blocks, finding.status != "violated"))
    return ModelReport(
        name=model.name,
        format=model.format,
        registry=registry,
        opset=prepared.opset,
        findings=tuple(with_neighbours(with_examples(findings, prepared.sites), prepared.sites)),
        fixes=(*prepared.fixes, *upgrades, *retries),
        notes=(*model.notes, *prepared.notes, *unread, *_on_unused_options(request, registry)),
        note_codes=frozenset(prepared.note_codes),
    )


def _on_unused_options(request: Request, registry: Registry) -> list[str]:
    honoured: tuple[str, ...] = ()
    if registry.converter in CONVERTERS:
        honoured = CONVERTERS[registry.converter].own_options
    unused = [name.replace("_", " ") for name in request.given_own_options if name not in honoured]
    if not unused:
        return []
    return [f"Not taken into account, as this converter has no such option: {listing(unused)}."]
