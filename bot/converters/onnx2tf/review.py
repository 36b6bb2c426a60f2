"""onnx2tf's last word on the findings: causes, and the ways round that only this converter has."""

from __future__ import annotations

import shlex

from bot.conditions.evaluate import Evaluator
from bot.conditions.language import parse
from bot.converters.onnx2tf import cuts, doubts
from bot.converters.onnx2tf.channels import has_moved_input
from bot.converters.onnx2tf.facts import facts_of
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
_ATTRIBUTE_QUERIES = frozenset({"attr", "has_attr"})
_PLACEHOLDERS = (
    "onnx2tf may still exit with status 0, but the `.tflite` file then holds `ONNX_*` placeholder ops, "
    "and LiteRT will not load it."
)


def review(
    findings: list[Finding], *, model: Model, registry: Registry, prepared: Prepared, objections: dict[str, str]
) -> list[Finding]:
    functions = {key.partition(":")[2] for key in model.functions}
    sites = {}
    if findings:
        sites = {site.node.name: site for site in prepared.sites}
    findings = [_with_own_message(finding, objections, functions) for finding in findings]
    findings = [_with_cause(finding, sites.get(finding.nodes[0]), prepared.opset) for finding in findings]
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


def _with_own_message(finding: Finding, objections: dict[str, str], functions: set[str]) -> Finding:
    if finding.kind == "unsupported" and finding.op in functions:
        message = "a function of the model's own, which onnx2tf does not inline"
        return finding._replace(message=message, advice="Inline it before you convert.", needs_handler=False)
    if finding.op in ("If", "Loop") and (cause := objections.get(finding.nodes[0])):
        return finding._replace(message=f"{finding.message}: here {cause}", found=None)
    return finding


def _with_cause(finding: Finding, site: Site | None, opset: int | None) -> Finding:
    """A guard may break only because of what onnx2tf did to the node's inputs, or of their dynamic lengths."""
    if site is None or finding.kind != "constraint" or not finding.blocks:
        return finding
    lost = [name for name in site.node.inputs if LOST in tensor(site, name).traits]
    if lost and not finding.reads <= _ATTRIBUTE_QUERIES:
        found = f"{code(lost[0])} is a constant from outside the branch or loop, which onnx2tf loses on the way in"
        return finding._replace(found=found, advice="Make it a `Constant` node inside the branch or loop.")
    if "shape" not in finding.reads:
        return finding
    if finding.found and has_moved_input(site):
        return finding._replace(found=f"{finding.found}, once onnx2tf has moved its channels last", advice=_KEEP_AXES)
    # The option fixes the inputs, and leaves it to ONNX's inference to fix the results.
    if not lacks_inference(site.node) and _rests_on_dynamic_lengths(finding, site, opset):
        return finding._replace(advice=_FIX_SHAPES)
    return finding


def _rests_on_dynamic_lengths(finding: Finding, site: Site, opset: int | None) -> bool:
    """Whether the finding's guard could hold if each dynamic length were some fixed one."""
    node = site.node
    if finding.guard is None or not any(None in (tensor(site, name).shape or ()) for name in node.inputs):
        return False
    fails = parse(finding.guard.fails)
    unsettled = {name: tensor(site, name)._replace(settled=False) for name in (*node.inputs, *node.outputs)}
    breaks_as_it_is = Evaluator(node, site.tensors, opset).holds(fails) is True
    return breaks_as_it_is and Evaluator(node, unsettled, opset).holds(fails) is not True


def _cuda_findings(prepared: Prepared, registry: Registry) -> list[Finding]:
    findings = []
    for op in sorted(facts_of(registry).cuda_ops):
        if nodes := tuple(site.node.name for site in prepared.sites if site.node.op == op):
            finding = Finding(
                op=op,
                kind="constraint",
                status="unchecked",
                nodes=nodes,
                message="onnx2tf stops at this op unless the machine has CUDA",
                advice="Convert where `onnxruntime-gpu` works.",
            )
            findings.append(finding)
    return findings


def _becomes_placeholder(finding: Finding, registry: Registry) -> bool:
    """After a validator refuses a node, the backend tries again with a placeholder. A builder's refusal is final."""
    facts = facts_of(registry)
    if registry.backend != FLATBUFFER_DIRECT or "placeholders" not in facts.stages:
        return False
    if finding.op in facts.no_placeholder_ops:
        return False
    in_validator = finding.source is not None and not finding.source.path.startswith(f"{BUILDER}/op_builders/")
    return finding.kind == "unsupported" or in_validator
