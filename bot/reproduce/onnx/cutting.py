"""Smaller models from a larger one: a set of its nodes, or all but a few that are bypassed."""

from collections.abc import Mapping, Sequence, Set

from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.onnx import graphs
from bot.reproduce.onnx.dependence import STANDS_FOR_A_CONSTANT
from bot.reproduce.onnx.graphs import key_of, reads
from bot.reproduce.onnx.observing import Observed, assume, observe
from bot.reproduce.onnx.reference import RefusedError
from bot.reproduce.subject import Boundary

FIRST_IR_WITH_PLAIN_INITIALIZERS = 4  # before it, each had to be listed as an input


def cut(model: ModelProto, feeds: Feeds, keep: Set[str], boundary: Boundary) -> Feeds | None:
    """Edits `model`, and returns its new inputs."""
    graph = model.graph
    constants = graphs.constant_names(graph)
    producers = {name: key_of(node) for node in graph.node for name in node.output if name not in constants}
    kept = set(keep)
    while True:
        read = [name for node in graph.node if key_of(node) in kept for name in reads(node)]
        entering = [name for name in dict.fromkeys(read) if name in producers and producers[name] not in kept]
        observed = observe_or_assume(model, feeds, entering)
        unfeedable = {producers[name] for name in entering if name not in observed}  # such as a sequence
        if not unfeedable:
            break
        kept |= unfeedable

    old_outputs = {value.name for value in graph.output}
    used = old_outputs.union(*map(reads, graph.node))
    leaving = (used - set(read)) | old_outputs
    results = [name for node in graph.node if key_of(node) in kept for name in node.output if name in leaving]
    if not results:
        return None
    set_outputs_keeping_types(graph, results)
    graphs.retain(graph.node, lambda node: key_of(node) in kept or node.op_type == "Constant")
    feeds = feeds | feed(model, observed, boundary)
    if boundary == "fixed":
        fix_inputs(graph, feeds)
    drop_leading_slashes(graph, old_outputs)
    return feeds


def observe_or_assume(model: ModelProto, feeds: Feeds, names: Sequence[str]) -> dict[str, Observed]:
    try:
        return observe(model, feeds, names)
    except RefusedError:
        return assume(model, names)


def set_outputs_keeping_types(graph: GraphProto, names: Sequence[str]) -> None:
    """A declared type is all that is known of a result that onnxruntime cannot compute."""
    graph.value_info.extend(value for value in graph.output if value.HasField("type"))
    graphs.set_outputs(graph, names)


def drop_leading_slashes(graph: GraphProto, own_outputs: Set[str]) -> None:
    """From the outputs that a cut has made.

    PyTorch names inner tensors like `/conv/out`. TensorFlow refuses that as an output's name, so every part of such
    a model would fail for a reason that the whole does not have.
    """
    made = [value.name for value in graph.output if value.name not in own_outputs]
    renamed = {name: name.lstrip("/") for name in made if name.startswith("/")}
    graphs.rename_reads(graph, renamed)
    for node in graph.node:
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for value in (*graph.output, *graph.value_info):
        value.name = renamed.get(value.name, value.name)


def feed(model: ModelProto, observed: Mapping[str, Observed], boundary: Boundary) -> Feeds:
    """Make a constant or an input of each tensor, whose node is gone."""
    fresh_names = graphs.fresh_input_names(model.graph)
    renamed, feeds = {}, {}
    for name, tensor in observed.items():
        if (boundary == "folded" and tensor.is_constant) or (boundary == "fixed" and tensor.follows_from_shapes):
            add_constant(model, name, tensor.value)
        else:
            renamed[name] = next(fresh_names)
            feeds[renamed[name]] = tensor.value.astype(str) if tensor.value.dtype == object else tensor.value
            model.graph.input.append(tensor.declared(renamed[name]))
            if tensor.is_constant:
                model.graph.input[-1].doc_string = STANDS_FOR_A_CONSTANT
    graphs.rename_reads(model.graph, renamed)
    return feeds


def add_constant(model: ModelProto, name: str, value: Array) -> None:
    model.graph.initializer.append(numpy_helper.from_array(value, name))
    model.ir_version = max(model.ir_version, FIRST_IR_WITH_PLAIN_INITIALIZERS)


def fix_inputs(graph: GraphProto, feeds: Feeds) -> None:
    """Give each input the shape of what it is fed."""
    for value in graphs.fed_inputs(graph):
        fixed = helper.make_tensor_type_proto(value.type.tensor_type.elem_type, feeds[value.name].shape)
        if value.type != fixed:
            value.type.CopyFrom(fixed)
            forget_shapes(graph)


def forget_shapes(graph: GraphProto) -> None:
    for each in graphs.all_graphs(graph):
        del each.value_info[:]


def bypass(model: ModelProto, keys: Set[str]) -> bool:
    """Let the readers of these nodes read an operand instead. False if there is none to bypass."""
    constants = set().union(*map(graphs.constant_names, graphs.all_graphs(model.graph)))
    has_changed = False
    for graph in list(graphs.all_graphs(model.graph))[::-1]:
        outputs = {value.name for value in graph.output}
        replacements: dict[str, str] = {}
        for node in graph.node:
            operand = _main_operand(node, constants)
            if key_of(node) not in keys or operand is None:
                continue
            operand = replacements.get(operand, operand)
            if outputs.isdisjoint(node.output):
                replacements.update(dict.fromkeys(filter(None, node.output), operand))
                has_changed = True
            elif graph is not model.graph and len(node.output) == 1 and node.op_type != "Identity":
                node.CopyFrom(helper.make_node("Identity", [operand], node.output))  # a body keeps its outputs
                has_changed = True
        graphs.rename_reads(graph, replacements)
    forget_shapes(model.graph)
    graphs.set_outputs(model.graph, [value.name for value in model.graph.output])
    return has_changed


def _main_operand(node: NodeProto, constants: Set[str]) -> str | None:
    operands = [name for name in node.input if name]
    if node.op_type == "Where":
        operands = operands[1:]
    return next((name for name in operands if name not in constants), next(iter(operands), None))
