"""Where on GitHub a registry's source lines can be seen."""

import re
from contextlib import suppress
from pathlib import Path

from bot.catalog.history import history
from bot.catalog.releases import package_folders
from bot.converters.contract import Converter

# In .git/config, under [remote "origin"]: `url = https://github.com/onnx/tensorflow-onnx.git`, or `git@github.com:...`
ORIGIN = r'(?m)^\[remote "origin"\]\n\turl = (?:https://(?:[^@/\n]*@)?|git@)([\w.-]+)[:/]([\w.-]+/[\w.-]+)/?$'


def release_url(converter: Converter, version: str) -> str | None:
    """The folder that holds the package, at that release's tag."""
    tag = history(converter.name).tag(version)
    if not tag:
        return None
    folder = package_folders(converter)[0].removesuffix(converter.name)
    return f"https://github.com/{converter.repository}/blob/{tag}/{folder}"


def checkout_url(converter: Converter, root: Path) -> str | None:
    """The checked-out commit, in the repository that it was cloned from. Git is not run in a stranger's folder."""

    def git_file(name: str) -> str:
        path = root / ".git" / name
        # The sandbox hides `.git`, which may hold a token. Its parent then adds the links.
        with suppress(PermissionError):
            if path.is_file():
                return path.read_text(encoding="utf-8", errors="replace")
        return ""

    commit = git_file("HEAD").strip()
    if commit.startswith("ref: "):
        ref = commit.removeprefix("ref: ")
        packed = (line.split()[0] for line in git_file("packed-refs").splitlines() if line.endswith(f" {ref}"))
        commit = git_file(ref).strip() or next(packed, "")
    if not re.fullmatch("[0-9a-f]{40}", commit):
        return None
    host, repository = "github.com", converter.repository
    if origin := re.search(ORIGIN, git_file("config")):
        host, repository = origin.groups()
    return f"https://{host}/{repository.removesuffix('.git')}/blob/{commit}/"
