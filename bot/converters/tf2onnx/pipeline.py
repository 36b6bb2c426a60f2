"""What tf2onnx does to a model before its handlers see it. docs/tf2onnx.md lists the stages."""

import shlex
from collections.abc import Sequence
from functools import cache

from bot.converters.tf2onnx import input_shapes, loading, own_options
from bot.converters.tf2onnx.control_flow import (
    BRANCHES,
    WHILES,
    branch_sides,
    lower,
    refused_branches,
    results_at,
    rewrite_branches,
    rewrite_loops,
    taken_branch,
)
from bot.converters.tf2onnx.folding import fold, pass_constants_on
from bot.converters.tf2onnx.precision import precision_findings
from bot.converters.tf2onnx.recurrent import rewrite_bidirectional
from bot.converters.tf2onnx.review import (
    explain_call,
    explain_case,
    name_extra_opset,
    one_loop_problem,
    without_idle_upsamples,
)
from bot.converters.tf2onnx.rewriters import fused_findings, quantization_findings, rewrite_patterns
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.simplifying import bypass_bundles, simplify
from bot.converters.tf2onnx.stages import Stages
from bot.converters.tf2onnx.traits import note_traits
from bot.converters.tf2onnx.unpredicted import unpredicted
from bot.converters.tf2onnx.view import View
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, FunctionRef, Graph, Model, Node
from bot.core.grouping import doubted, merged
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.inference import NO_TENSORFLOW
from bot.inference.tensorflow import infer
from bot.passes.tensorflow_calls import callee
from bot.passes.tensorflow_freezing import VARIABLES, freeze, inline_calls, open_graph, working_copy
from bot.passes.tensorflow_pruning import (
    MAY_BE_UNWANTED,
    Pruner,
    marked_outputs,
    producer,
    resolve_names,
    split_shape,
)

TAKES_SHAPES = True  # in the names of its inputs
WHOLE_GRAPH = "(graph)"  # in place of an op
STILL_WRITES = "tf2onnx may log this and still write a file, but onnxruntime will not load it."
_SOURCES = {
    "graphdef": "--graphdef MODEL.pb",
    "metagraph": "--checkpoint MODEL.ckpt.meta",
    "saved_model": "--saved-model SAVED_MODEL_DIR",
    "tflite": "--tflite MODEL.tflite",
    "keras": "--keras MODEL.h5",
}


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    if model.framework == "tflite":
        from bot.converters.tf2onnx.tflite import pipeline

        prepared = pipeline.prepare(model, registry, request)
    else:
        prepared = _Conversion(model, registry, request).run()
    own_options.leave_to_other_handlers(prepared, request, registry)
    return prepared


def command(registry: Registry, model_format: str | None, request: Request) -> str:
    words = ["python -m tf2onnx.convert", _SOURCES.get(model_format or "", _SOURCES["saved_model"])]
    if model_format in ("graphdef", "metagraph"):
        request = request._replace(inputs=request.inputs or ("INPUT:0",), outputs=request.outputs or ("OUTPUT:0",))
    options = {
        "--signature_def": request.signature,
        "--inputs": ",".join(request.inputs),
        "--outputs": ",".join(request.outputs),
        "--opset": request.opset,
        **own_options.option_values(request),
        "--output": "model.onnx",
    }
    return " ".join(words + [f"{flag} {shlex.quote(str(value))}" for flag, value in options.items() if value])


