"""One pass over a model's nodes, which ONNX keeps in order of execution."""

from collections import ChainMap
from collections.abc import Callable, Hashable, MutableMapping
from itertools import chain, repeat
from typing import TypeVar

from bot.core.debug import OWN_FAULTS, is_debugging
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Shape, Tensor
from bot.definitions import definition
from bot.inference import shapes
from bot.inference.malformed import is_malformed
from bot.inference.onnx import shape_rules, values
from bot.inference.onnx.call import Call, Elements
from bot.inference.onnx.dtypes import output_dtypes
from bot.models.elements import text
from bot.models.limits import MAX_VALUES

Scope = MutableMapping[str, Tensor]
Scopes = dict[Graph, Scope]
Computed = MutableMapping[str, Elements | None]  # the elements of computed tensors, even where only some are known
_Output = tuple[Tensor, Elements | None]
Answer = TypeVar("Answer")

MAX_RANK = 32  # NumPy's own limit before 2.0; only a malformed model has more
_MAX_REMEMBERED = 4096  # kinds of node; it bounds the memory for a graph in which no two are alike


def infer(model: Model, *, folded: bool = False) -> Scopes:
    """The tensors of the main graph and of each body in it, which also sees those around it.

    Only the file's own constants are `constant`; a computed tensor may have `values` all the same. With `folded`, the
    shapes are those that ONNX infers once constants are folded: it learns nothing from a shape that is known in part.
    """
    propagation = _Propagation(model.opsets, folded)
    propagation.run(model.graph, dict(model.graph.tensors), {})
    return propagation.scopes


def sparse_initializers(model: Model) -> set[str]:
    """These are constants in the file, but most converters read only the dense ones."""
    return {text(value.values.name) for value in model.proto.graph.sparse_initializer}


def shapes_after_folding(node: Node, opset: int, inputs: list[Tensor]) -> list[Shape]:
    """The shapes of one node's outputs, from its inputs alone. The list is empty if they are not known."""
    return _shapes(_after_folding(Call(node, opset, inputs, [])))


class _Propagation:
    def __init__(self, opsets: dict[str, int], folded: bool) -> None:
        self.opsets = opsets
        self.folded = folded
        self.scopes: Scopes = {}
        self._derived: dict[Hashable, list[_Output]] = {}

    def run(self, graph: Graph, scope: Scope, computed: Computed) -> None:
        """For each node in turn: its outputs' dtypes and shapes and then, for small ones, their elements.

        A model repeats its layers, so the rules run once for all the nodes that look alike.
        """
        self.scopes[graph] = scope
        for node in graph.nodes:
            if node.op == "Constant" and all(scope.get(name, UNKNOWN_TENSOR).constant for name in node.outputs):
                continue
            likeness = (
                node.op,
                node.domain,
                node.layout(),
                repr(node.attrs),  # which is unique for a node with bodies
                tuple(map(scope.get, node.inputs)),
                tuple(map(computed.get, node.inputs, repeat(False))),  # None is an entry
                tuple(map(graph.tensors.get, node.outputs)),
            )
            results = self._derived.get(likeness)
            if results is None:
                if len(self._derived) == _MAX_REMEMBERED:
                    self._derived.clear()
                results = self._derived[likeness] = self._derive(node, graph, scope, computed)
            for name, (tensor, elements) in zip(node.outputs, results, strict=False):
                if elements is not None:
                    computed[name] = elements
                scope[name] = tensor
            scope.pop("", None)

    def _derive(self, node: Node, graph: Graph, scope: Scope, computed: Computed) -> list[_Output]:
        inputs = [scope.get(name, UNKNOWN_TENSOR) for name in node.inputs]
        contents = [computed.get(name, tensor.values) for name, tensor in zip(node.inputs, inputs, strict=True)]
        call = Call(node, self.opsets.get(node.domain, 1), inputs, contents)
        results = self._run_bodies(call, scope, computed) or _outputs(call, self.folded)
        outputs = []
        for name, found in zip(node.outputs, chain(results, repeat(UNKNOWN_TENSOR)), strict=False):
            tensor, elements = _combined(found, graph.tensors.get(name)), None
            if results:
                elements = _elements(call, tensor)
            if elements is not None and None not in elements:
                tensor = tensor._replace(values=elements)
            outputs.append((tensor, elements))
        return outputs

    def _run_bodies(self, call: Call, scope: Scope, computed: Computed) -> list[Tensor]:
        """Infers the node's bodies, and returns what they tell of its outputs."""
        results = []
        for body in call.node.bodies():
            inner = ChainMap(dict(body.tensors), scope)
            for name, tensor in zip(body.inputs, _passed_to(body, call), strict=True):
                inner[name] = _combined(Tensor(tensor.dtype), body.tensors.get(name))  # each round may change a shape
            self.run(body, inner, ChainMap(dict.fromkeys(body.inputs), computed))
            results.append([inner.get(name, UNKNOWN_TENSOR) for name in body.outputs])
        match call.node.op, results:
            case "If", [first, second]:
                return self._either_branch(call, first, second)
            case "Loop", [[_, *outputs]]:
                return [Tensor(tensor.dtype) for tensor in outputs]
            case "Scan", [outputs]:
                return [Tensor(tensor.dtype) for tensor in outputs]
        return []

    def _either_branch(self, call: Call, first: list[Tensor], second: list[Tensor]) -> list[Tensor]:
        """`first` and `second` are the results of an If's branches, in the order of its attributes."""
        if self.folded and call.inputs and (condition := call.inputs[0].values):
            if taken_branch(call.node, condition[0]) is next(call.node.bodies()):
                return first
            return second
        pairs = zip(first, second, strict=False)
        return [Tensor(one.dtype or other.dtype, shapes.either(one.shape, other.shape)) for one, other in pairs]


