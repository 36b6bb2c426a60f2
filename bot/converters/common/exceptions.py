"""The line of a log that says what went wrong. The text is `plain`."""

import re
from collections.abc import Iterator

TRACEBACK_LENGTH = 8000  # characters; an error further on belongs to another message
MAX_MESSAGE = 300
WRAPPED_LENGTH = 1000
# `ValueError: the message`, `tvm.error.OpNotImplemented: the message`, or a bare `AssertionError`
EXCEPTION = re.compile(
    r"(?m)^(?:\w{1,40}+\.){0,8}+"
    r"(?P<type>\w{1,60}+(?:(?<=Error)|(?<=Exception)|(?<=Implemented)|(?<=Invalid)|(?<=InvalidGraph)))"
    r"(?:: ?(?P<message>.*)|(?<=[a-z]Error)$)"
)
# Keras, AutoGraph and TVM wrap the real error, which follows.
WRAPPER = re.compile(r"Exception encountered when calling|in (?:user|converted) code:|Traceback \(most recent")
FRAME = re.compile(r'File "|\d{1,3}: |at |\[bt\]|Stack trace')  # of Python or C++
BOILERPLATE = re.compile(r"\W*$|An error occurred during|For more information")
# What onnx2tf logs around every error.
STANDING_LINES = "The trace log|input_onnx_file_path|onnx_op_name|Read this and|Alternatively,|If the input OP|Also,"
# A failure that is no Python exception.
OTHER_FAILURE = re.compile(
    rf"(?m)\bERROR ?[:-] ?(?!{STANDING_LINES})\S.*|Check failed: .*|Segmentation fault.*|^Killed$"
)


def exception_after(text: str, position: int) -> str | None:
    return next(_exceptions(text[position : position + TRACEBACK_LENGTH]), None)


def last_error(text: str) -> str | None:
    """The last exception, with which a run ends. Without one, the first other failure, which caused the rest."""
    if exceptions := list(_exceptions(text)):
        return exceptions[-1]
    if failure := OTHER_FAILURE.search(text):
        return failure[0][:MAX_MESSAGE]
    return None


def _exceptions(text: str) -> Iterator[str]:
    for match in EXCEPTION.finditer(text):
        kind, message = match["type"], match["message"]
        if message is None:
            yield kind
        elif message and not WRAPPER.match(message):
            yield f"{kind}: {message[:MAX_MESSAGE]}"
        elif wrapped := _wrapped(text[match.end() : match.end() + WRAPPED_LENGTH]):
            yield f"{kind}: {wrapped[:MAX_MESSAGE]}"


def _wrapped(following: str) -> str | None:
    """The message on the lines after an exception's own. None if a traceback comes first, which ends with its own."""
    for line in following.split("\n"):
        if FRAME.match(line) or EXCEPTION.match(line) or WRAPPER.match(line):
            return None
        if not BOILERPLATE.match(line):
            return line
    return None
