"""Prints the benchmark tables of docs/reproduce.md. Run scripts/install first.

python -m benchmarks.reproduce [reduce] [confirm] [keras] [tensorflow]
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from benchmarks.inputs import HUGGING_FACE, download
from benchmarks.reproduce.networks import NETWORKS, write
from benchmarks.reproduce.process_tree import TreeCost, run_tree
from bot.reproduce import reproduce
from bot.running.environments import environment

ROOT = Path(__file__).parents[2]
INPUTS = ROOT / ".cache" / "benchmarks"
REPRODUCE = [sys.executable, "-m", "bot", "reproduce", "--quick", "--format", "json"]
POLYGRAPHY = ("polygraphy==0.53.6", "onnx", "onnx-graphsurgeon", "onnxruntime", "colored")
TENSORFLOW_NETWORKS = Path(__file__).with_name("tensorflow_networks.py")
CONFIRM_HEADER = (
    "| Model | Outcome | optriage | One conversion and run | Time ratio | Memory ratio |\n" + "| --- " * 6 + "|"
)
CHECK = """
import onnx
from tvm.relax.frontend.onnx import from_onnx
open("runs.txt", "a").write(".")
from_onnx(onnx.load("polygraphy_debug.onnx"))
"""


def python(name: str) -> Path:
    return ROOT / ".envs" / name / "bin" / "python"


def times(cost: TreeCost) -> str:
    return f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s)"


def reduce() -> None:
    polygraphy = environment("polygraphy", python="3.11", requirements=POLYGRAPHY, cache=INPUTS).with_name("polygraphy")
    print("| Network | optriage | Runs | Nodes left | Polygraphy | Runs | Nodes left | Its time ÷ ours |")
    print("| --- " * 8 + "|")
    for name, network in NETWORKS.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write(network, folder / "model.onnx")
            (folder / "check.py").write_text(CHECK)
            ours = run_tree([*REPRODUCE, "model.onnx", "--python", python("tvm")], folder)
            options = ["--mode", "bisect", "--fail-regex", network.pattern, "--check", python("tvm"), "check.py"]
            theirs = run_tree([polygraphy, "debug", "reduce", "model.onnx", "-o", "reduced.onnx", *options], folder)
            report = json.loads(ours.output)
            left = [node for node in onnx.load(folder / "reduced.onnx").graph.node if node.op_type != "Constant"]
            cells = [f"{network.nodes} nodes, {name}", times(ours), report["runs"], len(report["failures"][0]["ops"])]
            cells += [times(theirs), len((folder / "runs.txt").read_text()), len(left)]
        cells.append(f"{theirs.seconds / ours.seconds:.1f} ({theirs.cpu_seconds / ours.cpu_seconds:.1f})")
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def confirm() -> None:
    model = INPUTS / "minilm.onnx"
    if not model.exists():
        download(HUGGING_FACE[model.name], INPUTS / "unfinished")
        (INPUTS / "unfinished").rename(model)
    print(CONFIRM_HEADER)
    _confirm("MiniLM", model, "tvm", np.int64)
    _confirm("MiniLM", model, "onnx2tf-2", np.int64)


def keras() -> None:
    model = INPUTS / "resnet50.keras"
    if not model.exists():
        run_tree([python("tf2onnx"), TENSORFLOW_NETWORKS, INPUTS, model.name], INPUTS)
    print(CONFIRM_HEADER)
    _confirm("ResNet50", model, "tf2onnx", np.float32)


def _confirm(title: str, model: Path, environment: str, dtype: type) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        ours = run_tree([*REPRODUCE, model, "--python", python(environment)], folder, samples_memory=True)
        report = json.loads(ours.output)
        converter = report["converter"]
        np.savez(folder / "data.npz", **{key: np.ones(shape, dtype) for key, shape in report["inputs"].items()})
        plain = [python(environment), Path(__file__).with_name("plain.py"), converter["name"], model, "data.npz"]
        theirs = run_tree(plain, folder, samples_memory=True)
    cells = [f"{title}, {converter['name']} {converter['version']}", report["outcome"]]
    cells += [f"{times(cost)}, {cost.megabytes:,.0f} MB" for cost in (ours, theirs)]
    cells.append(f"{ours.seconds / theirs.seconds:.2f} ({ours.cpu_seconds / theirs.cpu_seconds:.2f})")
    print("|", " | ".join([*cells, f"{ours.megabytes / theirs.megabytes:.2f}"]), "|", flush=True)


def tensorflow() -> None:
    """Each reproducer's script is run too, without optriage."""
    networks = INPUTS / "tensorflow"
    networks.mkdir(exist_ok=True)
    run_tree([python("tf2onnx"), TENSORFLOW_NETWORKS, networks], INPUTS)
    print("| Network | Outcome | Failing ops (nodes left) | Scripts that fail | Remedies |\n" + "| --- " * 5 + "|")
    for model in sorted(networks.iterdir()):
        with tempfile.TemporaryDirectory() as folder:
            report = reproduce(model, python=python("tf2onnx"), output=folder)
            scripts = [[python("tf2onnx"), Path(folder, failure.script)] for failure in report.failures]
            shown = sum(subprocess.run(script, capture_output=True).returncode != 0 for script in scripts)
        failures = ", ".join(f"{failure.op or 'loading'} ({len(failure.ops)})" for failure in report.failures)
        remedies = ", ".join(remedy.kind for remedy in report.remedies)
        print(f"| `{model.name}` | {report.outcome} | {failures} | {shown}/{len(scripts)} | {remedies} |", flush=True)


def main(words: list[str]) -> None:
    os.environ["PYTHONPATH"] = str(ROOT)
    os.environ["PATH"] += f"{os.pathsep}{python('onnx2tf-2').parent}"  # for onnxsim
    compileall.compile_dir(ROOT / "bot", quiet=1)
    INPUTS.mkdir(parents=True, exist_ok=True)
    for table in (reduce, confirm, keras, tensorflow):
        if not words or table.__name__ in words:
            table()
            print()


main(sys.argv[1:])
