"""Applies the rules to each node in turn."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import NamedTuple

from bot.core.debug import OWN_FAULTS, is_debugging
from bot.core.graph import UNKNOWN_TENSOR, Node, Shape, Tensor, changed
from bot.definitions import definition
from bot.inference import shapes
from bot.inference.malformed import is_malformed
from bot.inference.tensorflow import shape_rules
from bot.inference.tensorflow import values as value_rules
from bot.inference.tensorflow.call import MAX_RANK, MAX_VALUES, Call, NotKnownError, Values

PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"})
_MAX_REMEMBERED = 4096  # kinds of node; it bounds the memory for a graph in which no two are alike
_LIMIT = 2**63
_INDEX_TYPES = ("int32", "int64")
Fallback = Callable[[Node, Call, list[Tensor]], list[Shape | None] | None]


def infer(
    nodes: Iterable[Node], declared: Mapping[str, Tensor], fallback: Fallback | None = None, *, blind: bool = False
) -> dict[str, Tensor]:
    """Every output of `nodes`, which are in dependency order.

    Only a Const is `constant`, though others may have `values`. `fallback` is asked about ops that have no rule.
    `blind` takes nothing from placeholders or from `declared` shapes, which is how Grappler sees a graph. In
    return, it learns the rank of a tensor from an op that requires one.
    """
    inference = _Inference(declared, fallback, blind)
    for node in nodes:
        inference.add(node)
    inference.tensors.update(inference.demanded())
    return inference.tensors


def stated_dtype(node: Node) -> str | None:
    dtype = node.attrs.get("dtype")
    if not isinstance(dtype, str):
        return None
    return dtype


def is_complete(shape: Shape | None) -> bool:
    return shape is not None and None not in shape


class _Output(NamedTuple):
    tensor: Tensor
    values: Values | None  # its elements, even where only some are known
    is_static: bool


class _Derived(NamedTuple):
    call: Call
    outputs: list[_Output]
    is_exact: bool


class _Inference:
    def __init__(self, declared: Mapping[str, Tensor], fallback: Fallback | None, blind: bool) -> None:
        self.declared, self.fallback, self.blind = declared, fallback, blind
        self.tensors: dict[str, Tensor] = {}
        self.values: dict[str, Values] = {}
        self.static: set[str] = set()  # TensorFlow can compute these
        self.exact: set[str] = set()  # TensorFlow knows no more of their shapes, nor of values that make shapes
        self.origins: dict[str, str] = {}  # the tensor whose shape an elementwise op's result shares
        self.demands: dict[str, Shape | None] = {}  # by origin
        self._derived: dict[Hashable, _Derived] = {}

    def demanded(self) -> dict[str, Tensor]:
        if not self.demands:
            return {}
        unranked = (name for name, tensor in self.tensors.items() if tensor.shape is None)
        return {n: self.tensors[n]._replace(shape=self.demands.get(self.origins.get(n, n))) for n in unranked}

    def _note_demands(self, node: Node, call: Call) -> None:
        origins = [self.origins.get(name, name) for name in node.inputs]
        if node.op in shape_rules.ELEMENTWISE:
            self.origins.update(zip(node.outputs, origins, strict=False))
        for index, shape in call.demands.items():
            self.demands[origins[index]] = shapes.merged(self.demands.get(origins[index]), _plausible(shape))

    def add(self, node: Node) -> None:
        """A graph repeats its layers, so the rules run once for all the nodes that look alike."""
        if node.op == "Const" or node.op in PLACEHOLDERS:
            for name in node.outputs:
                self._record(name, self._source(node, name), exact=True, static=node.op == "Const")
            return
        likeness = (
            node.op,
            id(node.attrs),  # the call in the entry keeps it alive
            tuple(map(self.tensors.get, node.inputs)),
            tuple(map(self.values.get, node.inputs)),
            tuple(map(self.declared.get, node.outputs)),
            self.exact.issuperset(node.inputs),
            self.static.issuperset(node.inputs),
        )
        derived = self._derived.get(likeness)
        if derived is None:
            if len(self._derived) == _MAX_REMEMBERED:
                self._derived.clear()
            derived = self._derived[likeness] = self._derive(node)
        if self.blind:
            self._note_demands(node, derived.call)
        for name, (tensor, values, is_static) in zip(node.outputs, derived.outputs, strict=False):
            if values is not None:
                self.values[name] = values
            self._record(name, tensor, derived.is_exact, is_static)

    def _derive(self, node: Node) -> _Derived:
        inputs = [self.tensors.get(name, UNKNOWN_TENSOR) for name in node.inputs]
        dtypes = list(islice(_dtypes(node, inputs), len(node.outputs)))
        call = Call(
            attrs=node.attrs,
            shapes=[tensor.shape for tensor in inputs],
            values=[self.values.get(name) for name in node.inputs],
            demands={},
            dtype=dtypes[0] if dtypes else None,
        )
        found, exact = self._shapes(node, call, inputs)
        exact = exact and self.exact.issuperset(node.inputs)
        static = bool(inputs) and self.static.issuperset(node.inputs)
        values = []
        if found and node.op in value_rules.RULES:
            values = _values(node, call, found[0])
        outputs = []
        results = zip(node.outputs, dtypes, chain(found, repeat(None)), chain(values, repeat(None)), strict=False)
        for name, dtype, shape, elements in results:
            declared = self.declared.get(name, UNKNOWN_TENSOR)
            if not self.blind:
                shape = shapes.merged(shape, declared.shape)
            known = None
            if elements is not None and None not in elements:
                known = elements
            tensor = Tensor(
                dtype or declared.dtype, shape, constant=False, values=known, settled=exact or is_complete(shape)
            )
            outputs.append(_Output(tensor, elements, is_static=static or known is not None))
        return _Derived(call, outputs, exact)

    def _source(self, node: Node, name: str) -> Tensor:
        declared = self.declared.get(name, UNKNOWN_TENSOR)
        dtype = stated_dtype(node) or declared.dtype
        if node.op == "Const":
            tensor = node.attrs.get("value")
            if not isinstance(tensor, Tensor):
                tensor = declared
            return changed(tensor, constant=True, settled=is_complete(tensor.shape))
        if self.blind:
            return Tensor(dtype, None, constant=False, values=None, settled=True)
        shape = declared.shape
        if node.op == "PlaceholderWithDefault" and type(stated := node.attrs.get("shape")) is tuple:
            shape = _plausible(stated)
        is_argument = "shape" not in node.attrs
        return Tensor(
            dtype,
            shape,
            constant=False,
            values=None,
            settled=shape is not None and (declared.settled or not is_argument),
        )

    def _record(self, name: str, tensor: Tensor, exact: bool, static: bool) -> None:
        self.tensors[name] = tensor
        if static:
            self.static.add(name)
        if tensor.values is not None and _are_numbers(tensor.values):
            self.values[name] = tensor.values
        elif tensor.dtype in _INDEX_TYPES and (static or not exact) and _is_short(tensor.shape):
            return
        if tensor.settled:
            self.exact.add(name)

    def _shapes(self, node: Node, call: Call, inputs: list[Tensor]) -> tuple[list[Shape | None], bool]:
        """The outputs' shapes, and whether TensorFlow would find no more from these inputs."""
        try:
            if rule := shape_rules.RULES.get(node.op):
                result = rule(call)
                if isinstance(result, list):
                    return [*map(_plausible, result)], True
                return [_plausible(result)] * len(node.outputs), True
            if estimate := _estimate(node, call):
                return [*map(_plausible, estimate)], False
        except NotKnownError:
            return [], node.op in shape_rules.RULES
        except shapes.MISFITS:
            pass
        except OWN_FAULTS:
            if _is_own_fault(node, call):
                raise
        found = self.fallback and self.fallback(node, call, inputs)
        # TensorFlow knows what a handle holds, which a stand-in for it does not tell.
        is_exact = bool(found) and all(tensor.dtype not in ("resource", "variant") for tensor in inputs)
        return [*map(_plausible, found or ())], is_exact


