import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli import main
from bot.core.errors import UsageError
from bot.github.events import read_event
from bot.github.limit import COMMANDS_PER_HOUR
from bot.triage.marker import marker
from tests.github.cases import MODEL, log_of, triage
from tests.rig.front import refusal
from tests.support import ROOT


def test_open_edit_follow_up_and_command_leave_one_comment_in_a_long_thread(repo):
    number, opened = repo.open_issue("Conversion fails", "It fails.")
    forged = f"{marker(['Lgamma'])}\n\nNot the bot's."
    repo.comment(number, forged, by="other")
    for place in range(250):
        repo.call("POST", f"/issues/{number}/comments", {"body": f"Same here ({place})"}, by="other")

    assert triage(repo.edit_issue(number, log_of("Cross"))) == triage(opened) == 0  # the first payload is stale now
    [reply] = repo.comments(number)
    assert "`Cross`" in reply
    triage(repo.comment(number, f"[model.zip]({repo.attach('model.zip', MODEL)})"))
    [reply] = repo.comments(number)
    assert "`Erfc`" in reply and "opset 15" in reply
    triage(repo.comment(number, "/triage --opset 13", by="boss"))
    [reply] = repo.comments(number)
    assert "opset 13" in reply

    assert repo.comments(number, by="other")[0] == forged
    assert [content for _, content in repo.front.reactions] == ["eyes"]
    assert {download.token for download in repo.front.downloads} == {None}


def test_an_event_delivered_again_writes_nothing(repo):
    _, event = repo.open_issue("Erfc", log_of("Erfc"))
    triage(event)
    assert repo.front.writes
    repo.front.traffic.clear()
    triage(event)
    assert not repo.front.writes


@pytest.mark.parametrize("body", [None, "How do I install this on Windows?"])
def test_nothing_to_say_writes_nothing(repo, body):
    assert triage(repo.open_issue("A question", body)[1]) == 0
    assert not repo.front.writes


