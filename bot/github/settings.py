"""The defaults that follow from where the bot runs."""

import os
from collections.abc import Iterable

from bot.catalog.choice import Choice
from bot.converters.table import CONVERTERS
from bot.downloads.access import Access

REPOSITORY = r"(?:https?://[^/]+/)?([\w.-]+/[\w.-]+)"  # OWNER/REPO, or its address


def choice_for(repository: str, choice: Choice) -> Choice:
    """In a converter's own repository, that converter is the default."""
    if choice.converter or choice.source or choice.registry_file:
        return choice
    names = {converter.repository.lower(): name for name, converter in CONVERTERS.items()}
    return choice._replace(converter=names.get(repository.lower()))


def access_with(extra_hosts: Iterable[str]) -> Access:
    access = Access(extra_hosts=tuple(extra_hosts))
    return access._replace(server_url=os.environ.get("GITHUB_SERVER_URL", "").rstrip("/") or access.server_url)
