"""Builds ONNX networks as PyTorch's TorchScript exporter writes them.

That exporter computes even fixed sizes from `Shape` nodes, and it is these chains that converters stumble over.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
Size = int | str  # a number, or the name of a scalar tensor


class Network:
    """Each method adds the nodes of one PyTorch call, and returns the name of its result."""

    def __init__(self, seed: int, is_dynamic: bool) -> None:
        self._random = np.random.default_rng(seed)
        self._is_dynamic = is_dynamic
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, *shape: int, dtype: int = TensorProto.FLOAT, open_axes: Sequence[int] = (0,)) -> str:
        declared: list[Size] = list(shape)
        if self._is_dynamic:
            for axis in open_axes:
                declared[axis] = f"axis{axis}"
        self._inputs.append(helper.make_tensor_value_info(f"input{len(self._inputs)}", dtype, declared))
        return self._inputs[-1].name

    def finish(self, output: str, rank: int) -> bytes:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * rank)
        graph = helper.make_graph(self._nodes, "network", self._inputs, [result], initializer=self._weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", OPSET)])
        return bytes(model.SerializeToString())

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def constant(self, value: Any, dtype: str = "int64") -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, *shape: int) -> str:
        values = self._random.normal(scale=1 / math.sqrt(math.prod(shape[1:])), size=shape).astype("float32")
        self._weights.append(numpy_helper.from_array(values, f"weight{len(self._weights)}"))
        return self._weights[-1].name

    def conv(self, x: str, inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1, groups: int = 1) -> str:
        weights = self.weight(outputs, inputs // groups, kernel, kernel), self.weight(outputs)
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        return self.op("Conv", x, *weights, group=groups, **window)

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        return self.op("Add", self.op("MatMul", x, self.weight(inputs, outputs)), self.weight(outputs))

    def layer_norm(self, x: str, width: int) -> str:
        return self.op("LayerNormalization", x, self.weight(width), self.weight(width), axis=-1)

    def silu(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def max_pool(self, x: str, kernel: int, stride: int) -> str:
        return self.op("MaxPool", x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[(kernel - 1) // 2] * 4)

    def size(self, x: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", x), self.constant(axis), axis=0)

    def sizes(self, *sizes: Size) -> str:
        parts = []
        for size in sizes:
            if isinstance(size, int):
                parts.append(self.constant([size]))
            else:
                parts.append(self.op("Unsqueeze", size, self.constant([0])))
        return self.op("Concat", *parts, axis=0)

    def view(self, x: str, *sizes: Size) -> str:
        return self.op("Reshape", x, self.sizes(*sizes))

    def chunk(self, x: str, count: int, axis: int) -> list[str]:
        axes = self.constant([axis])
        length = self.op("Gather", self.op("Shape", x), axes, axis=0)
        step = self.op("Div", self.op("Add", length, self.constant([count - 1])), self.constant([count]))
        bounds = [self.constant([0]), *(self.op("Mul", step, self.constant([end + 1])) for end in range(count))]
        return [self.op("Slice", x, bounds[index], bounds[index + 1], axes) for index in range(count)]

    def arange(self, limit: str) -> str:
        return self.op("Range", self.constant(0), self.op("Cast", limit, to=TensorProto.INT64), self.constant(1))

    def upsample(self, x: str) -> str:
        scales = self.constant([1, 1, 2, 2], "float32")
        return self.op("Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")

    def interpolate(self, x: str, like: str) -> str:
        leading = self.op("Slice", self.op("Shape", x), self.constant([0]), self.constant([2]), self.constant([0]))
        spatial = self.op("Cast", self.sizes(self.size(like, 2), self.size(like, 3)), to=TensorProto.INT64)
        return self.op("Resize", x, "", "", self.op("Concat", leading, spatial, axis=0), mode="linear")

    def reflection_pad(self, x: str) -> str:
        """By one all round. The exporter brings PyTorch's order of the amounts into ONNX's through a matrix."""
        zeros = self.op("ConstantOfShape", self.constant([4]), value=numpy_helper.from_array(np.zeros(1, "int64")))
        amounts = self.op("Concat", self.constant([1, 1, 1, 1]), zeros, axis=0)
        pairs = self.op("Reshape", amounts, self.constant([-1, 2]))
        backwards = [self.constant([bound]) for bound in (-1, -(2**63) + 1, 0, -1)]
        ordered = self.op("Transpose", self.op("Slice", pairs, *backwards), perm=[1, 0])
        return self.op("Pad", x, self.op("Reshape", ordered, self.constant([-1])), mode="reflect")
