"""What onnxsim, which onnx2tf runs first, does to a model, as far as that can change a verdict."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from bot.converters.onnx2tf import folding
from bot.converters.onnx2tf.folding import as_identity, operand, tensor
from bot.converters.onnx2tf.lengths import OpenLengths
from bot.core.graph import UNKNOWN_TENSOR, Graph, Model, Node
from bot.core.prepared import Site
from bot.core.text import code
from bot.definitions import definition, kernels
from bot.definitions.types import Argument
from bot.inference.onnx import Scopes
from bot.passes.onnx_pruning import captures, in_order, prune, reads

_OFFICIAL_DOMAINS = ("", "ai.onnx.ml")
# ONNX's checker lets these pass although it has no schema for them.
_EXPERIMENTAL = frozenset(
    {"ATen", "Affine", "ConstantFill", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill", "ImageScaler"}
    | {"ParametricSoftplus", "Scale", "ScaledTanh"}
)
_NEVER_FOLDED = _EXPERIMENTAL | {
    *("RandomUniform", "RandomNormal", "RandomUniformLike", "RandomNormalLike", "Multinomial"),
    *("QuantizeLinear", "DequantizeLinear", "Constant", "If", "Loop", "Scan", "SequenceMap"),
}
# What it cannot pass to onnxruntime, or get back, as a NumPy array.
_NO_ARRAYS = ("sequence", "map", "bfloat16", "float8", "float4", "int4", "uint4", "int2", "uint2")
# An operand that leaves the other as it is: its value, and the places where it may stand.
_UNITS = {"Add": (0, 0, 1), "Sub": (0, 1), "Mul": (1, 0, 1), "Div": (1, 1), "Pow": (1, 1)}
# onnxruntime expands these, and then needs a kernel for the op inside.
_RUN_AS = {"HardSwish": "HardSigmoid", "Mish": "Softplus"}
_MONOTONE = ("Log", "Exp", "Sqrt", "Softmax", "LogSoftmax")


class OnnxsimError(Exception):
    """Why onnxsim gives up, in which case it changes nothing and onnx2tf goes on."""


class _Limits(NamedTuple):
    """The newest things that the onnxsim pinned by a major release of onnx2tf can deal with."""

    ir_version: int
    schemas: int  # the opset of its checker
    kernels: int  # the opset of the onnxruntime that it folds with
    constants: tuple[str, ...]  # the attributes of a Constant node that it makes an initializer of


_LIMITS_BEFORE_2 = _Limits(10, 21, 23, ("value",))
_LIMITS = _Limits(
    13, 26, 26, ("value", "value_int", "value_ints", "value_float", "value_floats", "value_string", "value_strings")
)


def limits_of(version: str | None) -> _Limits:
    return _LIMITS_BEFORE_2 if (version or "").startswith(("0.", "1.")) else _LIMITS


def _rejection(model: Model, version: str | None) -> str | None:
    """Why ONNX's checker rejects the model."""
    graph, limits = model.graph, limits_of(version)
    if model.proto.ir_version > limits.ir_version:
        return f"it reads IR versions up to {limits.ir_version}, and this is {model.proto.ir_version}"
    if model.opsets.get("", 0) > limits.kernels:
        return f"it runs opsets up to {limits.kernels}, and this is {model.opsets['']}"
    for name in (*graph.inputs, *graph.outputs):
        declared = graph.tensors.get(name)
        if declared and declared.shape is None and declared.dtype not in folding.CONTAINERS:
            return f"{code(name)} is declared without a shape"
    if in_order(graph.nodes) != graph.nodes:
        return "the nodes are not in order of execution"
    for node in graph.walk():
        if node.domain not in model.opsets:
            return f"the model imports no opset for the domain {code(node.domain)}"
        if node.domain in _OFFICIAL_DOMAINS and node.op not in _EXPERIMENTAL:
            opset = min(model.opsets[node.domain], limits.schemas)
            schema = definition("onnx", node.op, opset, node.domain)
            if schema is None or schema.deprecated:
                return f"it knows no {code(node.op)} at opset {opset}"
            if stray := node.attrs.keys() - {attribute.name for attribute in schema.attributes}:
                return f"it knows no attribute {code(min(stray))} of {code(node.op)}"
            if not _fits(node.inputs, schema.inputs) or not _fits(node.outputs, schema.outputs):
                return f"the inputs or outputs of {code(node.name)} do not fit its op"
    return None


