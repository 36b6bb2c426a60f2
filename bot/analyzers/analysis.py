"""Runs the converter's pipeline and every check on one model."""

from __future__ import annotations

from collections import defaultdict

from bot.analyzers.advice import advise
from bot.analyzers.constraints import check_constraints
from bot.analyzers.device import check_device
from bot.analyzers.edges import Cut, edge_cut
from bot.analyzers.lapses import with_lapsed_stages
from bot.analyzers.neighbours import with_neighbours
from bot.analyzers.opsets import better_opset
from bot.analyzers.runtime import check_runtime
from bot.analyzers.support import check_support
from bot.converters import pipeline_of
from bot.findings import Finding, Fix, ModelReport
from bot.models.graph import Model
from bot.passes.tensorflow_pruning import split_shape
from bot.prepared import Prepared, Request
from bot.registry import Registry
from bot.text import code, listing


def analyze(model: Model, registry: Registry, request: Request) -> ModelReport:
    pipeline = pipeline_of(registry)
    request = request._replace(outputs=_without_shapes(request.outputs))
    if not hasattr(pipeline, "TAKES_SHAPES"):
        request = request._replace(inputs=_without_shapes(request.inputs))
    prepared = pipeline.prepare(model, registry, request)
    constraints, unread = check_constraints(prepared, registry, model.framework)
    findings = [*prepared.findings, *check_support(prepared, registry), *constraints]
    findings = with_lapsed_stages(findings, model, prepared, registry)
    if prepared.review:
        findings = prepared.review(findings)
    if model.framework == "onnx":
        findings += check_runtime(prepared.sites, model.opsets.get(""))
    else:
        findings += check_device(prepared.sites, model)
    findings, upgrades = advise(findings, registry, model)
    findings, retries = _retries(findings, model, prepared, registry, request)
    findings.sort(key=lambda finding: (not finding.blocks, finding.status != "violated"))
    return ModelReport(
        model.name,
        model.format,
        registry,
        prepared.opset,
        tuple(with_neighbours(findings, prepared.sites)),
        (*prepared.fixes, *upgrades, *retries),
        (*model.notes, *prepared.notes, *unread),
    )


def _without_shapes(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(split_shape(name)[0] for name in names)


def _retries(
    findings: list[Finding], model: Model, prepared: Prepared, registry: Registry, request: Request
) -> tuple[list[Finding], list[Fix]]:
    """The options with which the same converter would meet fewer blockers: a higher opset, then a cut."""
    command, fixes = pipeline_of(registry).command, []
    shaped = {split_shape(name)[0]: name for name in request.inputs}
    if model.format in ("graphdef", "metagraph"):  # these files do not name their own inputs and outputs
        request = request._replace(
            inputs=tuple(shaped.get(name, name) for name in prepared.inputs), outputs=prepared.outputs
        )
    opset, freed = better_opset(findings, prepared, registry, model.framework) or (request.opset, set())
    request = request._replace(opset=opset)
    if freed:
        ops = listing(map(code, sorted(freed)))
        text = f"Opset {opset} is the lowest that takes {ops}; your runtime must accept it too."
        fixes.append(Fix(text, command(registry, model.format, request)))
        advice = f"Convert with opset {opset}."
        findings = [f._replace(advice=advice) if f.blocks and f.op in freed else f for f in findings]
    remaining = defaultdict[str, set[str]](set)
    for finding in findings:
        if finding.blocks and finding.op not in freed and finding not in prepared.findings:
            remaining[finding.op].update(finding.nodes)
    inputs, outputs = prepared.inputs or model.graph.inputs, prepared.outputs or model.graph.outputs
    cut = edge_cut(model.graph, remaining, inputs, outputs) if remaining else None
    if cut and _works(cut, model, registry, request):
        text = (
            f"{listing(map(code, sorted(cut.ops)))} can be left to your own pre- or post-processing: "
            f"convert from {listing(map(code, cut.inputs))} to {listing(map(code, cut.outputs))}."
        )
        request = request._replace(inputs=tuple(shaped.get(name, name) for name in cut.inputs), outputs=cut.outputs)
        fixes.append(Fix(text, command(registry, model.format, request)))
    return findings, fixes


def _works(cut: Cut, model: Model, registry: Registry, request: Request) -> bool:
    """Not every converter can cut a graph, and some fail on an op even beyond the cut."""
    prepared = pipeline_of(registry).prepare(model, registry, request._replace(inputs=cut.inputs, outputs=cut.outputs))
    return cut.ops.isdisjoint([*(site.node.op for site in prepared.sites), *(f.op for f in prepared.findings)])
