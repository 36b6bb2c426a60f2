"""Loops and branches. Those of TensorFlow 1 have no handlers: rewriters turn them into Loop and If."""

from collections.abc import Mapping, Sequence

from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.models.graph import FunctionRef, Graph, Node
from bot.passes.tensorflow_pruning import producer, prune

BRANCHES = ("If", "StatelessIf")
WHILES = ("While", "StatelessWhile")
LOOP_OPS = frozenset({"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"})


def lower(nodes: list[Node], outputs: Sequence[str], functions: Mapping[str, Graph]) -> dict[Node, set[int]]:
    """Grappler gives TensorFlow 1 form to each loop and branch that asks for it, and the rewriters take it.

    In that form unused results are pruned. Returns those nodes with the positions of their used results, and blanks
    the inputs that only the others need.
    """
    lowered: dict[Node, set[int]] = {}
    if not functions:
        return lowered
    used = set(outputs)
    for node in reversed(prune(nodes, outputs)):
        if used.isdisjoint(node.outputs):
            continue
        if node.op in (*WHILES, *BRANCHES) and node.attrs.get("_lower_using_switch_merge"):
            results = lowered[node] = {index for index, name in enumerate(node.outputs) if name in used}
            parts = {key: functions.get(ref.name) for key, ref in node.attrs.items() if isinstance(ref, FunctionRef)}
            if node.op in BRANCHES:
                needed = {0, *(index + 1 for part in parts.values() for index in _arguments_for(part, results))}
            else:
                needed, new = results, results | _arguments_for(parts.get("cond"), {0})
                while new:
                    needed |= new
                    new = _arguments_for(parts.get("body"), new) - needed
            node.inputs = tuple(name if index in needed else "" for index, name in enumerate(node.inputs))
        used.update(node.inputs)
    return lowered


def results_at(function: Graph, positions: set[int]) -> tuple[str, ...]:
    return tuple(name for index, name in enumerate(function.outputs) if index in positions)


def _arguments_for(function: Graph | None, positions: set[int]) -> set[int]:
    if function is None:
        return set()
    results = results_at(function, positions)
    read = {*results, *(name for node in prune(function.nodes, results) for name in node.inputs)}
    return {index for index, name in enumerate(function.inputs) if name in read}


def taken_branch(scope: Scope, node: Node) -> FunctionRef | None:
    """Of a lowered branch with a constant predicate, only one side is left."""
    if node.op not in BRANCHES or node not in scope.rewritten or not (predicate := scope.values(scope.source(node))):
        return None
    branch = node.attrs.get("then_branch" if predicate[0] else "else_branch")
    return branch if isinstance(branch, FunctionRef) else None


def rewrite_control_flow(scope: Scope, stages: Stages) -> None:
    if not scope.of_type("Merge"):
        return
    if "generic_loop" in stages:
        _rewrite_loops(scope)
        _rewrite_tensor_arrays(scope)
        scope.prune()
    if "cond" in stages:
        _take_constant_branches(scope)
        _rewrite_branches(scope)


def _rewrite_loops(scope: Scope) -> None:
    for switch in scope.of_type("Switch"):
        condition, merge = scope.source(switch, 1, "LoopCond"), scope.source(switch, 0, "Merge")
        if condition and merge:
            ends = (scope.source(merge, index, "Enter", "NextIteration") for index in range(2))
            exits = (user for user in scope.users(switch) if user.op == "Exit")
            scope.rewritten.update(filter(None, (switch, condition, merge, *ends, *exits)))
    if scope.of_type("LoopCond"):
        scope.rewritten.update(scope.of_type("Enter"))


def _rewrite_tensor_arrays(scope: Scope) -> None:
    """An array that a loop reads row by row becomes a Gather, and one that it writes becomes a scan output."""
    for node in scope.nodes:
        if node.op == "TensorArrayReadV3" and (rows := scope.source(scope.source(node, 2, "Enter"), 0)):
            if rows.op == "TensorArrayScatterV3":
                scope.rewrite(node, (*node.inputs[1:2], *rows.inputs[2:3]))
        elif node.op in ("TensorArrayGatherV3", "TensorArrayReadV3") and scope.source(node, 2, "Exit"):
            scope.rewrite(node, node.inputs[2:])
        elif node.op == "NextIteration" and (write := scope.source(node, 0, "TensorArrayWriteV3")):
            scope.rewrite(write, write.inputs[2:])
    for enter in scope.of_type("Enter"):
        if scope.source(enter, 0, "TensorArrayV3") and not enter.attrs["is_constant"]:
            enter.inputs = ()


def _take_constant_branches(scope: Scope) -> None:
    untaken: set[str] = set()
    aliases = {}
    for node in scope.nodes:
        if node.op == "Merge":
            taken = [name for name in node.inputs if name not in untaken]
            if len(taken) == 1 < len(node.inputs) and node not in scope.rewritten:
                aliases[node.outputs[0]] = taken[0]
            elif not taken:
                untaken.update(node.outputs)
        elif not untaken.isdisjoint(node.inputs):
            untaken.update(node.outputs)
        elif node.op == "Switch" and (predicate := scope.values(past_identities(scope, scope.source(node, 1)))):
            untaken.add(node.outputs[not predicate[0]])
            aliases[node.outputs[bool(predicate[0])]] = node.inputs[0]
    scope.prune(aliases)


def past_identities(scope: Scope, node: Node | None) -> Node | None:
    for _ in range(8):
        node = scope.source(node) if node and node.op == "Identity" else node
    return node


def _rewrite_branches(scope: Scope) -> None:
    """A Merge needs a Switch before it, on one side at least, and a Switch needs a Merge after it."""
    switched: set[str] = set()
    merges = []
    for node in scope.nodes:
        if node.op == "Switch" or not switched.isdisjoint(map(producer, node.inputs)):
            switched.add(node.name)
            if node.op == "Merge":
                merges.append(node)
    before = prune(scope.nodes, (merge.name for merge in merges))
    scope.rewritten.update(merges, (node for node in before if node.op == "Switch"))


def body_of(loop: Node, bodies: Mapping[str, Scope]) -> Scope | None:
    reference = loop.attrs.get("body")
    return bodies.get(reference.name) if isinstance(reference, FunctionRef) else None
