"""A proxy that corrects the emulator where it differs from GitHub, injects faults and records traffic."""

import http.client
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

LOGINS = {"bot": "github-actions[bot]", "boss": "acme", "guest": "guest", "other": "other", "app": "helper[bot]"}
# The emulator allows a token 5,000 requests an hour, so each person has several.
EMULATOR_TOKENS = {f"{token}-{n}": login for token, login in LOGINS.items() for n in range(20)}
PERMISSIONS = {"admin": "admin", "maintain": "write", "push": "write"}
SCOPES = {"git": "contents", "pulls": "pull-requests", "issues": "issues", "labels": "issues"}


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    token: str | None
    body: object


class Response(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


def refusal(status, message, detail=None, headers=()):
    return Response(status, {"message": message, **({"errors": [{"message": detail}]} if detail else {})}, headers)


class Front(ThreadingHTTPServer):
    def __init__(self, emulator_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.emulator_port = emulator_port
        self.served = Counter()
        self.reset()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def reset(self):
        self.traffic = []  # the bot's API requests
        self.downloads = []
        self.waits = []  # the seconds that the bot would have slept
        self.attachments = {}  # path -> bytes
        self.reactions = set()  # (comment id, content)
        self.upvotes = {}  # issue number -> count
        self.scopes = set(SCOPES.values())  # where the bot's token may write
        self.allows_pull_requests = self.allows_drafts = True
        self.reads_pull_requests = True  # without that scope, a search for pull requests finds issues
        self.private_members = set()  # logins, shown as outsiders
        self.protected_prefix = None  # of the branches that a ruleset forbids to create
        self.transferred = {}  # an issue's path -> its new address
        self.deleted = set()  # issues' paths
        self.last_numbered_page = None  # set for a large repository, whose issues are paged by cursor
        self.fault = None  # (request, forward) -> the Response, or None to drop the connection

    @property
    def writes(self):
        return [request for request in self.traffic if request.method != "GET"]

    def answer(self, request, target):
        if "/files/" in request.path:
            self.downloads.append(request)
            found = request.path in self.attachments
            return Response(200, self.attachments[request.path]) if found else refusal(404, "Not Found")
        if request.token in ("bot", None):
            self.traffic.append(request)
            if self.fault:
                return self.fault(request, lambda: self.as_github(request, target))
        return self.as_github(request, target)

    def as_github(self, request, target):
        if refused := self.refuse(request) or self.redirect(request):
            return refused
        if request.path == "/search/issues" and request.token == "bot" and not self.reads_pull_requests:
            target = target.replace("is%3Apr", "is%3Aissue")
        if self.last_numbered_page and request.method == "GET" and re.fullmatch("/repos/.*/issues", request.path):
            return self.page_by_cursor(request)
        if found := re.search(r"/comments/(\d+)/reactions$", request.path):
            reaction = (int(found[1]), request.body["content"])
            status = 200 if reaction in self.reactions else 201
            self.reactions.add(reaction)
            return Response(status, {"id": 1, **request.body})
        if request.path.endswith("/issues/comments"):  # the emulator takes "comments" for an issue's number
            issues = request.path.removesuffix("/comments")
            threads = (self.get(f"{issues}/{i['number']}/comments").body for i in self.get(f"{issues}?state=all").body)
            return Response(200, [comment for thread in threads for comment in thread])
        response = self.forward(request, target)
        if request.path.endswith("/permission"):
            return Response(200, {"permission": PERMISSIONS.get(response.body.get("permission"), "read")})
        if request.method == "GET" and re.fullmatch("/repos/.*/issues", request.path) and response.status == 200:
            for issue in response.body:
                issue["reactions"] |= dict.fromkeys(("+1", "total_count"), self.upvotes.get(issue["number"], 0))
            if 'rel="next"' not in dict(response.headers).get("Link", ""):  # GitHub lists pull requests as issues
                pulls = self.get(request.path.removesuffix("issues") + "pulls").body
                response.body.extend(pull | {"pull_request": {"url": pull["url"]}} for pull in pulls)
        return response

    def redirect(self, request):
        """The answer for an issue that is no longer where it was."""
        issue = re.match(r"/repos/[^/]+/[^/]+/issues/\d+|", request.path)[0]
        if issue in self.deleted:
            return refusal(410, "This issue was deleted")
        if issue in self.transferred:
            location = self.transferred[issue] + request.path.removeprefix(issue)
            return refusal(301 if request.method == "GET" else 307, "Moved", headers=[("Location", location)])
        return None

    def page_by_cursor(self, request):
        query = {name: value for name, [value] in request.query.items()}
        page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
        if page > self.last_numbered_page and "after" not in query:
            return refusal(422, "Pagination with the page parameter is not supported for large datasets")
        issues = []
        while more := self.get(f"{request.path}?per_page=100&page={-(-len(issues) // 100) + 1}").body:
            issues += more
        sign = 1 if query.get("direction") == "asc" else -1
        issues.sort(key=lambda issue: sign * issue["number"])
        if "after" in query:
            rest = [issue for issue in issues if sign * issue["number"] > sign * int(query["after"])]
        else:
            rest = issues[(page - 1) * size :]
        if len(rest) <= size:
            return Response(200, rest)
        following = urlencode(query | {"page": page + 1, "after": rest[size - 1]["number"]})
        return Response(200, rest[:size], [("Link", f'<{self.url}{request.path}?{following}>; rel="next"')])

    def refuse(self, request):
        body = request.body if isinstance(request.body, dict) else {}
        if request.token not in LOGINS and (request.token or request.method != "GET"):
            return refusal(401, "Bad credentials")
        if request.token == "bot" and (
            request.path == "/user"
            or (request.method != "GET" and SCOPES[request.path.split("/")[4]] not in self.scopes)
            or any(entry["path"].startswith(".github/workflows/") for entry in _list(body.get("tree")))
        ):
            return refusal(403, "Resource not accessible by integration")
        if len(body.get("body") or "") > 65_536:
            return refusal(422, "Validation Failed", "Body is too long (maximum is 65536 characters)")
        if request.path.endswith("/labels") and (
            len(body.get("name", "")) > 50 or len(body.get("description", "")) > 100
        ):
            return refusal(422, "Validation Failed", "too long")
        if request.path == "/search/issues" and not re.search(r"\bis:(issue|pr)\b", request.query["q"][0]):
            return refusal(422, "Query must include 'is:issue' or 'is:pull-request'")
        if self.protected_prefix and body.get("ref", "").startswith(f"refs/heads/{self.protected_prefix}"):
            return refusal(422, "Reference update failed")
        if request.method == "POST" and request.path.endswith("/pulls"):
            return self.refuse_pull_request(request.path.removesuffix("/pulls"), body)
        return None

    def refuse_pull_request(self, repository, body):
        if not self.allows_pull_requests:
            return refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
        if body.get("draft") and not self.allows_drafts:
            return refusal(422, "Validation Failed", "Draft pull requests are not supported in this repository.")
        if self.get(f"{repository}/git/ref/heads/{body['head']}").status != 200:
            return refusal(422, "Validation Failed", "head is invalid")
        if self.get(f"{repository}/pulls?head=acme:{body['head']}").body:
            return refusal(422, "Validation Failed", f"A pull request already exists for acme:{body['head']}.")
        return None

    def get(self, target):
        return self.forward(Request("GET", target, {}, "boss", None), target)

    def forward(self, request, target):
        token = request.token or "guest"
        self.served[token] += 1
        headers = {
            "Authorization": f"token {token}-{self.served[token] // 4000}",
            "Content-Type": "application/json",
            "Host": urlsplit(self.url).netloc,
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.emulator_port)
        connection.request(request.method, target, None if request.body is None else json.dumps(request.body), headers)
        with connection.getresponse() as response:
            text = response.read().replace(b"/git/ref/", b"/git/refs/")
        connection.close()
        link = response.getheader("Link")
        return Response(
            response.status, json.loads(text or "null", object_hook=self.corrected), (("Link", link),) if link else ()
        )

    def corrected(self, value):
        if value.get("login", "").endswith("[bot]"):
            return value | {"type": "Bot"}
        if "author_association" in value and value["user"]["login"] in self.private_members:
            return value | {"author_association": "CONTRIBUTOR"}
        return value


def _list(value):
    return value if isinstance(value, list) else []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").partition(" ")[2] or None
        request = Request(self.command, url.path, parse_qs(url.query), token, json.loads(body or "null"))
        response = self.server.answer(request, self.path)
        if response is None:
            self.close_connection = True
            return
        is_file = isinstance(response.body, bytes)
        data = response.body if is_file else b"" if response.status == 204 else json.dumps(response.body).encode()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/octet-stream" if is_file else "application/json")
        for name, value in (*response.headers, ("Content-Length", len(data))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_request  # noqa: N815

    def log_message(self, *_):
        pass
