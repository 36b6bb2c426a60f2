"""Checks that TVM makes outside the frontend's source, or on what a scan follows only in part. They are unchecked."""

from collections.abc import Hashable, Iterator
from itertools import zip_longest

from bot.converters.tvm.relax.rules import FIX_SHAPES
from bot.core.findings import Finding
from bot.core.graph import UNKNOWN_TENSOR, Model
from bot.core.grouping import Groups
from bot.core.prepared import Site
from bot.core.text import code
from bot.inference.onnx.shape_rules import BROADCASTING, SHAPE_KEEPING
from bot.models.elements import text

Lengths = tuple[Hashable, ...]  # for each axis a number, or something that is equal for the same symbol

_NEED_EQUAL_SYMBOLS = ("Max", "Mean", "Min", "Sum")
_KEEP_BATCH = ("AveragePool", "Conv", "ConvTranspose", "Gemm", "GlobalAveragePool", "MatMul", "MaxPool")

_FLOATS = ("float16", "float32", "float64")
_QUANTIZED = ("int8", "uint8", "int16", "uint16")
# By op and position: the types that the function of `relax.op` behind the handler was seen to take.
_TAKEN_TYPES: dict[str, dict[int, tuple[str, ...]]] = {
    "QuantizeLinear": {0: ("float16", "float32"), 1: ("float16", "float32"), 2: _QUANTIZED},
    "DequantizeLinear": {0: (*_QUANTIZED, "int32"), 1: ("float16", "float32")},
    "PRelu": {0: _FLOATS},
    **{op: {0: ("float32",)} for op in ("Elu", "Selu", "ThresholdedRelu")},  # these add `float32` constants
    **{op: {0: (*_FLOATS, "bfloat16")} for op in ("Erf", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp")},
}


def open_questions(model: Model, sites: list[Site], blocked: set[str]) -> list[Finding]:
    """`blocked` names the nodes that are refused anyway."""
    groups = Groups()
    for site, finding in (*_unequal_symbols(model, sites), *_unusual_types(sites)):
        if site.node.name not in blocked:
            groups.add((finding.op, finding.message), site.node, finding._replace)
    return groups.findings()


def _open_question(op: str, message: str, found: str, advice: str | None = None) -> Finding:
    return Finding(op=op, kind="constraint", status="unchecked", nodes=(), message=message, found=found, advice=advice)


def _unusual_types(sites: list[Site]) -> Iterator[tuple[Site, Finding]]:
    for site in sites:
        node = site.node
        if node.op not in _TAKEN_TYPES:
            continue
        taken = _TAKEN_TYPES[node.op]
        checked = [(name, taken[index]) for index, name in enumerate(node.inputs) if index in taken]
        if node.op == "QuantizeLinear":  # an attribute can stand in for the zero point
            checked += [(name, _QUANTIZED) for name in node.outputs]
        for name, dtypes in checked:
            dtype = site.tensors.get(name, UNKNOWN_TENSOR).dtype
            if dtype and dtype not in dtypes:
                message = "the `relax.op` function behind it must take its types"
                found = f"{code(name)} is {code(dtype)}"
                yield site, _open_question(node.op, message, found)
                break


def _unequal_symbols(model: Model, sites: list[Site]) -> Iterator[tuple[Site, Finding]]:
    """Follows the names of the inputs' dynamic dimensions through the ops that plainly keep them."""
    if not any(site.node.op in _NEED_EQUAL_SYMBOLS for site in sites):
        return
    known = _input_lengths(model)
    for site in sites:
        node = site.node
        inputs = [_lengths(site, name, known) for name in node.inputs]
        if node.op in _NEED_EQUAL_SYMBOLS and any(len(axis) > 1 for axis in _broadcast(inputs)):
            message = "dynamic dimensions that it broadcasts together must have the same name"
            found = "those of its inputs may differ"
            yield site, _open_question(node.op, message, found, advice=FIX_SHAPES)
        for name in node.outputs[:1]:
            lengths = list(_lengths(site, name, {}))
            kept = _kept_lengths(site, inputs, len(lengths))
            for axis, symbol in enumerate(kept[: len(lengths)]):
                if symbol is not None and not isinstance(lengths[axis], int):
                    lengths[axis] = symbol
            known[name] = tuple(lengths)


def _input_lengths(model: Model) -> dict[str, Lengths]:
    """TVM makes one symbol of each name, the empty one included, and a new one of each `?`."""
    known = {}
    for value in model.proto.graph.input:
        lengths: list[Hashable] = []
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
            name = text(dimension.dim_param)
            if dimension.dim_value:
                lengths.append(dimension.dim_value)
            elif name == "?":
                lengths.append((value.name, axis))
            else:
                lengths.append(name)
        known[text(value.name)] = tuple(lengths)
    return known


def _lengths(site: Site, name: str, known: dict[str, Lengths]) -> Lengths:
    """A dynamic length that was not followed is a symbol of its own."""
    shape = site.tensors.get(name, UNKNOWN_TENSOR).shape or ()
    return known.get(name) or tuple((name, axis) if size is None else size for axis, size in enumerate(shape))


def _broadcast(inputs: list[Lengths]) -> list[set[Hashable]]:
    """For each axis of the result, the lengths other than 1 that meet in it."""
    axes = zip_longest(*map(reversed, inputs), fillvalue=1)
    return [set(lengths) - {1} for lengths in axes][::-1]


def _kept_lengths(site: Site, inputs: list[Lengths], rank: int) -> Lengths:
    """The leading lengths of the node's result that are those of an input, with None for any other."""
    op = site.node.op
    if op in BROADCASTING:
        return tuple(next(iter(axis)) if len(axis) == 1 else None for axis in _broadcast(inputs))
    if not inputs or len(inputs[0]) != rank:
        return ()
    if op in SHAPE_KEEPING:
        return inputs[0]
    if op in _KEEP_BATCH and not site.node.attrs.get("transA"):
        return inputs[0][:1]
    return ()
