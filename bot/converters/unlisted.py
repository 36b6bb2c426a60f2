"""The pipeline for a converter that is known only by a list of its ops: prune, and assume nothing else."""

from collections.abc import Iterator

from bot.converters.prepared import Prepared, Request, Site
from bot.converters.tf2onnx.loading import open_graph
from bot.models.graph import Graph, Model
from bot.passes.onnx_pruning import prune as prune_onnx
from bot.passes.tensorflow_freezing import freeze, inline_calls, working_copy
from bot.passes.tensorflow_pruning import prune, resolve_names
from bot.registry import Registry

# Every importer takes these in its stride, whether or not its list of ops names them.
_STRUCTURE = {"Const", "Constant", "NoOp", "Placeholder"}


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    notes = ["The registry lists op names only, so constraints, folding and rewriting were not checked."]
    graph = model.graph if model.framework == "onnx" else open_graph(model, request, notes)[0]
    known = {*graph.inputs, *(name for node in graph.nodes for name in node.outputs)}
    inputs = resolve_names(request.inputs, known, "--inputs")
    outputs = resolve_names(request.outputs, known, "--outputs") or graph.outputs
    if model.framework == "onnx":
        sites = _onnx_sites(graph, inputs, outputs)
    else:
        sites = _tensorflow_sites(model, graph, inputs, outputs)
    return Prepared([site for site in sites if site.node.op not in _STRUCTURE], request.opset, notes=notes)


def command(registry: Registry, model_format: str | None, request: Request) -> None:
    return None


def _onnx_sites(graph: Graph, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Iterator[Site]:
    pending = prune_onnx([Site(node, graph.tensors) for node in graph.nodes], outputs, inputs)
    for site in pending:
        yield site
        pending += (Site(node, body.tensors) for body in site.node.bodies() for node in body.nodes)


def _tensorflow_sites(model: Model, main: Graph, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Iterator[Site]:
    main.outputs = outputs
    pending, opened = [main], set()
    for graph in pending:
        graph.nodes = prune(graph.nodes, graph.outputs, cuts=inputs)
        inline_calls(graph, model.functions)
        if model.format != "graphdef":  # the other formats come with their variables' values
            freeze(graph)
        for node in prune(graph.nodes, graph.outputs, cuts=inputs):
            yield Site(node, graph.tensors)
            bodies = [name for (name,) in node.functions() if name in model.functions and name not in opened]
            opened.update(bodies)
            pending += (working_copy(model.functions[name]) for name in bodies)
