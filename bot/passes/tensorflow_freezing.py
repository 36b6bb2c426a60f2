"""From a TensorFlow file to one flat graph: choosing a signature, inlining calls and freezing variables.

`open_graph`, `working_copy` and `entry_point` copy the model's nodes; the other passes change such a copy in place.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from bot.core.errors import ModelError
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node, Signature, Tensor
from bot.core.prepared import Request
from bot.core.text import code, listing
from bot.inference import shapes
from bot.inference.tensorflow import stated_dtype
from bot.passes.tensorflow_calls import callee, check_inlined_size
from bot.passes.tensorflow_pruning import likely_outputs, producer, prune, rewire

VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})


class EntryPoint(NamedTuple):
    graph: Graph
    signature: str
    names: dict[str, str]  # the tensors behind the signature's keys, and behind the names in the file


def open_graph(
    model: Model,
    request: Request,
    notes: list[str],
    default_signature: str | None = None,
    signature_option: str = "--signature",
) -> tuple[Graph, dict[str, str]]:
    """A copy of the graph with its default inputs and outputs, and other names that its tensors go by.

    A graph that is too large to inline is refused here, before any call is.
    """
    signatures = public_signatures(model)
    if model.format == "saved_model" and (signatures or request.signature):
        entry = entry_point(model, request.signature or default_signature)
        if len(signatures) > 1 and not request.signature:
            others = listing(code(key) for key in signatures if key != entry.signature)
            notes.append(
                f"Only the signature {code(entry.signature)} was read; `{signature_option}` picks from {others}."
            )
        check_inlined_size(entry.graph, model.functions)
        return entry.graph, entry.names
    if model.format == "saved_model" and not request.outputs:
        raise ModelError(
            "This SavedModel has no signature, so it does not say what to convert; save it with one.",
            "tf.saved_model.save(model, 'saved_model', signatures=model_function.get_concrete_function(input_spec))",
        )
    check_inlined_size(model.graph, model.functions)
    graph = working_copy(model.graph)
    if not request.outputs:
        graph.outputs = likely_outputs(graph.nodes)
        if not graph.outputs:
            raise ModelError("The graph has no result that looks like an output; name one with `--outputs`.")
        notes.append(f"No outputs were given. Inferred outputs: {listing(map(code, graph.outputs))}.")
    return graph, {}


def working_copy(graph: Graph, arguments: Sequence[Tensor] = ()) -> Graph:
    """A copy with a Placeholder for each of a function's arguments."""
    tensors = dict(graph.tensors)
    nodes = []
    for name, given in zip(graph.inputs, chain(arguments, repeat(UNKNOWN_TENSOR)), strict=False):
        declared = tensors.get(name, UNKNOWN_TENSOR)
        # A variable is declared by its handle, a scalar, and freezing passes its value instead.
        if declared.dtype == "resource":
            shape = given.shape
        else:
            shape = shapes.merged(declared.shape, given.shape)
        tensors[name] = Tensor(given.dtype or declared.dtype, shape, settled=given.settled)
        nodes.append(Node(producer(name), "Placeholder", (), (name,)))
    nodes += map(_copy, graph.nodes)
    return Graph(
        name=graph.name,
        nodes=nodes,
        inputs=graph.inputs,
        outputs=graph.outputs,
        tensors=tensors,
        control_outputs=graph.control_outputs,
    )


def entry_point(model: Model, signature: str | None) -> EntryPoint:
    """A SavedModel's signature as a graph of its own, with tensors named as TensorFlow names them on loading."""
    key = _signature_key(model, signature)
    entry = model.signatures[key]
    graph = working_copy(model.graph)
    graph.inputs, graph.outputs = tuple(entry.inputs.values()), tuple(entry.outputs.values())
    live = prune(graph.nodes, graph.outputs)
    function = None
    if live:
        function = callee(live[-1], model.functions)
    if function is None or {*map(producer, graph.outputs)} != {live[-1].name}:
        return EntryPoint(graph, key, entry.inputs | entry.outputs)
    return _unwrap(graph, live, function=function, entry=entry, key=key)


def _signature_key(model: Model, wanted: str | None) -> str:
    keys = public_signatures(model)
    if wanted and wanted not in keys:
        raise ModelError(f"The model has no signature {code(wanted)}: it has {listing(map(code, keys)) or 'none'}.")
    if wanted:
        return wanted
    if "serving_default" in keys:
        return "serving_default"
    return keys[0]


