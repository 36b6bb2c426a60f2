"""Where onnx2tf can cut a model, and by which names."""

import re
from collections.abc import Iterable

from bot.converters.onnx2tf.facts import facts_of
from bot.converters.onnx2tf.folding import tensor
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT
from bot.converters.onnx2tf.records import lacks_inference
from bot.core.findings import Finding
from bot.core.graph import Graph
from bot.core.grouping import Groups
from bot.core.prepared import Request, Site
from bot.core.registry import Registry
from bot.core.text import code
from bot.passes.onnx_pruning import reads


def is_late(registry: Registry) -> bool:
    """Whether the backend lowers the whole model first, and then cuts what it has made."""
    return registry.backend == FLATBUFFER_DIRECT and "late cut" in facts_of(registry).stages


def as_named(names: Iterable[str], registry: Registry) -> list[str]:
    """By the time of a late cut, onnx2tf has renamed `x:0` to `x__0`, and `/x` to `wa/x`."""
    if is_late(registry):
        return [re.sub("^/", "wa/", name.replace(":", "__")) for name in names]
    return list(names)


def obstacles(sites: list[Site], graph: Graph, request: Request, registry: Registry) -> list[Finding]:
    """An unchecked finding for each op at whose result the cut may fail. `sites` is the whole simplified model."""
    producers = {name: node for node in graph.nodes for name in node.outputs}
    readers = {name: site.node for site in sites for name in reads(site.node)}
    reasons = {name: "its name would be taken for an option" for name in _ends(request) if name.startswith("-")}
    kept = {name for site in sites if site.node.op != "Identity" for name in site.node.outputs}
    for name in _ends(request):
        if name not in kept and name not in graph.inputs and name not in graph.outputs:
            reasons[name] = "it is simplified away first"
    if not is_late(registry):
        shapeless = _shapeless(sites)
        starts = request.inputs or graph.inputs
        reasons |= {name: "a cut drops an input without a known shape" for name in starts if name in shapeless}
    groups = Groups()
    for name, reason in reasons.items():
        if node := producers.get(name) or readers.get(name):
            message = f"onnx2tf may fail to cut at {code(name)}: {reason}"
            finding = Finding(
                op=node.op,
                kind="constraint",
                status="unchecked",
                nodes=(),
                message=message,
                advice="Cut at another tensor.",
            )
            groups.add(name, node, finding._replace)
    return groups.findings()


def _ends(request: Request) -> tuple[str, ...]:
    return (*request.inputs, *request.outputs)


def _shapeless(sites: list[Site]) -> set[str]:
    """The tensors for which ONNX infers no shape, whatever the file declares. A scalar counts as one of them."""
    uninferred: set[str] = set()
    shapeless: set[str] = set()
    for site in sites:
        node = site.node
        if node.domain or lacks_inference(node) or not uninferred.isdisjoint(node.inputs):
            uninferred.update(node.outputs)
        for name in (*node.inputs, *node.outputs):
            if not tensor(site, name).shape and not tensor(site, name).constant:
                shapeless.add(name)
    return uninferred | shapeless
