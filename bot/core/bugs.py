"""A failure that was seen in a converter, as much of it as a regression test needs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bot.core.sketch import Name, Sketch


class Bug(Struct, frozen=True, kw_only=True):
    """It comes from a stranger's model. Only the sketch may enter code, and decoding enforces its bounds."""

    outcome: Literal["fails-to-convert", "fails-to-run", "differs"]
    error: str
    op: Name | None
    signature: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]  # the same for every model that meets this failure
    sketch: Sketch
    backend: Name | None = None
    opset: int | None = None  # at which the handlers were chosen
