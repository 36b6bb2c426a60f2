"""Constant folding: first Grappler's, then tf2onnx's own, which takes some of what Grappler leaves."""

from collections.abc import Mapping

from bot.converters.tf2onnx.control_flow import LOOP_OPS
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.graph import UNKNOWN_TENSOR, Node, Tensor
from bot.definitions import definition
from bot.inference import shapes
from bot.inference.tensorflow import PLACEHOLDERS, infer, is_complete

NO, MAYBE, YES = range(3)  # whether a tensor is folded; a node's level is at most the lowest of its inputs'
_READS_SHAPE = frozenset({"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"})
_NEED_NO_CONSTANT_INPUT = _READS_SHAPE | {"Const", "StridedSlice"}
_DECIDED_BY = {"LogicalAnd": False, "LogicalOr": True, "Mul": 0}  # not for floats, whose products may be NaN
_NEVER_FOLDED = (*PLACEHOLDERS, "QuantizeAndDequantize", "Random", "PyFunc", "EagerPyFunc", "LookupTable")
_FOLDED_WITH_NUMPY = frozenset(
    {"Add", "Cast", "ConcatV2", "GreaterEqual", "Less", "ListDiff", "Mul", "Pack", "Range", "Sqrt", "Sub"}
)
_SMALL, _HUGE = 1000, 1_000_000  # elements: a huge result of small inputs is not worth storing


def fold(scope: Scope, stages: Stages, optimized: bool) -> None:
    """Turn what the converter folds into Const nodes. `optimized` says that Grappler runs on this graph."""
    grappler = optimized and "constfold" in stages
    candidates = scope.of_type(*_READS_SHAPE, *_DECIDED_BY)
    needs_shapes = any(node.op in _READS_SHAPE or _is_decidable(node, scope) for node in candidates)
    blind = {}
    if grappler and needs_shapes:
        blind = infer(scope.nodes, {}, blind=True)
    by_grappler: dict[str, int] = {}
    by_any: dict[str, int] = {}
    outputs = set(scope.outputs)
    for node in scope.nodes:
        if node.inputs and node.op not in _NEED_NO_CONSTANT_INPUT and by_any.keys().isdisjoint(node.inputs):
            continue  # most nodes, which depend on the model's inputs alone
        if node.op == "Const":
            first = YES
        elif grappler:
            first = _grappler(node, scope, by_grappler, blind)
        else:
            first = NO
        level = first
        if first < YES and outputs.isdisjoint(node.outputs):
            level = max(first, _tf2onnx(node, scope, by_any, stages))
        if level:
            by_grappler.update(dict.fromkeys(node.outputs, first))
            by_any.update(dict.fromkeys(node.outputs, level))
    for node in scope.nodes:
        if node.op != "Const" and node.outputs and (level := by_any.get(node.outputs[0], NO)):
            _mark(scope, node, level)


def _mark(scope: Scope, node: Node, level: int) -> None:
    for name in node.outputs:
        scope.tensors[name] = scope.tensors[name]._replace(constant=level == YES or None)
    if level == YES:
        node.op, node.inputs = "Const", ()
        node.attrs = {"dtype": scope.tensor(node).dtype, "value": scope.tensor(node)}
    else:
        scope.doubts[node] = "it is folded away if TensorFlow can work out the shape that it depends on"


def _grappler(node: Node, scope: Scope, levels: dict[str, int], blind: Mapping[str, Tensor]) -> int:
    level = _of_inputs(node.inputs, levels)
    if node.op in _READS_SHAPE and level < YES:
        # ShapeN goes once each of its outputs that is used has become a constant.
        used = (name for name, result in zip(node.inputs, node.outputs, strict=False) if scope.is_used(result))
        return max(level, min((_shape_known(node.op, name, blind, scope) for name in used), default=NO))
    if _is_decidable(node, scope) and any(is_complete(blind[name].shape) for name in node.outputs):
        constants = (scope.tensors[name].values or () for name in node.inputs if levels.get(name) == YES)
        if any(set(values) == {_DECIDED_BY[node.op]} for values in constants):
            return YES
    if node.op == "Enter" and node.attrs["is_constant"]:
        return level
    if not level or not _can_run(node, scope):
        return NO
    if any(scope.tensors[name].dtype == "string" for name in node.inputs):
        return NO
    signature = definition("tensorflow", node.op)
    if signature is None or signature.stateful:
        return NO
    return level


