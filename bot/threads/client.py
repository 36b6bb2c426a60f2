"""HTTP for links from strangers: no token, no cookies, no proxy, and every hop checked."""

import ipaddress
import socket
import ssl
import string
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import quote, urljoin, urlsplit

from bot.text import code
from bot.threads.access import NEEDS_LOGIN, STRIP_HINT, Access, DownloadError

CHUNK = 2**20
SILENCE_SECONDS = 30
NAT64 = ipaddress.ip_network("64:ff9b::/96")
REDIRECTS = (301, 302, 303, 307, 308)
STATUSES = {
    401: NEEDS_LOGIN,
    403: "the host refused access; make it public",
    404: "the host has no such file, or it is private, as a private repository's attachments are",
    416: "the file is empty",
    429: "the host is limiting downloads; comment `/triage` later to retry",
}
TOO_SLOW = f"the download is too slow; {STRIP_HINT}"


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):  # these forms reach the IPv4 address inside them
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


class CheckedConnection(HTTPConnection):
    """Connects to the very address that it checked, so that a second DNS answer cannot differ."""

    def __init__(self, url: str, is_own_server: bool) -> None:
        parts = urlsplit(url)
        self.default_port = 443 if parts.scheme == "https" else 80
        super().__init__(parts.netloc)
        self.is_encrypted = parts.scheme == "https"
        self.is_own_server = is_own_server

    def connect(self) -> None:
        answers = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        addresses = [(str(address[0]), int(address[1])) for *_, address in answers]
        if not self.is_own_server and not all(is_public(ip) for ip, _ in addresses):
            raise DownloadError(f"{code(self.host)} has a private address")
        for address in addresses:
            try:
                self.sock = socket.create_connection(address, self.timeout)
                break
            except OSError:
                if address is addresses[-1]:
                    raise
        if self.is_encrypted:
            self.sock = ssl.create_default_context().wrap_socket(self.sock, server_hostname=self.host)


class Client:
    """The requests for one link, within one budget of bytes and time."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.received = 0
        self._deadline = time.monotonic() + access.limits.download_seconds
        self._connection: CheckedConnection | None = None
        self._origin: tuple[str, ...] = ()

    def get(self, url: str, start: int, stop: int) -> tuple[HTTPResponse, str]:
        """Ask for a range of bytes, which a host may ignore. Returns the response and the address that gave it."""
        for hop in range(self.access.limits.redirects + 1):
            with _explained():
                if refusal := self.access.refusal(url):
                    raise DownloadError(f"it redirects, and {refusal}" if hop else refusal)
                response = self._request(url, {"Range": f"bytes={start}-{stop - 1}", "User-Agent": "optriage"})
                if response.status in (200, 206):
                    return response, url
                self.close()
                if response.status not in REDIRECTS:
                    raise DownloadError(STATUSES.get(response.status, f"the host answered with {response.status}"))
                url = urljoin(url, response.getheader("Location", ""))
        raise DownloadError("it redirects too often")

    def body(self, response: HTTPResponse) -> Iterator[bytes]:
        self._check_size(response.length or 0)
        with _explained(), response:
            while chunk := response.read1(CHUNK):
                self.received += len(chunk)
                self._check_size(0)
                self._time_left()
                yield chunk
            if response.length:
                raise DownloadError("the download broke off")

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _request(self, url: str, headers: dict[str, str]) -> HTTPResponse:
        parts = urlsplit(url)
        if self._connection is None or self._origin != parts[:2]:
            self.close()
            self._connection, self._origin = CheckedConnection(url, self.access.is_own_server(url)), parts[:2]
        self._connection.timeout = min(SILENCE_SECONDS, self._time_left())
        target = quote(f"{parts.path or '/'}?{parts.query}".removesuffix("?"), string.punctuation, "latin-1")
        was_open = self._connection.sock is not None
        try:
            self._connection.request("GET", target, headers=headers)
            return self._connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            if not was_open:
                raise
            self.close()  # a host may drop a kept connection at any time
            return self._request(url, headers)

    def _time_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise DownloadError(TOO_SLOW)
        return seconds

    def _check_size(self, coming: int) -> None:
        limit = self.access.limits.download_bytes
        if self.received + coming > limit:
            raise DownloadError(f"it is larger than {limit / 2**20:,.0f} MiB; {STRIP_HINT}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise DownloadError(TOO_SLOW) from error
    except (OSError, HTTPException, ValueError) as error:  # its text may hold a signed address, so give only its kind
        raise DownloadError(f"the connection failed ({code(type(error).__name__)})") from error
