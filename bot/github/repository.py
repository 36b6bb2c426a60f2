"""One repository's issues, comments and labels. Every method may be called again after a failure."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import count
from typing import TypeVar

from github.GithubObject import GithubObject
from github.Issue import Issue as ApiIssue
from github.IssueComment import IssueComment
from github.NamedUser import NamedUser
from github.Organization import Organization
from github.PaginatedList import PaginatedList

from bot.errors import UsageError
from bot.github.client import PAGE_SIZE, Client, best_effort, tolerating
from bot.github.events import DEFAULT_LOGIN, Comment, Issue
from bot.github.labels import COLOUR, LabelChange
from bot.text import code

PATIENCE = 300

Item = TypeVar("Item", bound=GithubObject)


class Repository:
    def __init__(self, name: str, login: str = DEFAULT_LOGIN, patience: float = PATIENCE) -> None:
        """`login` is the token's own, which an installation token may not ask GitHub for."""
        client = Client(patience)
        self.name = name
        self.login = login
        self.persist = client.persist
        self.api = self.persist(lambda: client.github.get_repo(name))
        self._github = client.github
        self._issues: dict[int, ApiIssue] = {}
        self._writers: dict[str, bool] = {}

    def issue(self, number: int) -> Issue:
        return self._keep(self.persist(lambda: self.api.get_issue(number)))

    def open_issues(self) -> list[Issue]:
        listed = self._pages(self.api.get_issues(state="open", sort="created", direction="asc"))
        return [self._keep(issue) for issue in listed if not _is_pull_request(issue)]

    def search(self, kind: str, word: str) -> list[Issue]:
        """The first page of issues or pull requests that may hold `word`. It is empty if the search fails."""
        hits = self._github.search_issues(f'repo:{self.api.full_name} {kind} "{word}"')
        with best_effort():
            return [self._keep(issue) for issue in hits.get_page(0)]
        return []

    def comments(self, issue: Issue) -> list[Comment]:
        return (
            list(map(_comment, self._pages(self._issues[issue.number].get_comments()))) if issue.comment_count else []
        )

    def comments_since(self, moment: datetime, issue: Issue) -> list[Comment]:
        """Those of the whole repository or, if that listing fails, of the issue."""
        with best_effort():
            return list(map(_comment, self.api.get_issues_comments(since=moment)))
        return list(map(_comment, self._pages(self._issues[issue.number].get_comments(since=moment))))

    def may_write(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = self.persist(lambda: self._permission(login)) in ("admin", "write")
        return self._writers[login]

    def react(self, issue: Issue, comment: Comment, reaction: str) -> None:
        with best_effort():
            self._issues[issue.number].get_comment(comment.id).create_reaction(reaction)

    def put_comment(self, issue: Issue, body: str, is_same: Callable[[str], bool]) -> str:
        """Leave one comment of the bot's for which `is_same` holds, with this text, and return its address."""
        assert is_same(body), "the next run would not find this comment, and would add another"
        target = self._issues[issue.number]

        def put() -> IssueComment:
            ours = [c for c in target.get_comments() if _person(c.user)[0] == self.login and is_same(c.body)]
            if not ours:
                return target.create_comment(body)
            for late in ours[1:]:  # from a request that timed out and was stored all the same
                with tolerating(404):
                    late.delete()
            if ours[0].body.strip() != body.strip():
                ours[0].edit(body)
            return ours[0]

        comment = self.persist(put)
        if comment.user.login != self.login:
            raise UsageError(
                f"The token writes as {code(comment.user.login)}: set `login` to that, or each run adds a comment."
            )
        return comment.html_url

    def label_history(self, issue: Issue) -> list[LabelChange]:
        """Empty where the server keeps none."""
        events = self._issues[issue.number].get_events()

        def history() -> list[LabelChange]:
            with tolerating(404):
                return [
                    LabelChange(event.label.name, event.event == "labeled", _person(event.actor)[0] == self.login)
                    for event in events
                    if event.event in ("labeled", "unlabeled") and event.label
                ]
            return []

        return self.persist(history)

    def add_label(self, issue: Issue, name: str, description: str) -> None:
        def add() -> None:
            with tolerating(422):  # it exists
                self.api.create_label(name, COLOUR, description)
            self._issues[issue.number].add_to_labels(name)

        self.persist(add)

    def remove_label(self, issue: Issue, name: str) -> None:
        def remove() -> None:
            with tolerating(404):
                self._issues[issue.number].remove_from_labels(name)

        self.persist(remove)

    def _permission(self, login: str) -> str:
        # A token without push access, as in a preview of someone else's repository, may not ask.
        with tolerating(401, 403, 404):
            return self.api.get_collaborator_permission(login)
        return "none"

    def _pages(self, listing: PaginatedList[Item]) -> Iterator[Item]:
        for number in count():
            page = self.persist(partial(listing.get_page, number))
            yield from page
            if len(page) < PAGE_SIZE:
                return

    def _keep(self, issue: ApiIssue) -> Issue:
        self._issues[issue.number] = issue
        is_pull_request = _is_pull_request(issue)
        return Issue(
            issue.number,
            issue.title,
            issue.body or "",
            *_person(issue.user),
            is_open=issue.state == "open",
            is_pull_request=is_pull_request,
            labels=tuple(label.name for label in issue.labels),
            comment_count=issue.comments,
            reactions=0 if is_pull_request else issue.reactions["total_count"] - issue.reactions["-1"],
            updated=issue.updated_at.isoformat(),
            url=issue.html_url,
        )


def _is_pull_request(issue: ApiIssue) -> bool:
    # Reading `pull_request` would cost a request for each issue that lacks it.
    return issue.html_url.split("/")[-2] == "pull"


def _comment(comment: IssueComment) -> Comment:
    return Comment(comment.id, comment.body or "", *_person(comment.user), comment.author_association)


def _person(user: NamedUser | Organization | None) -> tuple[str, bool]:
    return (user.login, user.type == "Bot") if user else ("", False)
