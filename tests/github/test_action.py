"""The steps of action.yml, in triage and diff mode, and the workflows that use it."""

import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.github import action, runner
from bot.templates.terminal import inert
from tests.github.cases import MODEL, copy_of_tf2onnx, log_of, small_tf2onnx
from tests.rig.front import refusal
from tests.rig.runner import ACTION, run_action
from tests.rig.workflows import is_the_action
from tests.support import ROOT


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit_all(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def cloned(folder):
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", "https://github.com/acme/converter")
    commit_all(folder)
    return folder


def test_a_zipped_model_gets_one_comment_through_a_502_and_a_second_delivery(repo, tmp_path):
    checkout = cloned(copy_of_tf2onnx(tmp_path / "checkout"))
    (checkout / "json.py").write_text("raise SystemExit('imported from the checkout')")
    number, event = repo.open_issue("It fails", f"[model.zip]({repo.attach('model.zip', MODEL)})")

    def store_then_fail(request, forward):
        response = forward()
        return refusal(502, "Bad Gateway") if request.method == "POST" and "comments" in request.path else response

    repo.front.fault = store_then_fail
    for _ in range(2):
        job = run_action(repo, event, checkout)
        assert job.succeeded, job.log
        [reply] = repo.comments(number)

    assert "`Erfc`" in reply and "`Transpose`" in reply
    assert f"https://github.com/acme/converter/blob/{git(checkout, 'rev-parse', 'HEAD')}/tf2onnx/" in reply
    assert job.summary.strip() == reply.strip()
    assert (job.outputs["replied"], job.outputs["missing-ops"]) == ("true", "Erfc")
    assert set(job.outputs["labels"].split(",")) == repo.labels(number) == {"unsupported-op", "op-constraint"}
    assert f"/issues/{number}#issuecomment-" in job.outputs["comment-url"]
    assert subprocess.run([job.outputs["command"], "--help"], capture_output=True, check=False).returncode == 0
    assert not git(checkout, "status", "--porcelain", "--", ":!json.py")


def test_inputs_reach_triage(repo, tmp_path):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    inputs = {"converter": "tf2onnx", "labels": "custom-op=\r\nunsupported-op = new op\n", "dry-run": "True"}
    job = run_action(repo, event, tmp_path, inputs, in_process=True)
    assert job.outputs["labels"] == "new op" and "`Erfc`" in job.summary
    assert not repo.comments(number)


def test_the_checkout_s_known_errors_are_answered(repo, tmp_path):
    errors = tmp_path / ".github" / "optriage-known-errors.toml"
    errors.parent.mkdir()
    errors.write_text('[plugin]\npatterns = ["cannot load the plugin"]\ncause = "No plugin."\nremedy = "Build it."\n')
    number, event = repo.open_issue("Help", "OSError: cannot load the plugin")
    job = run_action(repo, event, tmp_path, {"converter": "tf2onnx"}, in_process=True)
    assert job.succeeded, job.log
    [reply] = repo.comments(number)
    assert "Build it." in reply and "this repository's maintainers" in reply


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [({"mode": "triag"}, "mode must be"), ({"dry-run": "yes"}, "`true` or `false`"), ({}, "does not hold the source")],
)
def test_a_wrong_input_fails_the_job_with_its_cause(repo, tmp_path, inputs, cause):
    job = run_action(repo, repo.open_issue("Help", log_of("Erfc"))[1], tmp_path, inputs)
    assert not job.succeeded and job.log.startswith("::error::") and cause in job.log