def taken_branch(node: Node, condition: object) -> Graph | None:
    """The body that an If runs."""
    if condition:
        return node.attrs.get("then_branch")
    return node.attrs.get("else_branch")


def _passed_to(body: Graph, call: Call) -> list[Tensor]:
    if call.node.op in ("Loop", "Scan") and len(call.inputs) == len(body.inputs):
        return call.inputs
    return [UNKNOWN_TENSOR] * len(body.inputs)


def _outputs(call: Call, folded: bool) -> list[Tensor]:
    if any(value is UNKNOWN_TENSOR for value in call.node.attrs.values()):  # an attribute that was not read
        return []
    dtypes = output_dtypes(call)
    if folded:
        call = _after_folding(call)
    found = chain(_shapes(call), repeat(None))
    return [Tensor(dtype, shape, constant=False) for dtype, shape in zip(dtypes, found, strict=False)]


def _after_folding(call: Call) -> Call:
    """The call with only the inputs' elements that folding makes constants of: those that are wholly known."""
    contents = [tensor.values for tensor in call.inputs]
    match call.node.op, call.contents:
        case "Reshape", [_, tuple(target)] if target.count(None) + target.count(-1) == 1:
            contents[1] = tuple(-1 if length is None else length for length in target)
        case "Slice", _ if any(call.has(index) and contents[index] is None for index in range(1, 5)):
            return call._replace(inputs=call.inputs[:1], contents=contents[:1])  # only the rank is kept
    if contents == call.contents:
        return call
    return call._replace(contents=contents)


def apply(rule: Callable[[Call], Answer], call: Call) -> Answer | None:
    """A rule's answer, or None if what it needs is not known or makes no sense."""
    try:
        return rule(call)
    except shapes.MISFITS:
        return None
    except OWN_FAULTS:
        node = call.node
        if is_debugging() and not is_malformed(node, definition("onnx", node.op, call.opset), call.contents):
            raise
        return None


def _shapes(call: Call) -> list[Shape]:
    rule = shape_rules.RULES.get(call.node.op)
    if rule is None or call.node.domain:
        return []
    found = apply(rule, call)
    if found is None and call.node.op in shape_rules.RANK_KEEPING and call.inputs and call.inputs[0].shape:
        found = (None,) * len(call.inputs[0].shape)
    if found is None:
        return []
    if not isinstance(found, list):
        found = [found]
    if not all(map(_is_shape, found)):
        return []
    return found


def _is_shape(dims: Shape) -> bool:
    """False for what a malformed model yields, such as a negative length or one that doubles at each node."""
    return len(dims) <= MAX_RANK and all(dim is None or (type(dim) is int and 0 <= dim < 2**63) for dim in dims)


def _elements(call: Call, result: Tensor) -> Elements | None:
    rule = values.RULES.get(call.node.op)
    if rule is None or call.node.domain or result.shape is None:
        return None
    count = shapes.size(result.shape)
    if count is None or count > MAX_VALUES:
        return None
    elements = apply(rule, call._replace(dtype=result.dtype))
    if elements is None or len(elements) != count:
        return None
    return elements


def _combined(found: Tensor, declared: Tensor | None) -> Tensor:
    """What was inferred wins over what the file declares, which an edit of the graph may have left behind."""
    if declared is None:
        if found.constant is False:
            return found
        return found._replace(constant=False)
    if declared.constant:
        return declared
    return Tensor(found.dtype or declared.dtype, shapes.merged(found.shape, declared.shape), constant=False)
