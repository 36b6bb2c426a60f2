"""Fixtures: an emulated GitHub on loopback for each test process, and a new repository on it for each test."""

import base64
import copy
import itertools
import json
import socket
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import requests

from tests.rig.front import EMULATOR_TOKENS, LOGINS, Front

RIG = Path(__file__).parent
_numbers = itertools.count(1)


@cache
def _webhook_examples():
    index = json.loads((RIG / "node_modules/@octokit/webhooks-examples/api.github.com/index.json").read_bytes())
    return {
        (event["name"], example["action"]): example
        for event in index
        if event["name"] in ("issues", "issue_comment", "pull_request")
        for example in event["examples"]
    }


class Repo:
    """A repository as the people in a test use it: `boss` owns it, `guest` and `other` are strangers."""

    def __init__(self, front, folder):
        self.front = front
        self.folder = folder
        self.session = requests.Session()
        self.session.trust_env = False
        name = f"converter-{next(_numbers)}"
        self.name = f"acme/{name}"
        self.url = f"{front.url}/repos/{self.name}"
        self.details = self.call("POST", f"{front.url}/user/repos", {"name": name, "auto_init": True})
        self.call("PUT", f"/collaborators/{LOGINS['bot']}", {"permission": "push"})

    def send(self, method, path, body=None, by="boss"):
        url = self.url + path if path.startswith("/") else path
        response = self.session.request(method, url, json=body, headers={"Authorization": f"token {by}"})
        assert response.ok, f"{method} {url}: {response.text}"
        return response

    def call(self, method, path, body=None, by="boss"):
        response = self.send(method, path, body, by)
        return response.json() if response.content else None

    def every(self, path):
        items = []
        while path:
            response = self.send("GET", path)
            items += response.json()
            path = response.links.get("next", {}).get("url")
        return items

    def attach(self, name, data):
        path = f"/user-attachments/files/{next(_numbers)}/{name}"
        self.front.attachments[path] = data
        return self.front.url + path

    def event(self, name, action, sender, **objects):
        """A file with a payload that GitHub really sent, pointed at this repository."""
        payload = copy.deepcopy(_webhook_examples()[name, action])
        for key, value in {"repository": self.details, "sender": sender, **objects}.items():
            payload[key] |= value
        if "issue" in objects and "pull_request" not in objects["issue"]:
            payload["issue"].pop("pull_request", None)
        path = self.folder / f"event-{next(_numbers)}.json"
        path.write_text(json.dumps(payload))
        return path

    def open_issue(self, title, body, by="guest"):
        """The issue's number and the event."""
        issue = self.call("POST", "/issues", {"title": title, "body": body}, by)
        return issue["number"], self.event("issues", "opened", issue["user"], issue=issue)

    def edit_issue(self, number, body):
        issue = self.call("PATCH", f"/issues/{number}", {"body": body})
        return self.event("issues", "edited", issue["user"], issue=issue)

    def comment(self, number, body, by="guest"):
        comment = self.call("POST", f"/issues/{number}/comments", {"body": body}, by)
        issue = self.call("GET", f"/issues/{number}")
        return self.event("issue_comment", "created", comment["user"], issue=issue, comment=comment)

    def revise_comment(self, number, body, by="guest"):
        """Edit the first comment on an issue or, with no body, delete it."""
        comment = self.call("GET", f"/issues/{number}/comments")[0]
        if body is None:
            self.call("DELETE", comment["url"])
        else:
            comment = self.call("PATCH", comment["url"], {"body": body})
        sender, issue = self.call("GET", f"{self.front.url}/users/{LOGINS[by]}"), self.call("GET", f"/issues/{number}")
        return self.event(
            "issue_comment", "deleted" if body is None else "edited", sender, issue=issue, comment=comment
        )

    def transfer(self, number, other):
        """Move an issue to another repository, and return its number there."""
        issue = self.call("GET", f"/issues/{number}")
        moved, _ = other.open_issue(issue["title"], issue["body"])
        self.call("PATCH", f"/issues/{number}", {"state": "closed"})  # which takes it out of listings
        self.front.transferred[f"/repos/{self.name}/issues/{number}"] = f"{other.url}/issues/{moved}"
        return moved

    def delete_issue(self, number):
        self.call("PATCH", f"/issues/{number}", {"state": "closed"})
        self.front.deleted.add(f"/repos/{self.name}/issues/{number}")

    def comments(self, number, by="bot"):
        comments = self.every(f"/issues/{number}/comments?per_page=100")
        return [comment["body"] for comment in comments if comment["user"]["login"] == LOGINS[by]]

    def labels(self, number):
        return {label["name"] for label in self.call("GET", f"/issues/{number}/labels")}

    def branches(self):
        return {branch["name"]: branch["commit"]["sha"] for branch in self.every("/branches")}

    def pulls(self):
        return self.every("/pulls?state=all")

    def commit(self, files, branch="main", message="Change files"):
        """Commit `files`, a path -> text mapping, on a branch that starts from main if it is new."""
        branches = self.branches()
        parent = self.call("GET", f"/git/commits/{branches.get(branch, branches['main'])}")
        entries = [{"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in files.items()]
        tree = self.call("POST", "/git/trees", {"base_tree": parent["tree"]["sha"], "tree": entries})
        commit = {"message": message, "tree": tree["sha"], "parents": [parent["sha"]]}
        sha = self.call("POST", "/git/commits", commit)["sha"]
        if branch in branches:
            self.call("PATCH", f"/git/refs/heads/{branch}", {"sha": sha})
        else:
            self.call("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": sha})
        return sha

    def changes(self, branch):
        """The files that a branch changes, with their new bytes."""
        paths = [file["filename"] for file in self.call("GET", f"/compare/main...{branch}")["files"]]
        return {path: base64.b64decode(self.call("GET", f"/contents/{path}?ref={branch}")["content"]) for path in paths}

    def environment(self):
        """What a runner tells a job about the repository."""
        return {
            "GITHUB_API_URL": self.front.url,
            "GITHUB_SERVER_URL": self.front.url,
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_SHA": self.branches()["main"],
        }


@contextmanager
def emulator():
    assert (RIG / "node_modules").is_dir(), "the emulator is missing: run scripts/test, which installs it"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        server = Front(port)
    command = ["node", "hub.mjs", str(port), server.url, json.dumps(EMULATOR_TOKENS)]
    with subprocess.Popen(command, cwd=RIG, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert "ready\n" in process.stdout, "the emulator did not start"
        yield server
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def front():
    with emulator() as server:
        yield server


@pytest.fixture
def repo(front, tmp_path, monkeypatch):
    """A new repository, with this process set up as its bot, and without the pauses that GitHub asks for."""
    front.reset()
    repository = Repo(front, tmp_path)
    for name, value in {**repository.environment(), "GITHUB_TOKEN": "bot"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("bot.github.client.WRITE_PAUSE", 0)
    monkeypatch.setattr("bot.github.client.sleep", front.waits.append)
    return repository
