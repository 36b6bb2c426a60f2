"""tf2onnx's loader: the part of the file that it takes, and what stops it from loading at all."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from bot.converters.tf2onnx.scope import Scope
from bot.converters.tf2onnx.stages import Stages
from bot.core.findings import Finding, Kind, Status
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Tensor
from bot.core.grouping import Groups
from bot.core.registry import Location, Registry
from bot.core.text import code, listing
from bot.definitions import op_names
from bot.definitions.age import may_be_newer
from bot.inference.tensorflow import PLACEHOLDERS
from bot.passes.tensorflow_freezing import VARIABLES, public_signatures
from bot.passes.tensorflow_pruning import WRITES_VARIABLE, producer, prune

MIN_OPTIMIZED_NODES = 4  # Grappler leaves a smaller graph alone
_DROPPED_WRITES = ("AssignVariableOp", "AssignSubVariableOp")
_WITHOUT_XLA = (
    "Export it with `jit_compile=False`. Keras compiles a convolution with `groups` by itself: "
    "call `tf.nn.convolution` in its place."
)


class Obstacle(NamedTuple):
    """What keeps a call from being inlined."""

    reason: str
    advice: str = "Export the model with this function's ops in the graph itself."


def first_signature(model: Model) -> str | None:
    """tf2onnx takes the signature that was saved first, whatever its name. TensorFlow 1 files keep no order."""
    keys = public_signatures(model)
    if model.format != "saved_model" or model.proto is None or len(keys) < 2:
        return None
    objects = [node for meta_graph in model.proto.meta_graphs for node in meta_graph.object_graph_def.nodes]
    maps = (node for node in objects if node.user_object.identifier == "signature_map")
    return next((child.local_name for node in maps for child in node.children if child.local_name in keys), None)


def fed_placeholders(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(name for node in nodes if node.op in PLACEHOLDERS and not node.inputs for name in node.outputs)


def feed(scope: Scope, inputs: Iterable[str]) -> None:
    """Cut the graph at the inputs that lie inside it. They keep the shapes that were inferred for them."""
    aliases = {}
    for name in inputs:
        node = scope.by_name.get(producer(name))
        if node and node.op not in PLACEHOLDERS:
            # Its node may have other outputs, which stay as they are.
            fed = name
            if len(node.outputs) != 1:
                fed = f"{name}:0"
            aliases[name] = fed
            scope.nodes.append(Node(producer(fed), "Placeholder", (), (fed,)))
            scope.tensors[fed] = scope.tensors[name]._replace(constant=False, values=None)
    if aliases:
        scope.prune({name: fed for name, fed in aliases.items() if name != fed})


def load_tables(graph: Graph) -> None:
    """Each table of a SavedModel is read out, and comes back as a plain one."""
    for node in graph.nodes:
        if node.op in ("MutableHashTableV2", "MutableDenseHashTableV2"):
            node.op, node.inputs = "HashTableV2", ()


def bind_constants(function: Graph, arguments: Sequence[Tensor]) -> None:
    """The branch that a constant predicate takes becomes part of the graph around it, and sees its constants."""
    for node, argument in zip(function.nodes[: len(function.inputs)], arguments, strict=False):
        if argument.constant:
            node.op, node.attrs = "Const", {"value": argument}


def variable_arguments(function: Graph) -> frozenset[str]:
    declared = ((name, function.tensors.get(name, UNKNOWN_TENSOR)) for name in function.inputs)
    return frozenset(name for name, tensor in declared if tensor.dtype == "resource")


def unreadable_types(scope: Scope, registry: Registry, stages: Stages) -> list[Finding]:
    """Ops that have no handler are left out, since they are reported for that."""
    strange = {tensor.dtype for tensor in scope.tensors.values()} - stages.dtypes - {None}
    if not stages.dtypes or not strange:
        return []
    nodes = (node for node in scope.nodes if scope.tensor(node).dtype in strange)
    names = listing(map(code, sorted(map(str, strange))), "or")
    return grouped(
        (node for node in nodes if registry.supports(node.op)),
        kind="constraint",
        message=f"tf2onnx cannot read a graph with tensors of type {names}",
        advice="Export the model with ordinary integer or floating-point types.",
        source=stages.places.get("known_dtypes"),
    )


def computed_defaults(scope: Scope, stages: Stages) -> list[Finding]:
    source = stages.places.get("constant_defaults")
    if source is None:
        return []
    nodes = scope.of_type("PlaceholderWithDefault")
    return grouped(
        (node for node in nodes if scope.tensor(scope.source(node)).constant is False),
        kind="constraint",
        message="an input's default value must be a constant",
        advice="Name the node in `--use_default` to keep that value, or in `--ignore_default` to feed it.",
        source=source,
    )


def unregistered_ops(model: Model, registry: Registry) -> list[Finding]:
    """TensorFlow imports the whole file first, so an op that it does not know stops it even when unused."""
    known = op_names("tensorflow")
    strangers = (node for node in model.walk() if node.op not in known and node.op not in model.functions)
    findings = grouped(
        (node for node in strangers if not registry.supports(node.op)),
        kind="unsupported",
        message="TensorFlow does not define this op, so it cannot load the graph, even where the op is not used",
        advice="Export the model without it, or pass its library with `--load_op_libraries` and its name with "
        "`--custom-ops`; your ONNX runtime then needs a kernel for it.",
    )
    return [_perhaps_new(finding) if may_be_newer(finding.op, model) else finding for finding in findings]


def _perhaps_new(finding: Finding) -> Finding:
    message = "the TensorFlow that converts must define this op, and the model is from a newer one than optriage knows"
    return finding._replace(status="unchecked", message=message, advice=None)


def unfrozen_variables(loaded: Iterable[Node]) -> list[Finding]:
    return grouped(
        (node for node in loaded if node.op in VARIABLES),
        kind="unsupported",
        message="the graph is not frozen: it has variables, and a GraphDef does not hold their values",
        advice="Give tf2onnx the checkpoint (`--checkpoint`) or the SavedModel (`--saved-model`), "
        "and it will freeze them.",
    )


def variable_writes(graph: Graph, stages: Stages) -> list[Finding]:
    """Freezing leaves nothing to write to. tf2onnx drops two kinds of write, and fails on the others."""
    live = prune(graph.nodes, (*graph.outputs, *graph.control_outputs), controls=True)
    dropped = _DROPPED_WRITES if "drop_writes" in stages else ()
    return grouped(
        (node for node in live if node.op.startswith((*WRITES_VARIABLE, "Rng")) and node.op not in dropped),
        kind="unsupported",
        message="the model updates a variable as it runs, which a frozen graph cannot do",
        advice="Export the model for inference, or pass that state in as an input and out as an output.",
    )


def is_compiled_with_xla(call: Node) -> bool:
    return bool(call.attrs.get("_XlaMustCompile")) or "_xla_compile_id" in call.attrs or "_tpu_replicate" in call.attrs


def why_not_inlined(call: Node, function: Graph, stages: Stages, frozen: bool, optimized: bool) -> Obstacle | None:
    """`frozen` says that the graph comes from a SavedModel, whose freezing inlines more than Grappler does."""
    if "function" not in stages:
        return Obstacle("this release inlines no calls")
    if is_compiled_with_xla(call):
        return Obstacle("the function is compiled with XLA (`jit_compile=True`)", _WITHOUT_XLA)
    if frozen and "aggressive_inlining" in stages:
        return None
    if function.attrs.get("_noinline"):
        return Obstacle("the function is marked `_noinline`")
    if "api_implements" in function.attrs and not frozen:
        return Obstacle("the function is one of several implementations that TensorFlow picks from as it runs")
    if optimized or frozen:
        return None
    return Obstacle(f"Grappler skips a graph of fewer than {MIN_OPTIMIZED_NODES} nodes")


def grouped(
    nodes: Iterable[Node],
    kind: Kind,
    message: str,
    advice: str | None,
    source: Location | None = None,
    status: Status = "violated",
) -> list[Finding]:
    """One finding for each op among `nodes`."""
    groups = Groups()
    for node in nodes:
        groups.add(
            node.op,
            node,
            partial(
                Finding, op=node.op, kind=kind, status=status, nodes=(), message=message, source=source, advice=advice
            ),
        )
    return groups.findings()
