"""The ONNX ops in which a recipe is written. `Ops` records them as steps for a converter's existing handlers.

Settings are plain Python values, where ONNX would take a constant input.
"""
# ruff: noqa: N802

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import helper

from .function_body import Step, Value, add_step, constant_value

Tensor = Any  # whatever the converter holds for one
Inputs = Sequence[Tensor]  # None for one that is left out
Attributes = Mapping[str, Any]  # a text is bytes

OPSET = 17
MAX_INPUTS = 9
# Floats hold each sum of this many products of two differences of bytes: 258 * 255 * 255 < 2 ** 24.
MAX_EXACT_TERMS = 258


def expand_recipe(node: Step, convert: Callable[[Ops, Inputs, Attributes], Any]) -> tuple[list[Step], list[Value]]:
    """The steps that stand for `node`, and its results. Of its outputs only the names are read."""
    ops = Ops(prefix=next(value.name for value in node.outputs if value.name))
    inputs = [*node.inputs, *[None] * (MAX_INPUTS - len(node.inputs))]
    results = convert(ops, inputs, {name: _as_bytes(value) for name, value in node.attributes.items()})
    if isinstance(results, Value):
        results = [results]
    return ops.steps, results[: len(node.outputs)]


def _as_bytes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_bytes(item) for item in value]
    if isinstance(value, str):
        return value.encode()
    return value


class Ops:
    def __init__(self, prefix: str) -> None:
        self.steps: list[Step] = []
        self._prefix = prefix
        self._names_given = 0

    def shape(self, x: Tensor) -> Sequence[Any]:
        """A size that is not static is anything but an int."""
        return tuple(x.shape)

    def dtype(self, x: Tensor) -> str:
        return str(np.dtype(x.dtype).name)

    def integer(self, x: Tensor) -> int | None:
        """The value of a constant with one element. None if it is no constant."""
        if x.constant is None:
            return None
        return int(x.constant.item())

    def constant(self, value: Any, dtype: str) -> Tensor:
        return constant_value(self._name(), np.array(value, dtype))

    def emit(self, x: Tensor) -> Tensor:
        """Marks a result that is used twice, or whose shape is needed, for converters that build lazy expressions."""
        return x

    def outputs(self, results: Sequence[Tensor]) -> Any:
        return list(results)

    def Add(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Add", a, b)

    def Sub(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Sub", a, b)

    def Mul(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Mul", a, b)

    def Div(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Div", a, b)

    def MatMul(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("MatMul", a, b)

    def Greater(self, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Greater", a, b)

    def Where(self, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return self._step("Where", condition, a, b)

    def Sigmoid(self, x: Tensor) -> Tensor:
        return self._step("Sigmoid", x)

    def Tanh(self, x: Tensor) -> Tensor:
        return self._step("Tanh", x)

    def Relu(self, x: Tensor) -> Tensor:
        return self._step("Relu", x)

    def Round(self, x: Tensor) -> Tensor:
        return self._step("Round", x)

    def Clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return self._step("Clip", x, self.constant(low, self.dtype(x)), self.constant(high, self.dtype(x)))

    def Cast(self, x: Tensor, dtype: str) -> Tensor:
        return self._step("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def Transpose(self, x: Tensor, perm: list[int]) -> Tensor:
        return self._step("Transpose", x, perm=perm)

    def Reshape(self, x: Tensor, shape: list[int]) -> Tensor:
        return self._step("Reshape", x, self.constant(shape, "int64"))

    def Unsqueeze(self, x: Tensor, axes: list[int]) -> Tensor:
        return self._step("Unsqueeze", x, self.constant(axes, "int64"))

    def Gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return self._step("Gather", x, indices, axis=axis)

    def Concat(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        if len(tensors) == 1:  # which not every handler takes
            return tensors[0]
        return self._step("Concat", *tensors, axis=axis)

    def Split(self, x: Tensor, count: int, axis: int) -> Sequence[Tensor]:
        """Index the result: in some converters it cannot be unpacked."""
        return self._add("Split", [x], {"axis": axis}, count)

    def Conv(self, x: Tensor, weight: Tensor, attributes: Attributes) -> Tensor:
        """Also of int32 values that are differences of bytes. ONNX's own Conv takes only floats."""
        if self.dtype(x) != "int32":
            return self._step("Conv", x, weight, **attributes)
        if None in weight.shape or math.prod(weight.shape[1:]) > MAX_EXACT_TERMS:
            raise NotImplementedError(f"A kernel of more than {MAX_EXACT_TERMS} integers is not exact in float32.")
        return self.Cast(self.Conv(self.Cast(x, "float32"), self.Cast(weight, "float32"), attributes), "int32")

    def _step(self, op: str, *inputs: Tensor, **attributes: Any) -> Tensor:
        return self._add(op, inputs, attributes, 1)[0]

    def _add(self, op: str, inputs: Inputs, attributes: dict[str, Any], count: int) -> list[Value]:
        outputs = [Value(self._name(), None, ()) for _ in range(count)]
        step = Step(op=op, opset=OPSET, attributes=attributes, inputs=inputs, outputs=outputs)
        return add_step(step, lambda _op: True, self.steps)

    def _name(self) -> str:
        self._names_given += 1
        return f"{self._prefix}_{self._names_given}"
