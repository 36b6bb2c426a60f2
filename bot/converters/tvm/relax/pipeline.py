"""The Relax importer simplifies nothing: every node reaches its handler, used or not."""

from functools import cache, partial

from bot.converters.tvm.relax import CONSTANT, FORMS, SHAPE, VARIABLE
from bot.converters.tvm.relax.doubts import open_questions
from bot.converters.tvm.relax.facts import Facts
from bot.converters.tvm.relax.forms import OMITTED, Results, as_shapeless, forms_of, in_forms
from bot.converters.tvm.relax.loss_report import with_losses
from bot.converters.tvm.relax.lost_shapes import LostShapes
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Tensor
from bot.core.grouping import Groups
from bot.core.prepared import Prepared, Request, Site
from bot.core.registry import Registry
from bot.core.text import code
from bot.inference.onnx import infer, refine, sparse_initializers

TAKES_SHAPES = False
_STRING = 8  # in TensorProto.DataType
_UNDECLARED = in_forms(UNKNOWN_TENSOR, frozenset(FORMS) - {SHAPE})


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    graph = model.graph
    opset = request.opset or model.opsets.get("", 1)
    importer = _Importer(model, registry, opset)
    importer.visit(graph)
    refusals = importer.refusals.findings()
    notes = []
    if request.inputs or request.outputs:
        notes.append("TVM imports the whole graph, so the inputs and outputs given were not used.")
    return Prepared(
        sites=importer.sites,
        opset=opset,
        inputs=tuple(name for name in graph.inputs if not graph.tensors[name].constant),
        outputs=graph.outputs,
        findings=refusals,
        notes=notes,
        refine=partial(refine, model, importer.scopes),
        folding_advice="Fold the model's constants before you import it, for instance with onnxsim.",
        review=partial(_review, model, importer, refusals),
    )


def _review(model: Model, importer: "_Importer", refusals: list[Finding], findings: list[Finding]) -> list[Finding]:
    findings = _first_refusals(refusals, findings)
    blocked = {node for finding in findings if finding.blocks for node in finding.nodes}
    findings = with_losses(findings, model, importer.sites, importer.lost_shapes.losses)
    return findings + open_questions(model, importer.sites, blocked)


def _first_refusals(refusals: list[Finding], findings: list[Finding]) -> list[Finding]:
    """A node that the importer refuses never meets the guards of its handler."""
    refused = {node for finding in refusals if finding.blocks for node in finding.nodes}
    return [finding for finding in findings if finding in refusals or not refused.issuperset(finding.nodes)]


class _Importer:
    """Visits the nodes as TVM does, and gives each tensor the forms in which TVM may hold it."""

    def __init__(self, model: Model, registry: Registry, opset: int) -> None:
        self.sites: list[Site] = []
        self.refusals = Groups()
        self.scopes = infer(model)
        self._main = model.graph
        self._sparse = sparse_initializers(model)
        self._registry = registry
        self._facts = Facts.from_lists(registry.facts)
        self._supports = cache(registry.supports)
        self._results = Results(registry, self._facts, opset)
        self.lost_shapes = LostShapes(self._facts, opset)

    def visit(self, graph: Graph) -> None:
        scope = self.scopes[graph]
        for name in graph.inputs:  # each dimension that the model's inputs leave open becomes a symbol
            as_declared = scope[name].shape is not None or self._facts.keeps_unknown_ranks
            declared = scope[name]._replace(settled=as_declared and graph is self._main)
            scope[name] = in_forms(declared, frozenset({VARIABLE}))
        for name, tensor in graph.tensors.items():
            if tensor.constant:
                scope[name] = in_forms(tensor, frozenset({CONSTANT}))
        scope[""] = OMITTED
        for node in graph.nodes:
            inputs = [_as_imported(scope.get(name)) for name in node.inputs]
            self.sites.append(Site(node, scope))
            if self._supports(node.op):
                self._check_attributes(node)
                if graph is self._main:
                    self._check_symbolic_shapes(node, inputs)
                self._check_types(node, graph)
            if node.op == "Constant" and all(scope[name].constant for name in node.outputs):
                continue  # it was entered with the initializers
            for body in node.bodies():
                self.visit(body)
            names = list(filter(None, node.outputs))
            outputs = list(self._results.outputs(node, inputs, [scope[name] for name in names]))
            scope.update(zip(names, outputs, strict=True))
            for name in filter(None, self.lost_shapes.visit(node, inputs, outputs)):
                scope[name] = as_shapeless(scope[name])

    def _check_attributes(self, node: Node) -> None:
        if self._facts.attribute_check is None:
            return
        for name, value in node.attrs.items():
            if value == [] or name == "sparse_value":
                finding = Finding(
                    op=node.op,
                    kind="constraint",
                    status="violated",
                    nodes=(),
                    message="an attribute must not be sparse or an empty list",
                    source=self._facts.attribute_check,
                    found=f"attribute {code(name)} is",
                    advice="Leave it out, or make it dense.",
                )
                self._refuse(node, finding)

    def _check_symbolic_shapes(self, node: Node, inputs: list[Tensor]) -> None:
        if self._facts.shape_check is None or node.op in self._registry.builtins or node.op in self._facts.shape_takers:
            return
        for name, tensor in zip(node.inputs, inputs, strict=True):
            forms = forms_of(tensor)
            if SHAPE in forms:
                finding = Finding(
                    op=node.op,
                    kind="constraint",
                    status="violated",
                    nodes=(),
                    message=f"its inputs must not be {SHAPE}",
                    source=self._facts.shape_check,
                    found=f"{code(name)} is one",
                    advice="Give the model's inputs fixed shapes and fold its constants, for instance with onnxsim.",
                )
                if len(forms) > 1:
                    finding = finding._replace(status="unchecked", found=f"{code(name)} may be one")
                self._refuse(node, finding)
                return

    def _check_types(self, node: Node, graph: Graph) -> None:
        reads_strings = any(graph.tensors.get(name, UNKNOWN_TENSOR).dtype == "string" for name in node.inputs)
        if reads_strings or (node.op == "Cast" and node.attrs.get("to") == _STRING):
            self._lacks(node, "tensors of strings", "Handle the strings outside the model.")
        if not self._sparse.isdisjoint(node.inputs):
            self._lacks(node, "sparse initializers", "Make the initializer dense.")

    def _lacks(self, node: Node, what: str, advice: str) -> None:
        message = f"TVM has no {what}"
        self._refuse(
            node, Finding(op=node.op, kind="constraint", status="violated", nodes=(), message=message, advice=advice)
        )

    def _refuse(self, node: Node, finding: Finding) -> None:
        self.refusals.add((node.op, finding.message, finding.status), node, lambda: finding)


def _as_imported(tensor: Tensor | None) -> Tensor:
    """A tensor that no earlier node has made may have any form but that of a symbolic shape."""
    if tensor is None or not tensor.traits:
        return _UNDECLARED
    return tensor


def command(registry: Registry, model_format: str | None, request: Request) -> None:
    """The frontend is called from Python."""
