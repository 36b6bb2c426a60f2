"""Which nodes of a TensorFlow graph matter: naming its inputs and outputs, and pruning to them."""

import re
from collections.abc import Collection, Iterable, Mapping

from bot.core.errors import ModelError
from bot.core.graph import Node, Shape
from bot.core.text import code, listing

MAY_BE_UNWANTED = "it leads only to a result that may be no output of the model: name the outputs to be sure"
_UPDATES = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply")
WRITES_VARIABLE = ("Assign", "ResourceScatter", *_UPDATES)
_HOUSEKEEPING = (*WRITES_VARIABLE, "Save", "Restore", "Initialize", "IsVariableInitialized", "VarIsInitializedOp")
_HOUSEKEEPING_SCOPE = re.compile(r"save(_\d+)?/|saver_filename|report_uninitialized")  # save_1/Const
_WITH_SHAPE = re.compile(r"(.+)\[([-\d, ]{0,1000})\]")  # x:0[-1,28,28]
_GRADIENT_SCOPE = re.compile(r"(^|/)(gradients|gradient_tape)(_\d+)?/")  # training/gradients_1/Fill


def producer(tensor: str) -> str:
    """The name of the node that a tensor comes from."""
    return tensor.rpartition(":")[0] or tensor


def prune(
    nodes: Iterable[Node], roots: Iterable[str], *, controls: bool = False, cuts: Collection[str] = ()
) -> list[Node]:
    """The nodes that `roots`, tensors or nodes, depend on, each after its inputs. The search stops at `cuts`.

    It is a depth-first search on a stack, where a name is still to be visited and a node waits for its inputs.
    """
    unseen = {node.name: node for node in nodes}
    order: list[Node] = []
    starts = [producer(root) for root in roots]
    for start in starts:
        if start not in unseen:
            continue
        pending: list[str | Node] = [start]
        while pending:
            item = pending.pop()
            if isinstance(item, Node):
                order.append(item)
            elif node := unseen.pop(item, None):
                pending.append(node)
                if controls and node.controls:
                    pending += node.controls
                for tensor in node.inputs[::-1]:
                    source = unseen.get(tensor.rpartition(":")[0] or tensor)  # `producer`, without the cost of a call
                    if source and tensor not in cuts:
                        # A loop's back edge waits until the loop's entry is in order.
                        if source.op == "NextIteration":
                            starts.append(source.name)
                        else:
                            pending.append(source.name)
    return order


class Pruner:
    """`prune`, for a graph that is pruned after each of several passes. Most passes leave most graphs as they are."""

    def __init__(self) -> None:
        self._last: tuple[object, ...] = ()

    def prune(self, nodes: list[Node], roots: tuple[str, ...], *, controls: bool = False) -> list[Node]:
        if self._last != _wiring(nodes, roots, controls):
            nodes = prune(nodes, roots, controls=controls)
            self._last = _wiring(nodes, roots, controls)
        return nodes


def _wiring(nodes: list[Node], roots: tuple[str, ...], controls: bool) -> tuple[object, ...]:
    follows_controls = controls and any(node.controls for node in nodes)
    return roots, follows_controls, list(nodes), [node.inputs for node in nodes]


def rewire(nodes: Iterable[Node], aliases: Mapping[str, str], outputs: Iterable[str] = ()) -> tuple[str, ...]:
    """Make `nodes` read, in place of each alias, the tensor that it stands for. Returns `outputs` likewise."""
    pending, final = dict(aliases), dict[str, str]()
    while pending:
        name, target = pending.popitem()
        chain = [name]
        while target in pending:
            chain.append(target)
            target = pending.pop(target)
        final.update(dict.fromkeys(chain, final.get(target, target)))
    if final:
        for node in nodes:
            node.inputs = tuple([final.get(name, name) for name in node.inputs])
    return tuple(final.get(name, name) for name in outputs)


