"""Listings that are large, or that change while they are read."""

import json

import pytest

from bot.cli import main
from tests.github.cases import log_of


@pytest.fixture
def numbers(repo, capsys, monkeypatch, tmp_path):
    """Runs `backlog`, with pages of three issues."""
    monkeypatch.setenv("OPTRIAGE_CACHE", str(tmp_path / "cache"))
    for module in ("client", "repository"):
        monkeypatch.setattr(f"bot.github.{module}.PAGE_SIZE", 3)
    for _ in range(10):
        repo.open_issue("A problem", "Text")

    def run():
        assert main(["backlog", repo.name, "--converter", "tf2onnx", "--format", "json"]) == 0
        return {issue["number"]: issue["statuses"] for issue in json.loads(capsys.readouterr().out)["issues"]}

    return run


def test_a_listing_that_wants_cursors_is_read_whole(repo, numbers):
    repo.front.last_numbered_page = 2
    assert list(numbers()) == list(range(1, 11))


@pytest.mark.parametrize("last_numbered_page", [None, 100])
def test_an_issue_that_closes_during_the_listing_hides_no_other(repo, numbers, last_numbered_page):
    repo.front.last_numbered_page = last_numbered_page
    closed = []

    def close_one_that_was_listed(request, forward):
        response = forward()
        if request.path.endswith("/issues") and not closed:
            closed.append(response.body[0]["number"])
            repo.call("PATCH", f"/issues/{closed[0]}", {"state": "closed"})
        return response

    repo.front.fault = close_one_that_was_listed
    assert {*numbers(), *closed} == set(range(1, 11))


def test_an_issue_that_is_deleted_after_the_listing_is_left_out(repo, numbers):
    repo.comment(4, "Any news?")

    def delete(request, forward):
        if request.path.endswith("/4/comments"):
            repo.delete_issue(4)
        return forward()

    repo.front.fault = delete
    assert list(numbers()) == [1, 2, 3, 5, 6, 7, 8, 9, 10]


def test_a_private_members_log_counts(repo, numbers):
    repo.call("PUT", "/collaborators/other", {"permission": "push"})
    repo.front.private_members.add("other")
    repo.comment(2, log_of("Erfc"), by="other")
    assert numbers()[2] == {"Erfc": "missing"}
