"""Threads, models and a loopback host for these tests."""

import re
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from onnx import TensorProto, helper

from bot.catalog.choice import Choice
from bot.threads.thread import Post, Thread
from bot.triage import Access, decide, investigate

ATTACHMENTS = "https://github.com/user-attachments/files/1"


def triage(body, *comments, title="Conversion fails", converter="tf2onnx", previous=None, related=(), **access):
    posts = [post if isinstance(post, Post) else Post(post) for post in (body, *comments)]
    thread = Thread(title, tuple(posts), previous)
    choice = Choice(converter, access.pop("source", None), access.pop("registry_file", None), offline=True)
    evidence = investigate(thread, choice, Access(**{"offline": True, **access}))
    return decide(thread, evidence, related)


def missing(op):
    return f"ERROR - Tensorflow op [net/layer: {op}] is not supported"


def banner(version, opset):
    return f"INFO - Using tensorflow=2.9.0, onnx=1.12.0, tf2onnx={version}/abc123\nINFO - Using opset <onnx, {opset}>\n"


def onnx_model(*ops, weights=()):
    """A chain of `ops`, after one addition for each weight of that many bytes."""
    nodes, initializers = [], []
    for size in weights:
        name = f"w{len(nodes)}"
        initializers.append(helper.make_tensor(name, TensorProto.FLOAT, [size // 4], bytes(size), raw=True))
        nodes.append(helper.make_node("Add", [f"t{len(nodes)}", name], [f"t{len(nodes) + 1}"]))
    for op in ops:
        nodes.append(helper.make_node(op, [f"t{len(nodes)}"], [f"t{len(nodes) + 1}"], name=f"node{len(nodes)}"))
    ends = [[helper.make_tensor_value_info(f"t{end}", TensorProto.FLOAT, ["n"])] for end in (0, len(nodes))]
    graph = helper.make_graph(nodes, "chain", *ends, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def archive(path, members):
    with zipfile.ZipFile(path, "w") as file:
        for name, data in members.items():
            file.writestr(name, data)
    return path.read_bytes()


def text_graph(op):
    """A TensorFlow graph in text form: one op on a placeholder."""
    return f"""
    node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
           attr {{ key: "shape" value {{ shape {{ dim {{ size: 2 }} }} }} }} }}
    node {{ name: "y" op: "{op}" input: "x" attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
    """


class Handler(BaseHTTPRequestHandler):
    """A route is a file's bytes, an address to redirect to, a status, or a function that answers."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append((self.headers["Host"] + self.path, dict(self.headers)))
        routes = self.server.routes
        route = routes.get(self.headers["Host"] + self.path, routes.get(self.path, 404))
        with suppress(OSError):  # the client hung up, as a refusal should
            if callable(route):
                route(self)
            elif isinstance(route, bytes):
                self.send_file(route)
            else:
                self.send(*((302, b"", {"Location": route}) if isinstance(route, str) else (route, b"")))

    def send_file(self, data):
        if "Range" not in self.headers:
            self.send(200, data)
            return
        start, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        part = data[start : last + 1]
        self.send(206, part, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"})

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.server.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.routes, server.requests, server.sent = {}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *arguments: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
