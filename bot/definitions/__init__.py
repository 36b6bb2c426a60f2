"""The ops that TensorFlow, ONNX and TensorFlow Lite define, without importing any of them.

Each snapshot has one line an op, `NAME<tab>JSON`, so that a scan decodes only the ops that its model uses.
scripts/snapshot_definitions.py and scripts/snapshot_tflite.py write them.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from bot.core.graph import TFLITE_PREFIX, Framework, FunctionRef, Tensor
from bot.definitions.types import Argument, Attribute, OpDefinition

FRAMEWORK_NAMES: dict[Framework, str] = {"tensorflow": "TensorFlow", "onnx": "ONNX", "tflite": "TensorFlow Lite"}
FRAMEWORKS = tuple(FRAMEWORK_NAMES)


def definition(
    framework: Framework, op: str, opset: int | None = None, domain: str | None = None
) -> OpDefinition | None:
    """The op as of `opset`, or at its newest. Without a domain, the default one is preferred to any other."""
    known = versions(framework, op)
    if known and domain is None:
        domain = known[0].domain
    for version in known[::-1]:
        if version.domain == domain and (opset is None or (version.since or 0) <= opset):
            return version
    return None


@cache
def op_names(framework: Framework) -> frozenset[str]:
    """Every op's name. ONNX's include those of its other domains and of onnxruntime's `com.microsoft`."""
    return frozenset(snapshot_lines(framework))


def op_behind(function: str) -> str | None:
    """The op that one of TensorFlow's Python functions makes: `MatrixInverse` for `linalg.inv`."""
    if op := snapshot_lines("tensorflow_functions").get(function):
        return op.strip()
    return None


def versions(framework: Framework, op: str) -> tuple[OpDefinition, ...]:
    """Every definition of that name, by domain and then by opset."""
    if framework == "tflite" and not op.startswith(TFLITE_PREFIX):
        framework = "tensorflow"  # a Flex op
    if op not in snapshot_lines(framework):
        return ()
    return _decode(framework, op)


@cache
def snapshot_lines(library: str) -> dict[str, str]:
    with Path(__file__).with_name(f"{library}.tsv").open(encoding="utf-8") as lines:
        next(lines)  # says what the file was generated from
        return {op: encoded for op, _, encoded in (line.partition("\t") for line in lines)}


@cache
def _decode(framework: Framework, op: str) -> tuple[OpDefinition, ...]:
    return tuple(
        OpDefinition(
            name=op,
            framework=framework,
            inputs=tuple(map(_argument, fields.pop("inputs", ()))),
            outputs=tuple(map(_argument, fields.pop("outputs", ()))),
            attributes=tuple(map(_attribute, fields.pop("attributes", ()))),
            **fields,
        )
        for fields in json.loads(snapshot_lines(framework)[op])
    )


def _argument(fields: dict[str, Any]) -> Argument:
    return Argument(dtypes=tuple(fields.pop("dtypes", "").split()), **fields)


def _attribute(fields: dict[str, Any]) -> Attribute:
    default = _default(fields["type"], fields.pop("default", None))
    return Attribute(default=default, allowed=tuple(fields.pop("allowed", ())), **fields)


def _default(kind: str, value: Any) -> Any:
    if value is None:
        return None
    if kind == "shape":
        return tuple(value)
    if kind == "func":
        return FunctionRef(value)
    if kind == "tensor":
        return Tensor(value["dtype"], tuple(value["shape"]), constant=True, values=tuple(value["values"]))
    return value
