"""What the pipeline needs to know of a release besides its handlers. `Registry.facts` stores it as lists of strings."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT
from bot.core.registry import Location, Registry

Stage = Literal["onnxsim", "prune", "placeholders", "late cut"]


class Facts(NamedTuple):
    stages: frozenset[Stage]
    cuda_ops: frozenset[str]  # refused on a machine without CUDA
    default_backend: str | None
    # The rest is flatbuffer_direct's alone.
    rank_guesser: str | None = None  # the fingerprint of the code that adds an axis for a Flatten
    folded_ops: frozenset[str] = frozenset()
    pseudo_ops: frozenset[str] = frozenset()  # replaced by simpler ops before they can be refused
    branch_ops: frozenset[str] = frozenset()  # allowed in a branch of an If
    body_folded_ops: frozenset[str] = frozenset()
    dtypes: frozenset[str] = frozenset()  # that it can write
    no_placeholder_ops: frozenset[str] = frozenset()
    constant_check: Location | None = None  # where it refuses a Constant without a dense value

    @classmethod
    def from_lists(cls, stored: Mapping[str, list[str]]) -> Facts:
        def names(key: str) -> frozenset[str]:
            return frozenset(stored.get(key, ()))

        def single(key: str) -> str | None:
            return next(iter(stored.get(key, ())), None)

        return cls(
            stages=frozenset(stage for stage in get_args(Stage) if stage in names("stages")),
            cuda_ops=names("cuda_ops"),
            default_backend=single("default_backend"),
            rank_guesser=single("rank_guesser"),
            folded_ops=names("folded_ops"),
            pseudo_ops=names("pseudo_ops"),
            branch_ops=names("branch_ops"),
            body_folded_ops=names("body_folded_ops"),
            dtypes=names("dtypes"),
            no_placeholder_ops=names("no_placeholder_ops"),
            constant_check=_location(single("constant_check") or ""),
        )

    def to_lists(self, backend: str) -> dict[str, list[str]]:
        stored: dict[str, list[str]] = {"stages": sorted(self.stages), "cuda_ops": sorted(self.cuda_ops)}
        if backend == FLATBUFFER_DIRECT:
            stored |= {
                "rank_guesser": _listed(self.rank_guesser),
                "folded_ops": sorted(self.folded_ops),
                "pseudo_ops": sorted(self.pseudo_ops),
                "branch_ops": sorted(self.branch_ops),
                "body_folded_ops": sorted(self.body_folded_ops),
                "dtypes": sorted(self.dtypes),
                "no_placeholder_ops": sorted(self.no_placeholder_ops),
                "constant_check": [],
            }
            if self.constant_check:
                stored["constant_check"] = [f"{self.constant_check.path}:{self.constant_check.line}"]
        stored["default_backend"] = _listed(self.default_backend)
        return stored


@lru_cache(maxsize=8)
def facts_of(registry: Registry) -> Facts:
    return Facts.from_lists(registry.facts)


def backend_option(registry: Registry) -> tuple[str, ...]:
    """The words that choose this registry's backend on the command line. The default needs none."""
    if facts_of(registry).default_backend in (None, registry.backend):
        return ()
    return ("--tflite_backend", registry.backend)


def _listed(value: str | None) -> list[str]:
    if value is None:
        return []
    return [value]


def _location(stored: str) -> Location | None:
    path, _, line = stored.rpartition(":")
    if not line.isdecimal():
        return None
    return Location(path, int(line))
