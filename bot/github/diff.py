"""The check on a pull request: what it changes in the registry, and for whom. It writes nothing to GitHub."""

import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.errors import UsageError
from bot.core.text import code
from bot.diff import Diff, compare, untested
from bot.github.client import GitHubError
from bot.github.events import Issue
from bot.github.related import issues_about
from bot.github.repository import Repository
from bot.github.runner import annotate, write_outputs, write_summary
from bot.running.child import run
from bot.running.variables import USER_SETTINGS
from bot.templates import render

GIT_SECONDS = 600
SEARCHED_OPS = 20  # of the 30 searches that GitHub allows a minute


def check_pull_request(repository: str, login: str, source: Path, backend: str | None) -> None:
    head = Choice(source=source, backend=backend)
    with tempfile.TemporaryDirectory(prefix="optriage-") as base:
        _export_base(source, Path(base))
        diff = compare(head._replace(source=Path(base)), head)._replace(old="the base branch", new="this pull request")
        lacking = untested(diff, source)
        waiting = _waiting_issues(repository, login, diff, head)
        write_summary(render("github/check.md.j2", diff=diff, untested=lacking, waiting=waiting))
    for handler in lacking:
        annotate("warning", f"No test mentions {handler.op}.", handler.source)
    added = sorted({op for backend in diff.backends for op in backend.added})
    write_outputs({"added-ops": " ".join(added), "untested-ops": " ".join(handler.op for handler in lacking)})


def _export_base(checkout: Path, folder: Path) -> None:
    """On `pull_request`, the checkout is a merge whose first parent is the base branch."""
    with tempfile.TemporaryDirectory(prefix="optriage-") as scratch:
        exported = Path(scratch, "base.tar")
        command = ["git", "-C", str(checkout), "archive", f"--output={exported}", "HEAD^1"]
        git = run(command, seconds=GIT_SECONDS, inherit=(*USER_SETTINGS, "GIT_CONFIG_*"))
        if git.status != 0:
            reason = code(git.log)
            raise UsageError(f"The base branch is not in the checkout: set `fetch-depth: 2` on it. Git says {reason}.")
        with tarfile.open(exported) as archive:
            archive.extractall(folder, (member for member in archive if member.isfile()), filter="data")


def _waiting_issues(name: str, login: str, diff: Diff, head: Choice) -> dict[str, list[Issue]]:
    """By op, for the ops that are new, have other opsets or lost a constraint."""
    ops = [op for backend in diff.backends for op in backend.added]
    for backend in diff.backends:
        for change in backend.changed:
            if change.opsets or any(constraint.change == "removed" for constraint in change.constraints):
                ops.append(change.op)
    searchable = list(dict.fromkeys(op for op in ops if op.isidentifier()))  # nothing else may enter a query
    waiting = {}
    if ops:
        with suppress(GitHubError):  # the diff is worth having without them
            repository = Repository(name, login)
            for op in searchable[:SEARCHED_OPS]:
                waiting[op] = list(issues_about(repository, op, head))
    return {op: issues for op, issues in waiting.items() if issues}
