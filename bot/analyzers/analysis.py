"""Runs the converter's pipeline and every check on one model."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from bot.analyzers.advice import advise
from bot.analyzers.constraints import check_constraints
from bot.analyzers.device import check_device
from bot.analyzers.edges import edge_cut
from bot.analyzers.lapses import with_lapsed_stages
from bot.analyzers.neighbours import with_neighbours
from bot.analyzers.opsets import better_opset
from bot.analyzers.runtime import check_runtime
from bot.analyzers.support import check_support
from bot.analyzers.unfolded import explain_unfolded
from bot.analyzers.variants import check_variants
from bot.converters.table import pipeline_of
from bot.core.errors import ModelError
from bot.core.findings import Finding, Fix, ModelReport
from bot.core.graph import Model
from bot.core.prepared import Prepared, Request
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.passes.tensorflow_pruning import split_shape


def analyze(model: Model, registry: Registry, request: Request) -> ModelReport:
    prepared, findings, unread = _examine(model, registry, request)
    findings, upgrades = advise(findings, registry, model, partial(_findings_of, model, request=request))
    findings, retries = _retries(findings, model, prepared, registry, _as_taken(request, registry))
    findings.sort(key=lambda finding: (not finding.blocks, finding.status != "violated"))
    return ModelReport(
        model.name,
        model.format,
        registry,
        prepared.opset,
        tuple(with_neighbours(findings, prepared.sites)),
        (*prepared.fixes, *upgrades, *retries),
        (*model.notes, *prepared.notes, *unread),
        note_codes=frozenset(prepared.note_codes),
    )


def _examine(model: Model, registry: Registry, request: Request) -> tuple[Prepared, list[Finding], list[str]]:
    """The model as the handlers meet it, the findings without their next steps, and notes on unread guards."""
    prepared = pipeline_of(registry).prepare(model, registry, _as_taken(request, registry))
    constraints, unread = check_constraints(prepared, registry, model.framework)
    if model.framework == "onnx":
        constraints = explain_unfolded(constraints, prepared, registry)
    findings = [*prepared.findings, *check_support(prepared, registry), *constraints]
    findings += check_variants(findings, prepared, registry, model.framework)
    findings = with_lapsed_stages(findings, model, prepared, registry)
    if prepared.review:
        findings = prepared.review(findings)
    if model.framework == "onnx":
        findings += check_runtime(prepared.sites, model.opsets.get(""))
    else:
        findings += check_device(prepared.sites, model)
    return prepared, findings, unread


def _findings_of(model: Model, registry: Registry, request: Request) -> list[Finding]:
    return _examine(model, registry, request)[1]


def _as_taken(request: Request, registry: Registry) -> Request:
    """The request without the shapes that this converter has no use for."""
    request = request._replace(outputs=_without_shapes(request.outputs))
    if not pipeline_of(registry).TAKES_SHAPES:
        request = request._replace(inputs=_without_shapes(request.inputs))
    return request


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
        if _is_clear(model, registry, request, prepared):
            fixes.append(Fix(text, command(registry, model.format, request)))
        else:
            fixes.append(Fix(text))
        advice = f"Convert with opset {opset}."
        findings = [f._replace(advice=advice) if f.blocks and f.op in freed else f for f in findings]
    return findings, [*fixes, *_cuts(findings, freed, model, prepared, registry, request)]


def _cuts(
    findings: list[Finding], freed: set[str], model: Model, prepared: Prepared, registry: Registry, request: Request
) -> list[Fix]:
    """The cut that leaves out every blocker but the ops that the request's opset has `freed`, if there is one."""
    remaining = defaultdict[str, set[str]](set)
    for finding in findings:
        if finding.blocks and finding.op not in freed and finding not in prepared.findings:
            remaining[finding.op].update(finding.nodes)
    inputs, outputs = prepared.inputs or model.graph.inputs, prepared.outputs or model.graph.outputs
    cut = edge_cut(model.graph, remaining, inputs, outputs) if remaining else None
    if cut is None:
        return []
    new_ends = {*cut.inputs, *cut.outputs} - {*inputs, *outputs}
    if prepared.cut_points is not None and not new_ends <= prepared.cut_points:
        return []
    shaped = {split_shape(name)[0]: name for name in request.inputs}
    # An ONNX converter is told only of the end that moves, since each option makes it rebuild the graph.
    if model.framework != "onnx" or set(cut.inputs) != set(inputs):
        request = request._replace(inputs=tuple(shaped.get(name, name) for name in cut.inputs))
    if model.framework != "onnx" or set(cut.outputs) != set(outputs):
        request = request._replace(outputs=cut.outputs)
    if not _is_clear(model, registry, request, prepared):
        return []
    text = (
        f"{listing(map(code, sorted(cut.ops)))} can be left to your own pre- or post-processing: "
        f"convert from {listing(map(code, cut.inputs))} to {listing(map(code, cut.outputs))}."
    )
    return [Fix(text, pipeline_of(registry).command(registry, model.format, request))]


def _is_clear(model: Model, registry: Registry, retry: Request, whole: Prepared) -> bool:
    """Whether a scan with these options finds nothing that fails, and no new reason why the converter may."""
    try:
        prepared, findings, _ = _examine(model, registry, retry)
    except ModelError:  # the converter has lost one of these tensors by then
        return False
    known = {(finding.op, finding.message) for finding in whole.findings}
    has_new_doubt = any((finding.op, finding.message) not in known for finding in prepared.findings)
    # Of an ONNX model, a runtime finding speaks of the original, and not of what the command makes.
    if model.framework != "onnx" and any(finding.fails_at_run_time for finding in findings):
        return False
    return not has_new_doubt and not any(finding.blocks for finding in findings)
