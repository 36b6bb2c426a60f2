"""What the tests of the GitHub layer share."""

import shutil

from bot.cli import main
from tests.support import ROOT, site_packages

MODEL = (ROOT / "examples" / "model.zip").read_bytes()  # Erfc has no handler, and a Transpose breaks a constraint


def log_of(op, version="1.17.0"):
    return (
        f"```\nINFO - Using tensorflow=2.19.1, onnx=1.17.0, tf2onnx={version}/abcdef\nINFO - Using opset <onnx, 15>\n"
        f"ERROR - Tensorflow op [model/node: {op}] is not supported\n```"
    )


def triage(event, *options):
    return main(["triage", "--converter", "tf2onnx", "--event", str(event), *options])


def copy_of_tf2onnx(folder):
    shutil.copytree(site_packages("tf2onnx") / "tf2onnx", folder / "tf2onnx", ignore=shutil.ignore_patterns("*.pyc"))
    return folder


def small_tf2onnx(folder):
    """With the handlers of math.py alone, which is several times quicker to read."""
    for name in ("__init__", "constants", "graph_builder", "handler", "tfonnx", "onnx_opset/common", "onnx_opset/math"):
        (folder / "tf2onnx" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(site_packages("tf2onnx") / f"tf2onnx/{name}.py", folder / f"tf2onnx/{name}.py")
    return folder


def texts_in(folder):
    files = (path for path in folder.rglob("*") if path.suffix in (".py", ".md"))
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}
