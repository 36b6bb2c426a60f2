"""Puts a model's one op into a short chain.

A converter keeps its own record of each tensor's shape and type, and one op can spoil that record for another. A model
of one op never shows this, since its file declares every tensor that the op touches.
"""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from conformance.cases import Built

TRIES = 8
_AXES_AS_INPUT = {"Unsqueeze": 13, "ReduceMax": 18}  # from this opset

Step = Callable[["_Chain", Random], None]


def chained(model: Built, random: Random) -> tuple[str, Built] | None:
    """The model with one to three more ops, and words that say where they are. None if no valid chain was found."""
    for _ in range(TRIES):
        chain = _Chain(model.content)
        try:
            for step in random.choice(_LAYOUTS):
                step(chain, random)
            return ", ".join(chain.added), Built(chain.finished(), model.options)
        except (IndexError, onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            continue  # the model has no input to build on, or the new op does not take this type or rank
    return None


class _Chain:
    def __init__(self, content: bytes) -> None:
        self.model = onnx.load_model_from_string(content)
        self.graph = self.model.graph
        self.opset = next(entry.version for entry in self.model.opset_import if not entry.domain)
        self.added: list[str] = []

    def node(self, place: str, op: str, inputs: list[str], result: str, **attributes: Any) -> Any:
        self.added.append(f"{op} {place}")
        if "axes" in attributes and self.opset >= _AXES_AS_INPUT[op]:
            axes = numpy_helper.from_array(np.array(attributes.pop("axes"), "int64"), f"{result}_axes")
            self.graph.initializer.append(axes)
            inputs = [*inputs, axes.name]
        return helper.make_node(op, inputs, [result], f"make_{result}", **attributes)

    def read(self, value: Any, place: str, random: Random) -> None:
        """Adds an op that reads the value, and makes its result an output."""
        rank = len(value.type.tensor_type.shape.dim)
        readers: list[tuple[str, int, dict[str, Any]]] = [  # the op, its number of inputs and its attributes
            ("Abs", 1, {}),
            ("Add", 2, {}),
            ("Cast", 1, {"to": TensorProto.FLOAT}),
            ("Concat", 2, {"axis": 0}),
            ("Flatten", 1, {"axis": rank}),
            ("Flatten", 1, {"axis": 1}),
            ("ReduceMax", 1, {"axes": [0]}),
            ("Softmax", 1, {"axis": -1}),
            ("Transpose", 1, {"perm": list(reversed(range(max(rank, 1))))}),
            ("Unsqueeze", 1, {"axes": [0]}),
        ]
        op, count, attributes = random.choice(readers)
        result = f"link{len(self.added)}"
        self.graph.node.append(self.node(place, op, [value.name] * count, result, **attributes))
        self.graph.output.insert(0, helper.make_empty_tensor_value_info(result))
        inferred = onnx.shape_inference.infer_shapes(self.model, check_type=True, strict_mode=True)
        self.graph.output[0].CopyFrom(inferred.graph.output[0])

    def finished(self) -> bytes:
        onnx.checker.check_model(self.model, full_check=True)
        content: bytes = self.model.SerializeToString(deterministic=True)
        return content


def _after(chain: _Chain, random: Random) -> None:
    """The first output becomes an inner tensor."""
    chain.graph.value_info.append(chain.graph.output.pop(0))
    chain.read(chain.graph.value_info[-1], "after", random)


def _before(chain: _Chain, random: Random) -> None:
    """An input becomes an inner tensor, which an op computes from a new input."""
    old = chain.graph.input.pop(random.choice(range(len(chain.graph.input))))
    chain.graph.value_info.append(old)
    dtype = old.type.tensor_type.elem_type
    shape = [size.dim_param or size.dim_value for size in old.type.tensor_type.shape.dim]
    makers: list[tuple[str, int, list[Any], dict[str, Any]]] = [  # the op, its input's type and shape, its attributes
        ("Abs", dtype, shape, {}),
        ("Cast", TensorProto.INT32, shape, {"to": dtype}),
        ("ReduceMax", dtype, [*shape, 2], {"axes": [len(shape)], "keepdims": 0}),
        ("Transpose", dtype, shape[::-1], {"perm": list(reversed(range(max(len(shape), 1))))}),
    ]
    op, new_dtype, new_shape, attributes = random.choice(makers)
    new = helper.make_tensor_value_info(f"before_{old.name}", new_dtype, new_shape)
    chain.graph.input.append(new)
    chain.graph.node.insert(0, chain.node("before", op, [new.name], old.name, **attributes))


def _beside(chain: _Chain, random: Random) -> None:
    """The inner tensor of the last step gets a second reader."""
    chain.read(chain.graph.value_info[-1], "beside", random)


_LAYOUTS: list[tuple[Step, ...]] = [
    (_after,),
    (_before,),
    (_after, _after),
    (_before, _after),
    (_before, _beside),
    (_after, _beside),
    (_before, _after, _after),
]
