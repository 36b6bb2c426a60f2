"""ONNX's own shape inference, for what the rules leave open. Importing it takes most of a second."""

from typing import Any

from bot.inference import shapes
from bot.inference.onnx.propagation import Scopes
from bot.models.graph import Graph, Model
from bot.models.onnx import declared_tensors, inference_bytes


def refine(model: Model, scopes: Scopes, *, folded: bool = False) -> None:
    """Fills in the dtypes and dimensions that `scopes` lack. A model that ONNX rejects leaves them as they are."""
    import onnx

    try:
        inferred = onnx.shape_inference.infer_shapes(inference_bytes(model), data_prop=not folded)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError, LookupError):
        return
    pending: list[tuple[Graph, Any]] = [(model.graph, inferred.graph)]
    while pending:
        graph, proto = pending.pop()
        scope = scopes.get(graph, {})
        for name, found in declared_tensors(proto.value_info, proto.output).items():
            if (known := scope.get(name)) and not known.settled:
                dtype, shape = known.dtype or found.dtype, shapes.merged(known.shape, found.shape)
                scope[name] = known._replace(dtype=dtype, shape=shape)
        for node, node_proto in zip(graph.nodes, proto.node, strict=True):
            bodies = ((node.attrs.get(attribute.name), attribute.g) for attribute in node_proto.attribute)
            pending.extend((body, body_proto) for body, body_proto in bodies if isinstance(body, Graph))