@pytest.mark.parametrize("is_wanted", [False, True])
def test_tensorflow_is_installed_only_when_a_scan_lacks_it(repo, tmp_path, monkeypatch, is_wanted):
    calls = tmp_path / "calls"
    calls.touch()
    uv = tmp_path / "bin" / "uv"
    uv.parent.mkdir()
    uv.write_text(f'#!/bin/sh\necho "token=$GITHUB_TOKEN $*" >>{calls}\n')
    uv.chmod(0o755)
    investigate = action.investigate

    def without_tensorflow(*arguments):
        evidence = investigate(*arguments)
        if is_wanted and not calls.read_text():
            (visit,) = evidence.visits
            (scan,) = visit.scans
            scan = scan._replace(report=scan.report._replace(note_codes={"no_tensorflow"}))
            return evidence._replace(visits=(visit._replace(scans=(scan,)),))
        return evidence

    monkeypatch.setattr(action, "investigate", without_tensorflow)
    number, event = repo.open_issue("It fails", repo.attach("model.zip", MODEL))
    inputs = {"INPUT_HOME": tmp_path, "INPUT_CONVERTER": "tf2onnx", "INPUT_LOGIN": "github-actions[bot]"}
    for name, value in {**inputs, "GITHUB_ACTION_PATH": ROOT, "GITHUB_EVENT_PATH": event}.items():
        monkeypatch.setenv(name, str(value))

    assert action.main("triage") == 0
    assert [call.startswith("token= ") and "--extra tensorflow" in call for call in calls.read_text().splitlines()] == [
        True
    ] * is_wanted
    assert len(repo.front.downloads) == 1 + is_wanted
    assert len(repo.comments(number)) == 1


def test_a_pull_request_gets_its_diff_a_warning_and_the_issues_that_wait(repo, tmp_path):
    checkout = cloned(small_tf2onnx(tmp_path / "checkout"))
    with (checkout / "tf2onnx/onnx_opset/math.py").open("a") as file:
        for op in ("Erfc", "Xlogy"):
            file.write(
                f'\n\n@tf_op("{op}")\nclass {op}:\n    @classmethod\n    def version_9(cls, ctx, node):\n        pass\n'
            )
    (checkout / "tests").mkdir()
    (checkout / "tests/test_backend.py").write_text("def test_xlogy(): ...\n")
    commit_all(checkout)
    waiting, _ = repo.open_issue("Export <b>fails</b>", log_of("Erfc"))
    unrelated, _ = repo.open_issue("Another", log_of("Cross") + "\nmyErfcValue")
    repo.front.scopes.clear()

    job = run_action(repo, repo.event("pull_request", "opened", {}), checkout, {"mode": "diff"})

    assert job.succeeded, job.log
    assert (job.outputs["added-ops"], job.outputs["untested-ops"]) == ("Erfc Xlogy", "Erfc")
    assert job.log.startswith("::warning file=tf2onnx/onnx_opset/math.py,line=") and job.log.count("\n") == 1
    assert "`Xlogy`" in job.summary and "`Export <b>fails</b>`" in job.summary
    assert f"[#{waiting}]" in job.summary and f"[#{unrelated}]" not in job.summary
    assert not repo.front.writes


def test_a_shallow_checkout_is_explained(repo, tmp_path):
    checkout = cloned(small_tf2onnx(tmp_path / "checkout"))
    job = run_action(repo, repo.event("pull_request", "opened", {}), checkout, {"mode": "diff"}, in_process=True)
    assert not job.succeeded and "fetch-depth: 2" in job.summary


@pytest.mark.parametrize(
    "name", ["examples/workflows/backlog.yml", "examples/workflows/diff.yml", ".github/workflows/optriage.yml"]
)
def test_workflows_use_inputs_that_exist(name):
    """actionlint cannot know the inputs of an action in another repository."""
    steps = [step for job in yaml.safe_load((ROOT / name).read_text())["jobs"].values() for step in job["steps"]]
    ours = [step for step in steps if is_the_action(step)]
    assert ours and all(set(step.get("with", {})) <= set(ACTION["inputs"]) for step in ours)


def test_a_long_summary_is_cut_by_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runner.write_summary("| 模型 |\n" * 200_000)
    assert 900_000 < len((tmp_path / "summary").read_text(encoding="utf-8").encode()) < 2**20


@given(st.lists(st.sampled_from([":", "::", "#", "##[", "[", " ", "\t", "\n", "\r", "\x85", "\xa0", "a"])).map("".join))
def test_no_log_line_is_a_command(text):
    lines = inert(text).splitlines()
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)
