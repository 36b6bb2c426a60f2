"""What onnx2tf does to a model before it looks for handlers. docs/onnx2tf.md lists the stages."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial

from bot.converters.onnx2tf import channels, control_flow, cuts, doubts, flatbuffer, folding, onnxsim, records
from bot.converters.onnx2tf.facts import backend_option, facts_of
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT
from bot.converters.onnx2tf.onnxsim_check import limits_of
from bot.converters.onnx2tf.own_options import option_words, with_fixed_inputs
from bot.converters.onnx2tf.review import review
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.inference.onnx import Scopes, infer, refine, sparse_initializers
from bot.passes.onnx_pruning import in_order, prune
from bot.passes.tensorflow_pruning import resolve_names

TAKES_SHAPES = False


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    model = with_fixed_inputs(model, request)
    run = _Run(model, registry, request)
    prepared = run.prepare()

    def infer_further() -> None:
        # Better shapes can change what is folded, so every stage runs again.
        run.refined = True
        prepared.sites[:] = run.prepare().sites

    prepared.refine = infer_further
    prepared.cut_names_moved_end_only = True  # each of the two options makes onnx2tf rebuild the graph
    if registry.backend == FLATBUFFER_DIRECT:
        prepared.variants = partial(records.variants, prepared.sites, model.graph, registry)
    prepared.review = partial(review, model=model, registry=registry, prepared=prepared, objections=run.objections)
    return prepared


def command(registry: Registry, model_format: str | None, request: Request) -> str | None:
    words = ["onnx2tf", "-i", "model.onnx", *backend_option(registry), *option_words(request)]
    if request.inputs:
        words += ["--input_names_to_interrupt_model_conversion", *cuts.as_named(request.inputs, registry)]
    if request.outputs:
        words += ["--output_names_to_interrupt_model_conversion", *cuts.as_named(request.outputs, registry)]
    return shlex.join(words)


class _Run:
    """The stages in onnx2tf's order: onnxsim, pruning, the backend's own folding, the cut, and then the bodies."""

    def __init__(self, model: Model, registry: Registry, request: Request) -> None:
        self.model = model
        self.registry = registry
        self.request = request
        self.scopes: Scopes = {}
        self.refined = False
        self.objections: dict[str, str] = {}  # by node, why an If or a Loop is refused as a whole
        self._facts = facts_of(registry)
        self._direct = registry.backend == FLATBUFFER_DIRECT
        self._simplified = "onnxsim" in self._facts.stages
        self._notes: list[str] = []
        if request.opset not in (None, model.opsets.get("")):
            self._notes.append("onnx2tf keeps the model's own opset, so the one given was not used.")

    def prepare(self) -> Prepared:
        graph = self.model.graph
        sites = self._after_onnxsim()
        scope = self.scopes[graph]
        own_inputs = tuple(name for name in graph.inputs if not graph.tensors.get(name, UNKNOWN_TENSOR).constant)
        inputs = resolve_names(self.request.inputs, scope, "--inputs") or own_inputs
        outputs = resolve_names(self.request.outputs, scope, "--outputs") or graph.outputs
        if "prune" in self._facts.stages:
            sites = prune(sites, [*graph.outputs, *outputs])
        if self._direct:
            sites = folding.fold(sites, self._facts.folded_ops)
        findings = []
        if self._simplified:
            findings += doubts.constant_branches(graph, scope)
        if self.request.inputs or self.request.outputs:
            findings += cuts.obstacles(sites, graph, self.request, self.registry)
            sites = self._cut(sites, inputs, outputs)
        if self._direct:
            flatbuffer.forget_captured_constants(sites, self.registry)
            sites = list(flatbuffer.expand_pseudo_ops(sites, self.registry))
        findings += flatbuffer.refused_dtypes(sites, self.registry) + flatbuffer.refused_constants(sites, self.registry)
        sites = list(self._with_bodies(sites))
        if self._direct:
            sites = flatbuffer.as_dispatched(sites, graph, self.model.opsets.get("", 1))
        else:
            channels.move_channels(sites, inputs)
            folding.mark_fed(sites)
        opset = self.model.opsets.get("")
        return Prepared(sites, opset, inputs=inputs, outputs=outputs, findings=findings, notes=self._notes)

    def _after_onnxsim(self) -> list[Site]:
        self.scopes = infer(self.model, folded=True)
        if self.refined:
            refine(self.model, self.scopes, folded=True)
        self._forget_unread_constants()
        if not self._simplified:
            return self._unchanged(self.model.graph, None)
        try:
            return onnxsim.simplify(self.model, self.scopes, self.registry.version)
        except onnxsim.OnnxsimError as error:
            self._simplified = False
            self._notes.append(f"onnxsim will not simplify this model: {error}.")
            return self._after_onnxsim()

    def _forget_unread_constants(self) -> None:
        """A Constant that does not become an initializer stays a node, and a sparse initializer is dropped."""
        main = self.model.graph
        forms: tuple[str, ...] = ("value",)
        if self._simplified:
            forms = limits_of(self.registry.version).constants
        graphs = list(self.scopes)
        if self._direct:  # it reads the constants of a body itself
            graphs = [main]
        for graph in graphs:
            for node in graph.nodes:
                if node.op == "Constant" and node.attrs.keys().isdisjoint(forms):
                    for name in node.outputs:
                        folding.update(Site(node, self.scopes[graph]), name, constant=False)
        if self._direct:
            self.scopes[main].update(dict.fromkeys(sparse_initializers(self.model), flatbuffer.UNDEFINED))

    def _unchanged(self, graph: Graph, doubt: str | None) -> list[Site]:
        return [Site(node, self.scopes[graph], doubt) for node in in_order(graph.nodes)]

    def _cut(self, sites: list[Site], inputs: tuple[str, ...], outputs: tuple[str, ...]) -> list[Site]:
        kept = prune(sites, outputs, inputs)
        if not cuts.is_late(self.registry):
            return kept
        # The whole model is lowered first. What lies outside the cut can only be dropped if it became a placeholder.
        inside = {site.node for site in kept}
        return [site for site in sites if site.node in inside or site.node.op in self._facts.no_placeholder_ops]

    def _with_bodies(self, sites: list[Site]) -> Iterator[Site]:
        """Each site, and those in its bodies unless the converter refuses it as a whole."""
        for site in sites:
            yield site
            bodies = {body: self._body(body, site) for body in site.node.bodies()}
            if self._direct and site.node.op in control_flow.OPS and self.registry.handler(site.node.op):
                if self._is_refused_whole(site, bodies):
                    continue
                bodies = {
                    body: flatbuffer.fold_body(site, body, found, self.registry) for body, found in bodies.items()
                }
            for inner in bodies.values():
                yield from self._with_bodies(inner)

    def _is_refused_whole(self, site: Site, bodies: dict[Graph, list[Site]]) -> bool:
        """The answer is also left on the node's first output, where its guard looks for it."""
        if not any(site.node.outputs) or not control_flow.is_described(self.registry, site.node.op):
            return False
        objection = control_flow.objection(site, bodies, self.registry)
        folding.update(site, next(filter(None, site.node.outputs)), traits=(("form", not objection),))
        if objection:
            self.objections[site.node.name] = objection
        return bool(objection)

    def _body(self, body: Graph, owner: Site) -> list[Site]:
        if self._simplified:
            return onnxsim.simplify_body(body, self.scopes, owner.doubt)
        return self._unchanged(body, owner.doubt)
