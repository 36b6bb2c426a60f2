"""One pass over a model's nodes, which ONNX keeps in order of execution."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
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
Answer = TypeVar("Answer")

MAX_RANK = 32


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

    def run(self, graph: Graph, scope: Scope, partial: MutableMapping[str, Elements | None]) -> None:
        """`partial` holds the elements of computed tensors, even where only some are known."""
        self.scopes[graph] = scope
        for node in graph.nodes:
            if node.op == "Constant" and all(scope.get(name, UNKNOWN_TENSOR).constant for name in node.outputs):
                continue
            inputs = [scope.get(name, UNKNOWN_TENSOR) for name in node.inputs]
            contents = [partial.get(name, tensor.values) for name, tensor in zip(node.inputs, inputs, strict=True)]
            call = Call(node, self.opsets.get(node.domain, 1), inputs, contents)
            results = self._run_bodies(call, scope, partial) or _outputs(call, self.folded)
            for index, name in enumerate(node.outputs):
                found = results[index] if index < len(results) else UNKNOWN_TENSOR
                tensor = scope[name] = _combined(found, graph.tensors.get(name))
                if results and (elements := _elements(call, tensor)) is not None:
                    partial[name] = elements
                    scope[name] = tensor if None in elements else tensor._replace(values=elements)
            scope.pop("", None)

    def _run_bodies(self, call: Call, scope: Scope, partial: MutableMapping[str, Elements | None]) -> list[Tensor]:
        """Infers the node's bodies, and returns what they tell of its outputs."""
        results = []
        for body in call.node.bodies():
            inner = ChainMap(dict(body.tensors), scope)
            passed = call.inputs if call.node.op in ("Loop", "Scan") and len(call.inputs) == len(body.inputs) else []
            for name, tensor in zip(body.inputs, passed or [UNKNOWN_TENSOR] * len(body.inputs), strict=True):
                inner[name] = _combined(Tensor(tensor.dtype), body.tensors.get(name))  # each round may change a shape
            self.run(body, inner, ChainMap(dict.fromkeys(body.inputs), partial))
            results.append([inner.get(name, UNKNOWN_TENSOR) for name in body.outputs])
        match call.node.op, results:
            case "If", [_, _] if self.folded and call.inputs and (condition := call.inputs[0].values):
                taken = call.attr("then_branch" if condition[0] else "else_branch")
                return results[taken is not next(call.node.bodies())]
            case "If", [first, second]:
                pairs = zip(first, second, strict=False)
                return [Tensor(a.dtype or b.dtype, shapes.either(a.shape, b.shape)) for a, b in pairs]
            case "Loop", [[_, *outputs]]:
                return [Tensor(tensor.dtype) for tensor in outputs]
            case "Scan", [outputs]:
                return [Tensor(tensor.dtype) for tensor in outputs]
        return []


def _outputs(call: Call, folded: bool) -> list[Tensor]:
    if any(value is UNKNOWN_TENSOR for value in call.node.attrs.values()):  # an attribute that was not read
        return []
    dtypes, found = output_dtypes(call), _shapes(_after_folding(call) if folded else call)
    return [Tensor(dtype, found[index] if index < len(found) else None, False) for index, dtype in enumerate(dtypes)]


def _after_folding(call: Call) -> Call:
    contents = [tensor.values for tensor in call.inputs]
    match call.node.op, call.contents:
        case "Reshape", [_, tuple(target)] if target.count(None) + target.count(-1) == 1:
            contents[1] = tuple(-1 if length is None else length for length in target)
        case "Slice", _ if any(call.has(index) and contents[index] is None for index in range(1, 5)):
            return call._replace(inputs=call.inputs[:1], contents=contents[:1])  # only the rank is kept
    return call if contents == call.contents else call._replace(contents=contents)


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
    rule = None if call.node.domain else shape_rules.RULES.get(call.node.op)
    found = apply(rule, call) if rule else None
    if found is None and rule and call.node.op in shape_rules.RANK_KEEPING and call.inputs and call.inputs[0].shape:
        found = (None,) * len(call.inputs[0].shape)
    results = [] if found is None else found if isinstance(found, list) else [found]
    return results if all(map(_is_shape, results)) else []


def _is_shape(dims: Shape) -> bool:
    """False for what a malformed model yields, such as a negative length or one that doubles at each node."""
    return len(dims) <= MAX_RANK and all(dim is None or (type(dim) is int and 0 <= dim < 2**63) for dim in dims)


def _elements(call: Call, result: Tensor) -> Elements | None:
    rule = None if call.node.domain else values.RULES.get(call.node.op)
    count = shapes.size(result.shape) if rule and result.shape is not None else None
    if rule is None or count is None or count > MAX_VALUES:
        return None
    elements = apply(rule, call._replace(dtype=result.dtype))
    return elements if elements is not None and len(elements) == count else None


def _combined(found: Tensor, declared: Tensor | None) -> Tensor:
    """What was inferred wins over what the file declares, which an edit of the graph may have left behind."""
    if declared is None:
        return found if found.constant is False else found._replace(constant=False)
    if declared.constant:
        return declared
    return Tensor(found.dtype or declared.dtype, shapes.merged(found.shape, declared.shape), False)
