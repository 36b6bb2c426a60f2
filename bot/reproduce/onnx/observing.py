"""What a tensor inside a model is: its value, which of its axes are dynamic, and whether it is a constant.

Shape inference loses track of most exported models, so the model is run instead: once as it is, and once with every
dynamic axis twice as long. What stays the same is fixed.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper, shape_inference

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.inputs import Axis, seeded_like
from bot.reproduce.onnx.dependence import dependence
from bot.reproduce.onnx.graphs import fed_inputs
from bot.reproduce.onnx.inputs import declared, declared_axes
from bot.reproduce.onnx.reference import RefusedError, session_for


@dataclass(frozen=True)
class Observed:
    value: Array
    axes: tuple[Axis, ...]  # a length, or the name of a dynamic one
    follows_from_shapes: bool = False  # and from constants, but not from the values of the inputs
    is_constant: bool = False  # whatever the lengths of the dynamic axes
    has_loose_shape: bool = False  # it depends on the values of the inputs

    def declared(self, name: str) -> ValueInfoProto:
        element = helper.np_dtype_to_tensor_dtype(self.value.dtype)
        return helper.make_tensor_value_info(name, element, self.axes)


def observe(model: ModelProto, feeds: Feeds, names: Sequence[str]) -> dict[str, Observed]:
    """Those of `names` that are tensors. Raises RefusedError."""
    if not names:
        return {}
    session = session_for(model, names)
    values = {name: value for name, value in session.run(feeds).items() if isinstance(value, np.ndarray)}
    longer_feeds, symbols = _stretched(model, feeds)
    longer: dict[str, Any] = values
    if symbols:
        longer = {}
        with suppress(RefusedError):
            longer = session.run(longer_feeds)
    depends = dependence(model.graph)
    is_unclear = not longer or not depends.by_shape.isdisjoint(values)
    inferred = inferred_types(model) if is_unclear else {}
    observed = {}
    for name, value in values.items():
        other = longer.get(name)
        if other is not None and other.ndim == value.ndim and name not in depends.by_shape:
            pairs = zip(value.shape, other.shape, strict=True)
            axes = tuple(short if short == long else symbols.get(short, f"n{short}") for short, long in pairs)
        elif name in depends.on_inputs:
            axes = _inferred_axes(inferred.get(name), value)
        else:
            axes = value.shape
        follows_from_shapes = name not in depends.by_value
        stays = name not in depends.on_inputs or (other is not None and np.array_equal(value, other))
        observed[name] = Observed(
            value=value,
            axes=axes,
            follows_from_shapes=follows_from_shapes,
            is_constant=follows_from_shapes and stays,
            has_loose_shape=name in depends.by_shape,
        )
    return observed


def assume(model: ModelProto, names: Sequence[str]) -> dict[str, Observed]:
    """For a model that onnxruntime cannot run: seeded values for those of `names` whose type is known."""
    inferred = inferred_types(model)
    assumed = {}
    for name in names:
        if name in inferred and inferred[name].type.tensor_type.HasField("shape"):
            value = seeded_like(declared(inferred[name]))
            assumed[name] = Observed(value=value, axes=_inferred_axes(inferred[name], value))
    return assumed


def inferred_types(model: ModelProto) -> dict[str, ValueInfoProto]:
    graph = model.graph
    with suppress(shape_inference.InferenceError):
        graph = shape_inference.infer_shapes(model, data_prop=True).graph
    values = (*graph.input, *graph.output, *graph.value_info)
    return {value.name: value for value in values if value.type.tensor_type.elem_type}


def _inferred_axes(inferred: ValueInfoProto | None, value: Array) -> tuple[Axis, ...]:
    axes = declared_axes(inferred) if inferred else ()
    if len(axes) != value.ndim:
        axes = ("",) * value.ndim
    return tuple(length if axis == length else f"n{length}" for axis, length in zip(axes, value.shape, strict=True))


def _stretched(model: ModelProto, feeds: Feeds) -> tuple[Feeds, dict[int, str]]:
    """The feeds with every dynamic axis doubled, which keeps sums and multiples; and a name for each such length."""
    longer = dict(feeds)
    symbols: dict[int, str] = {}
    for value in fed_inputs(model.graph):
        for position, axis in enumerate(declared_axes(value)):
            if isinstance(axis, str):
                length = feeds[value.name].shape[position]
                symbols.setdefault(length, axis if axis.isidentifier() else f"n{length}")
                longer[value.name] = np.concatenate([longer[value.name]] * 2, axis=position)
    return longer, symbols