def _estimate(node: Node, call: Call) -> list[Shape | None] | None:
    """Shapes at the edges of loops and branches. TensorFlow may know more, from inside them."""
    if node.op == "Merge":
        first, *others = call.shapes
        if others[0] is not None:
            shape = shapes.either(first, others[0])
        else:
            shape = first and (None,) * len(first)
        return [shape, ()]
    if node.op in ("TensorListGetItem", "TensorListStack"):
        element = tuple(None if dim == -1 else dim for dim in call.partial(-1))
        if call.shapes[-1] != ():  # a scalar stands for an unknown rank
            if node.op == "TensorListStack":
                return [(None, *element)]
            return [element]
    if node.op in ("While", "StatelessWhile", "If", "StatelessIf", "Case", "StatelessCase"):
        return [shape if isinstance(shape, tuple) else None for shape in node.attrs["output_shapes"]]
    return None


@lru_cache(4096)
def _plausible(shape: Shape | None) -> Shape | None:
    """Only what a tensor could be, so that a chain of ops cannot make ranks and sizes grow without end."""
    if shape is None or len(shape) > MAX_RANK:
        return None
    return tuple([int(dim) if isinstance(dim, int) and 0 <= dim < _LIMIT else None for dim in shape])


def _is_short(shape: Shape | None) -> bool:
    return (shapes.size(shape or ()) or 0) <= MAX_VALUES


def _values(node: Node, call: Call, shape: Shape | None) -> list[Values]:
    if shape is None:
        return []
    size = shapes.size(shape)
    if size is None or not 0 <= size <= MAX_VALUES:
        return []
    try:
        values = value_rules.RULES[node.op](call, size)
    except shapes.MISFITS:
        return []
    except OWN_FAULTS:
        if _is_own_fault(node, call):
            raise
        return []
    if values is None or len(values) != size * len(node.outputs) or not _are_numbers(values):
        return []
    return [values[index * size :][:size] for index in range(len(node.outputs))]


def _is_own_fault(node: Node, call: Call) -> bool:
    """Asked only when debugging, since the answer changes nothing otherwise."""
    return is_debugging() and not is_malformed(node, definition("tensorflow", node.op), call.values)


def _are_numbers(values: Values) -> bool:
    return all(value is None or (isinstance(value, int | float) and abs(value) < _LIMIT) for value in values)


def _dtypes(node: Node, inputs: list[Tensor]) -> Iterator[str | None]:
    """The outputs' dtypes, followed by None for ever."""
    signature = definition("tensorflow", node.op)
    if node.op in ("Enter", "Identity", "Switch") and inputs and inputs[0].dtype:
        yield from repeat(inputs[0].dtype)  # freezing turns a resource into its value
    outputs = signature.outputs if signature else ()
    for output in outputs:
        count = node.attrs.get(output.count_attr or "", 1)
        if output.type_name:
            dtype = node.attrs.get(output.type_name)
        else:
            dtype = next(iter(output.dtypes), None)
        dtypes: Iterable[object] = (dtype,)
        if isinstance(count, list):
            dtypes = count
        elif isinstance(count, int):
            dtypes = repeat(dtype, count)
        yield from (dtype if isinstance(dtype, str) else None for dtype in dtypes)
    yield from repeat(None)
