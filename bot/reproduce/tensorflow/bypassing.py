"""Taking nodes out of the middle of a graph or a body, by letting their readers read one of their operands."""

from collections.abc import Iterator, Sequence, Set

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import FunctionDef, Network, NodeDef
from bot.reproduce.tensorflow.steps import inner_prefix

CONTROL_OPS = frozenset({"Enter", "Exit", "Merge", "NextIteration", "Switch"})


def bypass(network: Network, keys: Set[str]) -> bool:
    """Edits `network`. False if none of these can be bypassed."""
    graph = network.graph
    nodes = graphs.in_order(graph)
    outputs = set(map(graphs.producer, network.outputs))
    looping = graphs.enclosed_nodes(graph)
    chosen = {
        node.name for node in nodes if node.name in keys - outputs and not (node.name in looping and _counts(node))
    }
    replacements = _replacements(nodes, chosen)
    graphs.rename_reads(graph.node, replacements)
    loops = [node for nodes in graphs.node_lists(graph) for node in nodes if node.op in graphs.LOOPS]
    conditions = {loop.attr["cond"].func.name for loop in loops}  # with less of its condition, a loop may not end
    changed = [_bypass_inside(each, keys) for each in graph.library.function if each.signature.name not in conditions]
    graphs.forget_shapes(graph)
    return bool(replacements) or any(changed)


def _bypass_inside(function: FunctionDef, keys: Set[str]) -> bool:
    prefix = inner_prefix(function)
    nodes = function.node_def
    replacements = _replacements(
        nodes, {node.name for node in nodes if prefix + node.name in keys and not _counts(node)}
    )
    if not replacements:
        return False
    graphs.rename_reads(nodes, replacements)
    graphs.rename_results(function, replacements)
    body = tf.compat.v1.GraphDef(node=nodes)
    needed = graphs.ancestors(body, [*function.ret.values(), *function.control_ret.values()])
    del nodes[:]
    nodes.extend(node for node in body.node if node.name in needed)
    return True


def _counts(node: NodeDef) -> bool:
    """It may be a loop's counter, without which the loop would not end."""
    return node.op in ("Add", "AddV2", "Sub") and "T" in node.attr and tf.as_dtype(node.attr["T"].type).is_integer


def _replacements(nodes: Sequence[NodeDef], chosen: Set[str]) -> dict[str, str]:
    constants = graphs.constant_nodes(nodes)
    replacements: dict[str, str] = {}
    for node in nodes:
        definition = op_def_registry.get(node.op)
        if node.name not in chosen or node.op in CONTROL_OPS or not definition or not definition.output_arg:
            continue
        computed = [name for name in _operands_like_result(node) if graphs.producer(name) not in constants]
        if computed:
            operand = computed[0]
            operand = replacements.get(operand) or replacements.get(graphs.tensor_name(operand), operand)
            replacements[f"{node.name}:0"] = operand
            replacements[f"{node.name}:{definition.output_arg[0].name}:0"] = operand  # as a function spells it
    return replacements


def _operands_like_result(node: NodeDef) -> Iterator[str]:
    """Those that have the type of the node's first result, by its op's definition."""
    definition = op_def_registry.get(node.op)
    result = definition.output_arg[0]
    place = 0
    for argument in definition.input_arg:
        count = graphs.tensor_count(node, argument)
        if not argument.type_list_attr and (argument.type_attr, argument.type) == (result.type_attr, result.type):
            yield from node.input[place : place + count]
        place += count
