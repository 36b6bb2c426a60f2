"""How far a model's results move through no fault of a converter.

Every computed tensor is shaken by a little more than rounding would, and the model is run a few times. The shaking also
breaks ties, tips values over the steps of a quantiser, and draws new random numbers.
"""

from collections.abc import Sequence
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, shape_inference

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.comparison import UNRELATED, gaps
from bot.reproduce.onnx import graphs
from bot.reproduce.onnx.dependence import RANDOM_OPS, dependence
from bot.reproduce.onnx.reference import RefusedError, Session, session_for
from bot.reproduce.subject import Gap

RUNS = 4
ROUNDING: dict[int, float] = {
    TensorProto.FLOAT: 1e-6,
    TensorProto.DOUBLE: 1e-6,
    TensorProto.FLOAT16: 1e-3,
}  # as a share of a value
NEAR_A_STEP = 3e-5
ELEMENT_TYPES = {
    "tensor(float)": TensorProto.FLOAT,
    "tensor(double)": TensorProto.DOUBLE,
    "tensor(float16)": TensorProto.FLOAT16,
}
SELECTING_OPS = frozenset({"ArgMax", "ArgMin", "Hardmax", "NonMaxSuppression", "TopK"})
STEPPING_OPS = frozenset(
    {"Ceil", "Floor", "Mod", "Round", "Sign", "ThresholdedRelu", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
)
QUANTISING_PREFIXES = ("QuantizeLinear", "DynamicQuantize", "QLinear", "QGemm", "QAttention")


def is_erratic(node: NodeProto) -> bool:
    return any(_jumps(inner) or inner.op_type in RANDOM_OPS for inner in graphs.all_nodes([node]))


def _jumps(node: NodeProto) -> bool:
    return node.op_type in SELECTING_OPS | STEPPING_OPS or node.op_type.startswith(QUANTISING_PREFIXES)


def noise(model: ModelProto, feeds: Feeds, wanted: Sequence[Array], tolerance: float) -> list[Gap]:
    """Edits `model`. Raises RefusedError."""
    names = [name for node in model.graph.node for name in node.output if name]
    types = {tensor.name: tensor.data_type for tensor in model.graph.initializer}
    for graph in graphs.all_graphs(_with_types(model).graph):
        types.update({value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info)})
    types.update({name: ELEMENT_TYPES.get(kind, 0) for name, kind in session_for(model, names).output_types.items()})
    steady = (set(types) - dependence(model.graph).by_value) & {*names, *graphs.constant_names(model.graph)}
    shaker = _Shaker(types, steady)
    for graph in list(graphs.all_graphs(model.graph))[::-1]:
        shaker.shake(graph)
    session = Session(model)
    largest = [Gap(size=0.0, share=0.0)] * len(wanted)
    for _ in range(RUNS):
        try:
            found = gaps(wanted, session.results(feeds), tolerance, moves_axes=False)
        except RefusedError:
            found = [UNRELATED] * len(wanted)
        pairs = zip(largest, found, strict=True)
        largest = [Gap(size=max(old.size, new.size), share=max(old.share, new.share)) for old, new in pairs]
    return largest


def _with_types(model: ModelProto) -> ModelProto:
    try:
        return shape_inference.infer_shapes(model)
    except shape_inference.InferenceError:
        return model


class _Shaker:
    def __init__(self, types: dict[str, int], steady: set[str]) -> None:
        self._types = types
        self._steady = steady  # constants, and sizes that are computed in floating point
        self._count = 0

    def shake(self, graph: GraphProto) -> None:
        nodes = []
        for node in graph.node:
            if node.op_type in RANDOM_OPS:
                graphs.retain(node.attribute, lambda attribute: attribute.name != "seed")
            for place, name in enumerate(node.input):
                # A quantised op rounds inside, which only its scales can reach.
                is_scale = node.op_type.startswith(("QLinear", "QGemm"))
                if self._types.get(name) not in ROUNDING or (name in self._steady and not is_scale):
                    continue
                extent = ROUNDING[self._types[name]]
                if _jumps(node):
                    extent = max(extent, NEAR_A_STEP)
                nodes += self._shaken(name, "Mul", 1, extent)
                if node.op_type in SELECTING_OPS:  # zeros tie too
                    nodes += self._shaken(nodes[-1].output[0], "Add", 0, ROUNDING[self._types[name]] / 10)
                node.input[place] = nodes[-1].output[0]
            nodes.append(node)
        graphs.set_nodes(graph, nodes)

    def _shaken(self, name: str, op: str, middle: float, extent: float) -> list[NodeProto]:
        self._count += 1
        drawn, cast, result = (f"shaken_{self._count}_{part}" for part in ("drawn", "cast", "result"))
        self._types[result] = self._types[name]
        bounds: dict[str, Any] = {"low": middle - extent, "high": middle + extent, "seed": float(self._count)}
        return [
            helper.make_node("RandomUniformLike", [name], [drawn], dtype=TensorProto.FLOAT, **bounds),
            helper.make_node("Cast", [drawn], [cast], to=self._types[name]),
            helper.make_node(op, [name, cast], [result]),
        ]
