"""Turning a graph's variables into constants, inside its loops, branches and functions too.

A variable's handle becomes the value itself. That is followed through the graph: each op that takes the handle becomes
its plain twin, and each function that is passed it gets another signature. TensorFlow's own freezing gives up on a
graph with a lookup table or a loop that gathers from a variable, and cannot start from a stripped model.
"""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from bot.reproduce.arrays import Array
from bot.reproduce.tensorflow import graphs
from bot.reproduce.tensorflow.graphs import BRANCHES, LOOPS, FunctionDef, GraphDef, NodeDef

Held = dict[str, Any]  # for each tensor that was a variable's handle, the variable's tf.TensorSpec

WRITES = ("Assign", "ResourceScatter", "ResourceStridedSliceAssign", "DisableCopyOnRead")


def freeze(graph: GraphDef, values: Mapping[str, Array]) -> None:
    """`values` are by the name of the node that gave each variable, or each captured tensor. Writes are dropped."""
    held = {}
    for node in graph.node:
        if node.name in values:
            tensor = tf.make_tensor_proto(values[node.name])
            held[f"{node.name}:0"] = tf.TensorSpec(values[node.name].shape, tensor.dtype)
            _become(node, "Const", dtype=tensor.dtype)
            node.attr["value"].tensor.CopyFrom(tensor)
    _Freezer(graph).follow(graph.node, held)
    # As converters do when they freeze. Grappler would otherwise take loops apart, and leave some calls as they are.
    for function in graph.library.function:
        graphs.drop_attribute(function, "api_implements")
    for nodes in graphs.node_lists(graph):
        for node in nodes:
            graphs.drop_attribute(node, "_lower_using_switch_merge")


class _Freezer:
    def __init__(self, graph: GraphDef) -> None:
        self._functions = {function.signature.name: function for function in graph.library.function}
        self._returned: dict[str, dict[int, Any]] = {}

    def follow(self, nodes: Any, held: Held, function: FunctionDef | None = None) -> None:
        """In a function a result is spelled `node:output:0`, and in the graph `node:0`."""
        infix = ":output" if function else ""
        renamed = {}
        for node in list(nodes):
            given = {place: held[name] for place, name in enumerate(graphs.operands(node)) if name in held}
            if not given:
                continue
            if any(graphs.called(node)):
                held.update({f"{node.name}{infix}:{place}": spec for place, spec in self._pass(node, given).items()})
            elif node.op in ("Identity", "Enter") and node.attr["T"].type == tf.resource:
                node.attr["T"].type = given[0].dtype.as_datatype_enum
                graphs.drop_attribute(node, "_output_shapes")
                held[f"{node.name}{infix}:0"] = given[0]
            elif node.op == "ReadVariableOp":
                _become(node, "Identity", T=node.attr["dtype"].type)
                renamed[f"{node.name}:value:0"] = f"{node.name}:output:0"
            elif 0 in given:
                _become_plain_twin(node, nodes, given[0].dtype.as_datatype_enum, infix)
        graphs.rename_reads(nodes, renamed)
        if function:
            graphs.rename_results(function, renamed)

    def _pass(self, node: NodeDef, given: dict[int, Any]) -> dict[int, Any]:
        """Returns which of the node's results are variables, by their place."""
        if node.op in BRANCHES:
            given = {place - 1: spec for place, spec in given.items() if place}
        returned: dict[int, Any] = {}
        for name in graphs.called(node):
            if name in self._functions:
                returned |= self._enter(self._functions[name], given)
        taken, made = "Tin", "Tout"
        if node.op in LOOPS:
            taken = made = "T"
        for attribute, specs in ((taken, given), (made, returned)):
            for place, spec in specs.items():
                if attribute in node.attr:
                    node.attr[attribute].list.type[place] = spec.dtype.as_datatype_enum
        for attribute in ("output_shapes", "_output_shapes"):
            _set_shapes(node.attr, attribute, returned)
        graphs.drop_attribute(node, "_read_only_resource_inputs")
        return returned

    def _enter(self, function: FunctionDef, given: dict[int, Any]) -> dict[int, Any]:
        signature = function.signature
        if signature.name in self._returned:  # another node calls it too
            return self._returned[signature.name]
        returned = self._returned[signature.name] = {}
        for place, spec in given.items():
            _retype(signature.input_arg[place], spec)
            if place in function.arg_attr:
                _set_shapes(function.arg_attr[place].attr, "_output_shapes", {0: spec})
        _set_shapes(function.attr, "_input_shapes", given)
        held = {f"{signature.input_arg[place].name}:0": spec for place, spec in given.items()}
        self.follow(function.node_def, held, function)
        for place, result in enumerate(signature.output_arg):
            spec = held.get(graphs.tensor_name(function.ret[result.name]))
            if spec is not None:
                returned[place] = spec
                _retype(result, spec)
        return returned


def _become_plain_twin(node: NodeDef, nodes: Any, dtype: int, infix: str) -> None:
    """Any other op that takes a handle stays as it is, and makes the parts that hold it invalid."""
    if node.op.startswith(WRITES):
        _become(node, "NoOp")
        del node.input[:]
    elif node.op == "VariableShape":
        _become(node, "Shape", T=dtype, out_type=node.attr["out_type"].type or tf.int32.as_datatype_enum)
    elif node.op == "ResourceGatherNd":
        _become(node, "GatherNd", Tparams=dtype, Tindices=node.attr["Tindices"].type)
    elif node.op == "ResourceGather":
        batch_dims = node.attr["batch_dims"].i
        axis = nodes.add(name=f"{node.name}/axis")
        _become(axis, "Const", dtype=tf.int32.as_datatype_enum)
        axis.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(batch_dims, tf.int32))
        _become(node, "GatherV2", Tparams=dtype, Tindices=node.attr["Tindices"].type, Taxis=tf.int32.as_datatype_enum)
        node.attr["batch_dims"].i = batch_dims
        node.input.insert(2, f"{axis.name}{infix}:0")


def _become(node: NodeDef, op: str, **types: int) -> None:
    node.op = op
    node.ClearField("attr")
    for name, dtype in types.items():
        node.attr[name].type = dtype


def _retype(argument: Any, spec: Any) -> None:
    argument.type = spec.dtype.as_datatype_enum
    argument.ClearField("handle_data")


def _set_shapes(attributes: Any, name: str, specs: Mapping[int, Any]) -> None:
    if name in attributes:
        for place, shape in enumerate(attributes[name].list.shape):
            if place in specs:
                shape.CopyFrom(specs[place].shape.as_proto())
