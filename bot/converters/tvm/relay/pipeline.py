"""The Relay importer takes a frozen graph, and looks for a handler for every node in it."""

from functools import partial

from bot.core.findings import Finding
from bot.core.graph import Model
from bot.core.grouping import Groups
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.passes.frozen_graph import frozen, with_constants
from bot.passes.tensorflow_freezing import freeze, inline_calls, working_copy
from bot.passes.tensorflow_pruning import prune

TAKES_SHAPES = False
SECOND_IMPORTER = "only the importer in `relay.frontend.tensorflow2` has a handler for it"
UNUSED = "the outputs do not need it: remove it from the graph, since TVM checks every node"


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    prepared, graph = frozen(model, request)
    prepared.opset = None
    sites, needed = prepared.sites, {site.node for site in prepared.sites}
    opened = set()
    for site in sites:  # it grows by the bodies of branches and loops
        if site.node.op not in registry.builtins:
            continue
        for reference in site.node.functions():
            if reference.name in model.functions and reference.name not in opened:
                opened.add(reference.name)
                sites += _body(model, reference.name)
    if model.format == "graphdef":  # freezing any other format prunes it
        unused = (node for node in graph.nodes if node not in needed and not registry.supports(node.op))
        sites += [Site(node, graph.tensors, UNUSED) for node in unused]
    prepared.findings += _second_importer_only(sites, registry)
    return prepared


def _second_importer_only(sites: list[Site], registry: Registry) -> list[Finding]:
    """A scan is not told which of the two importers is called, so it names the ops that the usual one lacks."""
    groups = Groups()
    for node, _, _ in sites:
        handler = registry.handler(node.op, None)
        if handler and handler.source.path.endswith("tensorflow2_ops.py"):
            finding = partial(
                Finding,
                op=node.op,
                kind="unsupported",
                status="unchecked",
                nodes=(),
                message=SECOND_IMPORTER,
                source=handler.source,
            )
            groups.add(node.op, node, finding)
    return groups.findings()


def _body(model: Model, name: str) -> list[Site]:
    body = working_copy(model.functions[name])
    inline_calls(body, model.functions)
    if model.format != "graphdef":
        freeze(body)
    nodes = prune(body.nodes, body.outputs)
    tensors = with_constants(nodes, body)
    return [Site(node, tensors) for node in nodes]


def command(registry: Registry, model_format: str | None, request: Request) -> None:
    """The frontend is called from Python."""
