"""Loops and branches. Those of TensorFlow 1 have no handlers: rewriters turn them into Loop and If."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from operator import or_

from bot.converters.tf2onnx.loading import grouped
from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, FunctionRef, Graph, Node
from bot.passes.tensorflow_pruning import producer, prune

BRANCHES = ("If", "StatelessIf")
WHILES = ("While", "StatelessWhile")
LOOP_OPS = frozenset({"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"})
_MAX_REPEATS = 16  # keeps a function with many loops from taking quadratic time
Sides = dict[str, tuple[str, bool]]  # by tensor: its branch's predicate, and whether it is on the true side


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
    """The positions of the arguments that the results at these positions depend on."""
    if function is None:
        return set()
    by_result = _dependencies(function)
    bits = reduce(or_, (by_result[position] for position in positions if position < len(by_result)), 0)
    return {index for index, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"}


@lru_cache(16)  # many nodes may share a body, and a loop asks about its own once for each variable
def _dependencies(function: Graph) -> list[int]:
    """For each result, a number with one bit for each argument that it depends on."""
    bits = {producer(name): 1 << index for index, name in enumerate(function.inputs)}
    nodes = prune(function.nodes, function.outputs)
    # A TensorFlow 1 loop in the function reads tensors that come later, so its nodes are gone through again.
    for _ in range(1 + min(sum(node.op == "NextIteration" for node in nodes), _MAX_REPEATS)):
        for node in nodes:
            bits[node.name] = reduce(or_, (bits.get(producer(name), 0) for name in node.inputs), 0)
    return [bits.get(producer(name), 0) for name in function.outputs]


def taken_branch(scope: Scope, node: Node) -> FunctionRef | None:
    """Of a lowered branch with a constant predicate, only one side is left."""
    if node.op not in BRANCHES or node not in scope.rewritten or not (predicate := scope.values(scope.source(node))):
        return None
    branch = node.attrs.get("then_branch" if predicate[0] else "else_branch")
    if not isinstance(branch, FunctionRef):
        return None
    return branch


def branch_sides(nodes: list[Node]) -> Sides:
    """The predicate and the side of each tensor in a TensorFlow 1 branch. Only a control edge puts a constant there."""
    if not any(node.op == "Merge" for node in nodes):
        return {}
    sides: Sides = {}
    for node in nodes:
        if node.op == "Switch" and len(node.inputs) == 2:
            sides.update((name, (node.inputs[1], bool(index))) for index, name in enumerate(node.outputs))
        elif node.op != "Merge":
            sources = (*node.inputs, *(f"{name}:0" for name in node.controls))
            if side := next(filter(None, map(sides.get, sources)), None):
                sides.update(dict.fromkeys(node.outputs, side))
    return sides


def rewrite_loops(scope: Scope, stages: Stages) -> None:
    """Marks the Enter, Merge, Switch, NextIteration and Exit of each loop variable, and the loop's arrays."""
    if "generic_loop" not in stages or not scope.of_type("LoopCond"):
        return
    scope.rewritten.update(scope.of_type("LoopCond", "Enter"))
    steps = scope.of_type("NextIteration")
    carried = {name for step in steps for name in step.inputs}
    for switch in scope.of_type("Switch"):
        condition, merge = scope.source(switch, 1, "LoopCond"), scope.source(switch, 0, "Merge")
        if condition and merge:
            ends = {node.op: node for node in scope.sources(merge) if node.op in ("Enter", "NextIteration")}
            exits = [user for user in scope.users(switch) if user.op == "Exit"]
            scope.rewritten.update((switch, merge, *ends.values(), *exits))
            write = scope.source(ends.get("NextIteration"), 0, "TensorArrayWriteV3")
            if write and scope.source(ends.get("Enter"), 0, "TensorArrayV3"):
                scope.rewrite(ends["Enter"], ())
                if not _rewrite_written_array(scope, write, exits, carried):
                    scope.rewritten.discard(condition)
    # An array that a loop reads at one of its variables becomes a Gather.
    for read in scope.of_type("TensorArrayReadV3"):
        rows = scope.source(scope.source(read, 2, "Enter"), 0, "TensorArrayScatterV3")
        index = past_identities(scope, scope.source(read, 1))
        if index and index.op in ("Add", "AddV2") and scope.values(scope.source(index, 1)) == (0,):
            index = past_identities(scope, scope.source(index))
        if rows and index and index.op == "Switch":
            scope.rewrite(read, (read.inputs[1], *rows.inputs[2:3]))
    # The rewriter bypasses an Enter only where an op of the body reads it, and not where it is the step's result.
    for step in steps:
        write = scope.source(step, 0, "TensorArrayWriteV3")
        last = write if write in scope.rewritten else step
        if enter := scope.source(last, 0, "Enter"):
            scope.rewritten.discard(enter)


