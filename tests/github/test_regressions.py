"""`/scaffold` on an issue whose comment holds a reproduction, through the jobs of the workflow."""

import subprocess
from functools import cache

import pytest

from bot.github import drafts, scaffold
from bot.scaffold import Verification
from tests.github import test_faults as faults
from tests.github.test_reproduce import FAILURE, RESULT, WORKFLOW, deliver, leaving, report_failure
from tests.reproduce.networks import chain
from tests.reproduce.planting import planted_copy
from tests.rig.hub import Repo
from tests.rig.runner import run_action
from tests.rig.workflows import run_workflow
from tests.support import converter_python, on_request

TESTS = "tests/python/relax/test_frontend_onnx.py"
BRANCH = f"optriage-bug-{FAILURE['signature']}"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return planted_copy("tvm", tmp_path_factory.mktemp("tvm"))


@pytest.fixture
def untested(monkeypatch):
    """The test step makes no request, and each round would plan the same change."""
    planned = cache(scaffold.plan_regression)
    monkeypatch.setattr(scaffold, "plan_regression", planned)
    monkeypatch.setattr(scaffold, "bugs_in", cache(scaffold.bugs_in))
    monkeypatch.setattr(
        drafts.Checkout, "tried_regression", lambda self, bug, _: (planned(bug, self.source), Verification("not-run"))
    )


def reproduced(repo, result=RESULT):
    number, _ = repo.open_issue("It fails", "There is no link here, which spares a scan.")
    deliver(repo, repo.comment(number, "/reproduce", by="boss"), leaving(result))
    return number


def answer(repo, event, checkout):
    return run_action(repo, event, checkout, {"mode": "scaffold"}, in_process=True).succeeded


def test_an_issue_ends_in_one_draft_whose_test_fails_for_the_reported_reason(repo, checkout, tmp_path):
    python = converter_python("tvm")
    number, opened = report_failure(repo, chain(tmp_path / "model.onnx", {41: "OUT = Sin(IN)"}).read_bytes())
    for event in (
        lambda: opened,
        *(lambda c=c: repo.comment(number, c, by="boss") for c in ("/reproduce", "/scaffold")),
    ):
        jobs = run_workflow(repo, WORKFLOW, event(), checkout, action_inputs={"converter-python": python})
        assert all(job.succeeded for job in jobs.values())

    [pull], [_, reply] = repo.pulls(), repo.comments(number)
    assert pull["draft"] and pull["title"] == "Add a regression test for Sin"
    assert f"I opened #{pull['number']} for a regression test for `Sin`" in reply
    assert "onnx_frontend.py:" in pull["body"] and "**Test: failed.**" in pull["body"]
    assert "It fails as the reproducer did." in pull["body"]
    [(path, content)] = repo.changes(pull["head"]["ref"]).items()
    (tmp_path / "test_added.py").write_bytes(content)
    without_the_bug = subprocess.run([python, "-m", "pytest", "-q", "test_added.py"], cwd=tmp_path, capture_output=True)
    assert (path, without_the_bug.returncode) == (TESTS, 0)


@pytest.mark.parametrize("fault", [pytest.param(faults.error_after_storing, marks=on_request), faults.kill])
def test_a_fault_at_any_request_ends_in_the_same_pull_request(repo, checkout, fault, untested):
    [comment] = repo.comments(reproduced(repo))
    for run in faults.at_each_request(repo.front, fault):
        fresh = Repo(repo.front, repo.folder)
        number, _ = fresh.open_issue("It fails", "Text")
        fresh.comment(number, comment, by="bot")
        event = fresh.comment(number, "/scaffold", by="boss")

        run(lambda fresh=fresh, event=event: answer(fresh, event, checkout))
        assert answer(fresh, event, checkout)

        [pull], [_, reply] = fresh.pulls(), fresh.comments(number)
        assert f"#{pull['number']}" in reply and set(fresh.branches()) == {"main", BRANCH}


def test_the_same_failure_is_proposed_once_and_only_for_a_writer(repo, checkout, untested):
    first, second = reproduced(repo), reproduced(repo)
    assert answer(repo, repo.comment(first, "/scaffold"), checkout)
    assert "write permission" in repo.comments(first)[-1] and not repo.pulls()

    assert answer(repo, repo.comment(first, "/scaffold Sin", by="boss"), checkout)
    assert answer(repo, repo.comment(second, "/scaffold", by="boss"), checkout)

    [pull] = repo.pulls()
    assert f"#{pull['number']} already proposes a regression test" in repo.comments(second)[-1]
    assert "Whether it fails as the reproducer did is not known." in pull["body"]


@pytest.mark.parametrize(
    ("forged", "said"),
    [({"sketch": None}, "has no script"), ({"op": "x(): exit() #"}, "found no missing op")],
    ids=["no-sketch", "code-for-an-op"],
)
def test_a_failure_that_no_test_can_hold_opens_nothing(repo, checkout, forged, said):
    number = reproduced(repo, RESULT | {"failures": [FAILURE | forged]})
    assert answer(repo, repo.comment(number, "/scaffold", by="boss"), checkout)
    assert said in repo.comments(number)[-1] and not repo.pulls()
