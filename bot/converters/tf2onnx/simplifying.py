"""The small edits that the loader makes besides folding. Rewriters' patterns count on them."""

from collections.abc import Sequence

from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.graph import UNKNOWN_TENSOR, Node
from bot.inference.tensorflow import infer
from bot.passes.tensorflow_freezing import constant
from bot.passes.tensorflow_pruning import rewire


def bypass_bundles(nodes: list[Node], inputs: Sequence[str]) -> None:
    """Grappler sees through an IdentityN, so that one constant among its tensors can be folded further."""
    pairs = (pair for node in nodes if node.op == "IdentityN" for pair in zip(node.outputs, node.inputs, strict=False))
    rewire(nodes, {name: source for name, source in pairs if name not in inputs})


def simplify(scope: Scope, stages: Stages, inputs: Sequence[str], optimized: bool) -> None:
    dropped: list[Node] = []
    if "keras_learning_phase" in stages:
        dropped += (n for n in scope.of_type("PlaceholderWithDefault") if n.name.endswith("keras_learning_phase"))
    if optimized and "dependency" in stages:
        dropped += (n for n in scope.of_type("Identity", "IdentityN") if not scope.source(n, 0, "Switch"))
    if optimized and "constfold" in stages:
        _expand_single_packs(scope)
        _take_constant_selects(scope)
        _drop_idle_reorderings(scope)
        _drop_idle_resizings(scope)
    kept = {*scope.outputs, *inputs}
    dropped = [node for node in dropped if kept.isdisjoint(node.outputs)]
    scope.prune({name: source for node in dropped for name, source in zip(node.outputs, node.inputs, strict=False)})


def _take_constant_selects(scope: Scope) -> None:
    for node in scope.of_type("Select", "SelectV2"):
        if len(choices := set(scope.values(scope.source(node)) or ())) == 1:
            taken = 1 if choices.pop() else 2
            node.op, node.inputs = "Identity", node.inputs[taken : taken + 1]


def _drop_idle_reorderings(scope: Scope) -> None:
    """Reversing or shuffling goes where Grappler can see that the axes have length 1, or that there are none."""
    reorderings = [node for node in scope.of_type("RandomShuffle", "ReverseV2") if node.inputs]
    if not reorderings:
        return
    blind = infer(scope.nodes, {}, blind=True)
    for node in reorderings:
        shape = blind.get(node.inputs[0], UNKNOWN_TENSOR).shape
        if shape is None:
            continue
        idle = {alias for axis, size in enumerate(shape) if size == 1 for alias in (axis, axis - len(shape))}
        if node.op == "ReverseV2":
            axes = scope.values(scope.source(node, 1))
        else:
            axes = (0,)
        if axes is not None and idle.issuperset(axes):
            node.op, node.inputs = "Identity", node.inputs[:1]


def _drop_idle_resizings(scope: Scope) -> None:
    for node in scope.of_type("All", "Any", "Max", "Mean", "Min", "Prod", "Sum"):
        if scope.values(scope.source(node, 1)) == ():
            node.op, node.inputs = "Identity", node.inputs[:1]
    for node in scope.of_type("Pad", "PadV2", "Tile"):
        neutral = 1 if node.op == "Tile" else 0
        if set(scope.values(scope.source(node, 1)) or ()) == {neutral}:
            node.op, node.inputs = "Identity", node.inputs[:1]


def _expand_single_packs(scope: Scope) -> None:
    for node in scope.of_type("Pack"):
        if len(node.inputs) == 1:
            axis = constant(f"{node.name}/axis", node.attrs["axis"])
            scope.nodes.append(axis)
            scope.tensors[axis.outputs[0]] = axis.attrs["value"]._replace(settled=True)
            node.op, node.inputs = "ExpandDims", node.inputs + axis.outputs
