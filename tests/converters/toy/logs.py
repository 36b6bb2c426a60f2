"""What toy prints when it lacks a handler."""

from collections.abc import Iterator

from bot.converters.common.messages import OP, Logs, Mention, named
from bot.core.registry import Registry


def mentions(text: str, registry: Registry) -> Iterator[Mention]:
    return named(rf"toy cannot convert\s{OP}", text, "missing", "onnx")


LOGS = Logs(names="toy", mentions=mentions, frameworks=lambda text: ("onnx",))
