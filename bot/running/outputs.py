"""Taking a file out of a scratch folder. It is a stranger's: it may be huge, a pipe, or a link to one of ours."""

import os
import shutil
import stat
from pathlib import Path, PurePath
from typing import BinaryIO

from bot.core.errors import OptriageError
from bot.core.text import code


class OutputError(OptriageError):
    """What a child left behind is missing, too large, or no plain file."""


def read_output(folder: Path, name: str, limit: int) -> bytes:
    with open_output(folder, name, limit) as file:
        return file.read(limit)


def copy_output(folder: Path, name: str, destination: Path, limit: int) -> None:
    with open_output(folder, name, limit) as file, destination.open("wb") as copy:
        shutil.copyfileobj(file, copy)


def open_output(folder: Path, name: str, limit: int) -> BinaryIO:
    """A plain file of at most `limit` bytes below `folder`, reached through no link. The child must have ended."""
    path = folder / name
    steps = [folder / step for step in (PurePath(name), *PurePath(name).parents)]
    try:
        if PurePath(name).anchor or ".." in path.parts[len(folder.parts) :] or any(map(Path.is_symlink, steps)):
            raise OutputError(f"The result {code(name)} leads out of its folder.")
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OutputError(f"The result {code(name)} is not a plain file.")
        if status.st_size > limit:
            raise OutputError(f"The result {code(name)} is larger than {limit:,} bytes.")
        return path.open("rb")
    except (OSError, ValueError) as error:
        raise OutputError(f"The result {code(name)} cannot be read.") from error
