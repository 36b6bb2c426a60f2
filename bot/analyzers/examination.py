"""Runs the converter's pipeline and every check on one model."""

from __future__ import annotations

from typing import NamedTuple

from bot.analyzers.constraints import check_constraints
from bot.analyzers.device import check_device
from bot.analyzers.ignored import check_ignored
from bot.analyzers.lapses import with_lapsed_stages
from bot.analyzers.runtime import check_runtime
from bot.analyzers.support import check_support
from bot.analyzers.unfolded import explain_unfolded
from bot.analyzers.variants import check_variants
from bot.converters.table import pipeline_of
from bot.core.findings import Finding
from bot.core.graph import Model
from bot.core.prepared import Prepared, Request
from bot.core.registry import Registry
from bot.passes.tensorflow_pruning import split_shape


class Examination(NamedTuple):
    prepared: Prepared  # the model as the handlers meet it
    findings: list[Finding]  # without their next steps
    notes: list[str]  # on the guards that could not be read


def examine(model: Model, registry: Registry, request: Request) -> Examination:
    prepared = pipeline_of(registry).prepare(model, registry, as_taken(request, registry))
    constraints, unread = check_constraints(prepared, registry, model.framework)
    if model.framework == "onnx":
        constraints = explain_unfolded(constraints, prepared)
    findings = [*prepared.findings, *check_support(prepared, registry), *constraints]
    findings += check_variants(findings, prepared, registry, model.framework)
    findings = with_lapsed_stages(findings, model, prepared, registry)
    if prepared.review:
        findings = prepared.review(findings)
    if model.framework == "onnx":
        findings += check_ignored(findings, prepared, registry)
        findings += check_runtime(prepared.sites, model.opsets.get(""))
    elif model.framework == "tensorflow":
        findings += check_device(prepared.sites, model)
    return Examination(prepared, findings, unread)


def as_taken(request: Request, registry: Registry) -> Request:
    """The request without the shapes that this converter has no use for."""
    request = request._replace(outputs=_without_shapes(request.outputs))
    if not pipeline_of(registry).TAKES_SHAPES:
        request = request._replace(inputs=_without_shapes(request.inputs))
    return request


def _without_shapes(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(split_shape(name)[0] for name in names)