class _Conversion:
    def __init__(self, model: Model, registry: Registry, request: Request) -> None:
        self.model, self.registry, self.request = model, registry, request
        self.stages = Stages.from_facts(registry.facts)
        self.opset = request.opset or registry.default_opset or 1
        self.prepared = Prepared([], self.opset, refine=cache(self._refine), review=self._review)
        self.bodies: dict[str, Scope] = {}
        self.lowered: dict[Node, set[int]] = {}  # with the positions of the results that are needed
        self.marked_outputs: tuple[str, ...] = ()  # where the outputs are inferred, those that are surely meant
        self.views: list[tuple[Scope, View]] = []
        self.uninlined: dict[str, tuple[loading.Obstacle, Graph]] = {}  # by op: why, and the first function

    def run(self) -> Prepared:
        prepared = self.prepared
        graph, names = open_graph(
            self.model,
            self.request,
            prepared.notes,
            default_signature=loading.first_signature(self.model),
            signature_option="--signature_def",
        )
        prepared.findings += map(self._unless_custom, loading.unregistered_ops(self.model, self.registry))
        if not self.request.outputs and self.model.format != "saved_model":
            self.marked_outputs = marked_outputs(graph.nodes, graph.outputs)
        cuts = self._select(graph, names)
        own_options.settle_defaults(graph, self.request)
        self._check_opset(graph)
        main = self._scope(graph, cuts)
        pending = [main]
        for scope in pending:
            pending += self._open_bodies(scope)
        refused = {finding.op for finding in prepared.findings if finding.status == "violated"}
        repeated: list[Finding] = []  # several scopes may have the same to say
        for scope in pending:
            rewrite_bidirectional(scope, self.bodies, self.stages)
            note_traits(scope, self.bodies, tables_loaded=self.model.format == "saved_model")
            prepared.findings += quantization_findings(scope, self.registry, self.stages, self.opset)
            prepared.findings += fused_findings(scope, self.registry)
            prepared.findings += refused_branches(scope, self.stages, self.model.functions, self.bodies)
            repeated += precision_findings(scope, self.bodies, self.stages, self.opset)
            repeated += unpredicted(scope, self.bodies)
            view = View(scope, self.opset)
            self.views.append((scope, view))
            nodes = (node for node in scope.nodes if node not in scope.rewritten and node.op not in refused)
            prepared.sites += (Site(node, view, scope.doubts.get(node)) for node in nodes)
        prepared.findings += merged(repeated)
        if not prepared.inputs and (inferred := loading.fed_placeholders(main.nodes)):
            prepared.inputs = inferred
            prepared.notes.append(f"Inferred inputs: {listing(map(code, inferred))}.")
        return prepared

    def _unless_custom(self, unregistered: Finding) -> Finding:
        if unregistered.op not in own_options.custom_ops(self.request):
            return unregistered
        return doubted(unregistered._replace(advice=None), "a library in `--load_op_libraries` may define it")

    def _check_opset(self, graph: Graph) -> None:
        highest = self.registry.max_opset or self.opset
        if self.opset > highest and (source := self.stages.places.get("known_opsets")):
            message, found = f"the opset must be at most {highest}", f"yours is {self.opset}"
            nodes, advice = tuple(map(producer, graph.outputs)), f"Convert with `--opset {highest}`."
            self.prepared.findings.append(
                Finding(
                    op=WHOLE_GRAPH,
                    kind="constraint",
                    status="violated",
                    nodes=nodes,
                    message=message,
                    source=source,
                    found=found,
                    advice=advice,
                )
            )
        elif self.opset > highest:
            self.prepared.notes.append(f"{self.registry.label} knows opsets only up to {highest}.")

    def _select(self, graph: Graph, names: dict[str, str]) -> tuple[str, ...]:
        """Flatten the graph and give it the requested outputs. Returns the requested inputs."""
        known = {name for node in graph.nodes for name in node.outputs}
        shaped = [*map(split_shape, self.request.inputs)]
        inputs = [names.get(name, name) for name, _ in shaped]
        outputs = [names.get(name, name) for name in self.request.outputs]
        aliases = {}
        if self.model.format == "saved_model":  # names may lie inside calls, which freezing inlines first
            aliases = self._inline(graph, optimized=True)
            known.update(name for node in graph.nodes for name in node.outputs)
            known.update(aliases)
        self.prepared.outputs = resolve_names(outputs, known, "--outputs") or graph.outputs
        self.prepared.inputs = resolve_names(inputs, known, "--inputs")
        cuts = tuple(aliases.get(name, name) for name in self.prepared.inputs)
        graph.outputs = tuple(aliases.get(name, name) for name in self.prepared.outputs)
        for cut, (_, shape) in zip(cuts, shaped, strict=True):
            self.prepared.findings += input_shapes.conflict(graph, cut, shape)
            input_shapes.override(graph, cut, shape)
        self.prepared.inputs = self.prepared.inputs or graph.inputs
        return cuts

    def _inline(self, graph: Graph, optimized: bool) -> dict[str, str]:
        def allowed(call: Node, function: Graph) -> bool:
            obstacle = loading.why_not_inlined(
                call, function, self.stages, frozen=self.model.format == "saved_model", optimized=optimized
            )
            if obstacle:
                self.uninlined.setdefault(call.op, (obstacle, function))
            return obstacle is None

        if self.model.functions:
            return inline_calls(graph, self.model.functions, allowed)
        return {}

    def _scope(self, graph: Graph, cuts: Sequence[str] = (), caller: Node | None = None) -> Scope:
        """Take one graph from loading to just before its handlers."""
        pruner = Pruner()
        graph.nodes = pruner.prune(graph.nodes, (*graph.outputs, *graph.control_outputs, *cuts), controls=True)
        size = len(graph.nodes)
        if caller:  # each result of a function counts as a node
            size += len(graph.outputs)
        optimized = size >= loading.MIN_OPTIMIZED_NODES or caller in self.lowered
        if self.model.format == "graphdef":
            self.prepared.findings += loading.unfrozen_variables(graph.nodes)
        aliases = self._inline(graph, optimized)
        cuts = [aliases.get(name, name) for name in cuts]
        if self.model.format != "graphdef":
            self.prepared.findings += loading.variable_writes(graph, self.stages)
        # A GraphDef that reads a variable through an input keeps its reading ops, which have no handlers.
        if self.model.format != "graphdef" or any(finding.op in VARIABLES for finding in self.prepared.findings):
            freeze(graph)
        if self.model.format == "saved_model":
            loading.load_tables(graph)
        if optimized and "constfold" in self.stages:
            bypass_bundles(graph.nodes, cuts)
        if optimized and "function" in self.stages and self.model.format != "saved_model":
            self.lowered |= lower(graph.nodes, (*graph.outputs, *cuts), self.model.functions)
        sides = branch_sides(graph.nodes)
        predicates = dict.fromkeys(predicate for predicate, _ in sides.values())
        nodes = graph.nodes = pruner.prune(graph.nodes, (*graph.outputs, *cuts, *predicates))
        unranked = []
        if "scalar_inputs" in self.stages and not caller:
            unranked = input_shapes.take_for_scalars(graph)
        scope = Scope(nodes, graph.outputs, infer(nodes, graph.tensors), pruner=pruner)
        scope.originals = [Node(node.name, node.op, node.inputs, node.outputs, attrs=node.attrs) for node in nodes]
        scope.rewritten.update(self.lowered.keys() & nodes)
        fold(scope, self.stages, optimized)
        loading.feed(scope, cuts)
        simplify(scope, self.stages, cuts, optimized)
        if unranked := [name for name in unranked if name in scope.consumers]:
            input_shapes.check_scalars(scope, unranked, self.stages.places["scalar_inputs"], self.prepared)
        self.prepared.findings += loading.unreadable_types(scope, self.registry, self.stages)
        if rewrite_branches(scope, self.stages, sides):
            scope.tensors |= infer(scope.nodes, scope.tensors)
            fold(scope, self.stages, optimized)
        rewrite_patterns(scope, self.stages, self.opset)
        rewrite_loops(scope, self.stages)
        pass_constants_on(scope)
        scope.prune()
        self.prepared.findings += loading.computed_defaults(scope, self.stages)
        return scope

    def _open_bodies(self, scope: Scope) -> list[Scope]:
        """The functions that this scope's nodes name, unless they are open already: each is converted once."""
        functions = self.model.functions
        opened = []
        if not functions:
            return []
        for node in scope.nodes:
            arguments = [scope.tensors.get(name, UNKNOWN_TENSOR) for name in node.inputs]
            if node.op in BRANCHES:
                arguments = arguments[1:]
            elif node.op not in WHILES and not callee(node, functions):
                arguments = []
            taken = taken_branch(scope, node)
            names = [reference.name for reference in node.functions()] or [node.op]  # a function can be called as an op
            if taken:
                names = [taken.name]
            for name in names:
                if name in functions and name not in self.bodies:
                    graph = working_copy(functions[name], arguments)
                    if node in self.lowered and node.attrs.get("cond") != FunctionRef(name):
                        graph.outputs = results_at(graph, self.lowered[node])
                    if taken:
                        loading.bind_constants(graph, arguments)
                    body = self.bodies[name] = self._scope(graph, caller=node)
                    body.opened_by, body.variables = (scope, node), loading.variable_arguments(functions[name])
                    opened.append(body)
        return opened

    def _refine(self) -> None:
        from bot.inference.tensorflow.library import output_shapes

        try:
            for scope, view in self.views:
                for name, better in infer(scope.originals, scope.tensors, output_shapes).items():
                    if not scope.tensors[name].settled:
                        scope.tensors[name] = scope.tensors[name]._replace(shape=better.shape, settled=better.settled)
                view.refresh()
        except ImportError:
            self.prepared.add_note(NO_TENSORFLOW, "no_tensorflow")

    def _doubt_side_results(self, findings: list[Finding]) -> list[Finding]:
        """What only the unmarked ones among inferred outputs need is not certain to be converted at all."""
        if not findings or self.marked_outputs in ((), self.prepared.outputs):
            return findings
        narrow = prepare(self.model, self.registry, self.request._replace(outputs=self.marked_outputs))
        needed = {site.node.name for site in narrow.sites}
        needed.update(name for finding in narrow.findings for name in finding.nodes)
        return [doubted(f, MAY_BE_UNWANTED) if needed.isdisjoint(f.nodes) else f for f in findings]

    def _review(self, findings: list[Finding]) -> list[Finding]:
        findings = without_idle_upsamples(findings, (scope for scope, _ in self.views), self.opset)
        findings = self._doubt_side_results(findings)
        kinds = {finding.kind for finding in findings if finding.blocks}
        if kinds and "constraint" not in kinds and not any(f.blocks for f in self.prepared.findings):
            self.prepared.notes.append(STILL_WRITES)
        explained = (explain_call(finding, self.uninlined) for finding in one_loop_problem(findings))
        return [name_extra_opset(explain_case(finding), self.registry) for finding in explained]
