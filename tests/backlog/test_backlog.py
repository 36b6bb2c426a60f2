import json
import signal
import subprocess
import sys
import threading
from html.parser import HTMLParser

import pytest
from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from bot.backlog.report import Backlog, Entry, Shard
from bot.cli import main
from bot.templates import render
from tests.github.cases import MODEL, log_of
from tests.rig.front import refusal


@pytest.fixture
def backlog(repo, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("OPTRIAGE_CACHE", str(tmp_path / "cache"))

    def run(*options):
        assert main(["backlog", repo.name, "--converter", "tf2onnx", "--format", "json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def plant(repo, bodies):
    return [repo.call("POST", "/issues", {"title": "A problem", "body": body}, "guest")["number"] for body in bodies]


def test_a_thousand_issues_give_one_report_whole_and_in_shards(repo, backlog, tmp_path, capsys):
    planted = {"Lgamma": 30, "Erfc": 20, "Cross": 7, "Xlogy": 1}
    logs = [log_of(op) for op, issues in planted.items() for _ in range(issues)] + [log_of("ReverseV2", "1.5.1")] * 5
    plant(repo, (logs[n // 15] if n % 15 == 0 and n // 15 < len(logs) else "How do I install it?" for n in range(1000)))
    repo.front.upvotes[57 * 15 + 1] = 24  # the one issue on Xlogy
    repo.commit({"a.py": ""}, branch="topic")
    repo.call("POST", "/pulls", {"title": "Support for Erfc", "body": log_of("Erfc"), "head": "topic", "base": "main"})

    whole = backlog()

    assert len(repo.front.traffic) == 11
    ranking = [(op["op"], len(op["issues"]), op["reactions"], op["scaffoldable"]) for op in whole["missing_ops"]]
    assert ranking == [("Lgamma", 30, 0, False), ("Xlogy", 1, 24, True), ("Erfc", 20, 0, True), ("Cross", 7, 0, True)]
    assert whole["closable"] == [n * 15 + 1 for n in range(58, 63)]
    assert [(group["ops"], group["issues"][0]) for group in whole["duplicates"]] == [
        (["Lgamma"], 1),
        (["Erfc"], 451),
        (["Cross"], 751),
    ]
    assert len(whole["issues"]) == 1000

    shards = [tmp_path / f"{part}.json" for part in range(1, 5)]
    for path in shards:
        path.write_text(json.dumps(backlog("--shard", f"{path.stem}/4")))
    assert main(["backlog", "--format", "json", "--merge", *map(str, reversed(shards))]) == 0
    assert json.loads(capsys.readouterr().out) == whole
    assert main(["backlog", "--merge", *map(str, shards[:3])]) == 2
    assert "Each of the 4 shards" in capsys.readouterr().err

    # Comments cost a request each, which gives the run a known place to be killed at.
    for number in (301, 601, 901):
        repo.comment(number, "Any news?")
    whole = backlog()
    reached, killed = threading.Event(), threading.Event()

    def hold(request, forward):
        if request.path.endswith("/601/comments"):
            reached.set()
            killed.wait(60)
            return None
        return forward()

    repo.front.fault = hold
    with subprocess.Popen([sys.executable, "-m", "bot", "backlog", repo.name, "--converter", "tf2onnx"]) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGKILL)
    killed.set()
    [journal] = (tmp_path / "cache").rglob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])  # as if it died in mid-line
    repo.front.fault, earlier = None, len(repo.front.traffic)

    assert backlog() == whole
    assert [r.path.split("/")[-2] for r in repo.front.traffic[earlier:] if "comments" in r.path] == ["601", "901"]
    assert not repo.front.writes and not journal.exists()


def test_models_and_follow_ups_count_and_a_rate_limit_is_waited_out(repo, backlog):
    model, later, mixed = plant(
        repo,
        [repo.attach("model.zip", MODEL), "It fails.", log_of("ReverseV2", "1.5.1") + "\n" + log_of("Cross", "1.5.1")],
    )
    repo.comment(later, log_of("Erfc"))
    repo.comment(later, log_of("Xlogy"), by="other")
    limit = refusal(429, "Slow down", headers=[("Retry-After", "3000")])
    repo.front.fault = lambda _, forward: limit if len(repo.front.traffic) == 3 else forward()

    report = backlog()

    assert {op["op"]: op["issues"] for op in report["missing_ops"]} == {"Erfc": [model, later], "Cross": [mixed]}
    assert (report["closable"], repo.front.waits) == ([], [3000])
    assert [issue["unread"] for issue in backlog("--no-downloads")["issues"]] == [1, 0, 0]
    assert len(repo.front.downloads) == 1


def test_wrong_calls_name_their_cause(repo, tmp_path, capsys):
    (tmp_path / "report.md").write_text("# The backlog")
    for arguments, cause in [
        (["tf2onnx"], "OWNER/REPO"),
        (["acme/nothing"], "no such repository"),
        (["--merge", str(tmp_path / "report.md")], "--format json"),
    ]:
        assert main(["backlog", *arguments]) == 2
        assert cause in capsys.readouterr().err


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
    parser.feed(html)
    return found


PIECES = ["<script>", "</td>", '" onload="x', "`", "|", "\n", "![a](b)", "<!--", "&", "\\", "@acme", "a"]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_strangers_text_adds_no_element(text):
    def reports(name):
        issues = [
            Entry(number, name, "https://example.com/1", 0, "", {name: status}, [], 1)
            for number, status in enumerate(["missing", "missing", "supported"])
        ]
        values = {"backlog": Backlog("acme/converter", "tf2onnx", Shard(), issues)}
        markdown = github_flavored_markdown_to_html(render("backlog/report.md.j2", **values), Options.CMARK_OPT_UNSAFE)
        return elements(render("backlog/page.html.j2", **values)), elements(markdown)

    assert reports(text) == reports("Plain")
