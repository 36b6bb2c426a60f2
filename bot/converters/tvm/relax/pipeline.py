"""The Relax importer simplifies nothing: every node reaches its handler, used or not."""

from functools import cache, partial

from bot.converters.tvm.relax import CONSTANT, FORMS, SHAPE, VARIABLE
from bot.converters.tvm.relax.doubts import open_questions
from bot.converters.tvm.relax.forms import OMITTED, Results, forms_of, held
from bot.core.findings import Finding, Status
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Tensor
from bot.core.grouping import Groups
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Location, Registry
from bot.core.text import code
from bot.inference.onnx import infer, refine, sparse_initializers

TAKES_SHAPES = False
_STRING = 8  # in TensorProto.DataType
_UNDECLARED = held(UNKNOWN_TENSOR, frozenset(FORMS) - {SHAPE})


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    graph = model.graph
    opset = request.opset or model.opsets.get("", 1)
    importer = _Importer(model, registry, opset)
    importer.visit(graph)
    refusals = importer.refusals.findings()
    return Prepared(
        importer.sites,
        opset,
        tuple(name for name in graph.inputs if not graph.tensors[name].constant),
        graph.outputs,
        refusals,
        notes=["TVM imports the whole graph, so the inputs and outputs given were not used."]
        if request.inputs or request.outputs
        else [],
        refine=partial(refine, model, importer.scopes),
        folding_advice="Fold the model's constants before you import it, for instance with onnxsim.",
        review=partial(_review, model, importer.sites, refusals),
    )


def _review(model: Model, sites: list[Site], refusals: list[Finding], findings: list[Finding]) -> list[Finding]:
    findings = _first_refusals(refusals, findings)
    blocked = {node for finding in findings if finding.blocks for node in finding.nodes}
    return findings + open_questions(model, sites, blocked)


def _first_refusals(refusals: list[Finding], findings: list[Finding]) -> list[Finding]:
    """A node that the importer refuses never meets the guards of its handler."""
    refused = {node for finding in refusals if finding.blocks for node in finding.nodes}
    return [finding for finding in findings if finding in refusals or not refused.issuperset(finding.nodes)]


class _Importer:
    def __init__(self, model: Model, registry: Registry, opset: int) -> None:
        self.sites: list[Site] = []
        self.refusals = Groups()
        self.scopes = infer(model)
        self._main = model.graph
        self._sparse = sparse_initializers(model)
        self._registry = registry
        self._supports = cache(registry.supports)
        self._results = Results(registry, opset)

    def visit(self, graph: Graph) -> None:
        scope = self.scopes[graph]
        for name in graph.inputs:  # each dimension that the model's inputs leave open becomes a symbol
            as_declared = scope[name].shape is not None or "keeps unknown ranks" in self._registry.facts
            scope[name] = held(scope[name]._replace(settled=as_declared and graph is self._main), frozenset({VARIABLE}))
        scope.update({name: held(t, frozenset({CONSTANT})) for name, t in graph.tensors.items() if t.constant})
        scope[""] = OMITTED
        for node in graph.nodes:
            inputs = [tensor if (tensor := scope.get(name)) and tensor.traits else _UNDECLARED for name in node.inputs]
            self.sites.append(Site(node, scope))
            if self._supports(node.op):
                self._check(node, inputs, graph)
            if node.op == "Constant" and all(scope[name].constant for name in node.outputs):
                continue  # held with the initializers
            for body in node.bodies():
                self.visit(body)
            names = list(filter(None, node.outputs))
            scope.update(zip(names, self._results.outputs(node, inputs, [scope[name] for name in names]), strict=True))

    def _check(self, node: Node, inputs: list[Tensor], graph: Graph) -> None:
        """What the importer refuses before it calls the handler."""
        for name, value in node.attrs.items():
            if value == [] or name == "sparse_value":
                message, found = "an attribute must not be sparse or an empty list", f"attribute {code(name)} is"
                self._refuse("refuses attributes", node, message, found, "Leave it out, or make it dense.")
        checks_shapes = graph is self._main and node.op not in self._registry.builtins
        for name, tensor in zip(node.inputs, inputs, strict=True):
            forms = forms_of(tensor)
            if checks_shapes and SHAPE in forms and node.op not in self._registry.facts.get("take shapes", ()):
                self._refuse(
                    "refuses shapes",
                    node,
                    f"its inputs must not be {SHAPE}",
                    f"{code(name)} {'is' if len(forms) == 1 else 'may be'} one",
                    "Give the model's inputs fixed shapes and fold its constants, for instance with onnxsim.",
                    "violated" if len(forms) == 1 else "unchecked",
                )
                break
        if any(graph.tensors.get(name, UNKNOWN_TENSOR).dtype == "string" for name in node.inputs) or (
            node.op == "Cast" and node.attrs.get("to") == _STRING
        ):
            self._lacks(node, "tensors of strings", "Handle the strings outside the model.")
        if not self._sparse.isdisjoint(node.inputs):
            self._lacks(node, "sparse initializers", "Make the initializer dense.")

    def _lacks(self, node: Node, what: str, advice: str) -> None:
        finding = Finding(node.op, "constraint", "violated", (), f"TVM has no {what}", advice=advice)
        self.refusals.add((node.op, what), node, lambda: finding)

    def _refuse(
        self, check: str, node: Node, message: str, found: str, advice: str, status: Status = "violated"
    ) -> None:
        """Reports one of the importer's checks, if this release has it."""
        match self._registry.facts.get(check):
            case [path, line] if line.isdecimal():
                finding = Finding(node.op, "constraint", status, (), message, Location(path, int(line)), found, advice)
                self.refusals.add((node.op, check, status), node, lambda: finding)


def command(registry: Registry, model_format: str | None, request: Request) -> None:
    """The frontend is called from Python."""
