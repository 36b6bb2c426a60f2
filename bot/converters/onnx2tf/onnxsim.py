"""What onnxsim, which onnx2tf runs first, does to a model, as far as that can change a verdict."""

from __future__ import annotations

from collections import Counter
from itertools import chain

from bot.converters.onnx2tf import folding, onnxsim_rewrites
from bot.converters.onnx2tf.folding import as_identity, operand, tensor
from bot.converters.onnx2tf.lengths import OpenLengths
from bot.converters.onnx2tf.onnxsim_check import EXPERIMENTAL, OFFICIAL_DOMAINS, rejection
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node
from bot.core.prepared import Site
from bot.core.text import code
from bot.definitions import kernels
from bot.inference.onnx import Scopes
from bot.inference.onnx.propagation import taken_branch
from bot.passes.onnx_pruning import captures, prune, reads

_NEVER_FOLDED = EXPERIMENTAL | {
    *("RandomUniform", "RandomNormal", "RandomUniformLike", "RandomNormalLike", "Multinomial"),
    *("QuantizeLinear", "DequantizeLinear", "Constant", "If", "Loop", "Scan", "SequenceMap"),
}
# What it cannot pass to onnxruntime, or get back, as a NumPy array.
_NO_ARRAYS = ("sequence", "map", "bfloat16", "float8", "float4", "int4", "uint4", "int2", "uint2")
# onnxruntime expands these, and then needs a kernel for the op inside.
_RUN_AS = {"HardSwish": "HardSigmoid", "Mish": "Softplus"}
_MONOTONE = ("Log", "Exp", "Sqrt", "Softmax", "LogSoftmax")


class OnnxsimError(Exception):
    """Why onnxsim gives up, in which case it changes nothing and onnx2tf goes on."""


def simplify(model: Model, scopes: Scopes, version: str | None) -> list[Site]:
    if reason := rejection(model, version):
        raise OnnxsimError(reason)
    simplifier = _Simplifier(model.graph, scopes, model.opsets.get("", 1))
    sites = simplifier.run(model.graph, None)
    if simplifier.fatal:
        for site in prune(sites, model.graph.outputs):
            if not site.doubt and site.node in simplifier.fatal:
                raise OnnxsimError(simplifier.fatal[site.node])
    return sites


def simplify_body(body: Graph, scopes: Scopes, doubt: str | None) -> list[Site]:
    """In a body nothing is folded, and the rewrites do not see the constants of the graphs around it."""
    return _Simplifier(body, scopes, None).run(body, doubt)


