"""Where flatbuffer_direct's record of a node or a tensor departs from the model, so that a guard sees something else.

Each function yields variants of the nodes concerned. The handlers' own guards then decide whether it matters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.converters.onnx2tf.facts import facts_of
from bot.converters.onnx2tf.folding import operand, tensor
from bot.core.graph import Graph, Node, Tensor
from bot.core.prepared import Site, Twist, Variant
from bot.core.registry import Registry
from bot.inference.onnx.shape_rules import BROADCASTING, SHAPE_KEEPING

# The ops of ONNX's own domains whose schemas infer no shape.
_UNINFERRED = frozenset(
    {"GroupNormalization", "FeatureVectorizer", "Imputer", "LinearRegressor", "Normalizer", "SVMRegressor", "Scaler"}
    | {"TreeEnsembleRegressor"}
)
_RESULT_UNSHAPED = Twist(
    cause="onnx2tf has no shape for its result, since ONNX infers none for this op",
    advice="Make its result an output of the model too, with a declared shape.",
    is_certain=True,
)
_MAYBE_UNSHAPED = Twist("onnx2tf may lose the shape that the file declares here, since ONNX cannot infer it")

_RANK_GUESSER = "a994c06338dd"  # the fingerprint of the code with which the lists below were tried
_AXIS_ADDED = Twist(
    cause="onnx2tf adds an axis to one of its tensors, because of a `Flatten` whose `axis` equals the rank",
    advice="Replace that `Flatten` with a `Reshape`.",
    is_certain=True,
)
_AXIS_MAYBE_ADDED = Twist(
    cause="onnx2tf may add an axis to one of its tensors, because of a `Flatten` whose `axis` equals the rank",
    advice=_AXIS_ADDED.advice,
)
# Builders that leave the added axis in their result, and that hand it on from their input.
_LEAVE_AXIS = frozenset({"Concat", "MatMul", "ReduceMax", "ReduceMean", "ReduceSum", "Sigmoid", "Slice", "Softmax"})
_HAND_AXIS_ON = frozenset({"Identity", "Softmax", "Unsqueeze"})
# The ops that were seen to be refused for it, in an input and in a result. Some others repair the shape first.
_REFUSED_FOR_EITHER = frozenset(
    {"AffineGrid", "CenterCropPad", "Col2Im", "Compress", "Conv", "ConvInteger", "DFT", "LpPool"}
    | {"NegativeLogLikelihoodLoss", "QLinearConv", "RNN", "RoiAlign"}
)
_REFUSED_FOR_INPUT = _REFUSED_FOR_EITHER | {
    *("AveragePool", "ConvTranspose", "DepthToSpace", "GridSample", "MaxPool", "NonMaxSuppression", "Pad"),
    *("LRN", "LayerNormalization", "QLinearMatMul", "Scatter", "ScatterElements"),
}
_REFUSED_FOR_RESULT = _REFUSED_FOR_EITHER | {"EyeLike", "NonZero", "SoftmaxCrossEntropyLoss"}

_NARROWED = Twist("onnx2tf may have narrowed an `int64` input to `int32` by then")
_NARROWING = frozenset({"Cast", "CastLike", "NonMaxSuppression", "NonZero", "Range", "Shape", "Size", "TopK"})

_AS_2D = Twist("onnx2tf rebuilds it as a two-dimensional op, which may be refused for this")
_REBUILT_AS = {
    "AveragePool": "AveragePool",
    "Conv": "Conv",
    "ConvTranspose": "ConvTranspose",
    "FusedConv": "Conv",
    "LpPool": "AveragePool",
    "MaxPool": "MaxPool",
}
# For each attribute that has a value per spatial axis, the value for an axis that is added.
_NEUTRAL = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_shape": 1, "output_padding": 0}


def variants(sites: list[Site], graph: Graph, registry: Registry) -> Iterator[Variant]:
    yield from _without_inferred_shapes(sites, graph, registry)
    if guesser := facts_of(registry).rank_guesser:
        yield from _with_added_axis(sites, graph, is_known_code=guesser == _RANK_GUESSER)
    yield from _with_narrowed_integers(sites)
    yield from filter(None, map(_as_two_dimensional, sites))


def lacks_inference(node: Node) -> bool:
    return node.op in _UNINFERRED or node.domain not in ("", "ai.onnx.ml")


def _without_inferred_shapes(sites: list[Site], graph: Graph, registry: Registry) -> Iterator[Variant]:
    """The shapes of inner tensors are inferred anew. A builder makes up for a missing one, but a placeholder cannot."""
    if "prune" not in facts_of(registry).stages:
        return
    declared = set(graph.outputs)
    for site in reversed(sites):  # onnxsim removes an Identity before an output
        if site.node.op == "Identity" and not declared.isdisjoint(site.node.outputs):
            declared.update(site.node.inputs)
    main = {node.name for node in graph.nodes}
    lost: set[str] = set()
    for site in sites:
        node = site.node
        if inputs := lost.intersection(node.inputs):
            yield Variant(node.op, _unshaped(site, inputs), _MAYBE_UNSHAPED)
        if lacks_inference(node) and (results := set(node.outputs) - declared):
            twist = _MAYBE_UNSHAPED
            if node.op in _UNINFERRED and node.name in main:
                twist = _RESULT_UNSHAPED
            yield Variant(node.op, _unshaped(site, results), twist)
            if not registry.supports(node.op):
                lost.update(results)


def _unshaped(site: Site, names: set[str]) -> Site:
    """The backend records a tensor of unknown rank as a vector of unknown length."""
    return site.with_tensors({name: tensor(site, name)._replace(shape=(None,), settled=True) for name in names})


def _with_added_axis(sites: list[Site], graph: Graph, is_known_code: bool) -> Iterator[Variant]:
    """The backend takes `axis` of a Flatten for an index, and pads the input's shape in front until it is one."""
    main = {node.name for node in graph.nodes if node.op == "Flatten"}
    flattened = {site.node.inputs[0] for site in sites if site.node.name in main and _flattens_every_axis(site)}
    if not flattened:
        return
    padded = dict.fromkeys(flattened, is_known_code)  # by tensor: whether it surely is
    for site in sites:
        node = site.node
        inputs = [name for name in node.inputs if name in padded and tensor(site, name).shape]
        is_certain = all(padded[name] for name in inputs)
        if inputs and node.op != "Flatten":
            changed = {name: _with_leading_axis(tensor(site, name)) for name in inputs}
            for name in node.outputs:
                if node.op not in _REFUSED_FOR_INPUT and _may_hand_axis_on(site, name):
                    changed[name] = tensor(site, name)._replace(shape=None, settled=False)
            twist = _axis_twist(is_certain and node.op in _REFUSED_FOR_INPUT)
            yield Variant(node.op, site.with_tensors(changed), twist)
        for name in node.outputs:
            if name in flattened:
                result = site.with_tensors({name: _with_leading_axis(tensor(site, name))})
                yield Variant(node.op, result, _axis_twist(is_known_code and node.op in _REFUSED_FOR_RESULT))
                padded[name] = is_known_code and node.op in _LEAVE_AXIS
            elif inputs and _may_hand_axis_on(site, name):
                padded[name] = is_certain and node.op in _HAND_AXIS_ON


