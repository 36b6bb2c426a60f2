"""Prints the table of docs/benchmarks.md. Run scripts/install first.

python -m benchmarks [WORD...]     only the rows whose name has one of the words
"""

import compileall
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import backlog
from benchmarks.measure import Command, Cost, compare

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / ".cache" / "benchmarks"
OPTRIAGE = Path(sys.executable).with_name("optriage")
EXAMPLE_LINK = "https://github.com/user-attachments/files/1/model.zip"

LIST_TENSORFLOW_OPS = (
    "import sys, tensorflow as tf; "
    "print({node.op for node in tf.compat.v1.GraphDef.FromString(open(sys.argv[1], 'rb').read()).node})"
)
LIST_ONNX_OPS = "import sys, onnx; print({node.op_type for node in onnx.load(sys.argv[1]).graph.node})"
IMPORT_IN_TVM = """
import contextlib, sys, onnx
from tvm.relax.frontend.onnx import from_onnx
with contextlib.suppress(Exception):  # a refusal is an answer too
    from_onnx(onnx.load(sys.argv[1]))
"""
CONVERT_IN_ONNX2TF = "import shutil, sys, onnx2tf; onnx2tf.convert(shutil.copy(sys.argv[1], 'copy.onnx'))"


class Row(NamedTuple):
    work: str
    command: Command
    peer_name: str = ""
    peer: Command = ()


def python(environment: str) -> Path:
    return ROOT / ".envs" / environment / "bin" / "python"


def sources(environment: str) -> Path:
    return next((ROOT / ".envs" / environment).glob("lib/python*/site-packages"))


def scan(name: str, *options: str | Path) -> Command:
    return [OPTRIAGE, "scan", INPUTS / name, *options]


def tf2onnx(name: str) -> Command:
    model: Command = ["--saved-model", INPUTS / name]
    if name.endswith(".pb"):
        model = ["--graphdef", INPUTS / name, "--inputs", "x:0", "--outputs", "y:0"]
    elif name.endswith(".tflite"):
        model = ["--tflite", INPUTS / name]
    return ["-m", "tf2onnx.convert", *model, "--output", "model.onnx", "--continue_on_error"]