def split_shape(given: str) -> tuple[str, Shape | None]:
    """A name as `--inputs` takes it, `x:0[-1,28,28]`, without its shape, and that shape."""
    if match := _WITH_SHAPE.fullmatch(given):
        return match[1].strip(), tuple(None if "-" in size else int(size) for size in re.findall(r"-?\d+", match[2]))
    return given, None


def resolve_names(names: Iterable[str], tensors: Collection[str], option: str) -> tuple[str, ...]:
    """The tensors that the user means. A node's name stands for its first output."""
    resolved = tuple(name if ":" in name or name in tensors else f"{name}:0" for name in names)
    if missing := next((name for name in resolved if name not in tensors), None):
        from difflib import get_close_matches

        ending = producer(missing).rpartition("/")[2][:3].lower()
        near = get_close_matches(missing[:200], [name for name in tensors if ending in name.lower()][:2000])
        hint = ""
        if near:
            hint = f" Did you mean {listing(map(code, near), 'or')}?"
        raise ModelError(f"The graph has no tensor {code(missing)}, which {code(option)} names.{hint}")
    return resolved


def likely_outputs(nodes: list[Node]) -> tuple[str, ...]:
    """The results that nothing reads, leaving aside what only saves, initialises, logs or trains the model."""
    ops = {node.op for node in nodes}
    trains = any(op.startswith(_UPDATES) for op in ops)
    housekeeping = {op for op in ops if op.startswith(_HOUSEKEEPING) or op.endswith("Summary")}
    aside: set[str] = set()
    fed: set[str] = set()
    unread: dict[str, Node] = {}
    read_early: set[str] = set()  # a control edge, or a loop's back edge, may name a node that comes later
    for node in prune(nodes, (f"{node.name}:0" for node in nodes)):
        sources = [*map(producer, node.inputs)]
        if node.op in housekeeping or _is_in_scope_to_skip(node, trains) or not aside.isdisjoint(sources):
            aside.add(node.name)
            continue
        if not fed.isdisjoint(sources) or node.op.startswith("Placeholder"):
            fed.add(node.name)
        unread[node.name] = node
        if node.op != "NoOp":
            sources += node.controls
        for name in sources:
            if unread.pop(name, None) is None:
                read_early.add(name)
    by_name = {node.name: node for node in nodes if node.name not in aside}
    ends = [node for node in unread.values() if node.outputs and node.name not in read_early]
    computed = [node for node in ends if node.inputs]
    wanted = [node for node in computed if node.name in fed and not _is_leftover(node, by_name)]
    chosen = wanted or computed or ends
    return tuple(node.outputs[0] for node in chosen)


def marked_outputs(nodes: list[Node], inferred: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the inferred outputs that were given a name or an Identity, as exporters do. If none was, all of them.

    TensorFlow names any other node after its op, as in `metrics/ArgMax_1`. Such a result may be a leftover.
    """
    wanted = set(inferred)
    ops = {node.outputs[0]: node.op for node in nodes if node.outputs and node.outputs[0] in wanted}
    marked = []
    for output in inferred:
        op = ops[output]
        stem = producer(output).rpartition("/")[2].rstrip("0123456789").replace("_", "").lower()
        is_default_name = stem in (op.lower().rstrip("0123456789"), re.sub(r"V\d$", "", op).lower())
        if op == "Identity" or not is_default_name:
            marked.append(output)
    return tuple(marked) or inferred


def _is_in_scope_to_skip(node: Node, trains: bool) -> bool:
    if _HOUSEKEEPING_SCOPE.match(node.name):
        return True
    return trains and _GRADIENT_SCOPE.search(node.name) is not None


def _is_leftover(node: Node, by_name: Mapping[str, Node]) -> bool:
    """A loop or a branch puts an Identity on each of its tensors, whether or not anything needs it."""
    if node.op != "Identity" or not node.inputs:
        return False
    source = by_name.get(producer(node.inputs[0]))
    if source is None:
        return False
    return source.op == "Switch" or (source.op.endswith("While") and node.name.startswith(f"{source.name}/"))
