"""A connection to GitHub's API that outlasts passing faults and rate limits."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from time import sleep, time
from typing import Any, TypeVar

from github import Auth, Github, GithubException, RateLimitExceededException
from requests import RequestException
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from bot.core.errors import OptriageError, UsageError
from bot.core.text import code

PAGE_SIZE = 100
TIMEOUT = 30
WRITE_PAUSE = 1.0  # GitHub asks for a second between writes
ATTEMPTS = 4
SECONDARY_LIMIT_WAIT = 60  # seconds; GitHub's advice for a rate limit that names no time

T = TypeVar("T")
RawAnswer = tuple[int, dict[str, Any], str]  # the status, headers and body


class GitHubError(OptriageError):
    """GitHub refused a request, or did not answer it."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, patience: float) -> None:
        """`patience` bounds the seconds spent waiting to retry, over all requests."""
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        address = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").strip().rstrip("/")
        if not re.match(r"https?://[^/]", address):
            raise UsageError(f"GITHUB_API_URL must be an address such as https://api.github.com, not {code(address)}.")
        self.patience = patience
        self.github = Github(
            auth=Auth.Token(token) if token else None,
            base_url=address,
            per_page=PAGE_SIZE,
            timeout=TIMEOUT,
            retry=None,  # PyGithub's own would resend a POST that GitHub has stored
            seconds_between_requests=None,
            seconds_between_writes=WRITE_PAUSE,
        )
        requester = self.github.requester
        # PyGithub has no hook for answers, and would take a proxy's HTML page for the object that was asked for.
        requester.requestJson = partial(_checked_answer, requester.requestJson)  # type: ignore[method-assign]

    def persist(self, operation: Callable[[], T]) -> T:
        """Retry `operation` as a whole. One that creates something must look for it first."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return operation()
            except (GithubException, RequestException) as error:
                wait = _wait_after(error, attempt)
                if wait is None or attempt == ATTEMPTS or wait > self.patience:
                    raise GitHubError(_explain(error), getattr(error, "status", None)) from error
                print(f"optriage: {_explain(error)} Trying again in {wait:.0f} s.", file=sys.stderr)
                self.patience -= wait
                sleep(wait)


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Go on after the block if GitHub refuses with one of these statuses. A rate limit is never such a refusal."""
    try:
        yield
    except GithubException as error:
        if error.status not in statuses or _is_rate_limit(error):
            raise


def best_effort() -> suppress:
    """For a request that is not worth a retry: the patience is kept for the reply."""
    return suppress(GithubException, RequestException)


def _checked_answer(request: Callable[..., RawAnswer], *arguments: Any, **options: Any) -> RawAnswer:
    """Make the request, and raise for an answer that PyGithub would misread."""
    try:
        status, headers, body = request(*arguments, **options)
    except RuntimeError as error:  # a redirect to another host, or in a circle
        raise RequestException(str(error)) from error
    if status == HTTPStatus.NO_CONTENT:
        return status, headers, body
    try:
        data = json.loads(body)
    except ValueError:
        data = None
    is_json = isinstance(data, dict | list)
    is_success = status < HTTPStatus.MULTIPLE_CHOICES
    is_redirect = not is_success and status < HTTPStatus.BAD_REQUEST
    if is_success and not is_json:
        raise RequestException(f"something other than JSON came back, with status {status}")
    if is_redirect or not is_json:
        raise GithubException(status, {"message": body}, headers)
    return status, headers, body


def _is_rate_limit(error: GithubException) -> bool:
    told_to_wait = error.status == 403 and "retry-after" in (error.headers or {})
    return error.status == 429 or told_to_wait or isinstance(error, RateLimitExceededException)


def _wait_after(error: GithubException | RequestException, attempt: int) -> float | None:
    """None where trying again cannot help."""
    backoff = float(2**attempt)
    if isinstance(error, RequestException):
        return backoff
    if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return _wait_asked_for(error) or backoff
    if _is_rate_limit(error):
        return _wait_asked_for(error) or SECONDARY_LIMIT_WAIT
    return None


def _wait_asked_for(error: GithubException) -> float | None:
    """At least a second. None where the headers name no time, or none that can be read."""
    headers = error.headers or {}
    with suppress(KeyError, InvalidHeader, ValueError, OverflowError):
        return max(1, Retry().parse_retry_after(headers["retry-after"]))  # in seconds, or as a date
    with suppress(KeyError, ValueError, OverflowError):
        if headers["x-ratelimit-remaining"] == "0":
            return max(0, int(headers["x-ratelimit-reset"]) - time()) + 1
    return None


def _explain(error: GithubException | RequestException) -> str:
    if isinstance(error, RequestException):
        return f"GitHub did not answer: {code(error)}."
    if _is_rate_limit(error):
        if os.environ.get("GITHUB_TOKEN"):
            return "GitHub's rate limit is used up."
        return "GitHub's rate limit is used up. Set GITHUB_TOKEN for a higher one."
    if "not accessible by" in str(error):
        return (
            "The token lacks a permission. Triage needs `issues: write`, and `/scaffold` also needs "
            "`contents: write` and `pull-requests: write`."
        )
    if error.status == 401:
        return "GitHub did not accept GITHUB_TOKEN: it is missing, wrong or expired."
    if error.status == 404:
        return "GitHub has no such repository or issue, or the token may not see it."
    return f"GitHub answered {error.status}: {code(error.data)}."
