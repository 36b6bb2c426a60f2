"""An issue and its comments, apart from how GitHub delivers them."""

import re
from typing import Literal, NamedTuple

Role = Literal["reporter", "maintainer", "other", "bot"]


class Post(NamedTuple):
    body: str
    role: Role = "reporter"


class Thread(NamedTuple):
    title: str
    posts: tuple[Post, ...]  # the body, then its comments, oldest first
    previous_reply: str | None = None  # the body of the bot's one comment

    @property
    def heard(self) -> list[Post]:
        """The posts that the reply rests on. A passer-by's "same here" is often about another model."""
        return [post for post in self.posts if post.role in ("reporter", "maintainer")]


def visible(markdown: str) -> str:
    """The text without HTML comments, in which issue templates keep their examples."""
    before, closer, rest = markdown.replace("\r\n", "\n").removeprefix("\ufeff").rpartition("-->")
    closed = re.sub(r"(?s)<!(?=--).*?-->", "", before + closer)
    return closed + re.split(r"(?m)^<!--", rest, maxsplit=1)[0]  # an unclosed one hides the rest
