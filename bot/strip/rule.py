"""The one rule for what keeps its value in a stripped model. It knows ops, and no converter.

A *setting* is an operand or attribute that says how an op works (a shape, an axis, a threshold) and not what it works
on. A value stays if it is small and a setting is computed from it without the model's data. All else is a weight.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import filterfalse, islice
from typing import Any

from bot.definitions import definition
from bot.definitions.types import Argument, OpDefinition
from bot.models.graph import UNKNOWN_TENSOR, FunctionRef, Graph, Model, Node, Tensor, reach
from bot.models.limits import MAX_VALUES
from bot.models.tensorflow import argument_length

INDEX_DTYPES = frozenset({"int32", "int64", "bool"})
MAX_OTHER_VALUES = 8  # the scales or the region of an image
PLAIN_NUMBERS = (-1, 0, 0.5, 1, 2, 3)  # they tell nothing, and patterns such as x * 0.5 are matched by them

# An operand that takes only indices or booleans is a setting, unless it has one of these names.
_DATA_NAME = re.compile(r"[abcxy]|inputs?|bias|.*values|.*zero_points?", re.IGNORECASE)
# Settings whose types do not show it.
_SETTING_NAME = re.compile(
    r"cond|scales|roi|start|stop|limit|delta|depth|ratio|(clip_value_)?(min|max)|(constant|padding|on|off)_values?"
    r"|(iou|score|overlap)_threshold|soft_nms_sigma|activation_(alpha|beta)"
    r"|strides|pads|dilations|kernel_shape|ksize|perm|axes|explicit_paddings|fused_ops|frame_name|equation"
)
_SETTING_OPERANDS = {("Pow", "y"), ("OneHot", "values"), ("ConstantOfShape", "input")}
# Settings when there is one for the whole tensor; one for each channel is a row of weights.
_QUANTIZATION_NAME = re.compile(r"[abwxyc]_(scale|zero_point)|input_(min|max)", re.IGNORECASE)
_VOCABULARIES = ("TfIdfVectorizer", "StringNormalizer")
_SHAPE_OPS = frozenset({"Shape", "ShapeN", "Size", "Rank", "VariableShape"})
_WORD = re.compile(r"([A-Za-z_]\w{0,31})?", re.ASCII)


def kept_constants(model: Model) -> set[tuple[str, Tensor]]:
    """The constants that keep their values, each with its tensor's name."""
    flow = _Flow(model)
    dynamic = reach(flow.data, lambda vertex: filterfalse(_reads_shape, flow.consumers.get(vertex, ())))

    def hides_values(vertex: Hashable) -> bool:
        return isinstance(vertex, Node) and (vertex in dynamic or _reads_shape(vertex))

    decisive = reach(flow.settings, lambda vertex: filterfalse(hides_values, flow.sources.get(vertex, ())))
    return {
        (name, tensor)
        for graph in flow.graphs
        for name, tensor in graph.tensors.items()
        if ((graph, name) in decisive and _is_small(tensor))
        or ((graph, name) in flow.quantization and _is_small(tensor) and len(tensor.values or ()) == 1)
        or ((tensor.shape == () or tensor.dtype in INDEX_DTYPES) and is_plain(tensor))
    }


def is_plain(tensor: Tensor) -> bool:
    return tensor.values is not None and len(tensor.values) == 1 and tensor.values[0] in PLAIN_NUMBERS


def keeps_attribute(op: OpDefinition | None, name: str, value: Any) -> bool:
    """Whether a number, a string or a list of either keeps its value."""
    items = value if isinstance(value, list) else [value]
    if len(items) > (MAX_OTHER_VALUES if any(isinstance(item, float) for item in items) else MAX_VALUES):
        return False
    if _SETTING_NAME.fullmatch(name) or not items:
        return True
    is_standard = op is not None and not op.domain and op.name not in _VOCABULARIES
    if isinstance(value, list) and (not is_standard or isinstance(items[0], float)):
        return False  # coefficients, boundaries, labels
    if not isinstance(items[0], str):
        return True
    return op is not None and op.domain != "ai.onnx.ml" and all(_WORD.fullmatch(str(item)) for item in items)


