"""Valid TensorFlow nodes to start from."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from bot.definitions.types import OpDefinition
from bot.drafting.tensorflow.arguments import keyword_of, numpy_type
from bot.drafting.tensorflow.guesses import Guesses
from conformance.cases import Case, Operand


def sample(*shape: int) -> Any:
    return np.random.default_rng(0).uniform(0.5, 2.5, shape).astype("float32")


_IMAGES, _VOLUMES = sample(2, 4, 4, 3), sample(1, 4, 4, 4, 2)
_PLANE, _SPACE = {"strides": [1] * 4, "padding": "SAME"}, {"strides": [1] * 5, "padding": "SAME"}
# Inputs and attributes by name, for the ops whose operands must fit together in a way that no definition tells.
FITTED: dict[str, dict[str, Any]] = {
    "Adjust(Hue|Saturation|Contrastv2)": {"images": _IMAGES, "delta": 0.25, "scale": 0.5, "contrast_factor": 2.0},
    "(Dense)?Bincount": {"arr": [1, 1, 2], "input": [1, 1, 2], "size": 4, "weights": sample(0)},
    "Conv2DBackpropInput": {"input_sizes": [2, 4, 4, 3], "filter": sample(2, 2, 3, 3), "out_backprop": _IMAGES}
    | _PLANE,
    "Conv3D(BackpropInputV2)?": {"input": _VOLUMES, "input_sizes": [1, 4, 4, 4, 2], "out_backprop": _VOLUMES}
    | {"filter": sample(2, 2, 2, 2, 2), **_SPACE},
    "DynamicPartition": {"data": sample(3, 2), "partitions": [0, 1, 0], "num_partitions": 2},
    "Fill": {"dims": [2, 3], "value": 0.5},
    "FusedBatchNorm(V.)?": {"x": _IMAGES, "is_training": False}
    | dict.fromkeys(("scale", "offset", "mean", "variance"), sample(3)),
    "CombinedNonMaxSuppression": {"boxes": sample(1, 3, 1, 4), "scores": sample(1, 3, 2), "max_total_size": 2}
    | {"max_output_size_per_class": 2, "iou_threshold": 0.5, "score_threshold": 0.1},
    "MatrixDiag(Part)?V[23]": {"input": sample(3, 3), "diagonal": sample(3), "k": 0, "padding_value": 0.0}
    | {"num_rows": -1, "num_cols": -1},
    "MaxPoolV2": {"input": _IMAGES, "ksize": [1, 2, 2, 1], **_PLANE},
    "Multinomial": {"logits": sample(2, 3), "num_samples": 2},
    "NonMaxSuppressionV[2-5]": {"boxes": sample(3, 4), "scores": sample(3), "max_output_size": 2}
    | {"iou_threshold": 0.5, "score_threshold": 0.1, "soft_nms_sigma": 0.0},
    "PadV2": {"input": sample(2, 3), "paddings": [[1, 0], [1, 2]], "constant_values": 0.5},
    "RFFT2D": {"input": sample(2, 4, 4), "fft_length": [4, 4]},
    "SoftmaxCrossEntropyWithLogits": {"features": sample(2, 3), "labels": sample(2, 3)},
    "OneHot": {"indices": [0, 2], "depth": 3, "on_value": 1.0, "off_value": 0.0},
    "Range": {"start": 0, "limit": 5, "delta": 1},
    "RandomUniformInt": {"shape": [2, 3], "minval": 0, "maxval": 5},
    "ReverseSequence": {"input": sample(2, 3, 2), "seq_lengths": [1, 2], "seq_dim": 1},
    "Roll": {"input": sample(2, 3), "shift": [1], "axis": [1]},
    "SplitV?": {"value": sample(2, 4), "size_splits": [1, 3], "split_dim": 1, "num_split": 2},
    "SparseToDense": {"sparse_indices": [[0, 0], [1, 2]], "sparse_values": sample(2), "output_shape": [2, 3]}
    | {"default_value": 0.0},
    "Unpack": {"value": sample(2, 2), "num": 2},
}


def seeds(signature: OpDefinition, opset: int) -> Iterator[Case]:
    fitted = next((values for ops, values in FITTED.items() if re.fullmatch(ops, signature.name)), None)
    return iter([_fitted(signature, fitted, opset)]) if fitted else _guessed(signature, opset)


def _fitted(signature: OpDefinition, values: dict[str, Any], opset: int) -> Case:
    arrays = [np.asarray(values[argument.name]) for argument in signature.inputs]
    arrays = [array.astype("float32" if array.dtype.kind == "f" else "int32") for array in arrays]
    fed = max(arrays, key=np.size)
    operands = tuple(Operand(array, "fed" if array is fed else "constant") for array in arrays)
    return Case(signature, operands, {a.name: values[a.name] for a in signature.attributes if a.name in values}, opset)


def _guessed(signature: OpDefinition, opset: int) -> Iterator[Case]:
    """The calls that a scaffolded test of the op would make, which are written as Python."""
    for call in Guesses(signature).calls():
        names = {"np": np, "sample": sample}
        fed = {feed.variable: np.asarray(eval(feed.value, names), eval(numpy_type(feed.dtype))) for feed in call.feeds}
        if any(array.dtype.kind == "f" and not np.isfinite(array).all() for array in fed.values()):
            continue  # special floats test a handler's arithmetic, and break no guard
        given = {keyword: eval(source, names | fed) for keyword, source in call.arguments.items()}
        operands = []
        for argument in signature.inputs:
            value = given[keyword_of(signature, argument.name)]
            if argument.variadic or any(value is array for array in fed.values()):
                operands.append(Operand(value))
            elif "int32" in argument.dtypes:
                operands.append(Operand(np.asarray(value).astype("int32"), "constant"))
            else:
                operands.append(Operand(np.asarray(value).astype(argument.dtypes[0]), "constant"))
        keywords = {attribute.name: keyword_of(signature, attribute.name) for attribute in signature.attributes}
        attributes = {name: given[keyword] for name, keyword in keywords.items() if keyword in given}
        yield Case(signature, tuple(operands), attributes, opset)
