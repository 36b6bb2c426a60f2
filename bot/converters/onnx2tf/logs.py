"""What onnx2tf's two backends have printed."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from bot.converters.common.exceptions import TRACEBACK_LENGTH, exception_after
from bot.converters.common.messages import NODE, OP, Logs, Mention, matches, named
from bot.converters.onnx2tf.layout import FLATBUFFER_DIRECT as DIRECT
from bot.converters.onnx2tf.layout import TF_CONVERTER as TF
from bot.core.registry import Registry
from bot.definitions import op_names

# Without its "ERROR:", the line counts only for a name that is no English word.
NO_MODULE = rf"(?:ERROR:? |\b(?=[A-Z]{{0,9}}[a-z]{{1,30}}[A-Z_])){OP}\sOP\sis not yet implemented"
# op=Pad node=pad_1 reason_code=requires_constant_input message=...
VALIDATION = (
    rf"\bop={OP}\snode=(?P<node>\S{{0,600}}+) reason_code=(?P<reason>\w{{1,80}}+)(?: message=(?P<error>.{{1,300}}))?"
)
# INFO: onnx_op_type: Conv onnx_op_name: stem
PROGRESS = rf"onnx_op_type : {OP} onnx_op_name : {NODE}"
# File ".../onnx2tf/ops/Conv.py", line 300, in make_node
HANDLER_FRAME = r"onnx2tf[/\\]{1,2}ops[/\\]{1,2}(?P<op>[A-Za-z]\w{0,99}+)\.py\b.{0,30}make_node"
FAILED_NODE = r"ERROR: onnx_op_name : (\S{1,600}+)"
# NotImplementedError: Pad mode is not supported. op=pad_1
BUILDER_ERROR = rf"NotImplementedError: (?P<error>{OP}\s.{{0,300}}?)\sop=(?P<node>\S{{1,600}}+)"
# The start of a traceback, or an error line other than those that follow every failure.
FAILURE = (
    r"Traceback \(most"
    r"|ERROR: (?:The trace log is below|onnx_op_name :|(?!input_onnx|Read this|Also,)(?P<error>.{1,300}))"
)
CARRIES_ON = "onnx2tf wrote placeholders for what it could not convert, so LiteRT will refuse to run the file."


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    for mention in named(NO_MODULE, text, "missing", "onnx"):
        yield mention._replace(backend=TF)
    for mention in _of_the_direct_backend(text, registry):
        yield mention._replace(backend=DIRECT)
    for mention in _failed_handlers(text):
        yield mention._replace(backend=TF)


def _refused(op: str, node: str | None, error: str | None) -> Mention:
    return Mention(op, "refused", "onnx", node=node, error=error)


def _of_the_direct_backend(text: str, registry: Registry) -> Iterator[Mention]:
    yield from named(rf"ONNX op is not supported by flatbuffer_direct: {OP}", text, "missing", "onnx")
    for match in matches(VALIDATION, text):
        if match["reason"] == "unsupported_onnx_op":
            yield Mention(match["op"], "missing", "onnx", node=match["node"])
        else:
            yield _refused(match["op"], match["node"], match["error"])
    for op in _placeholders(text):
        if registry.supports(op):
            yield Mention(op, "refused", "onnx", warning=CARRIES_ON)
        else:
            yield Mention(op, "missing", "onnx", warning=CARRIES_ON)
    yield from (m for m in named(BUILDER_ERROR, text, "refused", "onnx") if m.op in op_names("onnx"))


def _placeholders(text: str) -> Iterator[str]:
    """The ops behind the `ONNX_<OP>` custom ops that the direct backend writes for what it could not convert."""
    spelled = {op.upper(): op for op in op_names("onnx")}
    lists = r"Custom ops lowered:.{0,200}?(?:op_types|codes)=\[([^\[\]]{1,2000})|unresolved custom op: (ONNX_\w{1,99})"
    for match in matches(lists, text):
        for name in re.findall(r"\bONNX_(\w+)", match[1] or match[2]):
            if name in spelled:
                yield spelled[name]


def _failed_handlers(text: str) -> Iterator[Mention]:
    """A handler's frame is the surest sign. Without one, the failed node's name tells, or the last node logged."""
    frames = [match for match in matches(HANDLER_FRAME, text) if match["op"] in op_names("onnx")]
    if frames:
        yield from _by_frames(text, frames)
        return
    progress = list(matches(PROGRESS, text))
    yield from _by_node_names(text, progress)
    if progress:
        yield from _by_last_node(text, progress)


def _by_frames(text: str, frames: list[re.Match[str]]) -> Iterator[Mention]:
    for frame, inner in zip_longest(frames, frames[1:]):
        # The frame of an `If` or a `Loop` is followed by that of the op in its body.
        if inner and frame["op"] in ("If", "Loop", "Scan") and inner.start() - frame.end() < TRACEBACK_LENGTH:
            continue
        trace = text[frame.end() : frame.end() + TRACEBACK_LENGTH]
        node = next((match[1] for match in matches(FAILED_NODE, trace)), None)
        yield _refused(frame["op"], node, exception_after(text, frame.end()))


def _by_node_names(text: str, progress: list[re.Match[str]]) -> Iterator[Mention]:
    # onnx2tf puts `wa` before a name that begins with a slash.
    by_node = {match["node"].removeprefix("wa"): match["op"] for match in progress}
    for match in matches(FAILED_NODE, text):
        by_name = re.sub(r"_\d{1,9}$", "", match[1].rpartition("/")[2])  # exporters name a node after its op
        op = by_node.get(match[1].removeprefix("wa"), by_name)
        if op in op_names("onnx"):
            trace = text[max(0, match.start() - TRACEBACK_LENGTH) : match.start()].rpartition("log is below")[2]
            yield _refused(op, match[1], exception_after(trace, 0))


def _by_last_node(text: str, progress: list[re.Match[str]]) -> Iterator[Mention]:
    """Every node is logged as it is converted, so only an error before its result marks the last one as failed."""
    last = progress[-1]
    rest = text[last.end() :]
    if len(progress) == 1:  # it was picked out of the log, and may be quoted after its error
        rest += f"\n{text[: last.start()]}"
    failure = next(matches(FAILURE, rest), None)
    if failure and "tf_op_type" not in rest[: failure.start()] and "OP is not yet" not in rest:
        yield _refused(last["op"], last["node"], failure["error"] or exception_after(rest, failure.end()))


LOGS = Logs(
    names="onnx2tf",
    mentions=mentions,
    frameworks=lambda text: ("onnx",),
    options={
        "backend": r"(?:--tflite_backend|\s-tb|tflite_backend)[\s=]['\"]?(tf_converter|flatbuffer_direct)",
        "input_shapes": r"\s(?:-ois|--overwrite_input_shape)((?:\s(?:\\\n)?[^\s-]\S{0,200}:\d[\d,]{0,99}['\"]?){1,50})",
        "batch_size": r"onnx2tf(?:.|\\\n){1,1000}?\s(?:-b|--batch_size)[\s=]([1-9]\d{0,5})\b",
    },
    command=r"onnx2tf(?:\.py)?",
    minded_options=(
        "-i --input_onnx_file_path -o --output_folder_path -tb --tflite_backend -ois --overwrite_input_shape -b "
        "--batch_size -n --non_verbose -v --verbosity -V --version -coion --copy_onnx_input_output_names_to_tflite"
    ),
    refusals=r"ERROR: The trace log is below",
    backend_signs={TF: r"ERROR: The trace log is below|onnx2tf[/\\]{1,2}ops[/\\]"},
    backend_option="--tflite_backend",
    words="yet implemented message ERROR onnx_op_name reason_code unsupported_onnx_op",
)
