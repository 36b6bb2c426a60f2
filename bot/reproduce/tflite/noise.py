"""How far a model's results move through no fault of a converter.

The interpreter lets only the inputs be shaken. So where rounding inside the model can change a result by much, as with
a quantised tensor, a random op, or an op that selects among computed values, the converter is blamed for no difference.
"""

from collections.abc import Sequence

import numpy as np

from bot.models.tflite.encoding import encode
from bot.reproduce.arrays import Array
from bot.reproduce.comparison import UNRELATED, gaps
from bot.reproduce.subject import Gap
from bot.reproduce.tensorflow.noise import NEAR_A_STEP, RUNS
from bot.reproduce.tensorflow.reference import RefusedError
from bot.reproduce.tflite.cases import RANDOM_OP, is_of_kind, is_quantised, steps_of
from bot.reproduce.tflite.network import Network
from bot.reproduce.tflite.reference import run


def noise(network: Network, wanted: Sequence[Array], tolerance: float) -> list[Gap]:
    if _is_beyond_shaking(network):
        return [UNRELATED] * len(wanted)
    content, random = encode(network.model), np.random.default_rng(0)
    largest = [Gap(size=0.0, share=0.0)] * len(wanted)
    for _ in range(RUNS):
        feeds = {name: _shaken(values, random) for name, values in network.feeds.items()}
        try:
            results = run(content, network, feeds, network.main["outputs"])
        except RefusedError:
            return [UNRELATED] * len(wanted)
        pairs = zip(largest, gaps(wanted, results, tolerance, moves_axes=False), strict=True)
        largest = [Gap(size=max(old.size, new.size), share=max(old.share, new.share)) for old, new in pairs]
    return largest


def _is_beyond_shaking(network: Network) -> bool:
    if is_quantised(network):
        return True
    for step in steps_of(network):
        selects_among_computed = step.is_erratic and bool(step.reads) and not step.is_static
        if selects_among_computed or is_of_kind(step.op, RANDOM_OP) or any(inner.is_erratic for inner in step.inner):
            return True
    return False


def _shaken(values: Array, random: np.random.Generator) -> Array:
    """By a share of the largest value, so that zeros part too."""
    if values.dtype.kind != "f":
        return values
    extent = max(NEAR_A_STEP, float(np.finfo(values.dtype).eps)) * float(np.abs(values).max(initial=0))
    return np.asarray(values + random.uniform(-extent, extent, values.shape), values.dtype)
