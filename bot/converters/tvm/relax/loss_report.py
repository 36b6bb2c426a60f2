"""Says where TVM lost the shape that a handler needs, and how to keep it."""

from collections.abc import Iterable, Mapping

from bot.converters.tvm.relax.lost_shapes import Loss
from bot.converters.tvm.relax.shape_needs import SHAPE_NEEDS
from bot.core.findings import Finding
from bot.core.graph import Model, Node, reach
from bot.core.prepared import Site
from bot.core.text import code

_CONDITIONS = frozenset(rule.fails for rule in SHAPE_NEEDS)
_NEED_NO_KERNEL = ("Dropout", "Identity", "Shape")
_SIZED_BY_DATA = ("Compress", "NonMaxSuppression", "NonZero", "Unique")

_FOLD = "Fold the model's constants first: `onnxsim model.onnx folded.onnx`."
_FIX_AND_FOLD = (
    "Fix the inputs' shapes and fold the constants first: "
    "`onnxsim model.onnx folded.onnx --overwrite-input-shape NAME:1,3,224,224`, with your own names and shapes."
)
_STATE_IT = "If that result always has one shape, state it with a `Reshape` to constant lengths."


def with_losses(findings: list[Finding], model: Model, sites: list[Site], losses: Mapping[str, Loss]) -> list[Finding]:
    """TVM stops at the first op that needs a lost shape. Later ones are left out, if the same remedy cures them."""
    if not losses:
        return findings
    nodes = {site.node.name: site.node for site in sites}
    explained = []
    remedies = set()  # of the blockers so far
    for finding in findings:
        if loss := _loss_behind(finding, nodes, losses):
            remedy = _remedy(loss, model, sites)
            if remedy in remedies:
                continue
            if finding.blocks:
                remedies.add(remedy)
                finding = finding._replace(found=_place(loss), advice=remedy)
        explained.append(finding)
    if not remedies:
        explained += _doubts_of_compiling(model, sites, losses)
    return explained


def _doubts_of_compiling(model: Model, sites: list[Site], losses: Mapping[str, Loss]) -> list[Finding]:
    """An op that only passes the loss on is imported, but TVM then finds no kernel for it. The first one is named."""
    for node, _, _ in sites:
        passes_it_on = not losses.keys().isdisjoint(node.inputs) and not losses.keys().isdisjoint(node.outputs)
        if passes_it_on and node.op not in _NEED_NO_KERNEL:
            loss = next(losses[name] for name in node.inputs if name in losses)
            finding = Finding(
                op=node.op,
                kind="constraint",
                status="unchecked",
                nodes=(node.name,),
                message="TVM imports it without the shape of its input, but may then fail to compile it",
                found=_place(loss),
                advice=_remedy(loss, model, sites),
            )
            return [finding]
    return []


def _loss_behind(finding: Finding, nodes: Mapping[str, Node], losses: Mapping[str, Loss]) -> Loss | None:
    if finding.guard is None or finding.guard.fails not in _CONDITIONS:
        return None
    return next((losses[name] for name in nodes[finding.nodes[0]].inputs if name in losses), None)


def _place(loss: Loss) -> str:
    place = f"it lost that shape at the {code(loss.node.op)} node {code(loss.node.name)}"
    if loss.computed is loss.node:
        return f"{place}, whose bounds are computed"
    return f"{place}, where the computed length of the `Range` {code(loss.computed.name)} meets another"


def _remedy(loss: Loss, model: Model, sites: list[Site]) -> str:
    """Folding cures bounds that follow from fixed shapes alone. Nothing cures those that depend on the data."""
    producers = {name: site.node for site in sites for name in site.node.outputs if name}
    scope = next(site.tensors for site in sites if site.node is loss.computed)
    bounds = list(filter(None, loss.computed.inputs))
    if loss.computed.op == "Slice":
        bounds = bounds[1:]
    if all(name in scope and scope[name].values is not None for name in bounds):
        return _FOLD

    def sources(name: str) -> Iterable[str]:
        if name not in producers:
            return ()
        return filter(None, producers[name].inputs)

    def sources_of_values(name: str) -> Iterable[str]:
        if name in producers and producers[name].op in ("Shape", "Size"):
            return ()
        return sources(name)

    fed = {name for name in model.graph.inputs if not model.graph.tensors[name].constant}
    reads_data = not fed.isdisjoint(reach(bounds, sources_of_values))
    upstream_ops = {producers[name].op for name in reach(bounds, sources) if name in producers}
    if reads_data or not upstream_ops.isdisjoint(_SIZED_BY_DATA):
        return _STATE_IT
    return _FIX_AND_FOLD
