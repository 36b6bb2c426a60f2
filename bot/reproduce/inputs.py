"""Seeded inputs that a model accepts. For the sandbox.

Nothing in a file says which lengths and values are valid, so a few likely sets are tried in turn. The first has a
different length for each dynamic axis, and never 1, since equal lengths hide mistakes of layout.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bot.core.errors import ModelError, UsageError
from bot.core.text import code, listing
from bot.reproduce.arrays import Array, Feeds, load_arrays

Axis = int | str  # a length, or the name of a dynamic axis, which may be empty
Shapes = Mapping[str, tuple[int, ...]]

MAX_ELEMENTS = 1 << 28
MODEST_ELEMENTS = 1 << 24
MAX_TOKENS = 512  # attention needs memory by the square of it
MAX_SUMMANDS = 4
LENGTH_NAME = re.compile(r"(?i)len(gth)?s?($|_)")  # input_lengths, seq_len
RATE_NAME = re.compile(r"(?i)^sr$|sampl\w*rate")  # sr, sampling_rate
SIZE_NAME = re.compile(r"(?i)size|shape")  # orig_target_sizes
BOX_NAME = re.compile(r"(?i)box|roi")


@dataclass(frozen=True)
class Declared:
    """What a model says of one of its inputs."""

    name: str
    dtype: np.dtype[Any]  # `str` for text
    axes: tuple[Axis, ...]
    index_limit: int | None = None  # the rows of the smallest table that it indexes, as token ids do
    has_rank: bool = True


@dataclass(frozen=True)
class Lengths:
    """Lengths for dynamic axes, by their role. Each new axis takes the next one, and the last is used again."""

    batch: int
    spatial: tuple[int, ...]
    other: tuple[int, ...]


LENGTHS = (
    Lengths(batch=2, spatial=(64, 96, 32), other=(7, 5, 11, 13, 9)),
    Lengths(batch=1, spatial=(64, 96, 32), other=(7, 5, 11, 13, 9)),
    Lengths(batch=2, spatial=(32,), other=(8,)),
    Lengths(batch=2, spatial=(224,), other=(400,)),
    Lengths(batch=1, spatial=(224,), other=(16,)),
    Lengths(batch=1, spatial=(256,), other=(16000,)),
    Lengths(batch=1, spatial=(640,), other=(3,)),
    Lengths(batch=1, spatial=(1,), other=(1,)),
)


def candidate_feeds(inputs: Sequence[Declared], given_shapes: Shapes) -> Iterator[Feeds]:
    """The likeliest first: each set of lengths with varied values, then with values that are valid more often."""
    plans = []
    for guessed in _shape_plans(inputs):
        shapes = {**guessed, **given_shapes}
        if shapes not in plans and _elements(shapes) <= MAX_ELEMENTS:
            plans.append(shapes)
    if not plans:
        raise ModelError(f"The model's inputs have more than {MAX_ELEMENTS:,} elements, which is too many to make up.")
    # A length that suits a sound, on two axes at once, would take minutes to try.
    plans = [shapes for shapes in plans if _elements(shapes) <= max(MODEST_ELEMENTS, _elements(plans[0]))]
    for filler in (None, 1, 0):
        for shapes in plans:
            random = np.random.default_rng(0)
            yield {value.name: _values(value, shapes, filler, random) for value in inputs}


def _elements(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def seeded_like(value: Declared) -> Array:
    return _values(value, next(_shape_plans([value])), None, np.random.default_rng(0))


def reseeded_feeds(feeds: Feeds) -> Feeds:
    """Recorded floats would tell of the weights that made them, so only their range is kept."""
    random = np.random.default_rng(0)
    reseeded = dict(feeds)
    for name, fed in feeds.items():
        if fed.dtype.kind == "f" and fed.size > 1 and np.isfinite(fed).all():
            low, high = np.floor(float(fed.min())), np.ceil(float(fed.max()))
            reseeded[name] = random.uniform(low, high, fed.shape).astype(fed.dtype)
    return reseeded


def read_data(path: str) -> Feeds:
    try:
        return load_arrays(path)
    except Exception as error:  # numpy lets through whatever zipfile, zlib and its own parser raise
        raise UsageError("The data is not an .npz file of plain arrays, as `numpy.savez` writes.") from error


def checked_feeds(inputs: Sequence[Declared], given: Feeds) -> Feeds:
    """The user's inputs, in the model's element types."""
    feeds = {}
    for value in inputs:
        if value.name not in given:
            held = listing(map(code, given)) or "nothing"
            raise UsageError(f"The data has no array for the input {code(value.name)}; it holds {held}.")
        array, axes, dtype = given[value.name], value.axes, value.dtype
        fits = len(axes) == array.ndim and all(
            isinstance(axis, str) or axis == length for axis, length in zip(axes, array.shape, strict=True)
        )
        if not fits and value.has_rank:
            raise UsageError(
                f"The data for {code(value.name)} has the shape {list(array.shape)}, not {code(list(axes))}."
            )
        if not np.can_cast(array.dtype, dtype, "same_kind") and not {array.dtype.kind, dtype.kind} <= set("iu"):
            raise UsageError(f"The data for {code(value.name)} is of the type {array.dtype}, not {dtype}.")
        feeds[value.name] = array.astype(dtype)
    return feeds


def _shape_plans(inputs: Sequence[Declared]) -> Iterator[Shapes]:
    for lengths in LENGTHS:
        named = _named_lengths(inputs, lengths)
        integer_axes = {axis for value in inputs if value.dtype.kind in "iu" for axis in _symbols(value)}
        if lengths.other[0] > MAX_TOKENS and any(named[axis] > MAX_TOKENS for axis in named.keys() & integer_axes):
            continue
        yield _shapes(inputs, named)
        # A decoder's mask is as long as its cache and its new tokens together, and there may be just one of those.
        others = [axis for axis, length in named.items() if length in lengths.other]
        if len(lengths.other) > 1 and 2 <= len(others) <= MAX_SUMMANDS:
            for total in others:
                rest = sum(named[axis] for axis in others if axis != total)
                yield _shapes(inputs, named | {total: rest + (len(others) == 2)})


def _shapes(inputs: Sequence[Declared], named: Mapping[str, int]) -> Shapes:
    return {value.name: tuple(_length(axis, named) for axis in _symbols(value)) for value in inputs}


def _named_lengths(inputs: Sequence[Declared], lengths: Lengths) -> dict[str, int]:
    spatial, other = iter(lengths.spatial), iter(lengths.other)
    named: dict[str, int] = {}
    for value in inputs:
        axes = _symbols(value)
        is_image = len(axes) >= 4 and (isinstance(axes[-1], str) or axes[-1] <= 4)  # not a cache of keys
        for position, axis in enumerate(axes):
            if isinstance(axis, int) or axis in named or "+" in axis:
                continue
            if "batch" in axis.lower() or (position == 0 and len(axes) > 1):
                named[axis] = lengths.batch
            elif is_image and "chan" in axis.lower():
                named[axis] = 3
            elif is_image:
                named[axis] = next(spatial, lengths.spatial[-1])
            else:
                named[axis] = next(other, lengths.other[-1])
    return named


def _symbols(value: Declared) -> tuple[Axis, ...]:
    """Axes without a name of their own, such as `unk__12`, are taken to agree by their place."""
    axes = value.axes
    return tuple(
        f"axis {position}" if isinstance(axis, str) and re.fullmatch(r"\W*|unk__\d+|None", axis) else axis
        for position, axis in enumerate(axes)
    )


def _length(axis: Axis, named: Mapping[str, int]) -> int:
    """An axis may be a sum, as in `past_sequence_length + 1`."""
    if isinstance(axis, int):
        return axis
    if axis in named:
        return named[axis]
    terms = [term.strip() for term in axis.split("+")]
    return sum(int(term) if term.isdecimal() else named.get(term, 1) for term in terms)


def _values(value: Declared, shapes: Shapes, filler: int | None, random: np.random.Generator) -> Array:
    """With a `filler`, integers and booleans are all that, and other numbers are positive."""
    shape, dtype = shapes[value.name], value.dtype
    if dtype.kind == "U":
        return np.asarray(random.choice(["a", "b", "c"], shape))
    if dtype.kind in "iub" and filler is not None:
        return np.full(shape, filler, dtype)
    if "mask" in value.name.lower():
        mask = np.ones(shape, dtype)
        if mask.ndim > 1 and mask.shape[-1] > 2:
            mask[-1, ..., -1] = 0  # one padded token, so that a lost mask shows
        return mask
    if dtype.kind in "iub":
        return np.asarray(_integers(value.name, shapes, dtype, value.index_limit, random)).astype(dtype)
    if BOX_NAME.search(value.name) and shape[-1:] == (4,):
        corners = random.uniform(0, 8, (*shape[:-1], 2))
        return np.asarray(np.concatenate([corners, corners + random.uniform(1, 8, corners.shape)], axis=-1), dtype)
    if filler is not None:
        return np.asarray(random.uniform(0.1, 0.9, shape)).astype(dtype)
    return np.asarray(random.standard_normal(shape, np.float32)).astype(dtype)


def _integers(
    name: str, shapes: Shapes, dtype: np.dtype[np.generic], limit: int | None, random: np.random.Generator
) -> Array:
    shape = shapes[name]
    if limit:
        return random.integers(0, limit, shape)
    if dtype.itemsize == 1 and dtype.kind != "b":  # pixels
        return random.integers(0, 128, shape)
    if RATE_NAME.search(name):
        return np.full(shape, 16000)
    if LENGTH_NAME.search(name):
        return np.full(shape, next((other[1] for other in shapes.values() if len(other) > 1), 1))
    if SIZE_NAME.search(name):
        return np.full(shape, 64)
    return random.integers(0, 2, shape)
