"""HTTP for links from strangers: no token, no cookies, no proxy, and every hop checked."""

import ssl
import string
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from urllib.parse import quote, urljoin, urlsplit

from bot.core.text import code
from bot.downloads.access import NEEDS_LOGIN, STRIP_HINT, Access, DownloadError
from bot.downloads.connection import CheckedConnection

CHUNK = 2**20
SILENCE_SECONDS = 30
REDIRECTS = (301, 302, 303, 307, 308)
NO_SUCH_FILE = "the host has no such file, or it is private, as a private repository's attachments are"
REFUSALS = {401: NEEDS_LOGIN, 404: NO_SUCH_FILE, 410: NO_SUCH_FILE, 416: "the file is empty"}
TRY_LATER = "comment `/triage` later to retry"
TOO_SLOW = f"the download is too slow; {STRIP_HINT}"


class TransientError(DownloadError):
    """The same request may succeed in a moment."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class ForbiddenError(DownloadError):
    """Status 403, which is also the answer to a signature that has expired or was made for another range."""


class Client:
    """The requests for one link, within one budget of requests, bytes and time."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.requests = 0
        self.received = 0
        self._deadline = time.monotonic() + access.limits.download_seconds
        self._connection: CheckedConnection | None = None
        self._origin: tuple[str, ...] = ()

    def get(self, url: str, part: range) -> tuple[HTTPResponse, list[str]]:
        """Ask for a range of bytes, which a host may ignore. Returns the response and the addresses that led to it."""
        route = [url]
        while True:
            response = self._hop(route, {"Range": f"bytes={part.start}-{part.stop - 1}"})
            if response.status not in REDIRECTS:
                return response, route
            route.append(self._location(response, route))

    def resolve(self, url: str, redirects: int) -> str:
        """Where so many redirects lead if no range is asked for. The file itself is not fetched."""
        route = [url]
        for _ in range(redirects):
            response = self._hop(route, {})
            if response.status not in REDIRECTS:
                self.close()
                break
            route.append(self._location(response, route))
        return route[-1]

    def body(self, response: HTTPResponse) -> Iterator[bytes]:
        self._check_size(response.length or 0)
        with _explained(), response:
            while chunk := response.read1(CHUNK):
                self.received += len(chunk)
                self._check_size(0)
                self._time_left()
                yield chunk
            if response.length:
                raise TransientError("the download broke off")

    def pause_or_raise(self, error: TransientError, earlier_failures: int) -> None:
        """Wait before another try, unless the tries or the time for one are used up."""
        self.close()
        pauses = self.access.limits.retry_pauses
        if earlier_failures >= len(pauses):
            raise DownloadError(str(error)) from error
        seconds = max(pauses[earlier_failures], error.retry_after)
        if seconds > min(SILENCE_SECONDS, self._time_left()):
            raise DownloadError(str(error)) from error
        time.sleep(seconds)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _hop(self, route: list[str], headers: dict[str, str]) -> HTTPResponse:
        """The file or a redirect, from the route's last address."""
        is_redirected = len(route) > 1
        if refusal := self.access.refusal(route[-1]):
            if is_redirected:
                refusal = f"it redirects, and {refusal}"
            raise DownloadError(refusal, "refused")
        failures = 0
        while True:
            try:
                with _explained():
                    response = self._request(route[-1], headers)
                if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT, *REDIRECTS):
                    return response
                self.close()
                raise _error_for(response, is_redirected=is_redirected)
            except TransientError as error:
                self.pause_or_raise(error, failures)
                failures += 1

    def _location(self, redirect: HTTPResponse, route: list[str]) -> str:
        self.close()
        if len(route) > self.access.limits.redirects:
            raise DownloadError("it redirects too often")
        with _explained():
            # http.client decodes a header as Latin-1, so this gives back the host's own bytes.
            return urljoin(route[-1], quote(redirect.getheader("Location", ""), string.punctuation, "latin-1"))

    def _request(self, url: str, headers: dict[str, str]) -> HTTPResponse:
        if self.requests >= self.access.limits.requests:
            raise DownloadError(f"the host did not deliver it in {self.requests} requests; {TRY_LATER}")
        self.requests += 1
        parts = urlsplit(url)
        if self._connection is None or self._origin != parts[:2]:
            self.close()
            self._connection, self._origin = CheckedConnection(url, self.access.is_own_server(url)), parts[:2]
        self._connection.timeout = min(SILENCE_SECONDS, self._time_left())
        target = quote(f"{parts.path or '/'}?{parts.query}".removesuffix("?"), string.punctuation)
        was_open = self._connection.sock is not None
        try:
            self._connection.request("GET", target, headers={"User-Agent": "optriage", **headers})
            return self._connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            if not was_open:
                raise
            self.close()  # a host may drop a kept connection at any time, which calls for no pause
            return self._request(url, headers)

    def _time_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise DownloadError(TOO_SLOW, "too_large")
        return seconds

    def _check_size(self, coming: int) -> None:
        limit = self.access.limits.download_bytes
        if self.received + coming > limit:
            raise DownloadError(f"it is larger than {limit / 2**20:,.0f} MiB; {STRIP_HINT}", "too_large")


def _error_for(response: HTTPResponse, *, is_redirected: bool) -> DownloadError:
    status = response.status
    if status in REFUSALS:
        return DownloadError(REFUSALS[status], "refused")
    if status == HTTPStatus.FORBIDDEN and is_redirected:  # the file is public, or we would not have been sent here
        return ForbiddenError(f"the host refused the address that it had just given me; {TRY_LATER}")
    if status == HTTPStatus.FORBIDDEN:
        return ForbiddenError("the host refused access; make it public")
    retry_after = response.getheader("Retry-After", "")
    seconds = 0.0
    if retry_after.isdecimal():  # it may be a date instead
        seconds = float(retry_after)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return TransientError(f"the host is limiting downloads; {TRY_LATER}", seconds)
    if status == HTTPStatus.REQUEST_TIMEOUT or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return TransientError(f"the host answered with {status}; {TRY_LATER}", seconds)
    return DownloadError(f"the host answered with {status}")


@contextmanager
def _explained() -> Iterator[None]:
    """An error's text may hold a signed address, so only its kind is given."""
    try:
        yield
    except TimeoutError as error:
        raise TransientError(f"the host is too slow to answer; {TRY_LATER}") from error
    except ValueError as error:  # a bad address or certificate, which stays bad
        raise DownloadError(f"the connection failed ({code(type(error).__name__)})") from error
    except (OSError, HTTPException) as error:
        raise TransientError(f"the connection failed ({code(type(error).__name__)}); {TRY_LATER}") from error
