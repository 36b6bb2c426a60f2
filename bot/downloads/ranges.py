"""A seekable file that fetches its bytes as they are read: by ranges while that is cheap, and then as one stream."""

import io
from typing import Any

from bot.downloads.remote import RemoteFile

BLOCK = 4096
MAX_READ_AHEAD = 2048  # blocks
RANGE_SHARE = 0.7  # of a file's requests; the others are left for the stream, its redirects and its retries
FREE_SECONDS = 1  # of waiting for ranges, which are not worth saving


class RangeReader(io.RawIOBase):
    def __init__(self, remote: RemoteFile, fetched_bytes: int) -> None:
        """`remote` has fetched so many of its first bytes already."""
        self._remote = remote
        self._size = remote.size
        self._position = 0
        self._next_block = fetched_bytes // BLOCK
        self._fetched = set(range(self._next_block))
        self._run = 0  # the blocks fetched since the last jump
        self._streamed_from = remote.size  # every byte from here on has been fetched

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        position = origins[whence] + offset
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
            if self._has(block):
                continue
            if self._is_stream_cheaper(block):
                self._stream(block)
            else:
                self._fetch_range(block, stop)
        self._remote.store.seek(self._position)
        view[:count] = self._remote.store.read(count)
        self._position += count
        return count

    def _has(self, block: int) -> bool:
        return self._remote.is_whole or block in self._fetched or block * BLOCK >= self._streamed_from

    def _is_stream_cheaper(self, block: int) -> bool:
        """How many jumps are to come is unknown, so ranges go on until they have cost what the rest of the file would.

        That takes at most about twice the time of the better choice.
        """
        client = self._remote.client
        if client.requests >= RANGE_SHARE * client.access.limits.requests:
            return True
        rest = self._size - block * BLOCK
        if client.received + rest > client.access.limits.download_bytes:
            return False
        return self._remote.waited_seconds > max(FREE_SECONDS, self._remote.seconds_to_stream(rest))

    def _stream(self, block: int) -> None:
        """Fetch the rest of the file. A reader that turns back after that gets all that came before."""
        start = block * BLOCK
        if self._streamed_from < self._size:
            start = 0
        self._remote.fetch(start, self._streamed_from)
        self._streamed_from = start

    def _fetch_range(self, first: int, needed: int) -> None:
        """Ranges grow while reading is sequential, as in a compressed file, and are small again after a jump."""
        if first != self._next_block:
            self._run = 0
        wanted = range(first, max(needed, first + min(self._run // 2, MAX_READ_AHEAD)))
        last = next((block for block in wanted if self._has(block)), wanted.stop)
        self._remote.fetch(first * BLOCK, min(last * BLOCK, self._size))
        self._fetched.update(range(first, last))
        self._run += last - first
        self._next_block = last
