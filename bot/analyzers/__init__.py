"""A model and a registry in, findings out."""

from __future__ import annotations

from bot.analyzers.constraints import check_constraints
from bot.analyzers.support import check_support
from bot.converters import converters
from bot.converters.prepared import Prepared, Request, Site
from bot.findings import ModelReport
from bot.models.graph import Model
from bot.registry import Registry


def analyze(model: Model, registry: Registry, request: Request) -> ModelReport:
    prepared = prepare(model, registry, request)
    constraints, unread = check_constraints(prepared, registry, model.framework)
    findings = [*prepared.findings, *check_support(prepared, registry), *constraints]
    if prepared.review:
        findings = prepared.review(findings)
    findings.sort(key=lambda finding: (not finding.blocks, finding.status != "violated"))
    notes = (*model.notes, *prepared.notes, *unread)
    return ModelReport(
        model.name, model.format, registry, prepared.opset, tuple(findings), tuple(prepared.fixes), notes
    )


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    if converter := converters().get(registry.converter):
        return converter.pipeline.prepare(model, registry, request)
    sites = [Site(node, model.graph.tensors) for node in model.walk()]
    return Prepared(sites, request.opset)
