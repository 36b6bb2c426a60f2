"""A TensorFlow model as it is after a plain freezing, for converters that simplify no further."""

from collections.abc import Collection, Iterable

from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Tensor
from bot.core.prepared import Prepared, Request, Site
from bot.inference.tensorflow import PLACEHOLDERS, infer
from bot.passes.tensorflow_freezing import freeze, inline_calls, open_graph
from bot.passes.tensorflow_pruning import MAY_BE_UNWANTED, marked_outputs, prune, resolve_names

_READ_SHAPES = ("Shape", "ShapeN", "Size", "Rank")


def frozen(model: Model, request: Request) -> tuple[Prepared, Graph]:
    """The nodes that the outputs need, and the whole graph that they are part of.

    Calls are inlined, and variables become constants unless the file is a GraphDef, which holds no values for them.
    """
    notes: list[str] = []
    graph, names = open_graph(model, request, notes)
    marked: tuple[str, ...] = ()
    if not request.outputs and model.format != "saved_model":
        marked = marked_outputs(graph.nodes, graph.outputs)
    aliases = inline_calls(graph, model.functions)
    known = {*aliases, *(name for node in graph.nodes for name in node.outputs)}
    inputs = resolve_names((names.get(name, name) for name in request.inputs), known, "--inputs")
    outputs = resolve_names((names.get(name, name) for name in request.outputs), known, "--outputs")
    if model.format != "graphdef":
        freeze(graph)
    cuts = {aliases.get(name, name) for name in inputs}
    nodes = prune(graph.nodes, [aliases.get(name, name) for name in outputs] or graph.outputs, cuts=cuts)
    tensors = with_constants(nodes, graph, cuts)
    fed = inputs or tuple(name for node in nodes if node.op in PLACEHOLDERS for name in node.outputs)
    wanted = set(nodes)
    if marked:
        wanted = set(prune(nodes, [aliases.get(name, name) for name in marked]))
    sites = [Site(node, tensors, None if node in wanted else MAY_BE_UNWANTED) for node in nodes]
    return Prepared(sites, request.opset, fed, outputs or graph.outputs, notes=notes), graph


def with_constants(nodes: list[Node], graph: Graph, cuts: Collection[str] = ()) -> dict[str, Tensor]:
    """The nodes' tensors. One is constant if evaluating it needs no input, and may be if it needs only a shape.

    No shape is settled, since these converters are told the shapes of the inputs.
    """
    tensors = infer(nodes, graph.tensors)
    for node in nodes:
        constant = _all(name not in cuts and tensors.get(name, UNKNOWN_TENSOR).constant for name in node.inputs)
        if node.op in PLACEHOLDERS:
            constant = False
        elif node.op != "Const" and (not node.inputs or (node.op in _READ_SHAPES and not constant)):
            constant = None
        for name in node.outputs:
            tensors[name] = tensors.get(name, UNKNOWN_TENSOR)._replace(constant=constant, settled=False)
    return tensors


def _all(answers: Iterable[bool | None]) -> bool | None:
    given = set(answers)
    if False in given:
        return False
    if None in given:
        return None
    return True
