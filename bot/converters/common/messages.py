"""How a converter's `logs` module describes its messages, and the messages of TensorFlow and onnxruntime."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from bot.converters.common.exceptions import exception_after
from bot.core.graph import Framework
from bot.core.registry import Registry
from bot.definitions import definition, op_names

# missing: no handler was found. refused: one failed. unregistered: TensorFlow could not load the op.
# requested: a sentence asks for it. variant: a sentence asks for one use of it, or says that it fails.
# named: a report of a failure names it, and no other.
Cause = Literal["missing", "refused", "unregistered", "requested", "variant", "named"]

OP = r"(?P<op>[A-Za-z_]\w{0,99}+(?:>\w{1,99}+)?)"  # as in `Addons>Resampler`
# A node's name, which may be wrapped once.
NODE = r"(?P<node>\S{1,600}+(?:\n\S{1,600}+)??)"


class Mention(NamedTuple):
    """An op that a text reports as failing, or asks for."""

    op: str
    cause: Cause
    framework: Framework
    backend: str | None = None  # where the message is one backend's own
    node: str | None = None
    error: str | None = None  # what the handler raised
    warning: str | None = None  # where the converter carries on, and writes a file that is of no use
    version: str | None = None  # of the run that printed it
    opset: int | None = None
    handler_opset: int | None = None  # from which the handler in the traceback applies


class Logs(NamedTuple):
    """What is known of one converter's output and command line. Patterns are matched against `plain` text."""

    names: str  # a pattern for what people call the converter
    mentions: Callable[[str, Registry], Iterable[Mention]]
    frameworks: Callable[[str], tuple[Framework, ...]]  # whose ops an issue may ask for, given its title and text
    banners: Mapping[str, str] = {}  # patterns for the "version" and "opset" that a run prints
    options: Mapping[str, str] = {}  # for a command's "backend", and for the fields of `Request` but the opset
    command: str | None = None  # a pattern for the words with which its command begins
    minded_options: str = ""  # with spaces between: those that a scan honours, and those that cannot change its result
    model_formats: Mapping[str, str] = {}  # for the option that says how the model is stored, by `Model.format`
    opset_advice: Callable[[int], str] = "opset {}".format  # what to retry with
    refusals: str | None = None  # for errors that a model would explain, and that name no op
    backend_option: str | None = None
    extra_opset_advice: Callable[[str, int], str] | None = None  # given the domain and its version
    backend_signs: Mapping[str, str] = {}  # by backend, a pattern for what only a run of that one prints
    words: str = ""  # of its messages, with spaces between; one that a terminal's wrapping has split is joined again
    asked_opset: str | None = None  # a pattern for the opset that an error asks for
    oldest_opset: int = 1  # that its user can target
    request_heading: str | None = None  # a pattern for the heading under which its issue form asks for an op
    successor: str | None = None  # a sentence on what to use instead, if it is no longer developed


def matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """A space in the pattern stands for a space, a line break or nothing: pasted logs are wrapped anywhere."""
    return re.finditer(pattern.replace(" ", r"\s?"), text, re.ASCII)


def named(pattern: str, text: str, cause: Cause, framework: Framework) -> Iterator[Mention]:
    """The ops in a message: its `op` group, or the names in its `ops` group. It may have a `node` and an `error`."""
    for match in matches(pattern, text):
        fields = match.groupdict()
        node, error = fields.get("node"), fields.get("error")
        if node:
            node = node.replace("\n", "").strip()
        if not error and cause == "refused":
            error = exception_after(text, match.end())
        names = fields.get("op") or fields.get("ops") or ""
        for op in re.findall(r"[A-Za-z_][\w.:>]*+", names.replace("\n", "")):
            yield Mention(op.rstrip(".:"), cause, framework, node=node, error=error)


def quoted(opening: str, text: str, cause: Cause, framework: Framework) -> Iterator[Mention]:
    """The ops in the Python set, list or Counter that follows `opening`, even if it was cut short."""
    item = r"""u?\\?['"][\w>\n]{1,100}+\\?['"] (?:: \d{1,9} )?,? """  # 'Erfc': 2,
    for match in matches(rf"{opening} (?:(?:Counter|set) \( )?[{{\[] ((?:{item})++)", text):
        for op in re.findall(r"""['"]([\w>]+)\\?['"]""", match[1].replace("\n", "")):
            yield Mention(op, cause, framework)


def tensorflow_errors(text: str) -> Iterator[Mention]:
    yield from named(rf"""Op type not registered \\?['"]{OP}""", text, "unregistered", "tensorflow")
    yield from named(rf"No op named\s{OP}\sin defined operations", text, "unregistered", "tensorflow")


def leftover_tensorflow_ops(text: str) -> Iterator[Mention]:
    """The ops that a converter copied into its result, as onnxruntime, TensorRT and ONNX's checker report them."""
    patterns = (
        rf"No (?:Op|Schema|Op or Function) registered for '?{OP}'?\swith domain_version(?: of (?P<opset>\d\d?))?",
        rf"Fatal error: (?:(?:ai\.onnx)?:)?{OP}(?:\(-?\d{{1,4}}\))?\sis not a registered function",
    )
    for pattern in patterns:
        for match in matches(pattern, text):
            op, opset = match["op"], int(match.groupdict().get("opset") or 0)
            # Then the op was converted, and the runtime is too old for it.
            is_onnx = op in op_names("onnx") and (op not in op_names("tensorflow") or definition("onnx", op, opset, ""))
            if not is_onnx:
                yield Mention(op, "missing", "tensorflow")
    # Only TensorFlow names a type attribute so.
    for mention in named(rf"Unrecognized attribute: T[a-z]{{0,9}} for operator\s{OP}", text, "missing", "tensorflow"):
        if mention.op in op_names("tensorflow"):
            yield mention
    # TensorRT lacks many of ONNX's own ops, which is not the converter's doing.
    for mention in named(rf"No importer registered for op: {OP}", text, "missing", "tensorflow"):
        if mention.op in op_names("tensorflow") and mention.op not in op_names("onnx"):
            yield mention
