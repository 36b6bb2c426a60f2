"""What onnx2tf's two backends have printed."""

import re
from collections.abc import Iterator

from bot.converters.common.messages import NODE, OP, TRACEBACK_LENGTH, Logs, Mention, exception_after, matches, named
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT as DIRECT
from bot.converters.onnx2tf.layout import TF_CONVERTER as TF
from bot.core.registry import Registry
from bot.definitions import op_names

# Without its "ERROR:", the line counts only for a name that is no English word.
NO_MODULE = rf"(?:ERROR:? |\b(?=[A-Z]{{0,9}}[a-z]{{1,30}}[A-Z_])){OP}\sOP\sis not yet implemented"
VALIDATION = (
    rf"\bop={OP}\snode=(?P<node>\S{{0,600}}+) reason_code=(?P<reason>\w{{1,80}}+)(?: message=(?P<error>.{{1,300}}))?"
)
PROGRESS = rf"onnx_op_type : {OP} onnx_op_name : {NODE}"
HANDLER_FRAME = r"onnx2tf[/\\]{1,2}ops[/\\]{1,2}(?P<op>[A-Za-z]\w{0,99}+)\.py\b.{0,30}make_node"
FAILED_NODE = r"ERROR: onnx_op_name : (\S{1,600}+)"
FAILURE = (
    r"Traceback \(most"
    r"|ERROR: (?:The trace log is below|onnx_op_name :|(?!input_onnx|Read this|Also,)(?P<error>.{1,300}))"
)
CARRIES_ON = "onnx2tf wrote placeholders for what it could not convert, so LiteRT will refuse to run the file."


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    yield from named(NO_MODULE, text, "missing", "onnx", TF)
    yield from named(rf"ONNX op is not supported by flatbuffer_direct: {OP}", text, "missing", "onnx", DIRECT)
    for match in matches(VALIDATION, text):
        if match["reason"] == "unsupported_onnx_op":
            yield Mention(match["op"], "missing", "onnx", DIRECT, match["node"])
        else:
            yield Mention(match["op"], "refused", "onnx", DIRECT, match["node"], match["error"])
    for mention in _placeholders(text):
        yield mention._replace(cause="refused" if registry.supports(mention.op) else "missing", warning=CARRIES_ON)
    builder_error = rf"NotImplementedError: (?P<error>{OP}\s.{{0,300}}?)\sop=(?P<node>\S{{1,600}}+)"
    yield from (m for m in named(builder_error, text, "refused", "onnx", DIRECT) if m.op in op_names("onnx"))
    yield from _failed_handlers(text)


def _placeholders(text: str) -> Iterator[Mention]:
    """The `ONNX_<OP>` custom ops that the direct backend writes for what it could not convert."""
    spelled = {op.upper(): op for op in op_names("onnx")}
    lists = r"Custom ops lowered:.{0,200}?(?:op_types|codes)=\[([^\[\]]{1,2000})|unresolved custom op: (ONNX_\w{1,99})"
    for match in matches(lists, text):
        for name in re.findall(r"\bONNX_(\w+)", match[1] or match[2]):
            if name in spelled:
                yield Mention(spelled[name], "missing", "onnx", DIRECT)


def _failed_handlers(text: str) -> Iterator[Mention]:
    """Every node is logged as it is converted, so only a traceback or an error after it marks the one that failed."""
    frames = [match for match in matches(HANDLER_FRAME, text) if match["op"] in op_names("onnx")]
    for frame, inner in zip(frames, [*frames[1:], None], strict=False):
        # The frame of an `If` or a `Loop` is followed by that of the op in its body.
        if not (inner and frame["op"] in ("If", "Loop", "Scan") and inner.start() - frame.end() < TRACEBACK_LENGTH):
            node = next(matches(FAILED_NODE, text[frame.end() : frame.end() + TRACEBACK_LENGTH]), None)
            yield Mention(frame["op"], "refused", "onnx", TF, node and node[1], exception_after(text, frame.end()))
    if frames:
        return
    progress = list(matches(PROGRESS, text))
    by_node = {match["node"].removeprefix("wa"): match["op"] for match in progress}
    for match in matches(FAILED_NODE, text):
        by_name = re.sub(r"_\d{1,9}$", "", match[1].rpartition("/")[2])  # exporters name a node after its op
        if (op := by_node.get(match[1].removeprefix("wa"), by_name)) in op_names("onnx"):
            trace = text[max(0, match.start() - TRACEBACK_LENGTH) : match.start()].rpartition("log is below")[2]
            yield Mention(op, "refused", "onnx", TF, match[1], exception_after(trace, 0))
    if progress:
        last = progress[-1]
        rest = text[last.end() :] + ("" if progress[1:] else f"\n{text[: last.start()]}")  # quoted, in either order
        failure = next(matches(FAILURE, rest), None)
        if failure and "tf_op_type" not in rest[: failure.start()] and "OP is not yet" not in rest:
            error = failure["error"] or exception_after(rest, failure.end())
            yield Mention(last["op"], "refused", "onnx", TF, last["node"], error)


LOGS = Logs(
    names="onnx2tf",
    mentions=mentions,
    frameworks=lambda text: ("onnx",),
    options={"backend": r"(?:--tflite_backend|\s-tb|tflite_backend)[\s=]['\"]?(tf_converter|flatbuffer_direct)"},
    refusals=r"ERROR: The trace log is below",
    backend_option="--tflite_backend",
)
