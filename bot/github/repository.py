"""One repository's issues, comments and labels. Every method may be called again after a failure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, partial
from http import HTTPStatus
from itertools import count
from typing import TypeVar

from github.GithubObject import GithubObject
from github.Issue import Issue as ApiIssue
from github.IssueComment import IssueComment
from github.NamedUser import NamedUser
from github.Organization import Organization
from github.PaginatedList import PaginatedList

from bot.core.errors import UsageError
from bot.core.text import code
from bot.github.client import PAGE_SIZE, Client, GitHubError, best_effort, tolerating
from bot.github.events import DEFAULT_LOGIN, NOBODY, Account, Comment, Issue, IssueGoneError, thread_of
from bot.github.labels import COLOUR, LabelChange
from bot.threads.thread import Thread

PATIENCE = 300  # seconds that a run may spend waiting to retry
LISTING_PASSES = 3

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
        self._issues: dict[str, ApiIssue] = {}  # by address: a number is unique only within one repository
        self._writers: dict[str, bool] = {}
        self._may_ask_permissions = True

    def issue(self, number: int) -> Issue:
        """The issue as it is now. One that was deleted or transferred is an IssueGoneError."""
        try:
            issue = self._keep(self.persist(lambda: self.api.get_issue(number)))
        except GitHubError as error:
            if error.status == HTTPStatus.GONE:
                raise IssueGoneError("The issue was deleted.") from error
            if error.status == HTTPStatus.NOT_FOUND:  # also the answer after a transfer to a private repository
                raise IssueGoneError(str(error)) from error
            raise
        if not self._holds(issue):
            raise IssueGoneError(f"The issue was transferred to {code(issue.url)}.", moved_to=issue)
        return issue

    def open_issues(self) -> list[Issue]:
        """Oldest first.

        Where a server pages by position, an issue that closes during the listing pulls another onto a page that was
        read already. The listing then falls short of the repository's own count, and is made again.
        """
        listed: dict[int, ApiIssue] = {}
        for _ in range(LISTING_PASSES):
            known = len(listed)
            # Newest first, so that an issue that opens meanwhile cannot make up the count.
            for issue in self._items(self.api.get_issues(state="open", sort="created", direction="desc")):
                listed[issue.number] = issue
            is_complete = len(listed) < PAGE_SIZE or len(listed) >= self.api.open_issues_count
            if is_complete or len(listed) == known:
                break
        return sorted(self._keep(issue) for issue in listed.values() if not _is_pull_request(issue))

    def search_issues(self, word: str) -> list[Issue]:
        """Open issues that may hold `word`."""
        return [hit for hit in self._search("is:issue", word) if not hit.is_pull_request]

    def search_pull_requests(self, word: str) -> list[Issue]:
        """Open pull requests whose title may hold `word`. Without `pull-requests: read`, GitHub finds issues."""
        return [hit for hit in self._search("is:pr in:title", word) if hit.is_pull_request]

    def comments(self, issue: Issue) -> list[Comment]:
        if not issue.comment_count:
            return []
        with self._noticing_loss_of(issue):
            return list(map(_comment, self._items(self._issues[issue.url].get_comments())))

    def thread(self, issue: Issue) -> Thread:
        return thread_of(issue, self.comments(issue), self.login, self.may_write)

    def comments_since(self, moment: datetime, issue: Issue) -> list[Comment]:
        """Those of the whole repository or, if that listing fails, of the issue."""
        with best_effort():
            return list(map(_comment, self.api.get_issues_comments(since=moment)))
        return list(map(_comment, self._items(self._issues[issue.url].get_comments(since=moment))))

    @cached_property
    def latest_own_comments(self) -> list[tuple[int, str]]:
        """The bot's, on the first page of the repository's newest, each with its issue's number."""
        with best_effort():
            page = self.api.get_issues_comments(sort="updated", direction="desc").get_page(0)
            own = (comment for comment in page if _account(comment.user).login == self.login)
            return [(int(comment.issue_url.rpartition("/")[2]), comment.body or "") for comment in own]
        return []

    def may_write(self, login: str) -> bool:
        if login and login not in self._writers and self._may_ask_permissions:
            self._writers[login] = self.persist(lambda: self._permission(login)) in ("admin", "write")
        return self._writers.get(login, False)

    def react(self, issue: Issue, comment: Comment, reaction: str) -> None:
        with best_effort():
            self._issues[issue.url].get_comment(comment.id).create_reaction(reaction)

    def put_comment(self, issue: Issue, body: str, is_same: Callable[[str], bool]) -> str:
        """Leave one comment of the bot's for which `is_same` holds, with this text, and return its address."""
        assert is_same(body), "the next run would not find this comment, and would add another"
        target = self._issues[issue.url]

        def find() -> list[IssueComment]:
            own = (comment for comment in target.get_comments() if _account(comment.user).login == self.login)
            return [comment for comment in own if is_same(comment.body)]

        def put() -> IssueComment:
            ours = find()
            if not ours:
                created = target.create_comment(body)
                ours = find() or [created]
            for late in ours[1:]:  # from a run at the same time, or a request that timed out and was stored
                with tolerating(404):
                    late.delete()
            if ours[0].body.strip() != body.strip():
                ours[0].edit(body)
            return ours[0]

        with self._noticing_loss_of(issue):
            comment = self.persist(put)
        if comment.user.login != self.login:
            raise UsageError(
                f"The token writes as {code(comment.user.login)}: set `login` to that, or each run adds a comment."
            )
        return comment.html_url

    def label_history(self, issue: Issue) -> list[LabelChange]:
        """Empty where the server keeps none."""
        events = self._issues[issue.url].get_events()

        def history() -> list[LabelChange]:
            with tolerating(404):
                return [
                    LabelChange(
                        name=event.label.name,
                        added=event.event == "labeled",
                        by_bot=_account(event.actor).login == self.login,
                    )
                    for event in events
                    if event.event in ("labeled", "unlabeled") and event.label
                ]
            return []

        return self.persist(history)

    def add_label(self, issue: Issue, name: str, description: str) -> None:
        def add() -> None:
            with tolerating(422):  # it exists
                self.api.create_label(name, COLOUR, description)
            self._issues[issue.url].add_to_labels(name)

        self.persist(add)

    def remove_label(self, issue: Issue, name: str) -> None:
        def remove() -> None:
            with tolerating(404):
                self._issues[issue.url].remove_from_labels(name)

        self.persist(remove)

    def _permission(self, login: str) -> str:
        with tolerating(401, 403):
            with tolerating(404):
                return self.api.get_collaborator_permission(login)
            return "none"
        # A token without push access, as in a preview of someone else's repository, may ask about no one.
        self._may_ask_permissions = False
        return "none"

    def _search(self, kind: str, word: str) -> list[Issue]:
        """The first page of hits. It is empty if the search fails."""
        listing = self._github.search_issues(f'repo:{self.api.full_name} {kind} is:open "{word}"')
        with best_effort():
            hits = [self._keep(issue) for issue in listing.get_page(0)]
            return [hit for hit in hits if hit.is_open and self._holds(hit)]  # the index lags behind
        return []

    def _holds(self, issue: Issue) -> bool:
        return issue.url.casefold().startswith(f"{self.api.html_url}/".casefold())

    @contextmanager
    def _noticing_loss_of(self, issue: Issue) -> Iterator[None]:
        """Raise IssueGoneError in place of a refusal, if the issue was deleted or transferred since it was read."""
        try:
            yield
        except GitHubError as error:
            if error.status == HTTPStatus.GONE:
                raise IssueGoneError("The issue was deleted.") from error
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.TEMPORARY_REDIRECT):
                self.issue(issue.number)
            raise

    def _items(self, listing: PaginatedList[Item]) -> Iterator[Item]:
        """Each page is retried by itself. Indexing follows `Link`: large listings refuse a page's number."""

        def item_at(index: int) -> Item:
            return listing[index]

        for index in count():
            try:
                yield self.persist(partial(item_at, index))
            except IndexError:
                return

    def _keep(self, issue: ApiIssue) -> Issue:
        """The issue as a plain value. PyGithub's object is kept for later requests about it."""
        self._issues[issue.html_url] = issue
        is_pull_request = _is_pull_request(issue)
        author = _account(issue.user)
        reactions = 0
        if not is_pull_request:
            reactions = issue.reactions["total_count"] - issue.reactions["-1"]  # a thumbs-down is no demand
        return Issue(
            number=issue.number,
            title=issue.title,
            body=issue.body or "",
            author=author.login,
            by_app=author.is_app,
            is_open=issue.state == "open",
            is_pull_request=is_pull_request,
            labels=tuple(label.name for label in issue.labels),
            comment_count=issue.comments,
            reactions=reactions,
            updated=issue.updated_at.isoformat(),
            url=issue.html_url,
        )


def _is_pull_request(issue: ApiIssue) -> bool:
    # Reading `pull_request` would cost a request for each issue that lacks it.
    return issue.html_url.split("/")[-2] == "pull"


def _comment(comment: IssueComment) -> Comment:
    author = _account(comment.user)
    return Comment(
        id=comment.id,
        body=comment.body or "",
        author=author.login,
        by_app=author.is_app,
        association=comment.author_association,
    )


def _account(user: NamedUser | Organization | None) -> Account:
    if user is None:
        return NOBODY
    return Account(login=user.login, is_app=user.type == "Bot")
