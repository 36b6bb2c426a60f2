"""The command line, with a small script as the converter and with TVM."""

import io
import json
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from bot.catalog.choice import Choice
from bot.cli import main
from bot.reproduce.bench import open_bench
from bot.reproduce.hints import scanned_suspects
from tests.reproduce.networks import chain, in_a_loop, write
from tests.support import converter_python

# It looks for op names in the file's bytes, so that a run costs no import.
CONVERTER = """
import os, sys, time
model = open(sys.argv[1], "rb").read()
def has(op): return b'"' + bytes([len(op)]) + op.encode() in model
def refuse(op): raise NotImplementedError(f"no handler for {op} in a file of {len(model)} bytes")
if has("Sin"): refuse("Sin")
if has("Cos") and has("Tan"): sys.exit("error: the planner lost track at offset %d" % len(model))
if has("Atan"): os.abort()
if has("Erf"): time.sleep(3600)
if has("Exp"): time.sleep(0.2); sys.exit("error: slowly")
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "convert.py").write_text(CONVERTER)
    return f"{sys.executable} -S {tmp_path / 'convert.py'} {{model}}"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["reproduce", "--output", "out", *map(str, arguments)])
        output = capsys.readouterr()
        return status, json.loads(output.out) if "json" in arguments else output.out + output.err

    return run


def test_a_command_is_reduced_to_each_of_its_failures(run, command, tmp_path):
    inserted = {3: "OUT = Cos(IN)", 9: in_a_loop("Sin"), 15: "OUT = Tan(IN)", 19: "OUT = Atan(IN)"}

    status, report = run(chain(tmp_path / "m.onnx", inserted, length=22), "--command", command, "--format", "json")

    assert (status, report["outcome"]) == (1, "fails-to-convert")
    assert [failure["ops"] for failure in report["failures"]] == [["Sin"], ["Cos", "Tan"], ["Atan"]]
    assert len({failure["signature"] for failure in report["failures"]}) == 3
    script = [sys.executable, tmp_path / "out" / report["failures"][0]["script"]]
    shown = subprocess.run(script, env={"PATH": str(Path(sys.executable).parent)}, capture_output=True)
    assert b"no handler for Sin" in shown.stderr


def test_a_node_of_a_function_is_pinned_and_has_the_signature_that_it_has_elsewhere(run, command, tmp_path):
    function = '<domain: "local", opset_import: ["": 17]> Block (a) => (c) { b = Relu(a) [wave] w = Sin(b) c = Neg(w) }'
    called = chain(tmp_path / "a.onnx", {2: "OUT = local.Block(IN)"}, 5, functions=function, imports=', "local": 1')
    plain = chain(tmp_path / "b.onnx", {1: "OUT = Sin(IN)"}, length=3)

    first, second = (
        run(m, "--command", command, "--quick", "--format", "json")[1]["failures"][0] for m in (called, plain)
    )

    assert (first["op"], first["node"], first["ops"]) == ("Sin", "wave", ["Sin"])
    assert first["signature"] == second["signature"]
    assert (first["model"], second["model"]) == ("1.onnx", "2.onnx")  # nothing is overwritten


def test_a_hang_is_pinned(run, command, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.reproduce.investigation._ample_seconds", lambda case: 2)
    monkeypatch.setattr("bot.reproduce.reduction.LEAST_PATIENCE", 0.5)
    model = chain(tmp_path / "m.onnx", {2: "OUT = Erf(IN)"}, length=4)

    _, report = run(model, "--command", command, "--quick", "--format", "json")

    assert report["failures"][0]["ops"] == ["Erf"]
    assert "hangs" in report["failures"][0]["error"]


def test_ctrl_c_reports_the_smallest_reproducer_so_far(command, tmp_path):
    model = chain(tmp_path / "m.onnx", {0: "OUT = Exp(IN)"}, length=200)
    code = (
        "import logging, signal, sys; from bot.cli import main; logging.basicConfig(level='DEBUG');"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a shell's background job inherits it ignored
        "sys.exit(main())"
    )
    arguments = ["reproduce", model, "--command", command, "--output", tmp_path, "--format", "json"]
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        next(line for line in process.stderr if b":50 steps" in line)
        process.send_signal(signal.SIGINT)
        printed, log = process.communicate()

    assert printed, log.decode()[-3000:]
    report = json.loads(printed)

    [failure] = report["failures"]
    assert (process.returncode, report["stopped"], failure["is_minimal"]) == (1, "interrupted", False)
    assert "Exp" in failure["ops"] and len(failure["ops"]) <= 100
    onnx.checker.check_model(tmp_path / failure["model"])


def test_the_time_limit_reports_the_smallest_reproducer_so_far(run, command, tmp_path, monkeypatch):
    from bot.reproduce.command_judge import CommandJudge

    trial = CommandJudge.trial

    def run_out_at_the_fourth(judge, case, patience):
        if judge.runs >= 3:
            judge._bench.deadline = time.monotonic()
        return trial(judge, case, patience)

    monkeypatch.setattr(CommandJudge, "trial", run_out_at_the_fourth)

    _, report = run(chain(tmp_path / "m.onnx", {0: "OUT = Atan(IN)"}, 40), "--command", command, "--format", "json")

    assert (report["stopped"], len(report["failures"][0]["ops"])) == ("time-limit", 20)


def test_a_command_that_fails_on_any_model_blames_no_node(run, tmp_path):
    status, text = run(chain(tmp_path / "m.onnx", {}, length=3), "--command", "cat --no-such-option {model}")

    assert status == 2 and "trivial model" in text and not (tmp_path / "out").exists()


def test_a_model_is_found_in_nested_archives_with_its_external_data(run, command, tmp_path):
    model = onnx.load(chain(tmp_path / "m.onnx", {}, length=3))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("../../escaped/renamed.txt", (tmp_path / "m.onnx").read_bytes())
        archive.writestr("../../escaped/weights", (tmp_path / "weights").read_bytes())
    (tmp_path / "inner.zip").write_bytes(inner.getvalue())
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "inner.zip", "inner.zip")

    status, report = run("all.tar.gz", "--command", command, "--format", "json")

    assert (status, report["model"]["name"], report["notes"]) == (0, "all.tar.gz/inner.zip/escaped/renamed.txt", [])


def test_bad_input_gets_one_sentence(run, command, tmp_path):
    model = chain(tmp_path / "m.onnx", {}, length=3)
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:60])
    np.savez(tmp_path / "wide.npz", t0=np.zeros((2, 7), "float32"))
    np.savez(tmp_path / "other.npz", x=np.zeros((2, 6), "float32"))
    causes = {
        "cannot be opened": ["absent.onnx"],
        "not a model": ["notes.txt"],
        "damaged": ["cut.onnx", "--command", command],
        "Choose one with `--member`": ["."],
        "not a Python interpreter": [model, "--python", "notes.txt"],
        "cannot load the converter": [model, "--converter", "tvm", "--python", sys.executable],
        "has tvm 0.27": [model, "--converter", "tvm==0.20.0", "--python", converter_python("tvm")],
        "not an .npz file": [model, "--command", command, "--data", "notes.txt"],
        "has the shape [2, 7]": [model, "--command", command, "--data", "wide.npz"],
        "no array for the input `t0`": [model, "--command", command, "--data", "other.npz"],
        "no tensor named `t9`": [model, "--command", command, "--outputs", "t9"],
        "where the model goes": [model, "--command", "true"],
        "positive number": [model, "--time-limit", "0"],
        "Cannot write to the folder": [model, "--output", "notes.txt/out"],
    }
    for cause, arguments in causes.items():
        status, text = run(*arguments)
        assert status == 2 and cause in text and text.count("\n") == 1, text


def test_a_failure_in_onnxruntime_too_is_the_models(run, command, tmp_path):
    text = "bad (float[2, 3] x, float[4, 5] y) => (float[2, 3] w) { z = Add(x, y)  w = Sin(z) }"

    status, report = run(write(tmp_path / "m.onnx", text), "--command", command, "--format", "json")

    assert (status, report["failures"]) == (2, []) and "the fault is the model's" in report["reason"]


def test_a_stripped_model_gets_a_reproducer_and_a_verified_remedy(run, tmp_path):
    text = """padded (float[1, 3, 6, 5] x) => (float[1, 4, 8, 7] z) {
        y = Conv<pads = [1, 1, 1, 1]>(x, w)
        shape = Constant<value = int64[1] {8}>()
        halves = Constant<value = int64[4, 2] {0, 0, 0, 0, 1, 1, 1, 1}>()
        turned = Transpose(halves)
        ends = Constant<value = int64[1] {-9}>()
        starts = Constant<value = int64[1] {-1}>()
        axes = Constant<value = int64[1] {0}>()
        flipped = Slice(turned, starts, ends, axes, starts)
        zeros = ConstantOfShape<value = int64[1] {0}>(shape)
        flat = Reshape(flipped, shape)
        pads = Max(flat, zeros)
        z = Pad(y, pads)
    }"""
    model = write(tmp_path / "m.onnx", text, {"w": np.full((4, 3, 3, 3), 0.125, "float32")})
    assert main(["strip", str(model), "--output", "s.zip"]) == 0

    status, report = run("s.zip", "--python", converter_python("tvm"), "--offline", "--format", "markdown")

    assert status == 1
    assert "The conversion stops at `Pad`, node `/z/Pad`." in report
    assert "- Fold the constants. The result is `fixed.onnx`." in report
    assert "lacks 1 weight" in report
    assert [node.op_type for node in onnx.load(tmp_path / "out/fixed.onnx").graph.node] == ["Conv", "Pad"]


def test_an_issue_gives_the_model_and_the_options(run, repo, command, tmp_path):
    model = chain(tmp_path / "m.onnx", {1: "OUT = Sin(IN)"}, length=4).read_bytes()
    body = f"It fails: [m.onnx.txt]({repo.attach('m.onnx.txt', model)})"
    number, _ = repo.open_issue("Conversion fails", body)

    assert run(f"{repo.name}#{number}", "--command", command, "--quick")[0] == 1
    repo.comment(number, "/triage --outputs t1")
    assert run(f"{repo.name}#{number}", "--command", command, "--quick")[0] == 0


def test_a_scan_names_the_node_where_an_error_does_not(tmp_path):
    model = chain(tmp_path / "m.onnx", {2: "OUT = Celu(IN)"}, length=4)

    with open_bench(seconds=600, trust=False, tell=print) as bench:
        case = SimpleNamespace(model=shutil.copy(model, bench.scratch))
        assert scanned_suspects(bench, Choice("tvm").registry("onnx"), case) == ["/t3/Celu"]
