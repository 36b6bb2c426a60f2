"""What triage may reach, and how much it may take."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from bot.core.errors import OptriageError
from bot.core.text import code
from bot.downloads.links import GITHUB, is_within

# Each with its subdomains.
HOSTS = (
    *("github.com", "githubusercontent.com", "github-production-repository-file-5c1aeb.s3.amazonaws.com"),
    *("huggingface.co", "hf.co", "dropbox.com", "dropboxusercontent.com"),
    *("drive.google.com", "drive.usercontent.google.com"),
)
LOGIN_HOSTS = ("accounts.google.com",)
NEEDS_LOGIN = "it needs a login; make it public"
OFFLINE = "I ran offline"
STRIP_HINT = "`optriage strip MODEL` writes a small zip to attach, with the graph and without the weights"

# Why a file was left unread. failed: another try may do better. refused: the file is gone or private, or its host is
# not allowed. too_large: a stripped model would do. limit: it is past some other limit.
Hindrance = Literal["failed", "refused", "too_large", "limit", "offline"]


class DownloadError(OptriageError):
    """A link cannot be followed. The message is a clause that says why."""

    def __init__(self, reason: str, hindrance: Hindrance = "failed") -> None:
        super().__init__(reason)
        self.hindrance = hindrance


class Limits(NamedTuple):
    download_bytes: int = 4 * 2**30
    download_seconds: float = 240
    redirects: int = 5
    requests: int = 100  # for one file, with its redirects and retries
    retry_pauses: tuple[float, ...] = (0.25, 0.5, 1, 2)  # the seconds before each further try of a request
    log_bytes: int = 64 * 2**20  # of one link's text files together
    links: int = 8  # of logs, and again of models
    models: int = 12
    model_seconds: float = 120  # of CPU time
    memory_bytes: int = 7 * 2**30
    issue_seconds: float = 600


class Access(NamedTuple):
    offline: bool = False
    attachments: Mapping[str, Path] = {}  # a link's bytes, from a local file
    server_url: str = GITHUB
    extra_hosts: tuple[str, ...] = ()
    limits: Limits = Limits()
    known_errors_file: Path | None = None  # the repository's own

    def is_own_server(self, url: str) -> bool:
        """An Enterprise server may have a private address. github.com needs no such exemption."""
        server = _origin(self.server_url)
        return _origin(url) == server and server != _origin(GITHUB)

    def secured(self, url: str) -> str:
        """People write `http:` for hosts that all serve HTTPS."""
        if self.is_own_server(url):
            return url
        return f"https:{url.partition(':')[2]}"

    def refusal(self, url: str) -> str | None:
        """Why no request may go to that address. Its IP address is checked when it is connected to."""
        parts = urlsplit(url)
        host = parts.netloc.lower().removesuffix(":443")
        allowed = (*HOSTS, *(extra.lower().lstrip("*.") for extra in self.extra_hosts))
        if self.is_own_server(url):
            return None
        if host in LOGIN_HOSTS:
            return NEEDS_LOGIN
        if host != parts.hostname or not is_within(host, allowed):
            return f"{code(host)} is not a host that I download from"
        if parts.scheme != "https":
            return "it does not use HTTPS"
        return None


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc
