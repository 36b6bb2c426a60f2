"""Loops and branches that tf2onnx converts in some models and fails on in others. Each gets an unchecked finding.

Which way it goes depends on the order in which the rewriters meet nodes, and on tf2onnx's own shape inference.
"""

from collections.abc import Iterable, Mapping

from bot.converters.tf2onnx.control_flow import BRANCHES, WHILES, body_of, taken_branch
from bot.converters.tf2onnx.loading import grouped
from bot.converters.tf2onnx.scope import Scope
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Node, Tensor, reach
from bot.inference.tensorflow import infer

_CONVOLUTIONS = ("Conv2D", "Conv2DBackpropInput", "Conv3D", "Conv3DBackpropInputV2", "DepthwiseConv2dNative")
_NESTED = "tf2onnx fails on some loops in TensorFlow 1 form that lie inside another loop or a function"
_UNSTEADY = "tf2onnx may fail on a loop in TensorFlow 1 form if a variable changes its shape or has no known rank"
_UNRANKED = "tf2onnx may fail on a branch in TensorFlow 1 form whose result has no known rank"
_UNEVEN = "tf2onnx may need both sides of a branch to give the same rank, even if the predicate is a constant"
_LOST_KERNEL = "inside a branch, tf2onnx can lose the shape of a variable, and then fails on a convolution with it"


def unpredicted(scope: Scope, bodies: Mapping[str, Scope]) -> list[Finding]:
    lowered_loops = [loop for loop in scope.of_type(*WHILES) if loop in scope.rewritten]
    return [
        *_unchecked(_nested_loops(scope, lowered_loops), _NESTED),
        *_unchecked(_unsteady_loops(scope), _UNSTEADY),
        *_unchecked((loop for loop in lowered_loops if _is_unsteady(scope, loop, bodies)), _UNSTEADY),
        *_unchecked(_unranked_branches(scope, bodies), _UNRANKED),
        *_unchecked(_uneven_decided_branches(scope), _UNEVEN),
        *_unchecked(_convolutions_with_lost_kernels(scope), _LOST_KERNEL),
    ]


def _unchecked(nodes: Iterable[Node], message: str) -> list[Finding]:
    return grouped(nodes, "constraint", message, advice=None, status="unchecked")


def _nested_loops(scope: Scope, lowered_loops: list[Node]) -> list[Node]:
    loops = [*lowered_loops, *scope.of_type("LoopCond")]
    if not loops or not _joins_main_graph(scope):
        return loops
    inner = [loop for loop in lowered_loops if loop in scope.in_loops]
    for end in scope.of_type("Exit"):
        condition = scope.source(scope.source(end, 0, "Switch"), 1, "LoopCond")
        if condition and end in scope.in_loops:
            inner.append(condition)
    return list(dict.fromkeys(inner))


def _joins_main_graph(scope: Scope) -> bool:
    """Whether only branches in TensorFlow 1 form lie around this scope, and no loop or function."""
    return all(
        caller.op in BRANCHES and caller in outer.rewritten and caller not in outer.in_loops
        for outer, caller in scope.callers()
    )


def _is_in_branch(scope: Scope) -> bool:
    return any(caller.op in BRANCHES and caller not in outer.rewritten for outer, caller in scope.callers())


def _unsteady_loops(scope: Scope) -> list[Node]:
    """Infers the first step of each TensorFlow 1 loop, and compares its results with what it started from."""
    if not scope.of_type("LoopCond"):
        return []
    variables, first_step = {}, []
    for node in scope.originals:
        if node.op == "Merge" and len(node.inputs) == 2 and scope.source(node, 0, "Enter"):
            variables[node.outputs[:1]] = node
            first_step.append(Node(node.name, "Identity", node.inputs[:1], node.outputs[:1]))
        else:
            first_step.append(node)
    fed = {name: scope.tensors[name] for node in scope.originals if not node.inputs for name in node.outputs}
    tensors = infer(first_step, fed)
    # A TensorArray is carried as a scalar, but what the step writes to it needs a rank too.
    writes = (node for node in scope.originals if node.op == "TensorArrayWriteV3" and len(node.inputs) > 2)
    unranked = {node.name for node in writes if _has_no_rank(tensors.get(node.inputs[2], UNKNOWN_TENSOR))}
    conditions = []
    for switch in scope.of_type("Switch"):
        merge, condition = variables.get(switch.inputs[:1]), scope.source(switch, 1, "LoopCond")
        if merge is None or condition is None:
            continue
        start, result = (tensors.get(name, UNKNOWN_TENSOR) for name in merge.inputs)
        last = scope.source(scope.source(merge, 1))
        if _changes(start, result) or (last and last.name in unranked):
            conditions.append(condition)
    return list(dict.fromkeys(conditions))


def _is_unsteady(scope: Scope, loop: Node, bodies: Mapping[str, Scope]) -> bool:
    body = body_of(loop, bodies)
    if body is None:
        return False
    starts = (scope.tensors.get(name, UNKNOWN_TENSOR) for name in loop.inputs if name)  # an unused one is blank
    results = (body.tensors.get(name, UNKNOWN_TENSOR) for name in body.outputs)
    return any(map(_changes, starts, results))


def _changes(start: Tensor, result: Tensor) -> bool:
    if start.shape is None or result.shape is None:
        return _has_no_rank(start) or _has_no_rank(result)
    if len(start.shape) != len(result.shape):
        return True
    return any(None not in sizes and sizes[0] != sizes[1] for sizes in zip(start.shape, result.shape, strict=True))


def _has_no_rank(tensor: Tensor) -> bool:
    """Whether TensorFlow itself knows none. A rank that only a scan lacks is no reason for a finding."""
    return tensor.shape is None and tensor.settled and tensor.dtype not in ("resource", "variant")


def _unranked_branches(scope: Scope, bodies: Mapping[str, Scope]) -> Iterable[Node]:
    """One side with a rank is enough, since tf2onnx takes that for the other side too."""
    for node in scope.of_type("Merge", *BRANCHES):
        if node not in scope.rewritten or scope.source(node, 0, "Enter") or taken_branch(scope, node):
            continue
        inputs = [scope.tensors.get(name, UNKNOWN_TENSOR) for name in node.inputs]
        if node.op == "Merge":
            if all(map(_has_no_rank, inputs)):
                yield node
            continue
        sides = [bodies[name] for (name,) in node.functions() if name in bodies]
        results = ([side.tensors.get(name, UNKNOWN_TENSOR) for name in side.outputs] for side in sides)
        for pair in zip(*results, strict=False):
            if all(result.shape is None for result in pair) and any(map(_has_no_rank, (*inputs, *pair))):
                yield node
                break


def _uneven_decided_branches(scope: Scope) -> Iterable[Node]:
    """The branches of which a constant predicate left one side, and whose sides did not agree on a rank."""
    for node in scope.originals:
        if node.op == "Merge" and node.name not in scope.by_name:
            shapes = (scope.tensors.get(name, UNKNOWN_TENSOR).shape for name in node.inputs)
            if len({len(shape) for shape in shapes if shape is not None}) > 1:
                yield node
    for node in scope.of_type(*BRANCHES):
        # TensorFlow gives the result of a branch no rank where its sides disagree.
        used = (scope.tensors[name] for name in node.outputs if scope.is_used(name))
        if taken_branch(scope, node) and any(result.shape is None for result in used):
            yield node


def _convolutions_with_lost_kernels(scope: Scope) -> list[Node]:
    if not scope.variables or not scope.of_type(*_CONVOLUTIONS) or not _is_in_branch(scope):
        return []
    handles = (node for node in scope.of_type("Placeholder") if not scope.variables.isdisjoint(node.outputs))
    unshaped = reach(handles, lambda node: (user for user in scope.users(node) if user.op != "Reshape"))
    return [node for node in scope.of_type(*_CONVOLUTIONS) if scope.source(node, 1) in unshaped]