def _rewrite_written_array(scope: Scope, write: Node, exits: list[Node], carried: set[str]) -> bool:
    """It becomes a scan output. To be read at one index instead, it must hold what a loop variable holds."""
    scope.rewrite(write, write.inputs[2:])
    readers = [user for end in exits for user in scope.users(end)]
    for reader in readers:
        if reader.op in ("TensorArrayGatherV3", "TensorArrayReadV3"):
            scope.rewrite(reader, reader.inputs[2:])
    is_carried = not carried.isdisjoint(write.inputs[:1]) or scope.source(write, 0, "Select") is not None
    return is_carried or {reader.op for reader in readers} != {"TensorArrayReadV3"}


def rewrite_branches(scope: Scope, stages: Stages, sides: Sides) -> bool:
    """Says whether a constant predicate took a side away, which may leave more to fold."""
    if "cond" not in stages or not scope.of_type("Merge"):
        return False
    _pair_switches(scope)
    untaken = set()
    for name, (predicate, side) in sides.items():
        tensor = scope.tensors.get(predicate, UNKNOWN_TENSOR)
        if tensor.constant and tensor.values and bool(tensor.values[0]) != side:
            untaken.add(name)
    aliases = {}
    for node in scope.nodes:
        if node.op == "Merge":
            taken = [name for name in node.inputs if name not in untaken]
            if len(taken) == 1 < len(node.inputs) and all(end.op != "Enter" for end in scope.sources(node)):
                aliases[node.outputs[0]] = taken[0]
            elif not taken:
                untaken.update(node.outputs)
        elif not untaken.isdisjoint(node.inputs):
            untaken.update(node.outputs)
        elif node.op == "Switch" and (value := scope.values(past_identities(scope, scope.source(node, 1)))):
            untaken.add(node.outputs[not value[0]])
            aliases[node.outputs[bool(value[0])]] = node.inputs[0]
    scope.prune(aliases)
    return bool(aliases)


def past_identities(scope: Scope, node: Node | None) -> Node | None:
    for _ in range(8):
        if node and node.op == "Identity":
            node = scope.source(node)
    return node


def _pair_switches(scope: Scope) -> None:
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
    if not isinstance(reference, FunctionRef):
        return None
    return bodies.get(reference.name)


def refused_branches(
    scope: Scope, stages: Stages, functions: Mapping[str, Graph], bodies: Mapping[str, Scope]
) -> list[Finding]:
    """The branches that are in TensorFlow 1 form by now, and that their rewriter fails on."""
    uneven, closed = [], []
    for node in scope.of_type("Merge", *BRANCHES):
        if node not in scope.rewritten or scope.source(node, 0, "Enter"):
            continue
        names = [reference.name for reference in node.functions()]
        sides = [[bodies[name].tensors.get(end) for end in bodies[name].outputs] for name in names if name in bodies]
        if node.op == "Merge":
            pairs = [tuple(map(scope.tensors.get, node.inputs))]
        else:
            pairs = list(zip(*sides, strict=False))
        if any(len({len(end.shape) for end in pair if end and end.shape is not None}) > 1 for pair in pairs):
            uneven.append(node)
        used = ({index} for index, name in enumerate(node.outputs) if scope.is_used(name))
        if names and any(not any(_arguments_for(functions.get(name), result) for name in names) for result in used):
            closed.append(node)
    findings = []
    if source := stages.places.get("branch_ranks"):
        message = "both sides of a branch must give results of the same rank"
        findings += grouped(
            uneven, "constraint", message=message, advice="Reshape one side, or convert the SavedModel.", source=source
        )
    if source := stages.places.get("branch_inputs"):
        message = "each result must depend on a tensor from outside the branch on some side, or a `Merge` is left"
        findings += grouped(
            closed, "constraint", message=message, advice="Use `tf.where`, or convert the SavedModel.", source=source
        )
    return findings
