"""The defaults that follow from where the bot runs."""

import os
from collections.abc import Iterable
from pathlib import Path

from bot.catalog.choice import Choice
from bot.converters.table import CONVERTERS
from bot.downloads.access import Access
from bot.known_errors.sources import REPOSITORY_FILE

REPOSITORY = r"(?:https?://[^/]+/)?([\w.-]+/[\w.-]+)"  # OWNER/REPO, or its address


def choice_for(repository: str, choice: Choice) -> Choice:
    """In a converter's own repository, that converter is the default."""
    if choice.converter or choice.source or choice.registry_file:
        return choice
    names = {converter.repository.lower(): name for name, converter in CONVERTERS.items()}
    return choice._replace(converter=names.get(repository.lower()))


def known_errors_file(*checkouts: Path | None) -> Path | None:
    """The repository's own file of known errors, from the first of these folders that has one."""
    files = (checkout / REPOSITORY_FILE for checkout in checkouts if checkout)
    return next((file for file in files if file.is_file()), None)


def access_with(extra_hosts: Iterable[str]) -> Access:
    access = Access(extra_hosts=tuple(extra_hosts))
    return access._replace(server_url=os.environ.get("GITHUB_SERVER_URL", "").rstrip("/") or access.server_url)