def _fits(names: tuple[str, ...], arguments: tuple[Argument, ...]) -> bool:
    if len(names) > len(arguments) and not (arguments and arguments[-1].variadic):
        return False
    return all(
        any(names[at : at + 1]) or argument.optional or argument.variadic for at, argument in enumerate(arguments)
    )


def simplify(model: Model, scopes: Scopes, version: str | None) -> list[Site]:
    if reason := _rejection(model, version):
        raise OnnxsimError(reason)
    simplifier = _Simplifier(model.graph, scopes, model.opsets.get("", 1))
    sites = simplifier.run(model.graph, None)
    for site in prune(sites, model.graph.outputs) if simplifier.fatal else ():
        if not site.doubt and site.node in simplifier.fatal:
            raise OnnxsimError(simplifier.fatal[site.node])
    return sites


def simplify_body(body: Graph, scopes: Scopes, doubt: str | None) -> list[Site]:
    """In a body nothing is folded, and the rewrites do not see the constants of the graphs around it."""
    return _Simplifier(body, scopes, None).run(body, doubt)


class _Simplifier:
    def __init__(self, graph: Graph, scopes: Scopes, folding_opset: int | None) -> None:
        self.scopes = scopes
        self.sites: list[Site] = []
        self.fatal: dict[Node, str] = {}  # nodes that make onnxsim fail if an output needs them
        self._opset = folding_opset
        self._captured = set() if folding_opset else captures(graph)
        self._boundary = {*graph.inputs, *graph.outputs}
        self._producers: dict[str, int] = {}  # by tensor, a position in `sites`
        self._uses: Counter[str] = Counter()
        self._lengths = OpenLengths(graph.inputs)
        self._stuck: dict[str, str] = {}  # tensors that it fails to fold, and the op at fault

    def run(self, graph: Graph, doubt: str | None) -> list[Site]:
        self._uses.update(graph.outputs)
        self._uses.update(name for node in graph.nodes for name in reads(node))
        for node in graph.nodes:
            site = Site(node, self.scopes[graph], doubt)
            if node.op == "Constant" and all(tensor(site, name).constant for name in node.outputs):
                continue
            if node.op == "If" and operand(site, 0).constant is not False and self._captured.isdisjoint(node.inputs):
                self._inline(site)
            else:
                self._visit(site)
        return self.sites

    def _inline(self, site: Site) -> None:
        """Replace an If by the branch that its constant condition takes, or by both if that is not known."""
        condition, doubt = operand(site, 0), site.doubt
        branches = list(site.node.bodies())
        if known := condition.constant and condition.values:
            taken = site.node.attrs.get("then_branch" if known[0] else "else_branch")
            branches = [branch for branch in branches if branch is taken]
        else:
            doubt = doubt or "it is in a branch that may never be taken"
        for branch in branches:
            self.run(branch, doubt)
            for node in branch.nodes:
                if node.domain:
                    self.fatal[node] = f"it loses the domain of {code(node.op)} when it removes a constant `If`"
        for name, *sources in zip(site.node.outputs, *(branch.outputs for branch in branches), strict=False):
            results = [self.scopes[b].get(source, UNKNOWN_TENSOR) for b, source in zip(branches, sources, strict=True)]
            for source, result in zip(sources, results, strict=True):
                folding.update(site, source, **result._asdict())
            if len(results) == 1:
                folding.update(site, name, **results[0]._asdict())
            elif any(result.constant is not False for result in results):
                folding.update(site, name, constant=None)
            link = Node(site.node.name, "Identity", tuple(sources[:1]), (name,), controls=tuple(sources[1:]))
            self._lengths.visit(site._replace(node=link))
            self.sites.extend(folding.unless_folded(site._replace(node=link)))

    def _visit(self, site: Site) -> None:
        if not site.node.domain:
            site = self._rewritten(site)
        node = site.node
        if node.op == "Shape" or (node.op in ("Gather", "Slice") and self._producer(site, "Shape")):
            folding.mark(site, self._is_static(site))
        if self._opset:
            self._fold(site, self._opset)
        self._lengths.visit(site)
        for left in folding.unless_folded(site):
            if node.op == "Identity" and node.inputs[:1] and node.inputs[0] in self._producers:
                position = self._producers[node.inputs[0]]
                self._uses[node.inputs[0]] += self._uses[node.outputs[0]] - 1
            else:
                position = len(self.sites)
            self._producers.update(dict.fromkeys(node.outputs, position))
            self.sites.append(left)

    def _fold(self, site: Site, opset: int) -> None:
        """A node that it fails to fold is moved to the end, behind any node that reads it, which is then fatal."""
        node, stuck = site.node, self._stuck
        foldable = node.domain in _OFFICIAL_DOMAINS and node.op not in _NEVER_FOLDED
        if stuck and (cause := next((stuck[name] for name in reads(node) if name in stuck), None)):
            if foldable and all(name in stuck or tensor(site, name).constant for name in filter(None, node.inputs)):
                stuck.update({name: cause for name in node.outputs if not tensor(site, name).constant})
            else:
                self.fatal[node] = f"it fails to fold {code(cause)}"
        elif foldable and (constant := folding.has_constant_inputs(site)) is not False:
            if not constant or _can_run(site, opset):
                folding.mark(site, constant)
            else:
                stuck.update(dict.fromkeys(node.outputs, node.op))

    def _is_static(self, site: Site) -> bool | None:
        """Whether a Shape, or one index or slice of one, reads only dimensions that are fixed."""
        if site.node.op != "Shape":
            bounds = {operand(site, index).constant for index in range(1, len(site.node.inputs))}
            if False in bounds or (site.node.op == "Gather" and len(operand(site, 1).values or "?") != 1):
                return False
        if tensor(site, site.node.outputs[0]).values is not None:
            return True
        measured = self._producer(site, "Shape") if site.node.op != "Shape" else site
        return False if measured and self._lengths.settled.issuperset(measured.node.inputs) else None

    def _producer(self, site: Site, *ops: str, index: int = 0) -> Site | None:
        position = self._producers.get(site.node.inputs[index]) if index < len(site.node.inputs) else None
        return self.sites[position] if position is not None and self.sites[position].node.op in ops else None

    def _rewritten(self, site: Site) -> Site:
        node = site.node
        if node.op == "Concat" and (parts := tuple(name for name in node.inputs if not _is_empty(site, name))):
            site = site if parts == node.inputs else site._replace(node=(node := replace(node, inputs=parts)))
        if (kept := _passed_on(site)) is not None and not self._boundary.issuperset((node.inputs[kept], *node.outputs)):
            return as_identity(site, kept)
        if node.op == "BatchNormalization" and self._joins_convolution(site):
            return as_identity(site)
        if node.op == "ArgMax" and "axis" in node.attrs and (before := self._sole_producer(site, *_MONOTONE)):
            self._remove(before)
        elif node.op in ("Conv", "MaxPool", "AveragePool") and (pad := self._sole_producer(site, "Pad")):
            return self._with_padding(site, pad)
        elif node.op == "Reshape" and (concat := self._producer(site, "Concat", index=1)):
            return _with_constant_shape(site, concat)
        elif node.op == "Slice" and (before := self._producer(site, "Slice")):
            return _joined_slices(before, site)
        return site

    def _sole_producer(self, site: Site, *ops: str) -> Site | None:
        producer = self._producer(site, *ops)
        return producer if producer and self._uses[producer.node.outputs[0]] == 1 else None

    def _remove(self, site: Site) -> None:
        self.sites[self._producers[site.node.outputs[0]]] = as_identity(site)

    def _joins_convolution(self, site: Site) -> bool:
        return bool(self._sole_producer(site, "Conv")) and all(operand(site, i).constant for i in range(1, 5))

    def _with_padding(self, site: Site, pad: Site) -> Site:
        """A convolution or pooling takes over the zeros that a Pad adds to its spatial axes."""
        amounts, attrs = _pad_amounts(pad), pad.node.attrs
        fill = operand(pad, 2).values if any(pad.node.inputs[2:]) else (attrs.get("value", 0),)
        if not amounts or fill != (0,) or attrs.get("mode", "constant") != "constant" or len(pad.node.inputs) > 3:
            return site
        before, after = amounts[: len(amounts) // 2], amounts[len(amounts) // 2 :]
        if any(before[:2] + after[:2]) or min(amounts) < 0:
            return site
        added = before[2:] + after[2:]
        own = _integers(site.node.attrs.get("pads")) or [0] * len(added)
        pads = [sum(pair) for pair in zip(own, added, strict=False)]
        counted = {"count_include_pad": 1} if site.node.op == "AveragePool" else {}
        self._remove(pad)
        inputs = (pad.node.inputs[0], *site.node.inputs[1:])
        return site._replace(node=replace(site.node, inputs=inputs, attrs={**site.node.attrs, **counted, "pads": pads}))


def _is_empty(site: Site, name: str) -> bool:
    part = tensor(site, name)
    return part.shape == (0,) or bool(part.constant and 0 in (part.shape or ()))


def _can_run(site: Site, opset: int) -> bool:
    node = site.node
    if node.op in ("Identity", "Shape"):  # these go before anything is run
        return True
    dtypes = tuple(tensor(site, name).dtype for name in (*node.inputs, *node.outputs))
    if "optional" in dtypes and opset < 18:  # it comes back as a tensor, which only later opsets take in its place
        return False
    if any(dtype and dtype.startswith(_NO_ARRAYS) for dtype in dtypes):
        return False
    return bool(node.domain) or not kernels.refusal(_RUN_AS.get(node.op, node.op), opset, dtypes[: len(node.inputs)])


def _passed_on(site: Site) -> int | None:
    """Which input is the result of a node that does nothing."""
    node = site.node
    if node.op in _UNITS and len(node.inputs) == 2:
        unit, *places = _UNITS[node.op]
        for place in places:
            given, other = operand(site, place), operand(site, 1 - place).shape
            if given.constant and {*(given.values or ())} == {unit}:
                fits = other is not None and all(other == tensor(site, name).shape for name in node.outputs)
                return 1 - place if fits or given.shape == () else None
    return 0 if node.inputs and _does_nothing(site) else None


def _does_nothing(site: Site) -> bool:
    node = site.node
    match node.op:
        case "Pad":
            amounts = _pad_amounts(site)
            return bool(amounts) and not any(amounts)
        case "Split":
            return len(node.outputs) == 1
        case "Dropout":
            return bool(node.attrs.get("ratio") == 0)
        case "Concat":
            return len(node.inputs) == 1
        case "Cast":
            return all(operand(site, 0).dtype == (tensor(site, name).dtype or "") for name in node.outputs)
        case "Expand" | "Flatten":
            shape = operand(site, 0).shape
            fixed = node.op == "Flatten" or operand(site, 1).constant
            return bool(fixed and shape and all(shape == tensor(site, name).shape for name in node.outputs))
    return False


def _pad_amounts(site: Site) -> list[int]:
    given = operand(site, 1)
    return _integers(site.node.attrs.get("pads") or (given.constant and given.values))


def _integers(values: object) -> list[int]:
    """Nothing for a value that is absent, not known or of another type."""
    return list(values) if isinstance(values, list | tuple) and all(type(value) is int for value in values) else []


def _joined_slices(first: Site, second: Site) -> Site:
    """Two slices along different axes become one."""
    bounds = [[operand(site, index) for index in range(1, 5)] for site in (first, second)]
    rank = len(operand(second, 0).shape or ())
    if not rank or not all(bound.constant and _integers(bound.values) for part in bounds for bound in part):
        return second
    joined = [(*_integers(one.values), *_integers(other.values)) for one, other in zip(*bounds, strict=True)]
    if len({axis % rank for axis in joined[2]}) < len(joined[2]):
        return second
    names = [_new_constant(second, f"bound{index}", values) for index, values in enumerate(joined)]
    return second._replace(node=replace(second.node, inputs=(first.node.inputs[0], *names)))


def _new_constant(site: Site, role: str, values: tuple[int, ...]) -> str:
    name = f"{site.node.outputs[0]}:{role}"
    folding.update(site, name, dtype="int64", shape=(len(values),), constant=True, values=values)
    return name


def _with_constant_shape(site: Site, concat: Site) -> Site:
    """A target shape with one computed length becomes a constant with -1 for it."""
    parts = [tensor(concat, name) for name in concat.node.inputs]
    if any(not _integers(part.values) if part.constant else part.shape != (1,) for part in parts):
        return site
    target = tuple(size for part in parts for size in (_integers(part.values) if part.constant else [-1]))
    if target.count(-1) > 1:
        return site
    return site._replace(node=replace(site.node, inputs=(site.node.inputs[0], _new_constant(site, "shape", target))))
