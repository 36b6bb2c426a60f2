"""Running a model in onnxruntime, whose results are taken as the right ones."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto

from bot.reproduce.arrays import Array, Feeds
from bot.reproduce.onnx.graphs import copied, prune, set_outputs
from bot.reproduce.subject import Obstacle

# What onnxruntime says of a model that may be sound, but is beyond it.
LACKS_SUPPORT = (
    "NOT_IMPLEMENTED",
    "is not a registered function/op",
    "No Op registered for",
    "Unsupported model IR version",
    "official released onnx opset",
)


class RefusedError(Exception):
    """onnxruntime does not load or run a model."""

    def __init__(self, obstacle: Obstacle, message: str) -> None:
        super().__init__(message)
        self.obstacle = obstacle


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


class Session:
    def __init__(self, model: ModelProto | Path, options: Any = None) -> None:
        source = str(model) if isinstance(model, Path) else model.SerializeToString()
        try:
            self._session = onnxruntime.InferenceSession(source, options or session_options(), ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no base
            if any(words in str(error) for words in LACKS_SUPPORT):
                raise RefusedError("no-kernel", str(error)) from error
            raise RefusedError("invalid", str(error)) from error

    @property
    def output_types(self) -> dict[str, str]:
        """Such as `tensor(float)`."""
        return {output.name: output.type for output in self._session.get_outputs()}

    def run(self, feeds: Feeds) -> dict[str, Any]:
        """Each output by name: an array, or a list for a sequence."""
        wanted = {value.name for value in self._session.get_inputs()}
        try:
            results = self._session.run(None, {name: value for name, value in feeds.items() if name in wanted})
        except Exception as error:
            raise RefusedError("no-inputs", str(error)) from error
        return dict(zip(self.output_types, results, strict=True))

    def results(self, feeds: Feeds) -> list[Array]:
        """The tensors among the outputs, with those of a sequence in its place."""
        parts = []
        for result in self.run(feeds).values():
            parts += result if isinstance(result, list) else [result]
        return [part.astype(str) if part.dtype == object else part for part in parts if isinstance(part, np.ndarray)]


def session_for(model: ModelProto, names: Iterable[str]) -> Session:
    """One that computes these tensors and nothing else."""
    part = copied(model)
    set_outputs(part.graph, names)
    prune(part)
    return Session(part)
