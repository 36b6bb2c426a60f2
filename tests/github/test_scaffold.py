"""`/scaffold`, through the steps of action.yml."""

import ast
import json
import os
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli import main
from bot.github import drafts
from bot.github.limit import COMMANDS_PER_HOUR
from bot.scaffold import Verification
from bot.triage.marker import marker
from tests.github.cases import copy_of_tf2onnx, log_of, small_tf2onnx, texts_in, triage
from tests.rig.runner import run_action
from tests.rig.workflows import run_workflow
from tests.scaffold.checkouts import WORKFLOW, add_workflow, dilation_model
from tests.support import ROOT, converter_python, site_packages

MATH = "tf2onnx/onnx_opset/math.py"
BRANCH = "optriage-op-Erfc"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return small_tf2onnx(tmp_path_factory.mktemp("checkout"))


@pytest.fixture
def outcomes(monkeypatch):
    """Stands in for running a test, by op. The first test below runs a real one."""
    by_op = {}
    monkeypatch.setattr(drafts, "verify", lambda plan, _: by_op.get(plan.op, Verification("passed")))
    return by_op


@pytest.fixture
def ask(repo, checkout, outcomes):
    """Comments on issue 1 and runs the Action."""
    repo.commit(texts_in(checkout))
    repo.open_issue("Help", log_of("Erfc"))
    return lambda text, by="boss": run_action(repo, repo.comment(1, text, by), checkout, {"mode": "scaffold"}, True)