def test_a_reply_that_no_longer_applies_is_withdrawn(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    triage(event)
    triage(repo.edit_issue(number, "Never mind, wrong repository."))
    [reply] = repo.comments(number)
    assert "Erfc" not in reply and not repo.labels(number)


def test_a_second_comment_of_the_bot_is_removed(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    for _ in range(2):
        repo.comment(number, f"{marker([])}\n\nOld.", by="bot")
    triage(event)
    [reply] = repo.comments(number)
    assert "`Erfc`" in reply


def test_bots_pull_requests_passers_by_and_closed_issues_are_ignored(repo):
    number, opened = repo.open_issue("Help", log_of("Erfc"))
    issue = repo.call("GET", f"/issues/{number}")
    events = [
        repo.comment(number, "/triage", by="app"),
        repo.comment(number, f"{marker([])}\n\n/triage", by="boss"),
        repo.comment(number, "/triage", by="other"),
        repo.comment(number, log_of("Cross"), by="other"),
        repo.event("issue_comment", "created", issue["user"], issue=issue | {"pull_request": {}}),
        repo.event("issues", "labeled", issue["user"], issue=issue),
    ]
    assert [triage(event) for event in events] == [0] * len(events)
    repo.call("PATCH", f"/issues/{number}", {"state": "closed"})
    assert triage(opened) == 0
    assert not repo.front.writes
    triage(repo.comment(number, "/triage"))
    assert len(repo.comments(number)) == 1


@pytest.mark.parametrize(("permission", "replies"), [("triage", 0), ("push", 1)])
def test_a_collaborator_needs_write_permission_to_command(repo, permission, replies):
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    repo.call("PUT", "/collaborators/other", {"permission": permission})
    triage(repo.comment(number, "/triage", by="other"))
    assert len(repo.comments(number)) == replies


@pytest.mark.parametrize(("person", "reaction"), [("guest", "confused"), ("boss", "eyes")])
def test_commands_are_limited_across_issues_for_people_who_may_not_write(repo, person, reaction):
    elsewhere, _ = repo.open_issue("Another", "Text")
    for _ in range(COMMANDS_PER_HOUR - 1):
        repo.comment(elsewhere, "/scaffold Erfc", by=person)
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    last_allowed, one_more = (repo.comment(number, "/triage", by=person) for _ in range(2))
    triage(one_more)
    assert len(repo.comments(number)) == (person == "boss")
    triage(last_allowed)
    assert [content for _, content in sorted(repo.front.reactions)] == ["eyes", reaction]


def test_the_limit_holds_within_an_issue_when_the_wider_listing_fails(repo):
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    *_, one_more = (repo.comment(number, "/triage") for _ in range(COMMANDS_PER_HOUR + 1))
    repo.front.fault = lambda request, forward: None if request.path.endswith("/issues/comments") else forward()
    assert (triage(one_more), repo.comments(number)) == (0, [])


def test_labels_are_created_and_follow_the_verdict(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    repo.call("POST", f"/issues/{number}/labels", {"labels": ["bug", "custom-op"]})
    triage(event)
    assert repo.labels(number) == {"bug", "custom-op", "unsupported-op"}
    assert repo.call("GET", "/labels/unsupported-op")["description"]
    triage(repo.edit_issue(number, log_of("ReverseV2", version="1.5.1")))
    assert repo.labels(number) == {"bug", "custom-op", "already-supported"}  # a person's `custom-op` stays
    triage(repo.edit_issue(number, log_of("Erfc")))
    assert repo.labels(number) == {"bug", "custom-op", "unsupported-op"}


def test_a_label_that_a_person_removed_stays_off(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    triage(event)
    repo.call("DELETE", f"/issues/{number}/labels/unsupported-op")
    triage(repo.comment(number, "/triage"))
    assert not repo.labels(number)


@pytest.mark.parametrize(("name", "labels"), [("new op", {"new op"}), ("", set())])
def test_a_label_is_renamed_or_dropped(repo, name, labels):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    triage(event, "--label", f"unsupported-op={name}")
    assert repo.labels(number) == labels


def test_earlier_issues_and_pull_requests_for_the_op_are_linked(repo):
    same, _ = repo.open_issue("Export fails", log_of("Erfc"))
    unrelated, _ = repo.open_issue("Typo in the docs", "My variable myErfcValue is fine.")
    repo.commit({"a.py": ""}, branch="erfc")
    pull = repo.call("POST", "/pulls", {"title": "Add Erfc", "head": "erfc", "base": "main"})["number"]
    number, event = repo.open_issue("Help", log_of("Erfc"))
    triage(event)
    [reply] = repo.comments(number)
    assert [f"#{n}" in reply for n in (same, pull, unrelated, number)] == [True, True, False, False]


def test_issues_that_hold_only_a_model_are_linked_by_what_the_scan_found(repo):
    earlier, event = repo.open_issue("It fails", repo.attach("model.zip", MODEL))
    triage(event)
    number, event = repo.open_issue("Mine too", repo.attach("mine.zip", MODEL))
    triage(event)
    [reply] = repo.comments(number)
    assert f"Also about `Erfc`: #{earlier} " in reply
    assert f"Also about `Transpose`: #{earlier} " in reply


@pytest.mark.parametrize("ending", ["/events", "/search/issues", "/permission", "/reactions", "/issues/1/comments"])
def test_a_404_from_an_optional_endpoint_costs_neither_comment_nor_label(repo, ending):
    repo.comment(repo.open_issue("Earlier", log_of("Erfc"))[0], "Any news?")
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    repo.front.fault = lambda request, forward: (
        refusal(404, "Not Found") if request.path.endswith(ending) else forward()
    )
    assert triage(repo.comment(number, "/triage")) == 0
    assert any(request.path.endswith(ending) for request in repo.front.traffic)
    assert len(repo.comments(number)) == 1 and repo.labels(number) == {"unsupported-op"}


def test_a_preview_needs_no_token_and_writes_nothing(repo, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_TOKEN")
    number, _ = repo.open_issue("Help", log_of("Erfc"))
    for issue in (f"{repo.name}#{number}", f"{repo.front.url}/{repo.name}/issues/{number}#issuecomment-1"):
        assert main(["triage", issue, "--converter", "tf2onnx", "--dry-run"]) == 0
        assert "/scaffold Erfc" in capsys.readouterr().out
    assert not repo.front.writes


def test_refusals_name_their_cause(repo, monkeypatch, capsys):
    _, event = repo.open_issue("Help", log_of("Erfc"))

    def error(*options):
        assert triage(event, *options) == 2
        return capsys.readouterr().err

    assert "writes as `github-actions[bot]`" in error("--login", "someone")
    assert "`LABEL=NAME`" in error("--label", "bug")
    assert "no slash" in error("--label", "custom-op=kind/custom")
    assert "names no file" in error("--attachment", "https://github.com/a=b")
    assert "--dry-run" in error("--offline")
    repo.front.scopes.clear()
    assert "`issues: write`" in error()
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    assert "wrong or expired" in error()
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "Set GITHUB_TOKEN" in error()


def test_the_example_runs_offline_without_pygithub():
    link = "https://github.com/user-attachments/files/1/model.zip"
    options = ["--event", "examples/issue.json", "--attachment", f"{link}=examples/model.zip", "--dry-run", "--offline"]
    command = [sys.executable, "-X", "importtime", "-m", "bot", "triage", *options, "--format", "json"]
    run = subprocess.run(command, cwd=ROOT, env=os.environ, capture_output=True, text=True, check=True)
    answer = json.loads(run.stdout)
    assert answer["read"] == {"ops": [], "version": None, "opset": None, "links": [link]}
    assert sorted(answer["labels"]) == ["op-constraint", "unsupported-op"]
    assert "/scaffold Erfc" in answer["reply"] and "`Transpose`" in answer["reply"]
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "jinja2" in imported and "github" not in imported


KEYS = st.sampled_from(["issue", "comment", "repository", "sender", "user", "number", "id", "body", "title", "action"])
PAYLOADS = st.recursive(
    st.none() | st.integers() | st.floats() | st.text("1a", max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(PAYLOADS, PAYLOADS)
def test_any_json_is_an_event_or_a_usage_error(tmp_path_factory, issue, comment):
    path = tmp_path_factory.getbasetemp() / "payload.json"
    path.write_text(json.dumps({"issue": issue, "comment": comment}), encoding="utf-8-sig")
    try:
        event = read_event(path)
    except UsageError as error:
        assert "payload.json" in str(error)
    else:
        assert isinstance(issue, dict) and isinstance(event.issue.body, str)
