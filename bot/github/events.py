"""Issues, comments and webhook payloads as plain values."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.core.errors import OptriageError, UsageError
from bot.core.text import code
from bot.threads.commands import scaffold_command, triage_command
from bot.threads.thread import Post, Role, Thread
from bot.triage.marker import MARKER_PREFIX, is_reply

DEFAULT_LOGIN = "github-actions[bot]"
MAINTAINER_ASSOCIATIONS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})
ISSUE_ACTIONS = ("opened", "edited", "reopened")
COMMENT_ACTIONS = ("created", "edited", "deleted")


class Comment(NamedTuple):
    id: int
    body: str
    author: str
    by_app: bool = False
    association: str = "NONE"

    @property
    def by_bot(self) -> bool:
        """The marker counts too, since with a person's token the bot's own comments start runs."""
        return self.by_app or self.body.startswith(MARKER_PREFIX)

    @property
    def is_command(self) -> bool:
        return not self.by_bot and (triage_command(self.body) is not None or scaffold_command(self.body) is not None)


class Issue(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    by_app: bool = False
    is_open: bool = True
    is_pull_request: bool = False
    labels: tuple[str, ...] = ()
    comment_count: int = 0
    reactions: int = 0
    updated: str = ""
    url: str = ""  # of its page, which ends in OWNER/REPO/issues/NUMBER

    @property
    def repository(self) -> str:
        return "/".join(self.url.split("/")[-4:-2])


class IssueGoneError(OptriageError):
    """The issue was deleted, or is in another repository now."""

    def __init__(self, message: str, moved_to: Issue | None = None) -> None:
        super().__init__(message)
        self.moved_to = moved_to


class Event(NamedTuple):
    repository: str
    issue: Issue
    comment: Comment | None = None
    action: str = "opened"
    by_app: bool = False

    @property
    def is_revision(self) -> bool:
        """Whether the event may take back what a reply rests on."""
        return self.action in ("edited", "deleted")

    @property
    def reason_to_ignore(self) -> str | None:
        if self.issue.is_pull_request:
            return "This is a pull request."
        if (self.by_app and not self.is_revision) or (self.comment and self.comment.by_bot):
            return "A bot caused this event."
        if self.action not in (COMMENT_ACTIONS if self.comment else ISSUE_ACTIONS):
            return f"The action {code(self.action)} needs no answer."
        return None

    @property
    def scaffold_command(self) -> Comment | None:
        """The comment, if it is a new `/scaffold` from a person on an issue."""
        if self.reason_to_ignore or self.action != "created" or not self.comment:
            return None
        return self.comment if scaffold_command(self.comment.body) is not None else None


def read_event(path: Path) -> Event:
    try:
        return _event(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read the event {code(path)}: {code(error)}.") from error
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it has no {code(error.args[0])}" if isinstance(error, KeyError) else code(error)
        raise UsageError(
            f"{code(path)} is not the payload of an `issues` or `issue_comment` event: {cause}."
        ) from error


def _event(payload: dict[str, Any]) -> Event:
    data = payload["issue"]
    issue = Issue(
        int(data.get("number", 0)),
        str(data.get("title") or ""),
        str(data.get("body") or ""),
        *_person(data.get("user")),
        is_open=data.get("state") != "closed",
        is_pull_request="pull_request" in data,
    )
    comment = None
    if data := payload.get("comment"):
        association = str(data.get("author_association"))
        comment = Comment(int(data.get("id", 0)), str(data.get("body") or ""), *_person(data.get("user")), association)
    action = payload.get("action") or ("created" if comment else "opened")
    repository = str(payload.get("repository", {}).get("full_name", ""))
    return Event(repository, issue, comment, action, _person(payload.get("sender"))[1])


def _person(user: dict[str, Any] | None) -> tuple[str, bool]:
    return (str(user.get("login", "")), user.get("type") == "Bot") if user else ("", False)


def role_of(comment: Comment, issue: Issue, may_write: Callable[[str], bool] | None = None) -> Role:
    """An association is enough for a comment to be read. It is no access level, so a command takes `may_write`.

    So does anyone without one, since GitHub shows an organisation's private members as outsiders.
    """
    if comment.by_bot:
        return "bot"
    if comment.author == issue.author:
        return "reporter"
    is_maintainer = comment.association in MAINTAINER_ASSOCIATIONS
    if may_write and (comment.is_command or not is_maintainer):
        is_maintainer = may_write(comment.author)
    return "maintainer" if is_maintainer else "other"


def thread_of(
    issue: Issue, comments: Sequence[Comment], login: str, may_write: Callable[[str], bool] | None = None
) -> Thread:
    opening = Post(issue.body, "bot" if issue.by_app else "reporter")
    posts = (Post(comment.body, role_of(comment, issue, may_write)) for comment in comments)
    replies = (comment.body for comment in comments if comment.author == login and is_reply(comment.body))
    return Thread(issue.title, (opening, *posts), next(replies, None))