def _is_small(tensor: Tensor) -> bool:
    if tensor.values is None or tensor.dtype == "string":
        return False
    return tensor.dtype in INDEX_DTYPES or len(tensor.values) <= MAX_OTHER_VALUES


def _reads_shape(vertex: Hashable) -> bool:
    return isinstance(vertex, Node) and vertex.op in _SHAPE_OPS


def _is_setting(op: str, argument: Argument) -> bool:
    if _SETTING_NAME.fullmatch(argument.name) or (op, argument.name.lower()) in _SETTING_OPERANDS:
        return True
    takes_indices = all(dtype.startswith(("int", "uint", "bool")) for dtype in argument.dtypes)
    return takes_indices and not INDEX_DTYPES.isdisjoint(argument.dtypes) and not _DATA_NAME.fullmatch(argument.name)


class _Flow:
    """What is computed from what, through calls and bodies. A vertex is a Node, or a (Graph, tensor name) pair."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.consumers: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.settings: list[Hashable] = []
        self.quantization: set[Hashable] = set()
        self.data: list[Hashable] = []
        self.graphs: list[Graph] = []
        for graph in (model.graph, *model.functions.values()):
            self._add_graph(graph, ())
        for graph in self.graphs:
            unbound = (name for name in graph.inputs if (graph, name) not in self.sources)
            self.data += ((graph, name) for name in unbound if not graph.tensors.get(name, UNKNOWN_TENSOR).constant)

    def _add_graph(self, graph: Graph, outer: tuple[tuple[Graph, set[str]], ...]) -> None:
        self.graphs.append(graph)
        own = {*graph.inputs, *(name for node in graph.nodes for name in node.outputs)}
        own.update(name for name, tensor in graph.tensors.items() if tensor.constant)
        scopes = ((graph, own), *outer)
        for name in {*graph.outputs, *(name for node in graph.nodes for name in node.inputs)} - own:
            self._link(next(((scope, name) for scope, names in outer if name in names), None), (graph, name))
        for node in graph.nodes:
            self._add_node(graph, node)
            for body in node.bodies():
                self._add_graph(body, scopes)

    def _add_node(self, graph: Graph, node: Node) -> None:
        inputs: list[Hashable] = [(graph, name) for name in node.inputs]
        outputs: list[Hashable] = [(graph, name) for name in node.outputs]
        for argument, name in self._operands(node):
            if _is_setting(node.op, argument):
                self.settings.append((graph, name))
            elif _QUANTIZATION_NAME.fullmatch(argument.name):
                self.quantization.add((graph, name))
        if not inputs and not all(graph.tensors.get(name, UNKNOWN_TENSOR).constant for name in node.outputs):
            self.data += outputs  # a placeholder, a variable, an input pipeline
        functions = self._model.functions
        if called := functions.get(f"{node.domain}:{node.op}") or functions.get(node.op):
            self._bind(called, inputs, outputs, step=1)
            return
        bodies = [*node.bodies(), *(functions[ref.name] for ref in node.functions() if ref.name in functions)]
        for body in bodies:
            self._bind(body, inputs, outputs, step=-1)  # the op's own operands, such as a condition, come first
            is_test = node.attrs.get("cond") == FunctionRef(body.name) or node.op == "Loop"
            self.settings += ((body, name) for name in body.outputs[:1] if is_test)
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

    def _operands(self, node: Node) -> Iterator[tuple[Argument, str]]:
        """Each input, with the argument of the op's definition that it is passed as."""
        model, names = self._model, iter(node.inputs)
        op = definition(model.framework, node.op, model.opsets.get(node.domain), node.domain)
        for argument in op.inputs if op else ():
            for name in islice(names, argument_length(node, argument.count_attr)):
                yield argument, name
