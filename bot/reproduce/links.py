"""Downloading a linked model, under the rules that triage follows."""

import re
import shutil
from pathlib import Path

from bot.core.errors import ModelError
from bot.core.text import code
from bot.downloads.access import Access, DownloadError
from bot.downloads.links import Link, find_links
from bot.downloads.opening import open_link


def download(url: str, access: Access, folder: Path) -> Path:
    link = next(iter(find_links(url, access.server_url)), None)
    link = link or Link(url=url, name=url.partition("?")[0].rpartition("/")[2], address=url)
    path = folder / (re.sub(r"[^\w.-]", "_", link.name).lstrip(".")[-100:] or "model")
    obstacle = link.obstacle or access.refusal(access.secured(link.address))
    if access.offline:
        obstacle = "`--offline` allows no download"
    try:
        if obstacle and url not in access.attachments:
            raise DownloadError(obstacle)
        with open_link(link, access) as remote, path.open("wb") as file:
            shutil.copyfileobj(remote, file, 16 << 20)
    except DownloadError as error:
        raise ModelError(f"{code(link.name)} cannot be downloaded: {error}.") from error
    return path
