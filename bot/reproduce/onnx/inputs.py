"""What an ONNX model says of its inputs."""

from collections.abc import Sequence

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper

from bot.core.errors import ModelError
from bot.core.text import code
from bot.reproduce.inputs import Axis, Declared
from bot.reproduce.onnx.graphs import all_nodes, fed_inputs

PASSING_OPS = frozenset({"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"})


def declared_inputs(graph: GraphProto) -> list[Declared]:
    limits = _index_limits(graph)
    return [declared(value, limits.get(value.name)) for value in fed_inputs(graph)]


def declared(value: ValueInfoProto, index_limit: int | None = None) -> Declared:
    if not value.type.tensor_type.elem_type:
        raise ModelError(f"The input {code(value.name)} is not a tensor, and only tensors can be fed.")
    return Declared(
        name=value.name,
        dtype=_dtype(value),
        axes=declared_axes(value),
        index_limit=index_limit,
        has_rank=value.type.tensor_type.HasField("shape"),
    )


def declared_axes(value: ValueInfoProto) -> tuple[Axis, ...]:
    """Exporters also write a dynamic axis as -1 or 0."""
    return tuple(dim.dim_value if dim.dim_value > 0 else dim.dim_param for dim in value.type.tensor_type.shape.dim)


def _index_limits(graph: GraphProto) -> dict[str, int]:
    """For each input that indexes a table, as token ids do, the rows of the smallest one."""
    shapes: dict[str, Sequence[Axis]] = {value.name: declared_axes(value) for value in graph.input}
    shapes.update({tensor.name: tensor.dims for tensor in graph.initializer})
    origins = {value.name: value.name for value in graph.input}
    limits: dict[str, int] = {}
    for node in all_nodes(graph.node):
        if node.op_type in PASSING_OPS and node.input and node.input[0] in origins:
            origins[node.output[0]] = origins[node.input[0]]
        elif node.op_type == "Gather" and node.input[-1] in origins and shapes.get(node.input[0]):
            table = shapes[node.input[0]]
            rows = table[next((attribute.i for attribute in node.attribute), 0) % len(table)]
            origin = origins[node.input[-1]]
            if isinstance(rows, int):
                limits[origin] = min(rows, limits.get(origin, rows))
    return limits


def _dtype(value: ValueInfoProto) -> np.dtype[np.generic]:
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
    return np.dtype(str) if dtype.kind == "O" else dtype
