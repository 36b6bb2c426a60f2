"""Whole runs against the emulator, with the linked files on a host of their own."""

import json

import pytest

from bot.cli import main
from tests.downloads.hosts import down, failing_one_in, serve_signed
from tests.github.cases import MODEL, log_of, triage
from tests.triage.support import onnx_model, serving


@pytest.fixture
def host(repo, monkeypatch):
    with serving() as server:
        monkeypatch.setenv("GITHUB_SERVER_URL", server.url)  # the one address that may be private
        yield server


def test_a_host_that_signs_each_range_and_fails_one_request_in_five_gets_one_right_comment(repo, host):
    model = onnx_model("Mystery", weights=[40_000] * 150)
    link = serve_signed(host, "net.onnx", model, signs_whole_file_too=True, wrap=failing_one_in(5))
    number, event = repo.open_issue("Import fails", f"The model is at {link}")
    assert main(["triage", "--converter", "tvm", "--event", str(event)]) == 0
    [reply] = repo.comments(number)
    assert "**1 blocker in `net.onnx`**" in reply
    assert "| `Mystery` | `node150` |" in reply
    assert "did not read" not in reply
    assert repo.labels(number) == {"custom-op"}
    assert 5 < len(host.requests) <= 100


def test_an_outage_changes_neither_the_reply_nor_its_labels_until_the_link_is_edited_out(repo, host):
    host.routes["/model.zip"] = MODEL
    number, event = repo.open_issue("Conversion fails", f"{host.url}/model.zip")
    triage(event)
    before = repo.comments(number), repo.labels(number)
    assert before[1] == {"unsupported-op", "op-constraint"}

    host.routes = {"/model.zip": down, "/other.zip": down}
    triage(repo.comment(number, "Any news?"))
    assert (repo.comments(number), repo.labels(number)) == before

    triage(repo.edit_issue(number, f"{host.url}/other.zip"))
    [reply] = repo.comments(number)
    assert "Erfc" not in reply
    assert repo.labels(number) == {"needs-model"}


def test_an_issue_whose_model_is_unread_is_not_closable(repo, host, capsys):
    log = log_of("OnesLike", version="1.15.1")
    closable, _ = repo.open_issue("Fails", log)
    repo.open_issue("Fails too", f"{log}\n{host.url}/gone.zip")
    assert main(["backlog", repo.name, "--converter", "tf2onnx", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["closable"] == [closable]
