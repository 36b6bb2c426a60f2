"""A remote file that fetches only the bytes that are read."""

import io
from typing import Any, BinaryIO

from bot.threads.access import DownloadError
from bot.threads.client import Client

BLOCK = 4096
MAX_READ_AHEAD = 2048  # blocks


class RangeReader(io.RawIOBase):
    """Seekable. Fetched blocks stay in `store`, a sparse file, so that none is fetched twice."""

    def __init__(self, client: Client, url: str, size: int, store: BinaryIO) -> None:
        """`store` holds the first bytes of the file already, and is positioned after them."""
        self._client, self._url, self._size, self._store = client, url, size, store
        self._position = 0
        self._next_block = store.tell() // BLOCK
        self._fetched = set(range(self._next_block))
        self._run = 0  # the blocks fetched since the last jump

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        count = min(len(view), self._size - self._position)
        if count <= 0:
            return 0
        stop = (self._position + count - 1) // BLOCK + 1
        for block in range(self._position // BLOCK, stop):
            if block not in self._fetched:
                self._fetch(block, stop)
        self._store.seek(self._position)
        view[:count] = self._store.read(count)
        self._position += count
        return count

    def _fetch(self, first: int, needed: int) -> None:
        # Requests grow while reading is sequential, as in a compressed file, and are small again after a jump.
        self._run = self._run if first == self._next_block else 0
        wanted = range(first, max(needed, first + min(self._run // 2, MAX_READ_AHEAD)))
        last = next((block for block in wanted if block in self._fetched), wanted.stop)
        start, stop = first * BLOCK, min(last * BLOCK, self._size)
        response, self._url = self._client.get(self._url, start, stop)
        if response.getheader("Content-Range") != f"bytes {start}-{stop - 1}/{self._size}":
            raise DownloadError("the file changed while I read it, or the host stopped serving parts of it")
        self._store.seek(start)
        self._store.writelines(self._client.body(response))
        if self._store.tell() != stop:
            raise DownloadError("the download broke off")
        self._fetched.update(range(first, last))
        self._run += last - first
        self._next_block = last