def _is_decidable(node: Node, scope: Scope) -> bool:
    """Whether one constant input can settle the result."""
    return node.op in _DECIDED_BY and scope.tensor(node).dtype in ("bool", "int32", "int64")


def _shape_known(op: str, name: str, blind: Mapping[str, Tensor], scope: Scope) -> int:
    """Grappler trusts no placeholder's shape, so it knows only what follows from ops and constants."""

    def is_enough(tensor: Tensor) -> bool:
        if op == "Rank":
            return tensor.shape is not None
        return is_complete(tensor.shape)

    to_grappler, actual = blind.get(name, UNKNOWN_TENSOR), scope.tensors.get(name, UNKNOWN_TENSOR)
    if is_enough(to_grappler):
        return YES
    if to_grappler.settled or (not is_enough(actual) and _stays_open(actual)):
        return NO
    return MAYBE


def _stays_open(tensor: Tensor) -> bool:
    """An open batch size beside known sizes comes from the model's input, and no inference will find it."""
    return tensor.settled or bool(tensor.shape and tensor.shape[0] is None and any(tensor.shape))


def _tf2onnx(node: Node, scope: Scope, levels: dict[str, int], stages: Stages) -> int:
    level = _of_inputs(node.inputs, levels)
    if "fold_with_numpy" in stages and node.op in _FOLDED_WITH_NUMPY:
        return level
    if "fold_with_tensorflow" not in stages or len(node.outputs) != 1:
        return NO
    if node.op == "StridedSlice" and level < YES and (shape := scope.source(node, 0, "Shape")):
        return max(level, min(_one_dimension(node, shape, scope), _of_inputs(node.inputs[1:], levels)))
    if scope.tensor(node)[:2] == ("string", ()):  # it comes back as bytes, which tf2onnx cannot store
        return NO
    if level and _can_run(node, scope):
        return level
    return NO


def _one_dimension(node: Node, shape: Node, scope: Scope) -> int:
    """`tf.shape(x)[i]` is folded if that dimension is known, though not for a negative `i`."""
    masks = [node.attrs[f"{name}_mask"] for name in ("shrink_axis", "begin", "end", "ellipsis", "new_axis")]
    measured = UNKNOWN_TENSOR
    if shape.inputs:
        measured = scope.tensors.get(shape.inputs[0], UNKNOWN_TENSOR)
    match [scope.tensor(scope.source(node, index)).values for index in (1, 2, 3)]:
        case [(int(begin),), (int(end),), (1,)] if 0 <= begin == end - 1 and masks == [1, 0, 0, 0, 0]:
            if scope.tensor(node).values is not None:
                return YES
            if measured.settled or (begin == 0 and _stays_open(measured)):
                return NO
            return MAYBE
    return NO


def _of_inputs(inputs: tuple[str, ...], levels: dict[str, int]) -> int:
    return min([levels.get(name, NO) for name in inputs], default=NO)


def _can_run(node: Node, scope: Scope) -> bool:
    if node.op in LOOP_OPS or node.op.startswith(_NEVER_FOLDED) or any(node.functions()):
        return False
    result = scope.tensor(node)
    if result.dtype in ("resource", "variant") or definition("tensorflow", node.op) is None:
        return False
    if node.op == "Fill" or _size(result) < _HUGE:
        return True
    return any(_size(scope.tensors[name]) > _SMALL for name in node.inputs)


def _size(tensor: Tensor) -> int:
    return shapes.size(tensor.shape or ()) or 0


def pass_constants_on(scope: Scope) -> None:
    """Handlers drop an Identity of a constant, and rewriters wire a constant straight into a loop."""
    for node in scope.nodes:
        passes = node.op in ("CheckNumerics", "Identity", "StopGradient") or node.attrs.get("is_constant")
        if passes and node.inputs and (source := scope.tensors.get(node.inputs[0])) and source.constant is not False:
            scope.tensors.update(dict.fromkeys(node.outputs, source))