def public_signatures(model: Model) -> list[str]:
    return sorted(key for key in model.signatures if not key.startswith("_"))


def _unwrap(main: Graph, live: list[Node], function: Graph, entry: Signature, key: str) -> EntryPoint:
    """Step into the one call that a TensorFlow 2 signature consists of."""
    *captured, call = live
    arguments = dict(zip(call.inputs, function.inputs, strict=False))
    graph = working_copy(function)
    outer = {node.name: node for node in captured}
    for argument, name in zip(graph.nodes, call.inputs[: len(function.inputs)], strict=False):
        if (source := outer.get(producer(name))) and not source.inputs:
            argument.op, argument.attrs = source.op, source.attrs
            if name in main.tensors:
                graph.tensors[argument.outputs[0]] = main.tensors[name]
    names = arguments | dict(zip(call.outputs, function.outputs, strict=False))
    names |= {label: names[name] for label, name in (entry.inputs | entry.outputs).items() if name in names}
    graph.inputs = tuple(names[name] for name in main.inputs if name in names)
    return EntryPoint(graph, key, names)


def inline_calls(
    graph: Graph, functions: Mapping[str, Graph], allowed: Callable[[Node, Graph], bool] = lambda *_: True
) -> dict[str, str]:
    """Put each allowed call's body in its place. Returns the tensors that now stand for the calls' outputs."""
    aliases: dict[str, str] = {}
    pending: list[tuple[Node, tuple[str, ...]]] = [(node, ()) for node in reversed(graph.nodes)]
    nodes, effects = [], [*graph.control_outputs]
    while pending:
        node, callers = pending.pop()
        function = callee(node, functions)
        if function is None or function.name in callers or not allowed(node, function):
            nodes.append(node)
            continue
        prefix = f"{node.name}/"
        aliases.update(zip((prefix + name for name in function.inputs), node.inputs, strict=False))
        aliases.update(zip(node.outputs, (prefix + name for name in function.outputs), strict=False))
        graph.tensors.update((prefix + name, tensor) for name, tensor in function.tensors.items())
        effects += (prefix + name for name in function.control_outputs)
        stack = (*callers, function.name)
        pending += ((_copy(inner, prefix), stack) for inner in reversed(function.nodes))
    graph.nodes, graph.control_outputs = nodes, tuple(effects)
    graph.outputs = rewire(nodes, aliases, graph.outputs)
    return dict(zip(aliases, rewire((), aliases, aliases), strict=True))


def freeze(graph: Graph) -> None:
    """Turn variables into constants of unknown value, and the ops that read them into ordinary ones."""
    axes = []
    for node in graph.nodes:
        if node.op in VARIABLES:
            shape = node.attrs.get("shape")
            value = Tensor(stated_dtype(node), shape if type(shape) is tuple else None, True)
            node.op, node.attrs = "Const", {"dtype": value.dtype, "value": value}
        elif node.op == "ReadVariableOp":
            node.op, node.attrs = "Identity", {"T": node.attrs.get("dtype")}
        elif node.op == "ResourceGatherNd":
            node.op, node.attrs = "GatherNd", node.attrs | {"Tparams": node.attrs.get("dtype")}
        elif node.op == "ResourceGather":
            axes.append(constant(f"{node.name}/axis", node.attrs["batch_dims"]))
            node.op, node.attrs = "GatherV2", node.attrs | {"Tparams": node.attrs.get("dtype")}
            node.inputs += axes[-1].outputs
    graph.nodes[:0] = axes


def constant(name: str, value: object) -> Node:
    """A Const for an integer attribute."""
    tensor = Tensor("int32", (), True, (value,) if isinstance(value, int) else None)
    return Node(name, "Const", (), (f"{name}:0",), attrs={"value": tensor})


def _copy(node: Node, prefix: str = "") -> Node:
    if not prefix:
        return Node(node.name, node.op, node.inputs, node.outputs, attrs=node.attrs, controls=node.controls)
    inputs, outputs, controls = (
        tuple([prefix + name for name in names]) for names in (node.inputs, node.outputs, node.controls)
    )
    return Node(prefix + node.name, node.op, inputs, outputs, attrs=node.attrs, controls=controls)
