"""The pipeline for a converter that is known only by a registry file: prune, and assume nothing else."""

from bot.core.graph import Model
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.passes.frozen_graph import frozen
from bot.passes.onnx_pruning import prune
from bot.passes.tensorflow_pruning import resolve_names

TAKES_SHAPES = False
# Every importer takes these in its stride, whether or not its list of ops names them.
_STRUCTURE = {"Const", "Constant", "NoOp", "Placeholder"}


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    if model.framework == "tensorflow":
        prepared, _ = frozen(model, request)
    else:
        prepared = pruned(model, request)
    opened = set()
    for site in prepared.sites:  # which grows by the bodies of loops and branches
        called = (model.functions.get(name) for (name,) in site.node.functions())
        for body in (*site.node.bodies(), *filter(None, called)):
            if body not in opened:
                opened.add(body)
                prepared.sites += (Site(node, body.tensors) for node in body.nodes)
    prepared.sites = [site for site in prepared.sites if site.node.op not in _STRUCTURE]
    unchecked = "what the converter folds or rewrites" + ("" if registry.framework else ", and its constraints")
    prepared.notes.append(f"Not checked, since the registry does not say: {unchecked}.")
    return prepared


def command(registry: Registry, model_format: str | None, request: Request) -> None:
    return None


def pruned(model: Model, request: Request) -> Prepared:
    """The main graph's nodes between the requested ends, for a model whose graph lists its own."""
    graph = model.graph
    known = {*graph.inputs, *(name for node in graph.nodes for name in node.outputs)}
    inputs = resolve_names(request.inputs, known, "--inputs")
    outputs = resolve_names(request.outputs, known, "--outputs") or graph.outputs
    sites = prune([Site(node, graph.tensors) for node in graph.nodes], outputs, inputs)
    return Prepared(sites, request.opset or model.opsets.get(""), inputs, outputs)
