"""Named arrays in .npz files. For the sandbox."""

import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Feeds = dict[str, Array]


def load_arrays(path: str | Path) -> Feeds:
    with np.load(path, allow_pickle=False) as archive:
        return {name: archive[name] for name in archive.files}


def save_arrays(path: str | Path, arrays: Mapping[str, Array]) -> None:
    """As `numpy.savez`, which takes the names `file` and `allow_pickle` for its own options."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def save_results(path: str | Path, results: Iterable[Array]) -> None:
    save_arrays(path, {f"arr_{position}": result for position, result in enumerate(results)})
