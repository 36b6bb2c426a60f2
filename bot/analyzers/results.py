"""A file that the converter wrote: the ops that it left unconverted, and what its runtime would refuse."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from bot.analyzers.advice import advise
from bot.analyzers.runtime import check_runtime
from bot.analyzers.support import missing_handler
from bot.catalog.history import first_release, history
from bot.converters.common.leftovers import Leftover
from bot.converters.contract import ResultReader
from bot.converters.table import CONVERTERS
from bot.core.findings import Finding, ModelReport
from bot.core.graph import Model
from bot.core.grouping import Groups
from bot.core.prepared import Site
from bot.core.registry import Registry
from bot.inference.onnx import infer


def analyze_result(model: Model, registry: Registry) -> ModelReport | None:
    """None if this converter did not write the model."""
    converter = CONVERTERS.get(registry.converter)
    if converter is None or converter.load_result_reader is None:
        return None
    reader = converter.load_result_reader()
    if not reader.is_result(model):
        return None
    leftovers = reader.leftovers(model)
    findings = []
    for framework in dict.fromkeys(leftover.framework for leftover in leftovers):
        of_framework = [leftover for leftover in leftovers if leftover.framework == framework]
        judge = partial(_judged, of_framework, model, reader)
        advised, _ = advise(judge(registry), registry, replace(model, framework=framework), judge)
        findings += advised
    findings += reader.runtime_refusals(model)
    if model.framework == "onnx":
        sites = [Site(node, scope) for graph, scope in infer(model).items() for node in graph.nodes]
        findings += check_runtime(sites, model.opsets.get(""))
    findings.sort(key=lambda finding: not finding.blocks)
    note = (
        f"This is a result of {registry.converter}, so I looked only for ops left unconverted and for what "
        f"{reader.RUNTIME} refuses to load. The conversion itself can be checked only with the original model."
    )
    return ModelReport(
        name=model.name,
        format=model.format,
        registry=registry,
        opset=model.opsets.get(""),
        findings=tuple(findings),
        notes=(note, *model.notes),
        is_result=True,
        runtime=reader.RUNTIME,
    )


def _judged(leftovers: list[Leftover], model: Model, reader: ResultReader, registry: Registry) -> list[Finding]:
    """An op that the registry lacks blocks a new conversion too. Any other only keeps this file from loading."""
    groups = Groups()
    for node, op, _ in leftovers:
        groups.add(op, node, partial(_describe, op, model, reader, registry))
    return groups.findings()


def _describe(op: str, model: Model, reader: ResultReader, registry: Registry) -> Finding:
    opset = model.opsets.get("")
    left = f"it was left unconverted, so {reader.RUNTIME} will not load the file"
    handler = registry.handler(op, opset)
    if handler is None and op not in registry.builtins:
        finding = missing_handler(op, registry, opset)
        return finding._replace(found=", and ".join(filter(None, (finding.found, left))))
    finding = Finding(op=op, kind="runtime", status="violated", nodes=(), message=left)
    if handler:
        finding = finding._replace(source=handler.source, found=f"{registry.label} has a handler for it")
    written_by = reader.writer_version(model)
    added = first_release(registry.converter, op, registry.backend)
    releases = history(registry.converter).releases
    if written_by in releases and added in releases and releases.index(written_by) < releases.index(added):
        return finding._replace(advice=f"Version {written_by} wrote this file, and the op came in {added}: upgrade.")
    return finding._replace(advice="Scan the original model, to see whether the handler refuses this use of it.")
