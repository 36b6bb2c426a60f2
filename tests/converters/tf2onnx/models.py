"""Graphs written by hand, and the release that the tests read."""

from functools import cache

from bot.analyzers.analysis import analyze
from bot.catalog.choice import Choice
from bot.core.graph import Graph, Model, Node, Tensor
from bot.core.prepared import Request
from bot.definitions import definition


@cache
def release(version="1.17.0"):
    return Choice(f"tf2onnx=={version}").registry("tensorflow")


def node(name, op, *inputs, outputs=1, controls=(), **attrs):
    signature = definition("tensorflow", op)
    defaults = {a.name: a.default for a in signature.attributes if not a.required} if signature else {}
    tensors = tuple(source if ":" in source else f"{source}:0" for source in inputs)
    return Node(name, op, tensors, tuple(f"{name}:{n}" for n in range(outputs)), defaults | attrs, controls=controls)


def fed(name, *shape, dtype="float32"):
    return node(name, "Placeholder", dtype=dtype, shape=shape)


def vector(name, *values, dtype="int32"):
    return node(name, "Const", dtype=dtype, value=Tensor(dtype, (len(values),), True, values))


def model(*nodes, model_format="graphdef", functions=()):
    fed_nodes = (n for n in nodes if n.op == "Placeholder" and n.outputs)
    tensors = {n.outputs[0]: Tensor(n.attrs.get("dtype"), n.attrs.get("shape"), False) for n in fed_nodes}
    graph = Graph("main", list(nodes), tensors=tensors)
    return Model("model", model_format, graph, {f.name: f for f in functions}, framework="tensorflow")


def report(graph, registry=None, **request):
    return analyze(graph, registry or release(), Request(**request))


def blockers(graph, registry=None, **request):
    return {finding.op: finding.kind for finding in report(graph, registry, **request).blockers}
