"""Issues that move, comments that are taken back, and answers of GitHub's that are not what they seem."""

import json

import pytest
import yaml

from bot.cli import main
from bot.triage.marker import marker
from tests.github.cases import MODEL, log_of, triage
from tests.rig.hub import Repo
from tests.support import ROOT

WORKFLOW = yaml.safe_load((ROOT / "examples/workflows/triage.yml").read_text())
JOBS = yaml.safe_load((ROOT / ".github/workflows/optriage.yml").read_text())["jobs"]


@pytest.fixture
def elsewhere(repo):
    return Repo(repo.front, repo.folder)


def once_at(front, ending, happening):
    """Let something happen just before the bot's first request whose method and path end like this."""

    def fault(request, forward):
        if f"{request.path} {request.method}".endswith(ending):
            front.fault = None
            happening()
        return forward()

    front.fault = fault


def test_a_transferred_issue_is_never_taken_for_the_one_with_its_new_number(repo, elsewhere, capsys):
    namesake, _ = repo.open_issue("Someone else's", log_of("Erfc"))
    number, event = repo.open_issue("Help", log_of("Erfc"))
    assert repo.transfer(number, elsewhere) == namesake

    assert triage(event) == 0
    assert not repo.front.writes and "transferred" in capsys.readouterr().err

    assert main(["triage", f"{repo.name}#{number}", "--converter", "tf2onnx"]) == 0
    assert (len(elsewhere.comments(namesake)), elsewhere.labels(namesake)) == (1, {"unsupported-op"})
    assert not repo.comments(namesake) and not repo.labels(namesake)


@pytest.mark.parametrize("moment", ["/issues/1 GET", "/comments GET", "/comments POST"])
@pytest.mark.parametrize("fate", ["deleted", "transferred"])
def test_an_issue_that_goes_away_during_the_run_does_not_fail_it(repo, elsewhere, moment, fate, capsys):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    fates = {"deleted": lambda: repo.delete_issue(number), "transferred": lambda: repo.transfer(number, elsewhere)}
    once_at(repo.front, moment, fates[fate])
    assert triage(event) == 0
    assert fate in capsys.readouterr().err
    assert not any(elsewhere.name in request.path for request in repo.front.writes)


@pytest.mark.parametrize(
    ("body", "by", "state"),
    [
        ("Removed, it was private.", "guest", "open"),
        ("Removed, it was private.", "app", "closed"),
        (None, "guest", "open"),
        (None, "boss", "closed"),
    ],
)
def test_the_reply_follows_when_the_comment_with_the_model_is_edited_or_deleted(repo, body, by, state):
    number, _ = repo.open_issue("Conversion fails", "It fails.")
    triage(repo.comment(number, f"/triage\n\n{repo.attach('model.zip', MODEL)}"))
    assert "Erfc" in repo.comments(number)[0]
    repo.call("PATCH", f"/issues/{number}", {"state": state})

    event = repo.revise_comment(number, body, by)

    assert json.loads(event.read_text())["action"] in WORKFLOW[True]["issue_comment"]["types"]  # YAML's `on` is True
    assert triage(event) == 0
    [reply] = repo.comments(number)
    assert "Erfc" not in reply and "Transpose" not in reply and not repo.labels(number)


def test_a_deletion_starts_no_reply(repo, capsys):
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    repo.comment(number, f"/triage\n\n{log_of('Cross')}")
    event = repo.revise_comment(number, None)
    assert triage(event) == 0 and not repo.front.writes
    assert triage(event, "--dry-run", "--offline") == 0 and "Cross" not in capsys.readouterr().out


def test_a_comment_that_is_deleted_during_the_run_is_not_quoted(repo):
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    event = repo.comment(number, log_of("Cross"))

    def delete_once_read(request, forward):
        response = forward()
        if request.path.endswith("/comments"):
            repo.front.fault = None
            repo.revise_comment(number, None)
        return response

    repo.front.fault = delete_once_read
    triage(event)
    [reply] = repo.comments(number)
    assert "Erfc" in reply and "Cross" not in reply


def test_two_runs_that_both_find_no_reply_leave_one(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    once_at(repo.front, "/comments POST", lambda: repo.comment(number, f"{marker([])}\n\nThe other's.", by="bot"))
    triage(event)
    [reply] = repo.comments(number)
    assert "Erfc" in reply


def test_a_private_member_of_the_organisation_is_heard(repo):
    repo.call("PUT", "/collaborators/other", {"permission": "push"})
    repo.front.private_members.add("other")
    number, _ = repo.open_issue("Conversion fails", "It fails.")
    triage(repo.comment(number, log_of("Erfc"), by="other"))
    assert repo.labels(number) == {"unsupported-op"}
    assert "author_association" not in json.dumps(JOBS)


def test_a_search_for_pull_requests_that_finds_issues_links_none(repo):
    repo.front.reads_pull_requests = False
    number, event = repo.open_issue("Erfc is missing", log_of("Erfc"))
    later, _ = repo.open_issue("Erfc is misspelt in the docs", "Text")
    triage(event)
    [reply] = repo.comments(number)
    assert f"#{number}" not in reply and f"#{later}" not in reply
    assert JOBS["triage"]["permissions"]["pull-requests"] == "read"


def test_stale_search_hits_are_not_linked_and_hide_no_other(repo, elsewhere):
    deleted, closed, kept, foreign = (repo.open_issue("Earlier", log_of("Erfc"))[0] for _ in range(4))
    repo.comment(deleted, "Any news?")
    number, event = repo.open_issue("Help", log_of("Erfc"))

    def stale(request, forward):
        response = forward()
        if request.path == "/search/issues" and "is:issue" in request.query["q"][0]:
            hits = {hit["number"]: hit for hit in response.body["items"]}
            repo.delete_issue(deleted)
            hits[closed]["state"] = "closed"
            hits[foreign]["html_url"] = hits[foreign]["html_url"].replace(repo.name, elsewhere.name)
        return response

    repo.front.fault = stale
    triage(event)
    [reply] = repo.comments(number)
    assert [f"#{n}" in reply for n in (deleted, closed, kept, foreign)] == [False, False, True, False]
