"""Issues, comments and webhook payloads as plain values."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.core.errors import OptriageError, UsageError
from bot.core.text import code
from bot.threads.commands import reproduce_command, scaffold_command, triage_command
from bot.threads.thread import Post, Role, Thread
from bot.triage.marker import MARKER_PREFIX, is_reply

DEFAULT_LOGIN = "github-actions[bot]"
MAINTAINER_ASSOCIATIONS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})
ISSUE_ACTIONS = ("opened", "edited", "reopened")
COMMENT_ACTIONS = ("created", "edited", "deleted")


class Account(NamedTuple):
    login: str
    is_app: bool


NOBODY = Account(login="", is_app=False)  # GitHub gives no user for a deleted account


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
        parsers = (triage_command, reproduce_command, scaffold_command)
        return not self.by_bot and any(parse(self.body) is not None for parse in parsers)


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
        heard_actions = COMMENT_ACTIONS if self.comment else ISSUE_ACTIONS
        if self.action not in heard_actions:
            return f"The action {code(self.action)} needs no answer."
        return None

    @property
    def scaffold_command(self) -> Comment | None:
        """The comment, if it is a new `/scaffold` from a person on an issue."""
        return self._new_comment_with(scaffold_command)

    @property
    def reproduce_command(self) -> Comment | None:
        """Likewise for `/reproduce`."""
        return self._new_comment_with(reproduce_command)

    def _new_comment_with(self, parse: Callable[[str], object | None]) -> Comment | None:
        if self.reason_to_ignore or self.action != "created" or not self.comment:
            return None
        if parse(self.comment.body) is None:
            return None
        return self.comment


def read_event(path: Path) -> Event:
    try:
        return _event(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read the event {code(path)}: {code(error)}.") from error
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = code(error)
        if isinstance(error, KeyError):
            cause = f"it has no {code(error.args[0])}"
        raise UsageError(
            f"{code(path)} is not the payload of an `issues` or `issue_comment` event: {cause}."
        ) from error


def _event(payload: dict[str, Any]) -> Event:
    issue = _issue(payload["issue"])
    comment = None
    usual_action = "opened"  # a payload that was typed to try the bot may name none
    if payload.get("comment"):
        comment = _comment(payload["comment"])
        usual_action = "created"
    return Event(
        repository=str(payload.get("repository", {}).get("full_name", "")),
        issue=issue,
        comment=comment,
        action=payload.get("action") or usual_action,
        by_app=_account(payload.get("sender")).is_app,
    )


def _issue(data: dict[str, Any]) -> Issue:
    author = _account(data.get("user"))
    return Issue(
        number=int(data.get("number", 0)),
        title=str(data.get("title") or ""),
        body=str(data.get("body") or ""),
        author=author.login,
        by_app=author.is_app,
        is_open=data.get("state") != "closed",
        is_pull_request="pull_request" in data,
    )


def _comment(data: dict[str, Any]) -> Comment:
    author = _account(data.get("user"))
    return Comment(
        id=int(data.get("id", 0)),
        body=str(data.get("body") or ""),
        author=author.login,
        by_app=author.is_app,
        association=str(data.get("author_association")),
    )


def _account(user: dict[str, Any] | None) -> Account:
    if not user:
        return NOBODY
    return Account(login=str(user.get("login", "")), is_app=user.get("type") == "Bot")


def role_of(comment: Comment, issue: Issue, may_write: Callable[[str], bool] | None = None) -> Role:
    """Whose word a comment is.

    GitHub's `author_association` is enough for a comment to be read. It is no access level, though, so the author of
    a command is looked up with `may_write`. So is an apparent outsider, since GitHub hides an organisation's
    private members.
    """
    if comment.by_bot:
        return "bot"
    if comment.author == issue.author:
        return "reporter"
    is_maintainer = comment.association in MAINTAINER_ASSOCIATIONS
    if may_write and (comment.is_command or not is_maintainer):
        is_maintainer = may_write(comment.author)
    if is_maintainer:
        return "maintainer"
    return "other"


def thread_of(
    issue: Issue, comments: Sequence[Comment], login: str, may_write: Callable[[str], bool] | None = None
) -> Thread:
    opener: Role = "bot" if issue.by_app else "reporter"
    opening = Post(issue.body, opener)
    posts = (Post(comment.body, role_of(comment, issue, may_write)) for comment in comments)
    replies = (comment.body for comment in comments if comment.author == login and is_reply(comment.body))
    return Thread(title=issue.title, posts=(opening, *posts), previous_reply=next(replies, None))