def _axis_twist(is_certain: bool) -> Twist:
    if is_certain:
        return _AXIS_ADDED
    return _AXIS_MAYBE_ADDED


def _flattens_every_axis(site: Site) -> bool:
    if site.node.op != "Flatten":
        return False
    given = operand(site, 0)
    return bool(given.shape and not given.constant and site.node.attrs.get("axis", 1) == len(given.shape))


def _may_hand_axis_on(site: Site, result: str) -> bool:
    op = site.node.op
    if op in _HAND_AXIS_ON or op in SHAPE_KEEPING or op in BROADCASTING or op in ("Concat", "Slice", "Split"):
        return True
    return op == "Reshape" and tensor(site, result).shape == operand(site, 0).shape  # onnxsim removes it


def _with_leading_axis(given: Tensor) -> Tensor:
    return given._replace(shape=(1, *(given.shape or ())))


def _with_narrowed_integers(sites: list[Site]) -> Iterator[Variant]:
    """Many builders write `int32` where the model has `int64`, while inputs and constants keep their type."""
    narrowed: set[str] = set()
    for site in sites:
        node = site.node
        if node.op not in _NARROWING and narrowed.isdisjoint(node.inputs):
            continue
        wide = {name for name in node.inputs if tensor(site, name).dtype == "int64"}
        results = {name for name in node.outputs if tensor(site, name).dtype == "int64"}
        if inputs := wide & narrowed:
            changed = {name: tensor(site, name)._replace(dtype="int32") for name in inputs}
            yield Variant(node.op, site.with_tensors(changed), _NARROWED)
        if inputs or node.op in _NARROWING:
            narrowed.update(results)


def _as_two_dimensional(site: Site) -> Variant | None:
    """Convolutions and poolings of other ranks, and their kin, are passed on to the builder for images."""
    node = site.node
    rank = len(operand(site, 0).shape or ())
    target = _REBUILT_AS.get(node.op)
    if target is None or rank not in (3, 4, 5) or (rank == 4 and target == node.op):
        return None
    if rank == 5 and "Conv" in target:  # these have a builder of their own
        return None
    attrs = dict(node.attrs)
    for name, neutral in _NEUTRAL.items():
        if isinstance(attrs.get(name), list):
            attrs[name] = _last_two(attrs[name], neutral)
    if isinstance(pads := attrs.get("pads"), list):
        middle = len(pads) // 2
        attrs["pads"] = _last_two(pads[:middle], 0) + _last_two(pads[middle:], 0)
    changed = {}
    for name in (*node.inputs[:2], *node.outputs):
        shape = tensor(site, name).shape
        if shape and len(shape) == rank:
            spatial = _last_two(shape[2:], 1)
            changed[name] = tensor(site, name)._replace(shape=(*shape[:2], *spatial))
    rebuilt = site._replace(node=replace(node, op=target, attrs=attrs))
    return Variant(node.op, rebuilt.with_tensors(changed), _AS_2D)


def _last_two(per_axis: Sequence[int | None], neutral: int) -> list[int | None]:
    """A single axis gets a neutral one in front, and of three the first goes."""
    return [neutral, *per_axis][-2:]
