"""How a step of GitHub Actions reports: its summary, outputs and log."""

import os
import sys
from pathlib import Path
from typing import Literal

from bot.core.registry import Location
from bot.core.text import one_line
from bot.templates.terminal import inert

MAX_SUMMARY_BYTES = 1_000_000  # above 1 MiB the runner drops the whole summary


def write_summary(markdown: str) -> None:
    data = markdown.encode(errors="replace")
    if len(data) > MAX_SUMMARY_BYTES:
        data = data[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest does not fit in a summary."
    _append("GITHUB_STEP_SUMMARY", data + b"\n")


def write_outputs(outputs: dict[str, str]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={one_line(value)}\n" for name, value in outputs.items()).encode())


def log(text: str) -> None:
    print(inert(text), end="", file=sys.stderr)


def annotate(level: Literal["warning", "error"], message: str, place: Location | None = None) -> None:
    where = ""
    if place:
        path = _escaped(place.path).replace(":", "%3A").replace(",", "%2C")  # either would end the property
        where = f" file={path},line={place.line}"
    print(f"::{level}{where}::{_escaped(message)}")


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _append(variable: str, data: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(data)