def test_reverse_v2_becomes_a_draft_whose_branch_passes_its_test(repo, tmp_path):
    source = copy_of_tf2onnx(tmp_path / "checkout")
    (source / "tests").mkdir()
    for name in ("backend_test_base.py", "common.py", "conftest.py", "test_backend.py", "tfjs_runner.py"):
        shutil.copy(site_packages("tf2onnx") / "tests" / name, source / "tests")
    (source / "CONTRIBUTING.md").write_text("Sign your commits under the DCO.\n")
    add_workflow(source, WORKFLOW.replace("'18', ", ""))
    tensor = source / "tf2onnx/onnx_opset/tensor.py"
    lines = tensor.read_text().splitlines(keepends=True)
    [handler] = [node for node in ast.parse("".join(lines)).body if getattr(node, "name", "") == "ReverseV2"]
    tensor.write_text("".join(lines[: handler.decorator_list[0].lineno - 1] + lines[handler.end_lineno :]))
    before = texts_in(source)
    repo.commit(before)
    number, _ = repo.open_issue("Help", "Text")
    python = converter_python("tf2onnx-ci")

    event = repo.comment(number, "/scaffold ReverseV2", by="boss")
    job = run_action(repo, event, source, {"mode": "scaffold", "converter-python": python})

    assert job.succeeded, job.log
    [pull], [reply] = repo.pulls(), repo.comments(number)
    assert pull["draft"] and job.outputs["pull-request-urls"] == pull["html_url"]
    assert "**Test: passed.**" in pull["body"] and "must be a constant" in pull["body"], job.summary
    assert "tensorflow 2.15.0, onnx 1.16.1, onnxruntime 1.16.3" in pull["body"] and "unit_test_ci.yml" in pull["body"]
    assert f"#{pull['number']}" in reply and [content for _, content in repo.front.reactions] == ["eyes"]
    assert (
        "\nSigned-off-by: github-actions[bot] <" in repo.call("GET", f"/git/commits/{pull['head']['sha']}")["message"]
    )
    assert "bot" not in job.environments["test"].values() and job.environments["publish"]["GITHUB_TOKEN"] == "bot"
    assert texts_in(source) == before

    changes = repo.changes(pull["head"]["ref"])
    assert set(changes) == {"tf2onnx/onnx_opset/tensor.py", "tests/test_backend.py"}
    for path, data in changes.items():
        (source / path).write_bytes(data)
    command = re.search(r"```sh\n(.*)", pull["body"])[1]
    environment = os.environ | {"PATH": f"{python.parent}:{os.defpath}"}
    run = subprocess.run(command, shell=True, cwd=source, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0 and "2 passed" in run.stdout, run.stdout


def test_the_issues_model_gives_the_first_case(repo, outcomes, tmp_path):
    source = copy_of_tf2onnx(tmp_path / "checkout")
    repo.commit(texts_in(source))
    repo.open_issue("Help", f"It fails on [model.pbtxt]({repo.attach('model.pbtxt', dilation_model().encode())})")

    run_action(repo, repo.comment(1, "/scaffold Dilation2D", "boss"), source, {"mode": "scaffold"}, in_process=True)

    [pull] = repo.pulls()
    test = repo.changes(pull["head"]["ref"])["tests/test_dilation2d.py"].decode()
    assert "[None, 9, 11, 1]" in test and "0.4375" not in test
    assert "repeats a node of the reporter's model" in pull["body"]


def test_supported_misspelt_and_hostile_names_get_a_sentence_each(repo):
    repo.open_issue("Help", "Text")
    event = repo.comment(1, "/scaffold ReverseV2 Erfcc ../.github/workflows/x @acme", by="boss")
    run_action(repo, event, site_packages("tf2onnx"), {"mode": "scaffold"}, in_process=True)
    [reply] = repo.comments(1)
    assert re.search(r"`ReverseV2` is already handled at `tf2onnx/onnx_opset/tensor.py:\d+`", reply)
    assert "Did you mean `Erfc`" in reply and "`@acme`" in reply
    assert not repo.pulls() and set(repo.branches()) == {"main"}


def test_several_ops_share_a_pull_request_and_asking_again_links_it(repo, ask, outcomes):
    outcomes["Lgamma"] = Verification("failed", "@acme said so", "::error::from the test")
    ask("/scaffold Erfc, Lgamma")
    [pull] = repo.pulls()
    code = b"".join(repo.changes(pull["head"]["ref"]).values())
    assert b'@tf_op("Erfc")' in code and b'@tf_op("Lgamma")' in code
    assert "**Test: passed.**" in pull["body"] and "**Test: failed.** No valid inputs are known" in pull["body"]
    assert "said so" not in pull["body"] + repo.comments(1)[0]

    persons = repo.commit({"notes.md": "Mine."}, branch=pull["head"]["ref"])
    ask("/scaffold Lgamma")
    ask("/scaffold Erfc", by="guest")
    assert [f"#{pull['number']} already proposes" in reply for reply in repo.comments(1)] == [False, True, True]
    assert len(repo.pulls()) == 1 and repo.branches()[pull["head"]["ref"]] == persons


@pytest.mark.parametrize("may_push", [True, False])
def test_a_handler_that_fails_its_test_is_unproven_and_in_no_table(repo, checkout, outcomes, tmp_path, may_push):
    source = shutil.copytree(checkout, tmp_path / "source")
    (source / "support_status.md").write_text("| Abs | 1 ~ 18 |\n")
    repo.commit(texts_in(source))
    repo.open_issue("Help", "Text")
    outcomes["Erfc"] = Verification("failed")
    if not may_push:
        repo.front.scopes.remove("contents")

    run_action(repo, repo.comment(1, "/scaffold Erfc Xlogy", "boss"), source, {"mode": "scaffold"}, in_process=True)

    [reply] = repo.comments(1)
    if may_push:
        [pull] = repo.pulls()
        assert pull["title"].startswith("Begin") and "`Erfc`: an unproven handler" in reply
        rows = repo.changes(pull["head"]["ref"])["support_status.md"].decode()
    else:
        rows = reply
    assert "| Xlogy |" in rows and "| Erfc |" not in rows


def test_no_op_means_those_of_the_reply(repo, ask):
    ask("/scaffold")
    assert "Name one" in repo.comments(1)[0]
    triage(repo.edit_issue(1, log_of("Erfc")))
    ask("/scaffold")
    assert [pull["head"]["ref"] for pull in repo.pulls()] == [BRANCH]


def test_the_handler_is_written_for_the_backend_that_lacked_it(repo):
    repo.open_issue("Help", "Text")
    repo.comment(1, marker(["CastLike"], "tf_converter"), by="bot")
    run_action(repo, repo.comment(1, "/scaffold CastLike"), site_packages("onnx2tf-2"), {"mode": "scaffold"}, True)
    assert "--backend tf_converter" in repo.comments(1)[1] and "+++ b/onnx2tf/ops/CastLike.py" in repo.comments(1)[1]


def test_a_stranger_gets_a_patch_and_nothing_else_is_written_or_run(repo, ask, checkout, tmp_path):
    job = ask("/scaffold Erfc Xlogy", by="guest")
    assert [request.path for request in repo.front.writes] == [f"/repos/{repo.name}/issues/1/comments"]
    assert "test" not in job.environments
    [reply] = repo.comments(1)
    assert "optriage scaffold Erfc --source ." in reply
    own = shutil.copytree(checkout, tmp_path / "own")
    subprocess.run(["git", "apply"], cwd=own, input=re.search(r"(?s)```diff\n(.*)```", reply)[1], text=True, check=True)
    assert '@tf_op("Erfc")' in (own / MATH).read_text() and '@tf_op("Xlogy")' in (own / MATH).read_text()


def test_a_stranger_past_the_limit_gets_no_reply(repo, ask):
    for _ in range(COMMANDS_PER_HOUR):
        repo.comment(1, "/triage")
    assert "commands an hour" in ask("/scaffold Erfc", by="guest").summary
    assert not repo.comments(1)


@pytest.mark.parametrize(("text", "by"), [("> /scaffold Erfc", "boss"), ("/scaffold Erfc", "app")])
def test_a_quoted_command_and_a_bots_make_no_request(repo, ask, text, by):
    assert ask(text, by).succeeded and not repo.front.traffic


def test_where_actions_may_not_open_pull_requests_the_branch_is_linked(repo, ask):
    repo.front.allows_pull_requests = False
    assert ask("/scaffold Erfc").succeeded
    assert f"/compare/main...{BRANCH}?quick_pull=1" in repo.comments(1)[0]

    persons = repo.commit({"notes.md": "Mine."}, branch=BRANCH)
    repo.front.allows_pull_requests = True
    ask("/scaffold Erfc")
    [pull] = repo.pulls()
    assert repo.branches()[BRANCH] == persons and "**Test: not run.**" in pull["body"]


def test_where_there_are_no_drafts_it_opens_a_plain_pull_request(repo, ask):
    repo.front.allows_drafts = False
    ask("/scaffold Erfc")
    assert [pull["draft"] for pull in repo.pulls()] == [False]


def test_a_protected_branch_name_is_explained_in_the_reply(repo, ask):
    repo.front.protected_prefix = "optriage-"
    assert not ask("/scaffold Erfc").succeeded
    [reply] = repo.comments(1)
    assert f"refused to create the branch `{BRANCH}`" in reply and '+@tf_op("Erfc")' in reply


def test_a_command_on_a_deleted_issue_pushes_nothing(repo, ask, checkout):
    event = repo.comment(1, "/scaffold Erfc", "boss")
    repo.delete_issue(1)
    job = run_action(repo, event, checkout, in_process=True)
    assert job.succeeded and "deleted" in job.summary and not repo.front.writes


def test_a_missing_permission_is_explained_in_the_reply(repo, ask):
    repo.front.scopes.remove("contents")
    assert not ask("/scaffold Erfc").succeeded
    assert "`contents: write`" in repo.comments(1)[0] and '+@tf_op("Erfc")' in repo.comments(1)[0]


def test_the_workflow_answers_the_command_that_it_offers(repo, ask, checkout):
    for event in (repo.edit_issue(1, log_of("Erfc")), repo.comment(1, "/scaffold Erfc", "boss")):
        jobs = run_workflow(repo, ROOT / "examples/workflows/triage.yml", event, checkout)
        assert all(job.succeeded for job in jobs.values())
    [pull], (offer, answer) = repo.pulls(), repo.comments(1)
    assert "/scaffold Erfc" in offer and f"I opened #{pull['number']}" in answer


@pytest.mark.parametrize(
    ("inputs", "answer"),
    [({}, "its test passed"), ({"converter": "tf2onnx"}, "without a checkout"), ({"dry-run": "true"}, "a patch for")],
)
def test_the_default_mode_answers_the_command(repo, ask, checkout, inputs, answer):
    job = run_action(repo, repo.comment(1, "/scaffold Erfc", "boss"), checkout, inputs, in_process=True)
    assert job.succeeded and answer in job.summary
    assert [answer in reply for reply in repo.comments(1)] == [True] * ("dry-run" not in inputs)
    assert len(repo.pulls()) == (not inputs)


def test_the_command_line_answers_the_command_and_runs_no_test(repo, ask, checkout, capsys):
    command = ["triage", "--event", str(repo.comment(1, "/scaffold Erfc", "boss")), "--source", str(checkout)]
    assert main([*command, "--dry-run", "--offline"]) == 0
    assert capsys.readouterr().out.startswith("**Here is a patch for `Erfc`.** I have not run its test.\n")
    assert not repo.front.traffic
    assert main(command) == main(command) == 0
    [pull], [reply] = repo.pulls(), repo.comments(1)
    assert "**Test: not run.** To run it" in pull["body"] and f"#{pull['number']}" in reply


def test_a_checkout_that_is_not_the_base_commit_is_never_pushed(repo, ask):
    repo.commit({MATH: "# Newer than the checkout.\n"})
    assert not ask("/scaffold Erfc").succeeded
    assert "unchanged checkout" in repo.comments(1)[0] and set(repo.branches()) == {"main"}


def test_no_test_runs_beside_a_persisted_token(repo, checkout, outcomes, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source")
    (source / ".git").mkdir()
    (source / ".git/config").write_text('[http "https://github.com/"]\n\textraheader = AUTHORIZATION: basic x\n')
    repo.commit(texts_in(source))
    number, _ = repo.open_issue("Help", "Text")
    job = run_action(repo, repo.comment(number, "/scaffold Erfc", "boss"), source, {"mode": "scaffold"}, True)
    assert "persist-credentials: false" in job.summary and "**Test: not run.**" in repo.pulls()[0]["body"]


@pytest.mark.parametrize(
    ("inputs", "verified", "branches"),
    [({}, "passed", []), ({"auto-scaffold": "true"}, "failed", []), ({"auto-scaffold": "true"}, "passed", [BRANCH])],
)
def test_unasked_it_opens_only_a_verified_handler_and_only_once(repo, checkout, outcomes, inputs, verified, branches):
    outcomes["Erfc"] = Verification(verified)
    repo.commit(texts_in(checkout))
    number, event = repo.open_issue("Help", log_of("Erfc") + "\n" + log_of("Lgamma"))
    assert run_action(repo, event, checkout, inputs, in_process=True).succeeded
    for pull in repo.pulls():
        repo.call("PATCH", f"/pulls/{pull['number']}", {"state": "closed"})
        repo.call("DELETE", f"/git/refs/heads/{BRANCH}")
    assert run_action(repo, event, checkout, inputs, in_process=True).succeeded
    assert [pull["head"]["ref"] for pull in repo.pulls()] == branches
    assert len(repo.comments(number)) == 1


VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["passed", "failed", "**Merge it**"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(st.text('{}[]":a') | (VALUES | st.fixed_dictionaries({"Erfc": VALUES})).map(json.dumps))
def test_only_outcomes_pass_from_the_test_step(text):
    for trial in drafts.read_trials(text).values():
        assert trial.verified in ("passed", "failed", "not-run") and isinstance(trial.match, str | None)
