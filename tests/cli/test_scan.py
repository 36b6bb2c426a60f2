import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
import tensorflow as tf

from bot import scan
from bot.core.findings import Fix, ModelReport, Report
from bot.templates.terminal import report_lines, show, show_json
from tests.analyzers.builders import write_graphdef
from tests.support import optriage


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    def build(x):
        tf.math.digamma(x, name="unused")
        return tf.math.lgamma(tf.math.lgamma(x, name="first"), name="second")

    return write_graphdef(tmp_path_factory.mktemp("models") / "frozen.pb", build, x=(tf.float32, [2]))


def test_json_is_what_the_library_returns(blocked):
    run = optriage("scan", blocked, "--outputs", "y:0", "--format", "json")
    report = json.loads(run.stdout)
    assert run.returncode == 1
    assert report == scan(blocked, converter=None, opset=None, inputs=None, outputs=["y:0"]).to_dict()
    assert (report["schema"], report["converter"]["name"]) == (1, "tf2onnx")
    (model,) = report["models"]
    assert (model["name"], model["format"], model["verdict"]) == ("frozen.pb", "graphdef", "blocked")
    assert [(f["op"], f["kind"], f["status"], f["count"], f["nodes"]) for f in model["findings"]] == [
        ("Lgamma", "unsupported", "violated", 2, ["first", "second"])
    ]


def test_text_gives_the_verdict_first(blocked):
    assert optriage("scan", blocked, "--inputs", "x:0[2]", "--outputs", "y").stdout.splitlines()[:4] == [
        "`frozen.pb`: 1 blocker (tf2onnx 1.17.0, opset 15)",
        "",
        "  `Lgamma` [unsupported]: no handler",
        "    2 nodes: `first` and `second`",
    ]


def test_a_terminal_gets_colours(blocked):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([sys.executable, "-m", "bot", "scan", blocked], stdout=theirs, env=environment, check=False)
    assert b"\x1b[1;31m" in os.read(ours, 4096)


def test_inferred_outputs_are_stated(blocked):
    assert "Inferred outputs: `unused:0` and `y:0`" in optriage("scan", blocked, "--format", "markdown").stdout


def test_the_exit_status_tells_clear_from_unreadable_and_wrong(blocked, tmp_path):
    assert optriage("scan", blocked, "--inputs", "second:0", "--outputs", "y:0").returncode == 0
    mixed = optriage("scan", tmp_path / "absent.pb", blocked)
    assert mixed.returncode == 2
    assert "unreadable" in mixed.stdout and "`Lgamma`" in mixed.stdout
    wrong = optriage("scan", blocked, "--converter", "nothing")
    assert (wrong.returncode, wrong.stderr.startswith("optriage: Unknown converter")) == (2, True)


def test_an_opset_below_one_is_a_wrong_call(blocked):
    run = optriage("scan", blocked, "--opset", "0")
    assert (run.returncode, run.stderr) == (2, "optriage: The opset must be 1 or higher, not 0.\n")


def test_an_analysis_that_runs_out_of_memory_is_a_verdict(blocked, monkeypatch):
    monkeypatch.setattr("bot.analyzers.analysis.analyze", lambda *_: bytes(2**60))
    (model,) = scan(blocked).models
    assert (model.verdict, "more memory" in model.error) == ("unreadable", True)


def test_a_list_of_ops_is_a_registry(blocked, tmp_path):
    (tmp_path / "ops.txt").write_text("Identity\nDigamma\n")
    (model,) = scan(blocked, registry=tmp_path / "ops.txt", outputs=["y:0"]).models
    assert [finding.op for finding in model.findings] == ["Lgamma"]


def test_a_plain_scan_imports_nothing_heavy(blocked):
    script = "import sys; from bot.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, "scan", blocked], capture_output=True, text=True, check=True)
    modules = set(run.stdout.splitlines()[-1].split())
    assert "bot.scanning" in modules
    assert modules.isdisjoint({"tensorflow", "onnx", "onnxruntime", "numpy", "jinja2", "rich", "requests", "github"})


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("{} >/dev/full", 2, "optriage: [Errno 28] No space left on device\n"),
        ("{} >&-", 1, ""),
        ("PYTHONIOENCODING=cp1252 {}", 1, ""),
    ],
)
def test_an_odd_call_ends_without_a_traceback(blocked, tmp_path, line, status, said):
    model = shutil.copy(blocked, tmp_path / "模型.pb")
    command = line.format(shlex.join([sys.executable, "-m", "bot", "scan", str(model)]))
    run = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (status, said)


def test_a_name_cannot_put_a_runners_command_in_the_output(capsys):
    fix = Fix("Cut it:", "convert --outputs 'a\n::warning::injected'")
    show(report_lines(Report((ModelReport("model", None, fixes=(fix,), error="Cut."),))))
    show_json({"name": "##[warning]"})
    output = capsys.readouterr().out
    assert "injected" in output and not re.search(r"(?m)^\s*::|##\[", output)


def test_the_version_is_the_distributions():
    assert optriage("--version").stdout == f"optriage {version('optriage')}\n"
