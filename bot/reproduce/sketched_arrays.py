"""Arrays as the fields of a `SketchedArray`. For the sandbox."""

from collections.abc import Mapping

import numpy as np

from bot.reproduce.arrays import Array


def sketched_arrays(arrays: Mapping[str, Array], max_values: int) -> list[dict[str, object]]:
    """A small array keeps its values, since they are often settings. A larger one keeps only their range."""
    sketched = []
    for name, array in arrays.items():
        fields: dict[str, object] = {"name": name, "dtype": array.dtype.name, "shape": list(array.shape)}
        numbers = array.astype(np.uint8) if array.dtype == bool else array
        if array.size <= max_values:
            fields["values"] = [str(number) for number in numbers.flat]
        else:
            fields["bounds"] = [str(numbers.min()), str(numbers.max())]
        sketched.append(fields)
    return sketched
