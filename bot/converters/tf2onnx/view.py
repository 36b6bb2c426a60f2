"""A scope's tensors as tf2onnx's handlers find them."""

from collections.abc import Iterator, Mapping
from typing import Any

from bot.converters.tf2onnx.scope import Scope
from bot.core.graph import Node, Tensor, changed
from bot.inference.tensorflow import is_complete
from bot.passes.tensorflow_pruning import producer

_ONNX_DTYPES = {"bfloat16": "float16", "quint8": "uint8", "resource": "int64"}
_SPECTRA = ("FFT", "RFFT", "RFFT2D")
_RANKED_RESHAPE_OPSET = 14  # below it, ONNX infers not even a rank for a dynamic reshape


class View(Mapping[str, Tensor]):
    """Adds the traits that guards and written rules ask for, when they ask."""

    def __init__(self, scope: Scope, opset: int) -> None:
        self._scope, self._opset = scope, opset
        self._outputs = set(scope.outputs)
        self._seen: dict[str, Tensor] = {}

    def __getitem__(self, name: str) -> Tensor:
        tensor: Tensor | None = self.get(name)
        if tensor is None:
            raise KeyError(name)
        return tensor

    def get(self, name: str, default: Any = None) -> Any:
        """Every input and output of every node is asked for, which `Mapping.get` would make twice as slow."""
        tensor = self._seen.get(name)
        if tensor is None:
            if name not in self._scope.tensors:
                return default
            tensor = self._seen[name] = self._describe(name)
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._scope.tensors)

    def __len__(self) -> int:
        return len(self._scope.tensors)

    def refresh(self) -> None:
        self._seen.clear()

    def _describe(self, name: str) -> Tensor:
        scope = self._scope
        tensor = scope.tensors[name]
        users = scope.consumers.get(name, ())
        traits = tensor.traits
        if node := scope.by_name.get(producer(name)):
            consumers = [user.op for user in users]
            if name in self._outputs:  # each output of a graph gets an Identity of its own
                consumers.append("Identity")
            if len(consumers) > 2:  # past these, each type is listed once, so that tensors used alike are judged alike
                consumers[2:] = sorted(set(consumers[2:]))
            traits += (("producer", node.op), ("consumers", tuple(consumers)))
            if node.op in _SPECTRA:
                tensor = self._as_spectrum(tensor, node)
        dtype = tensor.dtype
        if dtype == "variant":  # a list that is read by index becomes the tensor that it was made from
            readers = (user for user in users if user.op == "TensorListGetItem")
            dtype = next((scope.tensor(reader).dtype for reader in readers), dtype)
        values = tensor.values if tensor.constant else None
        return changed(tensor, dtype=_ONNX_DTYPES.get(dtype or "", dtype), values=values, traits=traits)

    def _as_spectrum(self, tensor: Tensor, transform: Node) -> Tensor:
        """The handlers of transforms stack the real and imaginary parts, and a dynamic reshape hides that."""
        signal = self._scope.tensor(self._scope.source(transform))
        tensor = tensor._replace(dtype=signal.dtype)
        reshaped = transform.op == "RFFT" and len(signal.shape or ()) > 2 and not is_complete(signal.shape)
        if reshaped and self._opset < _RANKED_RESHAPE_OPSET:
            return tensor._replace(shape=None, settled=True)
        if not tensor.shape:
            return tensor
        parts = None if reshaped else 2
        return tensor._replace(shape=(parts, *tensor.shape))
