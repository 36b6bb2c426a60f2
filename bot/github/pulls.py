"""Branches and pull requests. A branch is created once and never moved, so no one's commits can be lost."""

from collections.abc import Sequence
from hashlib import sha1
from typing import NamedTuple

from github import GithubException, InputGitAuthor, InputGitTreeElement
from github.GitCommit import GitCommit
from github.GitTree import GitTree
from github.PullRequest import PullRequest

from bot.core.errors import UsageError
from bot.core.text import code
from bot.drafting.edits import Change
from bot.github.client import GitHubError, tolerating
from bot.github.repository import Repository

PLAIN_FILE_MODE = "100644"


class Pull(NamedTuple):
    number: int
    url: str
    is_open: bool


class Pulls:
    def __init__(self, repository: Repository) -> None:
        self._api = repository.api
        self._persist = repository.persist
        self._login = repository.login

    def branches(self, prefix: str) -> list[str]:
        refs = self._persist(lambda: list(self._api.get_git_matching_refs(f"heads/{prefix}")))
        return [ref.ref.removeprefix("refs/heads/") for ref in refs]

    def find(self, branch: str) -> Pull | None:
        """The branch's latest pull request, open or not."""
        return self._persist(lambda: self._find(branch, "all"))

    def push(self, branch: str, base: str, changes: Sequence[Change], message: str, sign_off: bool) -> bool:
        """Create the branch if there is none. Tells whether it holds just these changes to the commit `base`."""
        parent = self._persist(lambda: self._api.get_git_commit(base or self._head(self._api.default_branch)))
        tree = self._persist(lambda: self._tree(parent, changes))
        email = f"{self._login}@users.noreply.github.com"
        if sign_off:
            message += f"\n\nSigned-off-by: {self._login} <{email}>"
        author = InputGitAuthor(self._login, email)
        commit = self._persist(lambda: self._api.create_git_commit(message, tree, [parent], author))

        def create() -> bool:
            # 422 stands for a branch that exists and for one that is forbidden. Only looking tells them apart.
            with tolerating(422):
                self._api.create_git_ref(f"refs/heads/{branch}", commit.sha)
                return True
            with tolerating(404):
                return self._api.get_git_commit(self._head(branch)).tree.sha == tree.sha
            raise GitHubError(
                f"GitHub refused to create the branch {code(branch)}. A ruleset or a branch protection rule may "
                "cover that name, or another branch's name may begin with it and a slash."
            )

        return self._persist(create)

    def open(self, branch: str, title: str, body: str) -> Pull | None:
        """A draft where the repository has them. None where Actions may not open pull requests."""

        def create(draft: bool) -> Pull | None:
            if pull := self._find(branch, "open"):
                return pull
            try:
                return _pull(
                    self._api.create_pull(self._api.default_branch, branch, title=title, body=body, draft=draft)
                )
            except GithubException as error:
                if error.status == 403 and "not permitted to create or approve" in str(error):
                    return None
                if error.status == 422 and "already exists" in str(error):
                    return self._find(branch, "open")
                if error.status == 422 and "not supported" in str(error) and draft:
                    return create(draft=False)
                raise

        return self._persist(lambda: create(draft=True))

    def compare_url(self, branch: str) -> str:
        return f"{self._api.html_url}/compare/{self._api.default_branch}...{branch}?quick_pull=1"

    def _head(self, branch: str) -> str:
        return self._api.get_git_ref(f"heads/{branch}").object.sha

    def _find(self, branch: str, state: str) -> Pull | None:
        pulls = self._api.get_pulls(state=state, head=f"{self._api.owner.login}:{branch}", direction="desc")
        return next(map(_pull, pulls), None)

    def _tree(self, parent: GitCommit, changes: Sequence[Change]) -> GitTree:
        base = self._api.get_git_tree(parent.tree.sha, recursive=True)
        committed = {entry.path: entry for entry in base.tree}
        entries = []
        for change in changes:
            committed_id, mode = None, PLAIN_FILE_MODE
            if old := committed.get(change.path):
                committed_id, mode = old.sha, old.mode
            if committed_id != _blob_id(change.before):
                raise UsageError(
                    f"{code(change.path)} in the checkout is not the file of commit {code(parent.sha[:7])}. "
                    "Scaffolding needs an unchanged checkout of the default branch."
                )
            entries.append(InputGitTreeElement(change.path, mode, "blob", content=change.after.decode()))
        return self._api.create_git_tree(entries, base)


def _blob_id(data: bytes | None) -> str | None:
    """The name that git gives a file with this content. None stands for a file that does not exist."""
    if data is None:
        return None
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _pull(pull: PullRequest) -> Pull:
    return Pull(number=pull.number, url=pull.html_url, is_open=pull.state == "open")
