"""Which constants keep their values in a stripped model. This knows ops, and no converter.

A *setting* is an operand or attribute that says how an op works (a shape, an axis, a threshold) and not what it works
on. A value stays if it is small and a setting is computed from it without the model's data. All else is a weight.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import filterfalse, islice

from bot.core.graph import UNKNOWN_TENSOR, FunctionRef, Graph, Model, Node, Tensor, reach
from bot.definitions import definition
from bot.models.tensorflow import argument_length
from bot.strip.settings import (
    INDEX_DTYPES,
    MAX_OTHER_VALUES,
    PLAIN_NUMBERS,
    SHAPE_ARITHMETIC,
    Setting,
    operand_setting,
)

MAX_POSITION = 8  # as high as the axes of a shape go
_CONDITION_ATTRIBUTES = ("cond", "cond_subgraph_index")  # of a While
_SHAPE_OPS = frozenset({"Shape", "ShapeN", "Size", "Rank", "VariableShape", "TFL_SHAPE", "TFL_RANK"})


def kept_constants(model: Model) -> set[tuple[str, Tensor]]:
    """The constants that keep their values, each with its tensor's name.

    A walk forwards from the model's inputs finds what depends on its data. A walk backwards from each setting then
    finds the constants that it is worked out from, and stops at those nodes and at all but shape arithmetic.
    """
    flow = _Flow(model)
    dynamic = reach(flow.data, lambda vertex: filterfalse(_reads_shape, flow.consumers.get(vertex, ())))

    def hides_values(vertex: Hashable) -> bool:
        if not isinstance(vertex, Node):
            return False
        return vertex in dynamic or bool(vertex.domain) or vertex.op not in SHAPE_ARITHMETIC

    sources_of = {
        setting: reach(operands, lambda vertex: filterfalse(hides_values, flow.sources.get(vertex, ())))
        for setting, operands in flow.settings.items()
    }
    kept = set()
    for graph in flow.graphs:
        for name, tensor in graph.tensors.items():
            uses = [setting for setting, sources in sources_of.items() if (graph, name) in sources]
            is_scalar_or_index = tensor.shape == () or tensor.dtype in INDEX_DTYPES
            if any(_fits(tensor, setting) for setting in uses) or (is_scalar_or_index and is_plain(tensor)):
                kept.add((name, tensor))
    return kept


def is_plain(tensor: Tensor) -> bool:
    return tensor.values is not None and len(tensor.values) == 1 and tensor.values[0] in PLAIN_NUMBERS


def _fits(tensor: Tensor, setting: Setting) -> bool:
    if tensor.values is None or tensor.dtype == "string":
        return False
    if setting is Setting.LIST:
        return tensor.dtype in INDEX_DTYPES or len(tensor.values) <= MAX_OTHER_VALUES
    if len(tensor.values) > 1:
        return False
    return setting is Setting.NUMBER or all(value in range(-MAX_POSITION, MAX_POSITION + 1) for value in tensor.values)


def _reads_shape(vertex: Hashable) -> bool:
    return isinstance(vertex, Node) and vertex.op in _SHAPE_OPS


class _Flow:
    """What is computed from what, through calls and bodies. A vertex is a Node, or a (Graph, tensor name) pair."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.consumers: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.settings: dict[Setting, list[Hashable]] = defaultdict(list)
        self.data: list[Hashable] = []
        self.graphs: list[Graph] = []
        for graph in (model.graph, *model.functions.values()):
            self._add_graph(graph, ())
        for graph in self.graphs:
            unbound = (name for name in graph.inputs if (graph, name) not in self.sources)
            self.data += ((graph, name) for name in unbound if not graph.tensors.get(name, UNKNOWN_TENSOR).constant)

    def _add_graph(self, graph: Graph, outer: tuple[tuple[Graph, set[str]], ...]) -> None:
        """`outer` has each enclosing graph, innermost first, with the names that it defines."""
        self.graphs.append(graph)
        own = {*graph.inputs, *(name for node in graph.nodes for name in node.outputs)}
        own.update(name for name, tensor in graph.tensors.items() if tensor.constant)
        scopes = ((graph, own), *outer)
        used = {*graph.outputs, *(name for node in graph.nodes for name in node.inputs)}
        for name in used - own:
            captured = next(((scope, name) for scope, names in outer if name in names), None)
            self._link(captured, (graph, name))
        for node in graph.nodes:
            self._add_node(graph, node)
            for body in node.bodies():
                self._add_graph(body, scopes)

    def _add_node(self, graph: Graph, node: Node) -> None:
        inputs: list[Hashable] = [(graph, name) for name in node.inputs]
        outputs: list[Hashable] = [(graph, name) for name in node.outputs]
        for setting, name in self._setting_operands(node):
            self.settings[setting].append((graph, name))
        if not inputs and not all(graph.tensors.get(name, UNKNOWN_TENSOR).constant for name in node.outputs):
            self.data += outputs  # a placeholder, a variable, an input pipeline
        functions = self._model.functions
        if called := functions.get(f"{node.domain}:{node.op}") or functions.get(node.op):
            self._bind(called, inputs, outputs, step=1)
            return
        bodies = [*node.bodies(), *(functions[ref.name] for ref in node.functions() if ref.name in functions)]
        for body in bodies:
            self._bind(body, inputs, outputs, step=-1)  # the op's own operands, such as a condition, come first
            returns_condition = (
                FunctionRef(body.name) in map(node.attrs.get, _CONDITION_ATTRIBUTES) or node.op == "Loop"
            )
            if returns_condition and body.outputs:
                self.settings[Setting.NUMBER].append((body, body.outputs[0]))
        if not bodies:
            for source in inputs:
                self._link(source, node)
            for output in outputs:
                self._link(node, output)

    def _bind(self, body: Graph, inputs: list[Hashable], outputs: list[Hashable], step: int) -> None:
        for source, name in zip(inputs[::step], body.inputs[::step], strict=False):
            self._link(source, (body, name))
        for name, output in zip(body.outputs[::step], outputs[::step], strict=False):
            self._link((body, name), output)

    def _link(self, source: Hashable, target: Hashable) -> None:
        self.sources[target].append(source)
        self.consumers[source].append(target)

    def _setting_operands(self, node: Node) -> Iterator[tuple[Setting, str]]:
        model, names = self._model, iter(node.inputs)
        op = definition(model.framework, node.op, model.opsets.get(node.domain), node.domain)
        if op is None:
            return
        for argument in op.inputs:
            setting = operand_setting(op, argument)
            for name in islice(names, argument_length(node, argument.count_attr)):
                if setting:
                    yield setting, name
