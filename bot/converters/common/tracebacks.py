"""Reading what a converter had in hand when it raised. For drivers, in the sandbox."""

import traceback
from collections.abc import Iterator
from typing import Any


def innermost_local(error: BaseException, name: str, path_part: str) -> Any:
    """The value of a local variable in the deepest frame that has one, among files whose path holds `path_part`."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if path_part in frame.f_code.co_filename]
    return next((frame.f_locals[name] for frame in reversed(frames) if name in frame.f_locals), None)


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, then the one that it was raised from or during, and so on."""
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and current not in seen:
        seen.append(current)
        yield current
        current = current.__cause__ or current.__context__
