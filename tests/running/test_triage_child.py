"""The child that triage scans in. A `sitecustomize` stands in for code that a model got to run there."""

import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.catalog.choice import Choice
from bot.core.findings import Finding, ModelReport
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import Policy
from bot.running.variables import OWN_PYTHON
from bot.triage import sandbox
from bot.triage.results import Scan
from bot.triage.transport import decode, encode
from tests.support import CACHE
from tests.triage.support import ATTACHMENTS, text_graph, triage

PROBE = """
import os, sys
if "bot.triage.worker" in sys.orig_argv:
    print("variables", "UNFORESEEN" in os.environ)
    for name, path, mode in {targets!r}:
        try:
            open(path, mode).close()
            print(name, True)
        except OSError:
            print(name, False)
"""


def test_it_reaches_its_model_and_not_its_parent(tmp_path, monkeypatch):
    model, private, site = tmp_path / "model.pbtxt", tmp_path / "private", tmp_path / "site"
    model.write_text(text_graph("Digamma"))
    private.touch()
    site.mkdir()
    targets = [
        ("model", str(model), "rb"),
        ("environment", f"/proc/{os.getpid()}/environ", "rb"),
        ("memory", f"/proc/{os.getpid()}/mem", "rb"),
        ("file", str(private), "rb"),
        ("cache", str(next(CACHE.glob("releases/*/*/__init__.py"))), "r+b"),
    ]
    (site / "sitecustomize.py").write_text(PROBE.format(targets=targets))
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
    monkeypatch.setenv("UNFORESEEN", "secret")
    children, run_confined = [], sandbox.run_confined
    monkeypatch.setattr(sandbox, "run_confined", lambda *a, **k: children.append(run_confined(*a, **k)) or children[-1])
    url = f"{ATTACHMENTS}/model.pbtxt"
    assert "Digamma" in triage(url, attachments={url: model}).reply
    reached = dict(line.split() for line in children[0].log.splitlines())
    assert reached == dict.fromkeys(["variables", "environment", "memory", "file", "cache"], "False") | {
        "model": "True"
    }


def test_tensorflow_infers_shapes_there(tmp_path):
    program = (
        "from bot.running.narrowing import narrow; narrow(); import tensorflow as tf\n"
        "with tf.Graph().as_default() as graph: tf.zeros(tf.constant([1]) + 2)\n"
        "with tf.Graph().as_default(): print(tf.import_graph_def(graph.as_graph_def(), None, ['zeros:0'])[0].shape)"
    )
    own = inspect_interpreter(sys.executable, inherit=OWN_PYTHON)
    policy = Policy(scratch=tmp_path, readable=own.installation, sources=own.sources)
    child = sandbox.run_confined([sys.executable, "-c", program], policy, seconds=120, inherit=OWN_PYTHON)
    assert (child.status, "(3,)" in child.log) == (0, True)


@given(st.text(), st.lists(st.text()).map(tuple))
def test_a_result_comes_back_as_it_was_sent(text, nodes):
    choice = Choice("tf2onnx")
    finding = Finding(op=text, kind="unsupported", status="violated", nodes=nodes, message=text)
    scan = Scan(ModelReport(name=text, format="graphdef", registry=choice.registry(), findings=(finding,)))
    assert decode(encode(scan).encode(), choice) == scan


@pytest.mark.parametrize("tagged", [{"record": ["builtins", "print", "ran"]}, {"record": ["absent", "x"]}, {"x": 1}, 1])
def test_nothing_else_is_made_from_a_line(tagged, capsys):
    assert decode(json.dumps(tagged).encode(), Choice()) is None
    assert not capsys.readouterr().out
