"""Archives as streams of members. Nothing is extracted, so no name or link in one reaches the file system."""

from __future__ import annotations

import io
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from bot.core.errors import ModelError, OptriageError
from bot.models import limits

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

BUFFER_BYTES = 8192  # small, since what is read past a weight's header is wasted, perhaps over a network
CHUNK_BYTES = 1 << 18
MAX_DIRECTORY_BYTES = 256 * limits.MAX_ENTRIES
COMPRESSORS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7z": "lzma"}
DAMAGED = "The archive is truncated or damaged; pack it again and send all of it."


class ArchiveError(ModelError):
    """The archive that holds the file in hand cannot be read any further."""


class Member(NamedTuple):
    path: str
    open: Callable[[], io.BufferedReader]

    @property
    def clean_path(self) -> str:
        return self.path.replace("\\", "/").removeprefix("./")


def buffered(file: IO[bytes]) -> io.BufferedReader:
    """`file` as a stream that can peek and skip, as all streams in this package can."""
    return io.BufferedReader(_Seekable(file), BUFFER_BYTES)


class _Seekable(io.RawIOBase):
    """Someone else's file, which is left open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(min(len(buffer), CHUNK_BYTES))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)


class _Capped(_Seekable):
    """zipfile reads a directory of any size in one call, and tarfile a header."""

    def __init__(self, file: IO[bytes], cap: int, refusal: ModelError) -> None:
        super().__init__(file)
        self._cap, self._refusal = cap, refusal

    def read(self, size: int = -1) -> bytes:
        if size > self._cap:
            raise self._refusal
        return self._file.read(size)


class _TarMember(_Seekable):
    def read(self, size: int = -1) -> bytes:
        with _as_damage():
            return self._file.read(size)


class _Unpacking(_Seekable):
    """A decompressor. It skips by reading, only forwards, and counts what is unpacked."""

    def __init__(self, file: IO[bytes], unpacked: limits.Budget) -> None:
        super().__init__(file)
        self._unpacked, self._position = unpacked, 0

    def read(self, size: int = -1) -> bytes:
        data = self._next(size)
        self._unpacked.spend(len(data))
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        distance = offset
        if whence != io.SEEK_CUR:
            distance -= self._position
        if distance < 0:
            raise ArchiveError(DAMAGED)
        self._unpacked.spend(distance)  # beforehand, which makes the refusal quick
        while distance and (data := self._next(min(distance, CHUNK_BYTES))):
            distance -= len(data)
        return self._position

    def _next(self, size: int) -> bytes:
        with _as_damage():
            data = self._file.read(size)
        self._position += len(data)
        return data


@contextmanager
def _as_damage() -> Iterator[None]:
    """Each archive module has exceptions of its own, and lets a dozen built-in ones through on bad input."""
    try:
        yield
    except (OptriageError, MemoryError):
        raise
    except Exception as error:
        raise ArchiveError(DAMAGED) from error


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\3\4", b"PK\5\6", b"PK\7\x08"))


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def decompressed(stream: io.BufferedReader, head: bytes, unpacked: limits.Budget) -> io.BufferedReader | None:
    """The content of a compressed file, or None if this is not one."""
    module = COMPRESSORS.get(head[:3])
    if module is None:
        return None
    return io.BufferedReader(_Unpacking(import_module(module).open(stream), unpacked), BUFFER_BYTES)


@contextmanager
def random_access(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """The stream or, since an archive's member is read only forwards, a copy of it in an unnamed temporary file."""
    if not isinstance(stream.raw, _Unpacking | _TarMember):
        yield stream
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


@contextmanager
def open_zip(stream: io.BufferedReader, nested: bool) -> Iterator[ZipFile]:
    import zipfile

    if nested:  # a zip is read from its end
        with random_access(stream) as copy, open_zip(buffered(copy), nested=False) as archive:
            yield archive
        return
    with _as_damage():
        archive = zipfile.ZipFile(_Capped(stream, MAX_DIRECTORY_BYTES, limits.entries().refusal()))
    with archive:
        yield archive


def zip_members(archive: ZipFile, unpacked: limits.Budget) -> list[Member]:
    files = [member for member in archive.infolist() if _is_regular(member)]
    obstacles = [_obstacle(member) for member in files]
    if files and all(obstacles):
        raise ArchiveError(str(obstacles[0]))
    return [Member(member.filename, partial(_open_member, archive, member, unpacked)) for member in files]


def _obstacle(member: ZipInfo) -> str | None:
    """Why a member cannot be opened."""
    import zipfile

    if member.flag_bits & 1:
        return "The zip is encrypted; send it without a password."
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile unpacks the rest unbounded
        return "The zip uses an unusual compression method; send a .tar.gz, or a zip made with Deflate."
    return None


def _open_member(archive: ZipFile, member: ZipInfo, unpacked: limits.Budget) -> io.BufferedReader:
    if obstacle := _obstacle(member):
        raise ArchiveError(obstacle)
    with _as_damage():
        return io.BufferedReader(_Unpacking(archive.open(member), unpacked), BUFFER_BYTES)


def _is_regular(member: ZipInfo) -> bool:
    is_link = stat.S_ISLNK(member.external_attr >> 16)  # the upper half holds a Unix file mode
    return not member.filename.endswith("/") and not is_link


def tar_members(stream: io.BufferedReader, entries: limits.Budget) -> Iterator[Member]:
    import tarfile

    capped = _Capped(stream, CHUNK_BYTES, ArchiveError(DAMAGED))
    with _as_damage(), tarfile.open(fileobj=capped, mode="r:", errors="replace") as archive:
        for member in archive:
            entries.spend()
            if member.isreg() and not member.issparse() and (file := archive.extractfile(member)):
                yield Member(member.name, partial(_open_tar_member, file))


def _open_tar_member(file: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_TarMember(file), BUFFER_BYTES)
