"""A fault at each request of a flow, then the same event again."""

import threading
import time
from email.utils import formatdate
from functools import cache, partial

import pytest

from bot.github import client, drafts, scaffold
from tests.github.cases import log_of, small_tf2onnx, texts_in, triage
from tests.rig.front import Response, refusal
from tests.rig.hub import Repo
from tests.rig.runner import run_action


def server_error(forward):
    return refusal(503, "Unavailable")


def error_after_storing(forward):
    forward()
    return refusal(502, "Bad Gateway")


def rate_limit(forward):
    return refusal(403, "You have exceeded a secondary rate limit.", headers=[("Retry-After", "3")])


def lost_answer(forward):
    """What a time-out comes to, without the wait: GitHub acts, and the client never hears of it."""
    forward()


def page_of_a_proxy(forward):
    return Response(200, b"<!DOCTYPE html><title>Sign in to this network</title>")


def kill(forward):
    """To GitHub, a killed run is a lost answer after which no request arrives."""
    forward()


def at_each_request(front, fault):
    """Yields, for each request of a flow in turn, a function that runs the flow with the fault at that request."""
    requests = []

    def run(place, flow):
        def inject(_, forward):
            if len(front.traffic) == place:
                return fault(forward)
            return None if fault is kill and len(front.traffic) > place else forward()

        front.reset()
        front.fault = inject
        succeeded = flow()
        front.fault = None
        requests.append(len(front.traffic))
        assert succeeded or fault is kill

    while not requests or requests[-1] >= len(requests):
        yield partial(run, len(requests) + 1)
    assert len(requests) > 8


FAULTS = [server_error, error_after_storing, rate_limit, lost_answer, page_of_a_proxy, kill]


@pytest.mark.parametrize("fault", FAULTS)
def test_triage_ends_with_one_comment(repo, fault):
    for run in at_each_request(repo.front, fault):
        number, event = repo.open_issue("Help", log_of("Erfc"))
        run(lambda event=event: triage(event) == 0)
        assert len(repo.comments(number)) == 1 or fault is kill
        assert triage(event) == 0
        assert (len(repo.comments(number)), repo.labels(number)) == (1, {"unsupported-op"})
        repo.call("PATCH", f"/issues/{number}", {"state": "closed"})  # or the next one would link to it


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return small_tf2onnx(tmp_path_factory.mktemp("checkout"))


@pytest.mark.parametrize("fault", FAULTS)
def test_scaffold_ends_with_one_comment_branch_and_pull_request(repo, checkout, fault, monkeypatch):
    # Each round would plan the same change, and the test step makes no request.
    plans = list(drafts.Checkout(checkout).plans(["Erfc"]))
    monkeypatch.setattr(
        drafts.Checkout, "plans", lambda _, ops, trials=None: (plan for plan in plans if plan.op in ops)
    )
    monkeypatch.setattr(drafts.Checkout, "tried", lambda *_: ())
    monkeypatch.setattr(scaffold, "plan", cache(scaffold.plan))
    files = {path: text for path, text in texts_in(checkout).items() if path in plans[0].files}

    for run in at_each_request(repo.front, fault):
        fresh = Repo(repo.front, repo.folder)
        fresh.commit(files)
        number, _ = fresh.open_issue("Help", "Text")
        event = fresh.comment(number, "/scaffold Erfc", by="boss")

        def flow(fresh=fresh, event=event):
            return run_action(fresh, event, checkout, {"mode": "scaffold"}, in_process=True).succeeded

        run(flow)
        assert flow()
        [reply], [pull] = fresh.comments(number), fresh.pulls()
        assert f"#{pull['number']}" in reply
        assert set(fresh.branches()) == {"main", "optriage-op-Erfc"}


def test_a_real_time_out_after_the_comment_was_stored(repo, monkeypatch):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    retried = threading.Event()

    def stall(request, forward):
        if request.method != "POST" or not request.path.endswith("/comments"):
            return forward()
        forward()
        retried.wait(30)
        return None

    repo.front.fault = stall
    monkeypatch.setattr(client, "TIMEOUT", 1)
    monkeypatch.setattr(client, "sleep", lambda _: retried.set())
    assert triage(event) == 0
    assert retried.is_set() and len(repo.comments(number)) == 1


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "7"}, 7),
        (403, {"X-RateLimit-Remaining": "0"}, 101),
        (429, {"X-RateLimit-Remaining": "0"}, 101),
        (429, {"X-RateLimit-Remaining": "9"}, 60),
        (429, {"Retry-After": "soon"}, 60),
        (403, {"Retry-After": "Fri, 01 Jan 2021 00:00:00 GMT"}, 1),
        (503, {"Retry-After": "30"}, 30),
    ],
)
def test_a_rate_limit_is_waited_out(repo, status, headers, seconds, monkeypatch):
    _, event = repo.open_issue("Help", "Text")
    monkeypatch.setattr(client, "time", lambda: 1000)
    limit = refusal(status, "API rate limit exceeded", headers=(headers | {"X-RateLimit-Reset": "1100"}).items())
    repo.front.fault = lambda _, forward: forward() if repo.front.waits else limit
    assert (triage(event), repo.front.waits) == (0, [seconds])


def test_a_date_in_retry_after_is_waited_for(repo):
    _, event = repo.open_issue("Help", "Text")
    limit = refusal(429, "Slow down", headers=[("Retry-After", formatdate(time.time() + 200, usegmt=True))])
    repo.front.fault = lambda _, forward: forward() if repo.front.waits else limit
    assert triage(event) == 0
    assert repo.front.waits == [pytest.approx(200, abs=30)]


@pytest.mark.parametrize(
    "answer",
    [
        Response(200, b"<html>Maintenance</html>"),
        Response(200, b'{"id": 1, "na'),
        Response(200, b""),
        Response(502, b'{"mess'),
        Response(302, b"", [("Location", "/login")]),
    ],
)
def test_an_answer_that_is_not_githubs_is_an_error_without_a_traceback(repo, answer, capsys):
    _, event = repo.open_issue("Help", log_of("Erfc"))
    repo.front.fault = lambda *_: answer
    assert triage(event) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("optriage: GitHub ")


def test_waiting_is_bounded(repo, capsys):
    _, event = repo.open_issue("Help", "Text")
    repo.front.fault = lambda *_: refusal(429, "Slow down", headers=[("Retry-After", "200")])
    assert (triage(event), repo.front.waits) == (2, [200])
    assert "rate limit" in capsys.readouterr().err


def test_a_failing_search_costs_only_the_links(repo):
    number, event = repo.open_issue("Help", log_of("Erfc"))
    repo.front.fault = lambda request, forward: refusal(422, "No") if "/search/" in request.path else forward()
    assert (triage(event), len(repo.comments(number))) == (0, 1)
