"""ONNX's own shape inference, for what the rules leave open. Starting it takes most of a second."""

import sys
from typing import Any

from bot.core.graph import Graph, Model
from bot.inference import shapes
from bot.inference.onnx.propagation import Scopes
from bot.models.onnx import declared_tensors, inference_bytes

SECONDS = 120
MAX_ANSWER = 2 << 30  # the most that protobuf can parse

# It runs in a process of its own, since an input of unknown type can crash it outright.
_PROGRAM = """
import sys
from onnx.shape_inference import infer_shapes
sys.stdout.buffer.write(infer_shapes(sys.stdin.buffer.read(), data_prop=sys.argv[1] == "True").SerializeToString())
"""


def refine(model: Model, scopes: Scopes, *, folded: bool = False) -> None:
    """Fills in the dtypes and dimensions that `scopes` lack. A model that ONNX rejects leaves them as they are."""
    from bot.running.child import run
    from bot.running.variables import OWN_PYTHON, USER_SETTINGS

    command = [sys.executable, "-P", "-c", _PROGRAM, str(not folded)]  # -P: the working folder may be a stranger's
    child = run(
        command,
        seconds=SECONDS,
        stdin=inference_bytes(model),
        inherit=OWN_PYTHON + USER_SETTINGS,
        max_output=MAX_ANSWER,
    )
    if child.status != 0 or child.truncated:
        return
    inferred = type(model.proto).FromString(child.stdout)
    _fill_in(scopes, model.graph, inferred.graph)


def _fill_in(scopes: Scopes, main: Graph, inferred: Any) -> None:
    """Walks each graph beside the GraphProto that ONNX gave back for it."""
    pending = [(main, inferred)]
    while pending:
        graph, proto = pending.pop()
        scope = scopes.get(graph, {})
        for name, found in declared_tensors(proto.value_info, proto.output).items():
            if (known := scope.get(name)) and not known.settled:
                dtype, shape = known.dtype or found.dtype, shapes.merged(known.shape, found.shape)
                scope[name] = known._replace(dtype=dtype, shape=shape)
        for node, node_proto in zip(graph.nodes, proto.node, strict=True):
            for attribute in node_proto.attribute:
                body = node.attrs.get(attribute.name)
                if isinstance(body, Graph):
                    pending.append((body, attribute.g))
