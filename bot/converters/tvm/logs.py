"""What TVM's ONNX and TensorFlow frontends have printed, in NNVM, Relay and Relax."""

import re
from collections.abc import Iterator

from bot.converters.common.messages import OP, Logs, Mention, named, quoted, tensorflow_errors
from bot.converters.tvm import RELAY
from bot.core.graph import Framework
from bot.core.registry import Registry
from bot.definitions import FRAMEWORK_NAMES, op_names

NAME = r"(?![a-z]{1,30}\x20)[A-Za-z_][\w.:]{0,99}+"  # a sentence may go on after a comma
# The list has no end mark: a comma is what carries it on, also to the next line.
ONNX_LIST = rf"operators are not supported for frontend ONNX : (?P<ops>{NAME}(?:\n?, {NAME})*+)"
RELAY_FRAME = r"relay[/\\.]{1,2}frontend"  # tvm/relay/frontend/onnx.py
OTHER_FRONTENDS = "pytorch|torch|tflite|keras|mxnet|paddle|caffe|coreml|darknet|oneflow"
OTHER_PARTS = (
    "topi|tir|tensorir|tvmscript|te|codegen|byoc|cuda|vulkan|opencl|metal|webgpu|rocm|hexagon|microtvm|vta|rpc"
    "|(?:meta|auto.?)?schedul(?:e|er|ing)|autotvm|ansor|dlight|cutlass|cudnn"
)


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    yield from named(ONNX_LIST, text, "missing", "onnx")
    for framework, name in FRAMEWORK_NAMES.items():
        yield from named(rf"Operator\s{OP}\sis not supported (?:in|for) frontend {name}\b", text, "missing", framework)
    yield from named(rf"Error converting operator\s{OP}, with inputs", text, "refused", "onnx")
    yield from named(rf"Error: (?P<error>opset version \d\d? of\s{OP}\snot implemented)", text, "refused", "onnx")
    # The messages below are shared by frontends that have no registry here, so the traceback has to tell.
    frontends = set(re.findall(rf"(?:frontend[/\\]|from_)(onnx|tensorflow|{OTHER_FRONTENDS})", text))
    if "tensorflow" in frontends or not frontends:
        for opening in ("operators are not implemented :", "Provide a frozen graph. Found operators"):
            yield from quoted(opening, text, "missing", "tensorflow")
    for framework in _frameworks_named(text)[:1]:  # the likelier one
        if framework in frontends or not frontends:
            yield from named(rf"Error: Operator\s{OP}\snot implemented", text, "missing", framework)
            attribute = rf"(?:Invalid|Implemented): (?P<error>.{{0,200}}?\b(?:in|of|for)\soperator\s{OP}.{{0,200}})"
            yield from (m for m in named(attribute, text, "refused", framework) if m.op in op_names(framework))
    yield from tensorflow_errors(text)


def frameworks(text: str) -> tuple[Framework, ...]:
    """Most of TVM's issues are about other parts of it, whose ops have the same names."""
    title = text.partition("\n")[0]
    is_about_another = re.search(rf"(?i)\[(?:{OTHER_FRONTENDS})\]|\b(?:{OTHER_PARTS})\b", title)
    if is_about_another and not re.search(r"(?i)onnx|tensorflow", title):
        return ()
    return _frameworks_named(text)


def _frameworks_named(text: str) -> tuple[Framework, ...]:
    """The one that is named more often. With none named, both, if the text seems to be about importing a model."""
    found = re.findall(r"onnx|tensorflow(?!.?lite)|\btf\b", text.lower())
    if found:
        if found.count("onnx") * 2 >= len(found):
            return ("onnx",)
        return ("tensorflow",)
    if re.search(rf"(?i)\b(?:{OTHER_FRONTENDS}|{OTHER_PARTS})\b", text):
        return ()
    signs = r"frontend|import(?:er|ing|s? fail)|conver[st]"
    if not re.search(r"(?i)\b(?:relax|relay|ir)\b", text):  # the IRs have ops and models of their own
        signs += r"|support|operator|\bops?\b|model"
    if re.search(signs, text, re.IGNORECASE):
        return ("onnx", "tensorflow")
    return ()


LOGS = Logs(
    names="tvm",
    mentions=mentions,
    frameworks=frameworks,
    backend_signs={RELAY: RELAY_FRAME},
    words="following operators operator are for frontend converting",
)
