"""The limit on commands from people without write permission. It is counted from the comments themselves."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from bot.github.events import Comment, Issue

if TYPE_CHECKING:
    from bot.github.repository import Repository

COMMANDS_PER_HOUR = 10


def past_limit(repository: Repository, issue: Issue, command: Comment) -> str | None:
    """The refusal, if that comment is one command too many."""
    if repository.may_write(command.author):
        return None
    recent = repository.comments_since(datetime.now(UTC) - timedelta(hours=1), issue)
    own = [comment for comment in recent if comment.author == command.author]
    earlier = [comment for comment in own if comment.id < command.id and comment.is_command]
    if len(earlier) < COMMANDS_PER_HOUR:
        return None
    return f"Without write permission, a person may give {COMMANDS_PER_HOUR} commands an hour."
