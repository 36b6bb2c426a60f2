"""The files through which a step of GitHub Actions reports. Outside a runner, nothing is written."""

import os
from pathlib import Path

from bot.text import one_line

MAX_SUMMARY_BYTES = 1_000_000  # above 1 MiB the runner drops the whole summary


def write_summary(markdown: str) -> None:
    data = markdown.encode(errors="replace")
    if len(data) > MAX_SUMMARY_BYTES:
        data = data[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest does not fit in a summary."
    _append("GITHUB_STEP_SUMMARY", data + b"\n")


def write_outputs(outputs: dict[str, str]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={one_line(value)}\n" for name, value in outputs.items()).encode())


def _append(variable: str, data: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(data)
