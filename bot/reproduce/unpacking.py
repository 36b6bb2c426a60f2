"""Unpacking an archive to disk, within the limits of `bot.models`. Only plain files are written, and only inside."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from bot.models import archives, limits


def is_packed(head: bytes) -> bool:
    return archives.is_zip(head) or archives.is_tar(head) or head[:3] in archives.COMPRESSORS


def unpack(file: Path, destination: Path, unpacked: limits.Budget, entries: limits.Budget) -> Path:
    """One layer. `destination` becomes a folder, or for a compressed file that file's content."""
    with file.open("rb") as raw:
        stream = archives.buffered(raw)
        head = stream.peek()
        if archives.is_zip(head):
            with archives.open_zip(stream, nested=False) as archive:
                entries.spend(len(archive.infolist()))
                unpacked.check(sum(member.file_size for member in archive.infolist()))
                _write_members(archives.zip_members(archive, unpacked), destination)
        elif archives.is_tar(head):
            _write_members(archives.tar_members(stream, entries), destination)
        elif content := archives.decompressed(stream, head, unpacked):
            _write(content, destination)
    return destination


def _write_members(members: Iterable[archives.Member], folder: Path) -> None:
    folder.mkdir()
    for member in members:
        parts = [part for part in member.path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if parts:
            _write(member.open(), folder.joinpath(*parts))


def _write(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
