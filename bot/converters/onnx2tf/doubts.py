"""Constructs on which a scan cannot tell what onnx2tf will do. Each gives an unchecked finding."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from bot.converters.onnx2tf.folding import operand, tensor
from bot.converters.onnx2tf.layout import TF_CONVERTER
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Graph, Tensor
from bot.core.grouping import Groups
from bot.core.prepared import Site
from bot.core.registry import Registry
from bot.core.text import code
from bot.passes.onnx_pruning import captures

# Uncommon ops on which tf_converter crashed in every model of the conformance suite and the corpus, in two or more.
_CRASH_PRONE = frozenset(
    {"ConcatFromSequence", "ConvInteger", "GRU", "QLinearConv", "RNN", "RandomNormalLike", "ReduceSumSquare"}
    | {"SequenceErase", "SequenceInsert"}
)


def constant_branches(graph: Graph, scope: Mapping[str, Tensor]) -> list[Finding]:
    """onnxsim merges equal constants, and can miss that a branch of an `If` which it removes reads one of them."""
    branchings = [node for node in graph.nodes if node.op == "If" and node.inputs]
    if not branchings:
        return []
    stored = {name: tensor for name, tensor in graph.tensors.items() if tensor.constant and tensor.values is not None}
    copies = Counter(stored.values())
    groups = Groups()
    for node in branchings:
        read = {name for body in node.bodies() for name in captures(body)}
        twins = sorted(name for name in read & stored.keys() if copies[stored[name]] > 1)
        if twins and scope.get(node.inputs[0], UNKNOWN_TENSOR).constant is not False:
            finding = Finding(
                op="If",
                kind="constraint",
                status="unchecked",
                nodes=(),
                message="onnxsim may fail to remove it, and then simplifies nothing",
                found=f"a branch reads {code(twins[0])}, which equals another constant",
            )
            groups.add("If", node, finding._replace)
    return groups.findings()


def unfollowed(sites: list[Site], registry: Registry, findings: list[Finding]) -> list[Finding]:
    """Nodes whose handler goes on where its conditions cannot be followed, unless they have a finding already."""
    reported = {name for finding in findings for name in finding.nodes}
    groups = Groups()
    for site in sites:
        op = site.node.op
        if site.node.name not in reported and (message := _open_question(site, registry)):
            describe = partial(Finding, op=op, kind="constraint", status="unchecked", nodes=(), message=message)
            groups.add((op, message), site.node, describe)
    return groups.findings()


def _open_question(site: Site, registry: Registry) -> str | None:
    op = site.node.op
    if registry.backend != TF_CONVERTER:
        return None
    if op in _CRASH_PRONE:
        return "its handler has been seen to crash inside TensorFlow, on no condition that the source states"
    if op == "Reshape" and operand(site, 1).constant is False and _open_lengths(site) > 1:
        return "a computed shape with several dynamic lengths can fail inside TensorFlow"
    return None


def _open_lengths(site: Site) -> int:
    """How many lengths of the node's results are dynamic."""
    return sum((tensor(site, name).shape or ()).count(None) for name in site.node.outputs)
