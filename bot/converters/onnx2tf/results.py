"""Reads the TensorFlow Lite files that onnx2tf writes. Where it is allowed to, it leaves an op as a custom one."""

from functools import cache

from bot.converters.common.leftovers import Leftover
from bot.core.findings import Finding
from bot.core.graph import TFLITE_PREFIX, UNKNOWN_BUILTIN_PREFIX, Model
from bot.core.grouping import merged
from bot.definitions import op_names

RUNTIME = "LiteRT"

_LEFTOVER_PREFIX = f"{TFLITE_PREFIX}ONNX_"  # before the ONNX op in upper case, as in the custom op `ONNX_EINSUM`
# The custom ops that the interpreter registers by itself.
_OF_THE_RUNTIME = frozenset(
    TFLITE_PREFIX + name for name in ("AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess")
)


def is_result(model: Model) -> bool:
    """The `tf_converter` backend has TensorFlow write the file, so nothing tells it from any other."""
    return model.framework == "tflite"


def writer_version(model: Model) -> str | None:
    return None


def leftovers(model: Model) -> list[Leftover]:
    found = []
    for node in model.walk():
        if node.op.startswith(_LEFTOVER_PREFIX):
            name = node.op.removeprefix(_LEFTOVER_PREFIX)
            found.append(Leftover(node, _onnx_spellings().get(name, name), "onnx"))
    return found


@cache
def _onnx_spellings() -> dict[str, str]:
    return {op.upper(): op for op in op_names("onnx")}


def runtime_refusals(model: Model) -> list[Finding]:
    findings = []
    for node in model.walk():
        finding = Finding(op=node.op, kind="runtime", status="violated", nodes=(node.name,), message="")
        if not node.op.startswith(TFLITE_PREFIX):
            message = "it is a Flex op, which runs only in an interpreter that has the Flex delegate"
            findings.append(finding._replace(message=message))
        elif _is_custom(node.op):
            message = "it is a custom op, which runs only if your application or a delegate has a kernel for it"
            findings.append(finding._replace(status="unchecked", message=message))
    return merged(findings)


def _is_custom(op: str) -> bool:
    is_known = op in op_names("tflite") or op in _OF_THE_RUNTIME
    return not is_known and not op.startswith((_LEFTOVER_PREFIX, UNKNOWN_BUILTIN_PREFIX))
