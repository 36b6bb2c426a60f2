"""onnxsim's rewrites that look at one node, or at it and the node before. `onnxsim` finds the places for them."""

from dataclasses import replace
from typing import NamedTuple

from bot.converters.onnx2tf import folding
from bot.converters.onnx2tf.folding import operand, tensor
from bot.core.prepared import Site


class _Unit(NamedTuple):
    """An operand that leaves the other as it is."""

    value: int
    places: tuple[int, ...]  # where it may stand


_UNITS = {
    "Add": _Unit(0, places=(0, 1)),
    "Sub": _Unit(0, places=(1,)),
    "Mul": _Unit(1, places=(0, 1)),
    "Div": _Unit(1, places=(1,)),
    "Pow": _Unit(1, places=(1,)),
}


def without_empty_parts(concat: Site) -> Site:
    parts = tuple(name for name in concat.node.inputs if not _is_empty(concat, name))
    if not parts or parts == concat.node.inputs:
        return concat
    return concat._replace(node=replace(concat.node, inputs=parts))


def _is_empty(site: Site, name: str) -> bool:
    part = tensor(site, name)
    return part.shape == (0,) or bool(part.constant and 0 in (part.shape or ()))


def passed_on(site: Site) -> int | None:
    """Which input is the result of a node that does nothing."""
    node = site.node
    if node.op in _UNITS and len(node.inputs) == 2:
        return _beside_a_unit(site, _UNITS[node.op])
    if node.inputs and _does_nothing(site):
        return 0
    return None


def _beside_a_unit(site: Site, unit: _Unit) -> int | None:
    """The other operand, unless the unit would broadcast it to a larger shape."""
    for place in unit.places:
        given = operand(site, place)
        if given.constant and set(given.values or ()) == {unit.value}:
            other = operand(site, 1 - place).shape
            fits = other is not None and all(other == tensor(site, name).shape for name in site.node.outputs)
            if fits or given.shape == ():
                return 1 - place
            return None
    return None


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


def with_padding(site: Site, pad: Site) -> Site | None:
    """A convolution or pooling that has taken over the zeros which a Pad adds to its spatial axes, if it can."""
    amounts = _pad_amounts(pad)
    if not amounts or not _pads_with_zeros(pad):
        return None
    before, after = amounts[: len(amounts) // 2], amounts[len(amounts) // 2 :]
    if any(before[:2] + after[:2]) or min(amounts) < 0:
        return None
    added = before[2:] + after[2:]
    attrs = dict(site.node.attrs)
    if site.node.op == "AveragePool":
        attrs["count_include_pad"] = 1
    own = _integers(attrs.get("pads")) or [0] * len(added)
    attrs["pads"] = [sum(pair) for pair in zip(own, added, strict=False)]
    inputs = (pad.node.inputs[0], *site.node.inputs[1:])
    return site._replace(node=replace(site.node, inputs=inputs, attrs=attrs))


def _pads_with_zeros(pad: Site) -> bool:
    node = pad.node
    if node.attrs.get("mode", "constant") != "constant" or len(node.inputs) > 3:
        return False
    if any(node.inputs[2:]):
        return operand(pad, 2).values == (0,)
    return bool(node.attrs.get("value", 0) == 0)


def _pad_amounts(site: Site) -> list[int]:
    if attribute := site.node.attrs.get("pads"):
        return _integers(attribute)
    return _constant_integers(site, 1)


def _constant_integers(site: Site, index: int) -> list[int]:
    given = operand(site, index)
    if not given.constant:
        return []
    return _integers(given.values)


def _integers(values: object) -> list[int]:
    """Nothing for a value that is absent, not known or of another type."""
    if isinstance(values, list | tuple) and all(type(value) is int for value in values):
        return list(values)
    return []


def joined_slices(first: Site, second: Site) -> Site:
    """Two slices along different axes become one."""
    joined = []  # the starts, ends, axes and steps
    for index in range(1, 5):
        one, other = _constant_integers(first, index), _constant_integers(second, index)
        if not one or not other:
            return second
        joined.append((*one, *other))
    axes = joined[2]
    rank = len(operand(second, 0).shape or ())
    if not rank or len({axis % rank for axis in axes}) < len(axes):
        return second
    names = [_new_constant(second, f"bound{index}", values) for index, values in enumerate(joined)]
    return second._replace(node=replace(second.node, inputs=(first.node.inputs[0], *names)))


def with_constant_shape(reshape: Site, concat: Site) -> Site:
    """A target shape with one computed length becomes a constant with -1 for it."""
    target = []
    for index in range(len(concat.node.inputs)):
        part = operand(concat, index)
        if lengths := _constant_integers(concat, index):
            target += lengths
        elif not part.constant and part.shape == (1,):
            target.append(-1)
        else:
            return reshape
    if target.count(-1) > 1:
        return reshape
    inputs = (reshape.node.inputs[0], _new_constant(reshape, "shape", tuple(target)))
    return reshape._replace(node=replace(reshape.node, inputs=inputs))


def _new_constant(site: Site, role: str, values: tuple[int, ...]) -> str:
    name = f"{site.node.outputs[0]}:{role}"
    folding.update(site, name, dtype="int64", shape=(len(values),), constant=True, values=values)
    return name
