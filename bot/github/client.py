"""A connection to GitHub's API that outlasts passing faults and rate limits."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import sleep, time
from typing import TypeVar

from github import Auth, Github, GithubException, RateLimitExceededException
from requests import RequestException

from bot.errors import OptriageError, UsageError
from bot.text import code

PAGE_SIZE = 100
TIMEOUT = 30
WRITE_PAUSE = 1.0  # GitHub asks for a second between writes
ATTEMPTS = 4
SECONDARY_LIMIT_WAIT = 60

T = TypeVar("T")


class GitHubError(OptriageError):
    """GitHub refused a request, or did not answer it."""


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
                    raise GitHubError(_explain(error)) from error
                print(f"optriage: {_explain(error)} Trying again in {wait:.0f} s.", file=sys.stderr)
                self.patience -= wait
                sleep(wait)


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        if error.status not in statuses or _is_rate_limit(error):
            raise


def best_effort() -> suppress:
    """For a request that is not worth a retry: the patience is kept for the reply."""
    return suppress(GithubException, RequestException)


def _is_rate_limit(error: GithubException) -> bool:
    told_to_wait = error.status == 403 and "retry-after" in (error.headers or {})
    return error.status == 429 or told_to_wait or isinstance(error, RateLimitExceededException)


def _wait_after(error: GithubException | RequestException, attempt: int) -> float | None:
    """None where trying again cannot help."""
    if isinstance(error, RequestException) or error.status >= 500:
        return float(2**attempt)
    if not _is_rate_limit(error):
        return None
    headers = error.headers or {}
    if "retry-after" in headers:
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(0, float(headers["x-ratelimit-reset"]) - time()) + 1
    return SECONDARY_LIMIT_WAIT


def _explain(error: GithubException | RequestException) -> str:
    if isinstance(error, RequestException):
        return f"GitHub did not answer: {code(error)}."
    if _is_rate_limit(error):
        hint = "" if os.environ.get("GITHUB_TOKEN") else " Set GITHUB_TOKEN for a higher one."
        return f"GitHub's rate limit is used up.{hint}"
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
