"""The workflow that a converter's repository needs, pointed at the copy of optriage that writes it."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from bot.core.errors import UsageError
from bot.core.text import code
from bot.running.child import run
from bot.running.variables import USER_SETTINGS
from bot.templates import render

WORKFLOW = Path(".github/workflows/optriage.yml")
GIT_SECONDS = 30
COMMIT = re.compile(r"[0-9a-f]{40}")
# https://github.com/acme/optriage.git, git@github.com:acme/optriage or acme/optriage
ADDRESS = re.compile(r"(?:(?:[\w+]+://)?(?:[^@/]+@)?github\.com[:/])?([\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII | re.I)


class Origin(NamedTuple):
    """Where this copy of optriage came from. Either part is empty if it is not known."""

    url: str = ""
    commit: str = ""


def installed_origin() -> Origin:
    """The installer records the repository or the folder that it was given, in `direct_url.json`."""
    try:
        record = json.loads(distribution("optriage").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return Origin()
    url = record.get("url", "")
    commit = record.get("vcs_info", {}).get("commit_id", "")
    if not url.startswith("file:"):
        return Origin(url=url, commit=commit)
    clone = Path(url2pathname(urlsplit(url).path))
    if not (clone / ".git").exists():
        return Origin()
    return Origin(url=_git(clone, "remote", "get-url", "origin"), commit=commit or _git(clone, "rev-parse", "HEAD"))


def workflow_text(origin: Origin) -> str:
    address = ADDRESS.fullmatch(origin.url.strip())
    if not address:
        raise UsageError(
            "I cannot tell where optriage is on GitHub. Push or fork it, and add `--address OWNER/optriage`."
        )
    commit = origin.commit.strip().lower()
    if not COMMIT.fullmatch(commit):
        raise UsageError("Give the commit of optriage to use, with all its 40 digits: `--commit SHA`.")
    return render("github/workflow.yml.j2", address=address[1], commit=commit)


def write_workflow(checkout: Path, text: str, force: bool) -> Path:
    if not (checkout / ".git").exists():
        raise UsageError(f"{code(checkout)} is not the root of a git repository. Run this in the converter's checkout.")
    path = checkout / WORKFLOW
    if path.exists() and path.read_text(encoding="utf-8", errors="replace") != text and not force:
        raise UsageError(f"{code(path)} exists, and may hold settings of yours. Edit it, or replace it with `--force`.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    return path


def _git(clone: Path, *arguments: str) -> str:
    """What it prints, or nothing if it fails."""
    git = run(["git", "-C", clone, *arguments], seconds=GIT_SECONDS, inherit=USER_SETTINGS)
    if git.status != 0:
        return ""
    return git.log.strip()
