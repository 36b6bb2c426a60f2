"""The order of an ONNX graph's nodes, and which of them its outputs need."""

from collections.abc import Iterable

from bot.core.graph import Graph, Node
from bot.core.prepared import Site


def prune(sites: list[Site], outputs: Iterable[str], inputs: Iterable[str] = ()) -> list[Site]:
    """The sites between `inputs` and `outputs`. One that only doubtful sites need is in doubt too."""
    needed: dict[str, str | None] = dict.fromkeys(outputs)  # each with the doubt that all its readers are in
    given, kept = set(inputs), []
    for site in reversed(sites):
        doubts = [needed.pop(name) for name in site.node.outputs if name in needed and name not in given]
        if not doubts:
            continue
        if not site.doubt and None not in doubts:
            site = site._replace(doubt=doubts[0])
        kept.append(site)
        for name in reads(site.node):
            if site.doubt:
                needed.setdefault(name, site.doubt)
            else:
                needed[name] = None
    return kept[::-1]


def in_order(nodes: list[Node]) -> list[Node]:
    """The nodes, each after those that it reads. Nodes that are in order already stay so."""
    if _is_in_order(nodes):
        return list(nodes)
    producers = {name: node for node in nodes for name in node.outputs}
    ordered, seen, pending = [], set(), [(node, False) for node in reversed(nodes)]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending.extend((producers[name], False) for name in reads(node) if name in producers)
    return ordered


def _is_in_order(nodes: list[Node]) -> bool:
    made_later: set[str] = set()
    for node in reversed(nodes):
        if not made_later.isdisjoint(reads(node)):
            return False
        made_later.update(node.outputs)
    return True


def reads(node: Node) -> Iterable[str]:
    """The node's inputs, and the tensors that its bodies take from around it."""
    names = node.inputs + node.controls
    if "" in names:
        names = tuple(filter(None, names))
    if node.attrs:
        for body in node.bodies():
            names += tuple(captures(body))
    return names


def captures(body: Graph) -> set[str]:
    own = {*body.inputs, *(name for node in body.nodes for name in node.outputs)}
    own.update(name for name, declared in body.tensors.items() if declared.constant)
    return {*body.outputs, *(name for node in body.nodes for name in reads(node))} - own
