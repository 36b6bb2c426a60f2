"""Copies of real tf2onnx to scaffold into."""

import re
import shutil

from bot.catalog.choice import Choice
from bot.core.source import SourceTree
from bot.definitions import definition
from bot.drafting.edits import Edits
from bot.drafting.types import Job
from tests.support import site_packages

TEST_FILES = ("test_backend.py", "backend_test_base.py", "common.py", "conftest.py", "tfjs_runner.py")


def copy_tf2onnx(folder, without=(), tests=True):
    """The installed release, with the handlers of `without` no longer registered for those ops."""
    installed = site_packages("tf2onnx")
    shutil.copytree(installed / "tf2onnx", folder / "tf2onnx")
    if tests:
        (folder / "tests").mkdir()
        for name in TEST_FILES:
            shutil.copy(installed / "tests" / name, folder / "tests")
    for file in (folder / "tf2onnx" / "onnx_opset").glob("*.py") if without else ():
        file.write_text(re.sub(rf'(@tf_op\([^=\n]*")({"|".join(without)})"', r'\1Former\2"', file.read_text()))
    return folder


def jobs(root, ops):
    """Jobs that share one reading of the source and one set of edits."""
    registry, source, edits = Choice(source=root).registry(), SourceTree(root), Edits(root, "tf2onnx/tfonnx.py")
    return [Job(definition("tensorflow", op), registry, source, edits) for op in ops]


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
