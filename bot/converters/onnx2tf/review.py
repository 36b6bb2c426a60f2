"""onnx2tf's last word on the findings: causes, and the ways round that only this converter has."""

from __future__ import annotations

import re
import shlex

from bot.converters.onnx2tf import cuts, doubts
from bot.converters.onnx2tf.channels import has_moved_input
from bot.converters.onnx2tf.flatbuffer import LOST
from bot.converters.onnx2tf.folding import tensor
from bot.converters.onnx2tf.layout import BUILDER, FLATBUFFER_DIRECT
from bot.converters.onnx2tf.records import lacks_inference
from bot.core.findings import Finding, Fix
from bot.core.graph import Model
from bot.core.prepared import Prepared, Site
from bot.core.registry import Registry
from bot.core.text import code

_INLINE = (
    'from onnx import inliner, load, save; save(inliner.inline_local_functions(load("model.onnx")), "inlined.onnx")'
)
_KEEP_AXES = "If the model's input is no image, name it in `--keep_shape_absolutely_input_names`."
_FIX_SHAPES = "Fix the model's input shapes with `--overwrite_input_shape`."
_ASKS_FOR_LENGTHS = re.compile(r"must be (fixed|known)|^dimension|^the shape|each item of the shape")
_PLACEHOLDERS = (
    "onnx2tf may still exit with status 0, but the `.tflite` file then holds `ONNX_*` placeholder ops, "
    "and LiteRT will not load it."
)


def review(
    model: Model, registry: Registry, prepared: Prepared, objections: dict[str, str], findings: list[Finding]
) -> list[Finding]:
    functions = {key.partition(":")[2] for key in model.functions}
    sites = {site.node.name: site for site in prepared.sites} if findings else {}
    findings = [_explained(finding, objections, functions, sites) for finding in findings]
    findings += _cuda_findings(prepared, registry)
    findings += doubts.unfollowed(prepared.sites, registry, findings)
    blockers = [finding for finding in findings if finding.blocks]
    if any(finding.op in functions for finding in blockers):
        prepared.fixes.append(Fix("Inline the model's own functions:", shlex.join(["python", "-c", _INLINE])))
    if blockers and all(_becomes_placeholder(finding, registry) for finding in blockers):
        prepared.notes.append(_PLACEHOLDERS)
    if cuts.is_late(registry):
        prepared.cut_points = _ends_of_placeholders(blockers, sites, registry)
    return findings


def _ends_of_placeholders(blockers: list[Finding], sites: dict[str, Site], registry: Registry) -> set[str]:
    """A late cut needs the whole model lowered. By then any tensor but a placeholder's may be renamed or fused away."""
    if not all(_becomes_placeholder(finding, registry) for finding in blockers):
        return set()
    nodes = [sites[name].node for finding in blockers for name in finding.nodes if name in sites]
    return {name for node in nodes for name in (*node.inputs, *node.outputs)}


def _explained(finding: Finding, objections: dict[str, str], functions: set[str], sites: dict[str, Site]) -> Finding:
    if finding.kind == "unsupported" and finding.op in functions:
        message = "a function of the model's own, which onnx2tf does not inline"
        return finding._replace(message=message, advice="Inline it before you convert.", needs_handler=False)
    if finding.op in ("If", "Loop") and (cause := objections.get(finding.nodes[0])):
        return finding._replace(message=f"{finding.message}: here {cause}", found=None)
    site, found = sites.get(finding.nodes[0]), finding.found or ""
    if site is None or finding.kind != "constraint" or not finding.blocks:
        return finding
    lost = [name for name in site.node.inputs if LOST in tensor(site, name).traits]
    if lost and "attribute" not in finding.message:
        found = f"{code(lost[0])} is a constant from outside the branch or loop, which onnx2tf loses on the way in"
        return finding._replace(found=found, advice="Make it a `Constant` node inside the branch or loop.")
    if "the shape of" in found and has_moved_input(site):
        return finding._replace(found=f"{found}, once onnx2tf has moved its channels last", advice=_KEEP_AXES)
    is_dynamic = any(None in (tensor(site, name).shape or ()) for name in site.node.inputs)
    # The option fixes the inputs, and leaves it to ONNX's inference to fix the results.
    if is_dynamic and not lacks_inference(site.node) and _ASKS_FOR_LENGTHS.search(finding.message):
        return finding._replace(advice=_FIX_SHAPES)
    return finding


def _cuda_findings(prepared: Prepared, registry: Registry) -> list[Finding]:
    message = "onnx2tf stops at this op unless the machine has CUDA"
    return [
        Finding(op, "constraint", "unchecked", nodes, message, advice="Convert where `onnxruntime-gpu` works.")
        for op in registry.facts.get("cuda_ops", ())
        if (nodes := tuple(site.node.name for site in prepared.sites if site.node.op == op))
    ]


def _becomes_placeholder(finding: Finding, registry: Registry) -> bool:
    """After a validator refuses a node, the backend tries again with a placeholder. A builder's refusal is final."""
    if registry.backend != FLATBUFFER_DIRECT or "placeholders" not in registry.facts.get("stages", ()):
        return False
    in_validator = finding.source is not None and not finding.source.path.startswith(f"{BUILDER}/op_builders/")
    return (finding.kind == "unsupported" or in_validator) and finding.op not in registry.facts.get(
        "no_placeholder_ops", ()
    )
