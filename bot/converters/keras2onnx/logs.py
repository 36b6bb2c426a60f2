"""What keras2onnx has printed, with the copy of tf2onnx that it held until 1.7."""

from collections.abc import Iterator

from bot.converters.common.messages import NODE, OP, Logs, Mention, named
from bot.converters.tf2onnx import logs as tf2onnx
from bot.core.registry import Registry
from bot.definitions import op_names

NO_HANDLER = (
    rf"No corresponding ONNX op matches the tf\.op node\s{NODE}\sof type\s{OP}",
    rf"[Nn]ode\s{NODE}\sof type\s{OP}\scannot be converted(?!, fall back)",  # tf2onnx then had its turn
    rf"Cannot find the tf\.op\({OP}\) converter",
)
REFUSED = (
    rf"Error: (?P<error>(?:The (?:in|out)put type of\s)?{OP}\s(?:op\s|input shape|is not supported for opset)"
    r".{0,200})",
    rf"Error: (?P<error>(?:Currently no support|dynamic shape) .{{1,60}}?\sfor\s{OP}\s(?:op|when).{{0,200}})",
)


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    for pattern in NO_HANDLER:
        yield from named(pattern, text, "missing", "tensorflow")
    for pattern in REFUSED:
        for mention in named(pattern, text, "refused", "tensorflow"):
            if any(mention.op.lower() == op.lower() for op in op_names("tensorflow")):  # it writes `GatherND`
                yield mention
    yield from tf2onnx.mentions(text, registry)


LOGS = Logs(
    names=r"keras2onnx|keras-onnx",
    mentions=mentions,
    frameworks=lambda text: ("tensorflow",),
    opset_advice=lambda opset: f"`target_opset={opset}`",
    words="corresponding matches of type ONNX",
    asked_opset=tf2onnx.ASKED_OPSET,
    oldest_opset=7,
    successor="keras2onnx is no longer developed, and stops at TensorFlow 2.3. Its maintainers point to tf2onnx.",
)
