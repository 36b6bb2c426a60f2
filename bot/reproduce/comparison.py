"""How far a converted model's results are from the source framework's. For the sandbox."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from bot.reproduce.arrays import Array
from bot.reproduce.subject import Gap

UNRELATED = Gap(size=math.inf, share=1.0)
# A result that is zero all over would otherwise turn any rounding error into a fault.
SMALLEST_MAGNITUDE = 1e-4
MAX_LAYOUTS = 720


def gap(want: Array, got: Array, tolerance: float) -> Gap:
    if want.size == got.size == 1:
        got = got.reshape(want.shape)  # converters wrap a scalar in a list of one, and unwrap one
    if want.shape != got.shape:
        return UNRELATED
    if want.size == 0:
        return Gap(size=0.0, share=0.0)
    if want.dtype.kind in "OSU" or got.dtype.kind in "OSU":
        share = float(np.mean(want.astype(str) != got.astype(str)))
        return Gap(size=math.inf if share else 0.0, share=share)
    common = np.result_type(want.dtype, got.dtype, np.float32)
    want, got = want.astype(common, copy=False), got.astype(common, copy=False)
    with np.errstate(invalid="ignore", over="ignore"):
        is_same = (want == got) | (np.isnan(want) & np.isnan(got))
        differences = np.where(is_same, 0, np.abs(want - got))
    differences = np.nan_to_num(differences, nan=np.inf, posinf=np.inf)
    magnitude = float(np.abs(want[np.isfinite(want)]).max(initial=SMALLEST_MAGNITUDE))
    return Gap(size=float(differences.max()) / magnitude, share=float(np.mean(differences > tolerance * magnitude)))


def gaps(wanted: Sequence[Array], results: Sequence[Array], tolerance: float, moves_axes: bool) -> list[Gap]:
    """One for each wanted result. Where the order is not known, each is held against the result that suits it best."""
    if not moves_axes and len(wanted) == len(results):
        return [gap(want, got, tolerance) for want, got in zip(wanted, results, strict=True)]
    return [_smallest_gap(want, results, tolerance, moves_axes) for want in wanted]


def _smallest_gap(want: Array, results: Sequence[Array], tolerance: float, moves_axes: bool) -> Gap:
    smallest = UNRELATED
    if moves_axes:
        results = [layout for got in results for layout in _layouts(got, want)]
    for got in results:
        smallest = min(smallest, gap(want, got, tolerance), key=lambda found: (found.size, found.share))
        if smallest.size < tolerance:
            break
    return smallest


def _layouts(got: Array, want: Array) -> Iterator[Array]:
    if got.size != want.size:
        return
    yield got.reshape(want.shape)
    for order in itertools.islice(itertools.permutations(range(got.ndim)), 1, MAX_LAYOUTS):
        layout = got.transpose(order)
        if layout.shape == want.shape:
            yield layout