class _Simplifier:
    """onnxsim repeats its passes until nothing changes. One pass in order of execution comes to the same.

    Each node is rewritten, then folded if its inputs are constants by now. What is left of it is added to `sites`.
    """

    def __init__(self, graph: Graph, scopes: Scopes, folding_opset: int | None) -> None:
        self.scopes = scopes
        self.sites: list[Site] = []
        self.fatal: dict[Node, str] = {}  # nodes that make onnxsim fail if an output needs them
        self._opset = folding_opset
        self._captured: set[str] = set()
        if not folding_opset:  # it is a body
            self._captured = captures(graph)
        self._boundary = {*graph.inputs, *graph.outputs}
        self._producers: dict[str, int] = {}  # by tensor, a position in `sites`
        self._uses: Counter[str] = Counter()
        self._lengths = OpenLengths(graph.inputs)
        self._stuck: dict[str, str] = {}  # tensors that it fails to fold, and the op at fault

    def run(self, graph: Graph, doubt: str | None) -> list[Site]:
        self._uses.update(graph.outputs)
        self._uses.update(chain.from_iterable(map(reads, graph.nodes)))
        for node in graph.nodes:
            site = Site(node, self.scopes[graph], doubt)
            if node.op == "Constant" and all(tensor(site, name).constant for name in node.outputs):
                continue
            if node.op == "If" and operand(site, 0).constant is not False and self._captured.isdisjoint(node.inputs):
                self._inline(site)
            else:
                self._visit(site)
        return self.sites

    def _inline(self, site: Site) -> None:
        """Replace an If by the branch that its constant condition takes, or by both if that is not known."""
        condition, doubt = operand(site, 0), site.doubt
        branches = list(site.node.bodies())
        if condition.constant and condition.values:
            taken = taken_branch(site.node, condition.values[0])
            branches = [branch for branch in branches if branch is taken]
        else:
            doubt = doubt or "it is in a branch that may never be taken"
        for branch in branches:
            self.run(branch, doubt)
            for node in branch.nodes:
                if node.domain:
                    self.fatal[node] = f"it loses the domain of {code(node.op)} when it removes a constant `If`"
        self._link_results(site, branches)

    def _link_results(self, site: Site, branches: list[Graph]) -> None:
        """An Identity leads from each result of the inlined branches to the If's output."""
        for name, *sources in zip(site.node.outputs, *(branch.outputs for branch in branches), strict=False):
            results = [self.scopes[b].get(source, UNKNOWN_TENSOR) for b, source in zip(branches, sources, strict=True)]
            for source, result in zip(sources, results, strict=True):
                folding.update(site, source, **result._asdict())
            if len(results) == 1:
                folding.update(site, name, **results[0]._asdict())
            elif any(result.constant is not False for result in results):
                folding.update(site, name, constant=None)
            link = Node(site.node.name, "Identity", tuple(sources[:1]), (name,), controls=tuple(sources[1:]))
            self._lengths.visit(site._replace(node=link))
            self.sites.extend(folding.unless_folded(site._replace(node=link)))

    def _visit(self, site: Site) -> None:
        if not site.node.domain:
            site = self._rewritten(site)
        node = site.node
        if node.op == "Shape" or (node.op in ("Gather", "Slice") and self._producer(site, "Shape")):
            folding.mark(site, self._is_static(site))
        if self._opset:
            self._fold(site, self._opset)
        self._lengths.visit(site)
        for left in folding.unless_folded(site):
            if node.op == "Identity" and node.inputs[:1] and node.inputs[0] in self._producers:
                position = self._producers[node.inputs[0]]
                self._uses[node.inputs[0]] += self._uses[node.outputs[0]] - 1
            else:
                position = len(self.sites)
            for name in node.outputs:
                self._producers[name] = position
            self.sites.append(left)

    def _fold(self, site: Site, opset: int) -> None:
        """A node that it fails to fold is moved to the end, behind any node that reads it, which is then fatal."""
        node, stuck = site.node, self._stuck
        foldable = node.domain in OFFICIAL_DOMAINS and node.op not in _NEVER_FOLDED
        if stuck and (cause := next((stuck[name] for name in reads(node) if name in stuck), None)):
            if foldable and all(name in stuck or tensor(site, name).constant for name in filter(None, node.inputs)):
                stuck.update({name: cause for name in node.outputs if not tensor(site, name).constant})
            else:
                self.fatal[node] = f"it fails to fold {code(cause)}"
        elif foldable and (constant := folding.has_constant_inputs(site)) is not False:
            if not constant or _can_run(site, opset):
                folding.mark(site, constant)
            else:
                stuck.update(dict.fromkeys(node.outputs, node.op))

    def _is_static(self, site: Site) -> bool | None:
        """Whether a Shape, or one index or slice of one, reads only dimensions that are fixed."""
        if site.node.op != "Shape":
            bounds = {operand(site, index).constant for index in range(1, len(site.node.inputs))}
            takes_several = site.node.op == "Gather" and len(operand(site, 1).values or ()) > 1
            if False in bounds or takes_several:
                return False
        if tensor(site, site.node.outputs[0]).values is not None:
            return True
        shape: Site | None = site
        if site.node.op != "Shape":
            shape = self._producer(site, "Shape")
        if shape and self._lengths.settled.issuperset(shape.node.inputs):
            return False
        return None

    def _producer(self, site: Site, *ops: str, index: int = 0) -> Site | None:
        """The node that makes one of the site's inputs, if it is one of these ops."""
        inputs = site.node.inputs
        if index >= len(inputs) or inputs[index] not in self._producers:
            return None
        producer = self.sites[self._producers[inputs[index]]]
        if producer.node.op not in ops:
            return None
        return producer

    def _rewritten(self, site: Site) -> Site:
        if site.node.op == "Concat":
            site = onnxsim_rewrites.without_empty_parts(site)
        node = site.node
        kept = onnxsim_rewrites.passed_on(site)
        if kept is not None and not self._boundary.issuperset((node.inputs[kept], *node.outputs)):
            return as_identity(site, kept)
        if node.op == "BatchNormalization" and self._joins_convolution(site):
            return as_identity(site)
        if node.op == "ArgMax" and "axis" in node.attrs and (before := self._sole_producer(site, *_MONOTONE)):
            self._remove(before)
        elif node.op in ("Conv", "MaxPool", "AveragePool") and (pad := self._sole_producer(site, "Pad")):
            if padded := onnxsim_rewrites.with_padding(site, pad):
                self._remove(pad)
                return padded
        elif node.op == "Reshape" and (concat := self._producer(site, "Concat", index=1)):
            return onnxsim_rewrites.with_constant_shape(site, concat)
        elif node.op == "Slice" and (before := self._producer(site, "Slice")):
            return onnxsim_rewrites.joined_slices(before, site)
        return site

    def _sole_producer(self, site: Site, *ops: str) -> Site | None:
        producer = self._producer(site, *ops)
        if producer and self._uses[producer.node.outputs[0]] == 1:
            return producer
        return None

    def _remove(self, site: Site) -> None:
        self.sites[self._producers[site.node.outputs[0]]] = as_identity(site)

    def _joins_convolution(self, site: Site) -> bool:
        return bool(self._sole_producer(site, "Conv")) and all(operand(site, i).constant for i in range(1, 5))


def _can_run(site: Site, opset: int) -> bool:
    node = site.node
    if node.op in ("Identity", "Shape"):  # these go before anything is run
        return True
    dtypes = tuple(tensor(site, name).dtype for name in (*node.inputs, *node.outputs))
    if "optional" in dtypes and opset < 18:  # it comes back as a tensor, which only later opsets take in its place
        return False
    if any(dtype and dtype.startswith(_NO_ARRAYS) for dtype in dtypes):
        return False
    return bool(node.domain) or not kernels.refusal(_RUN_AS.get(node.op, node.op), opset, dtypes[: len(node.inputs)])
