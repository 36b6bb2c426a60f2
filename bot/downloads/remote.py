"""One file on a host, copied part by part into a local one."""

import re
import time
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPResponse
from typing import BinaryIO

from bot.downloads.access import DownloadError
from bot.downloads.client import Client, ForbiddenError, TransientError

CONTENT_RANGE = re.compile(r"bytes (?P<start>\d{1,12})-\d+/(?P<size>\d{1,12})")  # bytes 0-65535/170000000
TIMED_BYTES = 2**15  # a smaller body arrives with its headers, and says nothing of the host's speed
CHANGED = "the file changed while I read it"


class RemoteFile:
    """`store` gets each fetched byte at its own offset, so it is a sparse copy of the file."""

    def __init__(self, client: Client, url: str, store: BinaryIO) -> None:
        self.client = client
        self.store = store
        self.size = 0  # known after the first fetch
        self.is_whole = False  # the host ignored a range, and sent everything
        self.waited_seconds = 0.0  # between asking and being answered
        self._route = [url]  # the link, and the redirects that last led from it to the file
        self._target: str | None = None
        self._signs_each_range = False
        self._timed_bytes = 0
        self._timed_seconds = 0.0

    @property
    def final_url(self) -> str:
        return self._route[-1]

    def seconds_to_stream(self, byte_count: int) -> float:
        """At the speed that the host has shown."""
        return byte_count * self._timed_seconds / max(self._timed_bytes, 1)

    def fetch(self, start: int, stop: int) -> None:
        """Copy those bytes. A transfer that breaks off is taken up where it stopped."""
        failures = 0
        while start < stop and not self.is_whole:
            response = self._timed_request(range(start, stop))
            self.store.seek(self._offset_of(response, start))
            try:
                self._copy(response)
                if self.store.tell() <= start and not self.is_whole:
                    raise TransientError("the download broke off")
            except TransientError as error:
                if response.status == HTTPStatus.PARTIAL_CONTENT and self.store.tell() > start:
                    failures = 0
                self.client.pause_or_raise(error, failures)
                failures += 1
            if response.status == HTTPStatus.PARTIAL_CONTENT:
                start, stop = self.store.tell(), min(stop, self.size)

    def _timed_request(self, part: range) -> HTTPResponse:
        began = time.monotonic()
        response = self._request(part)
        self.waited_seconds += time.monotonic() - began
        return response

    def _request(self, part: range) -> HTTPResponse:
        """Later parts skip the redirects where they can.

        Hugging Face signs its redirect for the very range that was asked, so the address to reuse is resolved without
        one. If that is refused too, or expires, each part is asked of the link itself.
        """
        link, redirects = self._route[0], len(self._route) - 1
        if redirects and not self._signs_each_range:
            with suppress(DownloadError):  # hosts differ in how they refuse an old signature
                self._target = self._target or self.client.resolve(link, redirects)
                return self.client.get(self._target, part)[0]
            self._signs_each_range = True
        try:
            response, self._route = self.client.get(link, part)
        except ForbiddenError:
            response, self._route = self.client.get(link, part)  # for a fresh signature
        return response

    def _offset_of(self, response: HTTPResponse, start: int) -> int:
        """Where the response's body belongs. It must be of the same file as those before it."""
        if response.status == HTTPStatus.OK:
            return 0
        extent = CONTENT_RANGE.fullmatch(response.getheader("Content-Range", ""))
        if not extent or int(extent["start"]) != start:
            raise DownloadError("the host did not send the part of the file that I asked for")
        self._learn_size(int(extent["size"]))
        return start

    def _copy(self, response: HTTPResponse) -> None:
        began, first_byte = time.monotonic(), self.store.tell()
        self.store.writelines(self.client.body(response))
        if (count := self.store.tell() - first_byte) >= TIMED_BYTES:
            self._timed_bytes += count
            self._timed_seconds += time.monotonic() - began
        if response.status == HTTPStatus.OK:
            self._learn_size(self.store.truncate())
            self.is_whole = True

    def _learn_size(self, size: int) -> None:
        if self.size not in (0, size):
            raise DownloadError(CHANGED)
        self.size = size
