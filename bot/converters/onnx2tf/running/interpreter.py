"""Running the TFLite file that onnx2tf wrote, in every way that its user might. This runs in the sandbox."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.converters.runner import Job

Array = NDArray[Any]

MAX_LAYOUTS = 32
FAILING_NODE = re.compile(r"Node number (\d+) \(")  # Node number 15 (ADD) failed to prepare.


@dataclass(frozen=True)
class Runtime:
    """LiteRT's interpreter or TensorFlow's. Only the second has the Flex ops that `tf_converter` writes."""

    interpreter: Any
    resolvers: Any

    def run(self, model: Path, _job: Job, feeds: Mapping[str, Array]) -> Iterator[list[Array]]:
        """Each input may or may not have had its channels moved, and XNNPACK may or may not be used."""
        inputs = self.interpreter(str(model)).get_input_details()
        layouts = [_fitting_layouts(details, feeds) for details in inputs]
        resolvers = (self.resolvers.AUTO, self.resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
        errors = []
        ways = list(product(islice(product(*layouts), MAX_LAYOUTS), resolvers))
        for values, resolver in ways:
            try:
                interpreter = self.interpreter(str(model), num_threads=1, experimental_op_resolver_type=resolver)
                results = _invoke(interpreter, values)
            except (RuntimeError, ValueError) as error:
                errors.append(error)
            else:
                yield results
        if len(errors) == len(ways):
            raise errors[1]  # of the likeliest layout, and without XNNPACK, which hides the failing node


def failing_tensors(error: BaseException, interpreter: Any) -> tuple[str, ...]:
    """The results of the node that a run's error names. onnx2tf names them after the ONNX model's."""
    number = FAILING_NODE.search(str(error))
    if not number or interpreter is None:
        return ()
    names = {details["index"]: details["name"] for details in interpreter.get_tensor_details()}
    nodes = [node for node in interpreter._get_ops_details() if node["index"] == int(number[1])]
    return tuple(names[index] for node in nodes for index in node["outputs"] if index in names)


def _invoke(interpreter: Any, values: tuple[Array, ...]) -> list[Array]:
    indices = [details["index"] for details in interpreter.get_input_details()]
    for index, value in zip(indices, values, strict=True):
        interpreter.resize_tensor_input(index, value.shape)
    interpreter.allocate_tensors()
    for index, value in zip(indices, values, strict=True):
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def _fitting_layouts(details: Mapping[str, Any], feeds: Mapping[str, Array]) -> list[Array]:
    value = feeds[_source_name(details["name"], feeds)]
    wanted = [int(length) for length in details["shape_signature"]]
    layouts = [value]
    if value.ndim > 2:
        layouts.insert(0, np.moveaxis(value, 1, -1))
    elif value.ndim == 0 and wanted:
        layouts = [value.reshape(1)]
    fitting = [layout.astype(details["dtype"], order="C") for layout in layouts if _fits(layout.shape, wanted)]
    if not fitting:
        raise ValueError(f"The converted model takes an input of the shape {wanted}, not {list(value.shape)}.")
    return fitting


def _fits(shape: tuple[int, ...], wanted: list[int]) -> bool:
    return len(shape) == len(wanted) and all(want in (-1, have) for have, want in zip(shape, wanted, strict=True))


def _source_name(name: str, feeds: Mapping[str, Array]) -> str:
    """`/x.1` may have become `serving_default_wa_x_1:0`."""
    if name in feeds:
        return name
    letters = _letters(re.sub(r"^serving_default_|:\d+$", "", name))
    matching = [source for source in feeds if _letters(source) in letters] or list(feeds)
    return max(matching, key=lambda source: len(_letters(source)))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
