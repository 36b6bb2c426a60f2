"""A link's findings stand while its host is down, and go when the link does."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.triage.marker import missing_ops
from bot.triage.records import unpack
from bot.triage.results import Skipped
from tests.downloads.hosts import down
from tests.triage.support import archive, banner, missing, serving, text_graph, triage

STORED = Path(__file__).parent / "stored_replies"
LOG = "/o/r/files/1/run.log"
FILES = {
    "/a.pbtxt": text_graph("Erfc").replace('"y"', '"private_layer"').encode(),
    "/b.pbtxt": text_graph("Mystery").encode(),
    LOG: f"{banner('1.17.0', 15)}{missing('Xlogy')}\n{missing('TensorScatterAdd')}".encode(),
}


@pytest.fixture
def server():
    with serving() as server:
        server.routes |= FILES
        yield server


def reply_to(server, paths, *comments, previous=None, text=""):
    body = "\n".join([text, *(server.url + path for path in paths)])
    return triage(body, *comments, previous=previous, offline=False, server_url=server.url)


def test_the_reply_is_unchanged_through_an_outage_and_loses_only_a_link_that_is_taken_out(server):
    good = reply_to(server, FILES)
    assert good.labels == ("unsupported-op", "needs-higher-opset", "custom-op")
    server.routes = dict.fromkeys(FILES, down)
    during = reply_to(server, FILES, "Any news?", previous=good.reply)
    assert during == good

    edited = reply_to(server, ["/b.pbtxt"], previous=during.reply)
    assert edited.labels == ("custom-op",)
    assert "`Mystery`" in edited.reply
    assert [word for word in ("private_layer", "Erfc", "Xlogy") if word in edited.reply] == []
    assert "private_layer" not in reply_to(server, ["/a.pbtxt"], previous=edited.reply).reply  # nor is it in the marker


def test_news_is_added_to_what_stands_and_a_command_is_told_of_the_outage(server):
    good = reply_to(server, ["/a.pbtxt"])
    server.routes["/a.pbtxt"] = down
    decision = reply_to(server, ["/a.pbtxt", "/b.pbtxt"], missing("Lgamma"), "/triage", previous=good.reply)
    assert missing_ops(decision.reply) == ("Lgamma", "Erfc")
    assert all(
        phrase in decision.reply for phrase in ("`private_layer`", "`Mystery`", "could not read `a.pbtxt` again")
    )


def test_findings_go_with_a_file_that_its_owner_deleted(server):
    good = reply_to(server, ["/a.pbtxt"])
    server.routes["/a.pbtxt"] = 404
    assert "private_layer" not in reply_to(server, ["/a.pbtxt"], previous=good.reply).reply


def test_another_file_of_the_same_name_does_not_inherit_findings(server):
    good = reply_to(server, ["/a.pbtxt"])
    server.routes["/new/a.pbtxt"] = down
    assert "private_layer" not in reply_to(server, ["/new/a.pbtxt"], previous=good.reply).reply


def test_a_host_that_fails_in_the_middle_of_an_archive_costs_none_of_its_models(server, tmp_path):
    members = {"a.pbtxt": FILES["/a.pbtxt"], "pad.bin": b"\xff" * 200_000, "b.pbtxt": FILES["/b.pbtxt"]}
    data = server.routes["/m.zip"] = archive(tmp_path / "m.zip", members | {"end.bin": b"\xff" * 200_000})
    good = reply_to(server, ["/m.zip"])

    def ends_only(request):
        start = int(request.headers["Range"].removeprefix("bytes=").partition("-")[0])
        down(request) if 150_000 < start < 250_000 else request.send_file(data)

    server.routes["/m.zip"] = ends_only
    assert reply_to(server, ["/m.zip"], previous=good.reply) == good


@pytest.mark.parametrize("name", ["without_records.md", "with_records.md"])
def test_a_stored_reply_stands_link_by_link(name):
    """Both answer the three `FILES`. Release 0.1.0 wrote the first."""
    stored = (STORED / name).read_text(encoding="utf-8")
    links = {path: f"https://github.com/o/r/raw/main{path}" for path in FILES} | {LOG: f"https://github.com{LOG}"}

    def during_an_outage(*paths):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("bot.triage.sandbox.run", lambda job, seconds: [Skipped(job.link.name, "it is down")])
            return triage("\n".join(links[path] for path in paths), previous=stored, offline=False)

    whole = during_an_outage(*FILES)
    assert whole.labels == ("unsupported-op", "needs-higher-opset", "custom-op")
    assert set(missing_ops(whole.reply)) == set(missing_ops(stored)) == {"Erfc", "Xlogy"}
    rows = [line for line in stored.splitlines() if line.startswith(("**1 blocker", "| `Erfc`", "| `Mystery`", "- "))]
    assert set(rows) <= set(whole.reply.splitlines())
    assert "| `TensorScatterAdd` | Needs opset 16; your run used 15 |" in whole.reply
    assert during_an_outage("/b.pbtxt").labels == ("custom-op",)
    assert "private_layer" not in during_an_outage("/b.pbtxt", LOG).reply


@given(st.text("AZaz09_,", max_size=40))
def test_a_damaged_marker_keeps_nothing(field):
    assert unpack(field) == {}
