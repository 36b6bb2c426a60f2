"""The small constants that an ONNX model keeps in a data file beside it. Weights are not read from there either."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from bot.core.errors import ModelError
from bot.models import archives, limits
from bot.models.archives import Member
from bot.models.elements import text

MAX_BYTES = 8 * limits.MAX_VALUES  # of one small constant
_NUMBER = re.compile(r"[0-9]{1,15}")  # 4096


class Extent(NamedTuple):
    offset: int
    length: int


Wanted = Mapping[str, Mapping[Extent, list[Any]]]  # by file and extent, the TensorProtos that lie there
# Given paths from the model's folder, it yields those that exist, each with its stream.
Files = Generator[tuple[str, IO[bytes]], None, None]
OpenFiles = Callable[[Iterable[str]], Files]


def fill_in(tensors: list[Any], open_files: OpenFiles) -> bool:
    """Moves the data of these TensorProtos into them, where it can be had. Returns whether any has changed."""
    wanted = _wanted(tensors[: limits.MAX_EXTERNAL_CONSTANTS])
    if not wanted:
        return False
    has_changed = False
    # What stays unread gets a note, and the graph is still worth a scan.
    with suppress(ModelError, OSError), closing(open_files(wanted)) as files:
        for path, stream in files:
            for extent, protos in sorted(wanted[path].items()):
                stream.seek(extent.offset)
                if data := stream.read(extent.length):
                    has_changed = True
                    for proto in protos:
                        proto.raw_data = data
                        proto.ClearField("data_location")
                        proto.ClearField("external_data")
    return has_changed


def _wanted(tensors: list[Any]) -> Wanted:
    wanted: dict[str, dict[Extent, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for proto in tensors:
        entries = {text(entry.key): text(entry.value) for entry in proto.external_data}
        path = _inner_path(entries.get("location", ""))
        offset = entries.get("offset", "0")
        length = entries.get("length", str(MAX_BYTES))  # without one, the data runs to the end of the file
        if path and _NUMBER.fullmatch(offset) and _NUMBER.fullmatch(length) and int(length) <= MAX_BYTES:
            wanted[path][Extent(int(offset), int(length))].append(proto)
    return wanted


def _inner_path(location: str) -> str | None:
    """The model names the file, and a stranger wrote the model. So it may not lead upwards, or to a hidden file."""
    path = PurePosixPath(location.replace("\\", "/"))
    if not path.parts or path.is_absolute() or "\0" in location or any(part.startswith(".") for part in path.parts):
        return None
    return str(path)


def in_folder(folder: Path, paths: Iterable[str]) -> Files:
    """Regular files only, and no link that leads out of the folder."""
    folder = folder.resolve()
    for path in paths:
        file = folder / path
        if file.is_file() and file.resolve().is_relative_to(folder):
            with file.open("rb") as stream:
                yield path, stream


class ArchiveSearch:
    """A second pass over an archive. The first reads only forwards, and the data may lie before or after the model."""

    def __init__(self, file: IO[bytes], name: str, size: int) -> None:
        self._file = file
        self._name = name
        # All searches of one archive share these, or each of its models could have it unpacked again.
        self._unpacked = limits.unpacked_bytes(size)
        self._entries = limits.entries()

    def beside(self, model_name: str, paths: Iterable[str]) -> Files:
        folder = model_name.rpartition("/")[0]
        names = {f"{folder}/{path}": path for path in paths}
        position = self._file.seek(0, io.SEEK_CUR)  # where the first pass goes on
        try:
            self._file.seek(0)
            for name, open_member in self._members(archives.buffered(self._file), self._name, model_name, nested=False):
                if name in names:
                    yield names.pop(name), open_member()
                if not names:
                    return
        finally:
            self._file.seek(position)

    def _members(self, stream: io.BufferedReader, name: str, model_name: str, nested: bool) -> Iterator[Member]:
        """The members of this archive, and of the archives in it that lead to the model, by their full names."""
        head = stream.peek()
        if archives.is_zip(head):
            with archives.open_zip(stream, nested) as archive:
                self._entries.spend(len(archive.infolist()))
                yield from self._each(archives.zip_members(archive, self._unpacked), name, model_name)
        elif archives.is_tar(head):
            yield from self._each(archives.tar_members(stream, self._entries), name, model_name)
        elif content := archives.decompressed(stream, head, self._unpacked):
            yield from self._members(content, name, model_name, nested=True)

    def _each(self, members: Iterable[Member], name: str, model_name: str) -> Iterator[Member]:
        for member in members:
            member_name = f"{name}/{member.clean_path}"
            if model_name.startswith(f"{member_name}/"):
                yield from self._members(member.open(), member_name, model_name, nested=True)
            else:
                yield Member(member_name, member.open)
