"""A new converter is one package and one row of the table: `toy/` is added to a copy of optriage, and used."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest

from tests.support import ROOT

HANDLERS = """\
def convert_Relu(node):
    return "relu"


def convert_Softmax(node):
    if node.attrs.get("axis", -1) != -1:
        raise ValueError("only the last axis")
    return "softmax"
"""
MODEL = """<ir_version: 9, opset_import: ["": 18]>
main (float[2,4] x) => (float[2,4] y) { a = Relu(x) b = Softmax<axis=0>(a) y = Erf(b) }"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    converters = shutil.copytree(ROOT / "bot", folder / "bot") / "converters"
    shutil.copytree(Path(__file__).with_name("toy"), converters / "toy")
    table = converters / "table.py"
    text = table.read_text().replace("from bot.converters import ", "from bot.converters import toy, ", 1)
    table.write_text(text.replace('    "tvm":', '    "toy": toy.CONVERTER,\n    "tvm":'))
    (folder / "checkout" / "toy").mkdir(parents=True)
    (folder / "checkout" / "toy" / "handlers.py").write_text(HANDLERS)
    return folder


def optriage(folder, *arguments):
    command = [sys.executable, "-m", "bot", *arguments, "--source", "checkout"]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def test_a_scan_finds_its_missing_handlers_and_its_guards(folder):
    onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
    (model,) = json.loads(optriage(folder, "scan", "model.onnx", "--format", "json").stdout)["models"]
    findings = {finding["op"]: finding for finding in model["findings"]}
    assert {op: finding["kind"] for op, finding in findings.items()} == {"Erf": "unsupported", "Softmax": "constraint"}
    assert findings["Softmax"]["source"] == {"path": "toy/handlers.py", "line": 7}


def test_triage_reads_its_logs(folder):
    event = json.loads((ROOT / "examples" / "issue.json").read_text())
    event["issue"] |= {"title": "It fails", "body": "```\ntoy cannot convert Erf\n```"}
    (folder / "event.json").write_text(json.dumps(event))
    run = optriage(folder, "triage", "--event", "event.json", "--dry-run", "--offline", "--format", "json")
    answer = json.loads(run.stdout)
    assert answer["read"]["ops"] == ["Erf"]
    assert "`Erf`" in answer["reply"]


def test_scaffold_drafts_its_handler(folder):
    run = optriage(folder, "scaffold", "Erf", "--dry-run")
    assert "+def convert_Erf(node):" in run.stdout