def rows() -> list[Row]:
    def converted(name: str) -> tuple[str, Command]:
        return "tf2onnx", [python("tf2onnx"), *tf2onnx(name)]

    def running(label: str, script: str, name: str, interpreter: str | Path = sys.executable) -> tuple[str, Command]:
        return label, [interpreter, "-c", script, INPUTS / name]

    import_onnx = "`import onnx`", [sys.executable, "-c", "import onnx"]
    import_onnx2tf = "importing onnx2tf", [python("onnx2tf-2"), "-c", "import onnx2tf.onnx2tf, onnx2tf.tflite_builder"]
    empty_cache = ["env", "OPTRIAGE_CACHE=cache"]
    offline = ["--dry-run", "--offline", "--event"]
    cold = [sys.executable, ROOT / "benchmarks" / "cold.py"]
    onnx_issue = [ROOT / "examples" / "issue.json", "--attachment", f"{EXAMPLE_LINK}={INPUTS / 'minilm.onnx'}"]
    library = "import sys, bot; bot.scan(sys.argv[1]).to_dict()"
    return [
        Row("`scan`, small `.pb`", scan("small.pb"), *converted("small.pb")),
        Row("`bot.scan`, small `.pb`", running("", library, "small.pb")[1], *converted("small.pb")),
        Row("`scan`, 170 MB `.pb`", scan("heavy.pb"), *converted("heavy.pb")),
        Row(
            "`scan`, 170 MB `.pb`", scan("heavy.pb"), *running("TensorFlow lists ops", LIST_TENSORFLOW_OPS, "heavy.pb")
        ),
        Row("`scan`, 170 MB `.onnx`", scan("heavy.onnx"), *running("`onnx.load`", LIST_ONNX_OPS, "heavy.onnx")),
        Row("`scan`, 1.7 GB `.onnx`", scan("huge.onnx"), *running("`onnx.load`", LIST_ONNX_OPS, "huge.onnx")),
        Row("`scan`, 20,000 nodes, `.pb`", scan("long.pb"), "itself at 200,000", scan("longer.pb")),
        Row("`scan`, 20,000 nodes, `.onnx`", scan("long.onnx"), "itself at 200,000", scan("longer.onnx")),
        Row("`scan`, 170 MB zipped", scan("heavy.zip"), "`unzip`", ["unzip", "-q", INPUTS / "heavy.zip"]),
        *(Row(f"`scan`, Keras {name}", scan(name), *converted(name)) for name in ("ResNet50", "EfficientNetV2B0")),
        Row("`scan`, ResNet50, 100 MB `.tflite`", scan("ResNet50.tflite"), *converted("ResNet50.tflite")),
        Row(
            "`scan`, MiniLM",
            scan("minilm.onnx"),
            *running("onnx2tf", CONVERT_IN_ONNX2TF, "minilm.onnx", python("onnx2tf-2")),
        ),
        *(
            Row(
                f"`scan`, {title}, for TVM",
                scan(name, "--converter", "tvm"),
                *running("TVM", IMPORT_IN_TVM, name, python("tvm")),
            )
            for title, name in (("MiniLM", "minilm.onnx"), ("Piper", "piper.onnx"))
        ),
        Row(
            "`triage` on a log",
            [OPTRIAGE, "triage", "--converter", "tf2onnx", *offline, INPUTS / "log.json"],
            *import_onnx,
        ),
        Row("`explain`", [OPTRIAGE, "explain", "ReverseV2"], *import_onnx),
        Row("`--help`", [OPTRIAGE, "--help"], *import_onnx),
        Row(
            "`scan --source`, tf2onnx",
            scan("small.pb", "--source", sources("tf2onnx")),
            "importing tf2onnx",
            [python("tf2onnx"), "-c", "import tf2onnx"],
        ),
        *(
            Row(f"`scan --source`, {title}", [*empty_cache, *scan(name, "--source", source)], *import_onnx2tf)
            for title, name, source in (
                ("onnx2tf 2", "small.onnx", sources("onnx2tf-2")),
                ("onnx2tf 2, MiniLM", "minilm.onnx", sources("onnx2tf-2")),
                ("onnx2tf 2 rewritten, MiniLM", "minilm.onnx", INPUTS / "rewritten"),
            )
        ),
        Row(
            "The Action, cold, on a log",
            [*cold, "action", "triage", "--source", sources("tf2onnx"), *offline, INPUTS / "log.json"],
            "installing and running tf2onnx",
            [*cold, "converter", "tf2onnx", *tf2onnx("small.pb")],
        ),
        Row(
            "The Action, cold, on MiniLM",
            [*cold, "action", "triage", "--source", sources("onnx2tf-2"), *offline, *onnx_issue],
            "installing and running onnx2tf",
            [*cold, "converter", "onnx2tf-2", "-c", CONVERT_IN_ONNX2TF, INPUTS / "minilm.onnx"],
        ),
        Row("`scaffold --dry-run`", [OPTRIAGE, "scaffold", "Xlogy", "--source", sources("tf2onnx"), "--dry-run"]),
        Row("`strip`, 170 MB `.pb`", [OPTRIAGE, "strip", INPUTS / "heavy.pb", "--output", "stripped.zip", "--force"]),
        Row(
            "`diff` of a pull request to onnx2tf 2",
            [*empty_cache, OPTRIAGE, "diff", INPUTS / "rewritten", INPUTS / "pull_request"],
            *import_onnx2tf,
        ),
        Row("`diff` of two onnx2tf releases", [OPTRIAGE, "diff", "onnx2tf==1.29.17", "onnx2tf==1.29.19"]),
    ]


def report(row: Row) -> None:
    def cell(cost: Cost) -> str:
        return f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB"

    ours, *peer = compare(*filter(None, (row.command, row.peer)))
    theirs = [row.peer_name, cell(peer[0]), f"{peer[0].seconds / ours.seconds:.1f}"] if peer else [""] * 3
    print("|", " | ".join([row.work, cell(ours), *theirs]), "|", flush=True)


def main(words: list[str]) -> None:
    def is_wanted(work: str) -> bool:
        return not words or any(word in work for word in words)

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OPTRIAGE_CACHE"] = str(ROOT / ".cache" / "optriage")
    os.environ["PATH"] += f"{os.pathsep}{python('onnx2tf-2').parent}"  # for onnxsim
    compileall.compile_dir(ROOT / "bot", quiet=1)
    subprocess.run([sys.executable, "-m", "benchmarks.inputs", INPUTS], cwd=ROOT, stdout=sys.stderr, check=True)
    print("| Work | optriage | Peer | Its cost | Its time ÷ ours |\n| --- | --- | --- | --- | --- |")
    for row in rows():
        if is_wanted(row.work):
            report(row)
    if is_wanted(work := f"`backlog`, {backlog.ISSUES:,} issues"):
        with backlog.repository() as name:
            report(Row(work, ["env", "OPTRIAGE_CACHE=cache", OPTRIAGE, "backlog", name, "--converter", "tf2onnx"]))


main(sys.argv[1:])
