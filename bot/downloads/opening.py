"""A link to an open file."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from html.parser import HTMLParser
from typing import BinaryIO
from urllib.parse import urlencode, urljoin, urlsplit

from bot.downloads.access import Access, DownloadError
from bot.downloads.client import Client
from bot.downloads.links import Link
from bot.downloads.ranges import BLOCK, RangeReader
from bot.downloads.remote import RemoteFile

FIRST_BYTES = 16 * BLOCK
PAGE = re.compile(rb"(?i)\s*<(?:!doctype html|html)")


@contextmanager
def open_link(link: Link, access: Access) -> Iterator[BinaryIO]:
    """The file, seekable. Where the host honours range requests, it is fetched as it is read."""
    if local := access.attachments.get(link.url):
        with local.open("rb") as file:
            yield file
        return
    with closing(Client(access)) as client, tempfile.TemporaryFile() as store:
        remote, url = _open(client, access.secured(link.address), store)
        if detour := _detour(url, _head(remote)):
            remote, _ = _open(client, detour, store)
        if PAGE.match(_head(remote)):
            raise DownloadError("it leads to a web page, such as a login page; make the file public and link it")
        yield remote


def _open(client: Client, url: str, store: BinaryIO) -> tuple[BinaryIO, str]:
    """The file, and the address that served it."""
    store.truncate(0)
    remote = RemoteFile(client, url, store)
    remote.fetch(0, FIRST_BYTES)
    if remote.is_whole or remote.size <= FIRST_BYTES:
        return store, remote.final_url
    return io.BufferedReader(RangeReader(remote, FIRST_BYTES), BLOCK), remote.final_url


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(FIRST_BYTES)
    file.seek(0)
    return head


def _detour(url: str, head: bytes) -> str | None:
    """Where the file is, when the host sent a stand-in for it."""
    parts = urlsplit(url)
    if parts.netloc == "raw.githubusercontent.com" and head.startswith(b"version https://git-lfs"):
        return f"https://media.githubusercontent.com/media{parts.path}"
    if parts.netloc == "drive.usercontent.google.com" and PAGE.match(head):
        form = _DownloadForm()
        form.feed(head.decode(errors="replace"))
        if form.action:
            return f"{urljoin(url, form.action)}?{urlencode(form.fields)}"
    return None


class _DownloadForm(HTMLParser):
    """Google Drive's "can't scan this file for viruses" page."""

    def __init__(self) -> None:
        super().__init__()
        self.action: str | None = None
        self.fields: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "form" and values.get("id") == "download-form":
            self.action = values.get("action")
        elif tag == "input" and self.action and "name" in values:
            self.fields[values["name"]] = values.get("value", "")
