"""Checkouts of onnx2tf 2: its latest release, edited as a maintainer might."""

import re
import shutil
from pathlib import Path

from bot.catalog.releases import release_source
from bot.catalog.snapshots import read_snapshots
from bot.converters.table import CONVERTERS

POOLING = "onnx2tf/tflite_builder/op_builders/pool.py"  # three ops run its longest function


def write_rewritten(folder: Path) -> None:
    """Every function has a new comment, so that no guard can be taken from the snapshot."""
    converter = CONVERTERS["onnx2tf"]
    release = release_source(converter, str(next(read_snapshots(converter)).version))
    shutil.copytree(release / "onnx2tf", folder / "onnx2tf")
    for path in folder.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        path.write_text(re.sub(r"^def .*[(:]$", r"\g<0>  # edited", text, flags=re.MULTILINE), encoding="utf-8")


def write_pull_request(folder: Path) -> None:
    """The rewritten checkout, with one guard changed."""
    write_rewritten(folder)
    text = (folder / POOLING).read_text(encoding="utf-8")
    edited = text.replace("if dilations != [1, 1]:", "if dilations not in ([1, 1], [2, 2]):")
    if edited == text:
        raise SystemExit(f"{POOLING} no longer has the guard that the benchmark edits.")
    (folder / POOLING).write_text(edited, encoding="utf-8")
