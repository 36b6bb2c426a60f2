"""What tf2onnx does to a TensorFlow Lite model before its handlers see it. docs/tflite.md lists the stages."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.converters.common.generic_pipeline import pruned
from bot.converters.tf2onnx.tflite.facts import Loader
from bot.converters.tf2onnx.tflite.loading import DEQUANTIZE, LoadedGraph, refused_tensors, stops_the_loader
from bot.core.errors import ModelError
from bot.core.findings import Finding
from bot.core.graph import Graph, Model, Node, Tensor, reach
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.core.text import code
from bot.passes.onnx_pruning import prune
from bot.passes.tensorflow_pruning import split_shape

UNCALLED = "it lies in a subgraph that the main one does not call, which tf2onnx converts and then leaves out"
OLD_REGISTRY = (
    "Not checked, since this registry file does not say: the TensorFlow handlers that TensorFlow Lite's ops are handed "
    "to. Print it again with this optriage."
)
FIRST_DEQUANTIZING_OPSET = 10  # below it, the handler works out a quantised constant itself
_INPUT_NAME = re.compile(r"[\w/.:-]+")  # its command line splits a fused op's name, such as `conv/Relu;conv/BiasAdd`
_RFFT_PATTERN = ("TFL_RFFT2D", "TFL_RESHAPE", "TFL_COMPLEX_ABS")


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    return _Conversion(model, registry, request).run()


class _Conversion:
    def __init__(self, model: Model, registry: Registry, request: Request) -> None:
        self._model, self._registry = model, registry
        self._loader = Loader.from_facts(registry.facts)
        self._opset = request.opset or registry.default_opset or 1
        self._request = request._replace(inputs=tuple(split_shape(name)[0] for name in request.inputs))
        self._prepared = pruned(model, self._request)
        for name in self._request.inputs:
            if not _INPUT_NAME.fullmatch(name):
                raise ModelError(f"tf2onnx's `--inputs` cannot take the name {code(name)}; begin at another tensor.")

    def run(self) -> Prepared:
        model, prepared = self._model, self._prepared
        main_nodes = [site.node for site in prepared.sites]
        used = {model.graph: main_nodes} | {graph: _used_nodes(graph) for graph in model.functions.values()}
        called = reach([model.graph], lambda graph: self._called_by(used[graph]))
        prepared.opset, prepared.sites = self._opset, []
        for graph, nodes in used.items():
            doubt = None if graph in called else UNCALLED
            prepared.sites += self._sites(graph, nodes, doubt)
            fatal = (node for node in graph.nodes if stops_the_loader(node, self._loader))
            prepared.sites += (Site(node, graph.tensors) for node in fatal)
        prepared.findings += refused_tensors(model, self._loader)
        prepared.cut_names_moved_end_only = True
        if prepared.findings or any(stops_the_loader(node, self._loader) for node in model.walk()):
            prepared.cut_points = set()
        prepared.review = self._review
        prepared.notes += self._notes()
        return prepared

    def _called_by(self, nodes: list[Node]) -> Iterator[Graph]:
        names = (name for node in nodes for (name,) in node.functions())
        return (self._model.functions[name] for name in names if name in self._model.functions)

    def _notes(self) -> Iterator[str]:
        if not self._loader.builtins:
            yield OLD_REGISTRY
        if len(self._model.signatures) > 1 or self._request.signature:
            yield "Of a TensorFlow Lite file, tf2onnx converts the first subgraph, whichever signature is asked for."

    def _sites(self, graph: Graph, nodes: list[Node], doubt: str | None) -> list[Site]:
        loaded = LoadedGraph(graph, [node for node in nodes if not stops_the_loader(node, self._loader)])
        consumers: dict[str, list[Node]] = defaultdict(list)
        for node in loaded.nodes:
            for name in node.inputs:
                consumers[name].append(node)
        tensors = {name: tensor._replace(settled=tensor.shape is not None) for name, tensor in loaded.tensors.items()}
        for node in loaded.nodes:
            for name in node.outputs:
                users = [self._tensorflow_op(user) for user in consumers[name]]
                if name in graph.outputs:
                    users.append("Identity")  # each output of a graph gets one of its own
                tensors[name] = self._result(node, tensors[name], [tensors[source] for source in node.inputs], users)
        if graph is self._model.graph:
            tensors |= {name: tensors[name]._replace(constant=False, values=None) for name in self._prepared.inputs}
        rewritten = self._rewritten_spectra(loaded.nodes, consumers)
        return [Site(node, tensors, doubt) for node in loaded.nodes if node not in rewritten]

    def _tensorflow_op(self, node: Node) -> str:
        handler = self._registry.handler(node.op, self._opset)
        if handler and handler.via:
            return handler.via
        return node.op

    def _result(self, node: Node, declared: Tensor, inputs: list[Tensor], users: list[str]) -> Tensor:
        """An output, as the handlers of the later nodes find it."""
        op = self._tensorflow_op(node)
        result = declared._replace(constant=False, traits=(("producer", op), ("consumers", tuple(users))))
        keeps_its_node = op == DEQUANTIZE and self._opset >= FIRST_DEQUANTIZING_OPSET
        if inputs and not keeps_its_node and all(tensor.constant is not False for tensor in inputs):
            result = result._replace(constant=None)  # tf2onnx folds a few ops
        if op in ("RFFT", "RFFT2D") and inputs and result.shape:  # their handlers stack the real and imaginary parts
            result = result._replace(dtype=inputs[0].dtype, shape=(2, *result.shape))
        return result

    def _rewritten_spectra(self, nodes: list[Node], consumers: dict[str, list[Node]]) -> set[Node]:
        """TensorFlow Lite writes the magnitude of a 1-D spectrum as three ops, of which tf2onnx makes two others."""
        if "tflite_rfft" not in self._loader.places:
            return set()

        def users(node: Node, op: str) -> list[Node]:
            return [user for name in node.outputs for user in consumers[name] if user.op == op]

        transform_op, reshape_op, magnitude_op = _RFFT_PATTERN
        rewritten: set[Node] = set()
        for transform in (node for node in nodes if node.op == transform_op):
            for reshape in users(transform, reshape_op):
                for magnitude in users(reshape, magnitude_op):
                    rewritten |= {transform, magnitude}
        if rewritten:
            self._prepared.notes.append(f"Not checked: the {code(transform_op)} that tf2onnx rewrites as an `RFFT`.")
        return rewritten

    def _review(self, findings: list[Finding]) -> list[Finding]:
        return [self._explain_handover(finding) for finding in findings]

    def _explain_handover(self, finding: Finding) -> Finding:
        """tf2onnx's log names the TensorFlow op, so the finding does too."""
        handlers = self._registry.handlers.get(finding.op, ())
        if finding.kind != "unsupported" or not handlers or not handlers[-1].via:
            return finding
        return finding._replace(message=f"no handler for {code(handlers[-1].via)}, which tf2onnx turns it into")


def _used_nodes(graph: Graph) -> list[Node]:
    return [site.node for site in prune([Site(node, graph.tensors) for node in graph.nodes], graph.outputs)]
