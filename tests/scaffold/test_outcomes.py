"""What `optriage scaffold` leaves when its test fails, when it runs twice at once, and when it is stopped."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bot.cli import main
from bot.converters.tf2onnx.scaffold import backend_tests
from bot.core.errors import UsageError
from bot.scaffold import plan
from tests.github.cases import small_tf2onnx
from tests.scaffold.checkouts import contents
from tests.support import site_packages

MATH = "tf2onnx/onnx_opset/math.py"


@pytest.fixture
def root(tmp_path):
    return small_tf2onnx(tmp_path / "checkout")


def interpreter(folder, script):
    """Stands in for the converter's Python, so that a test decides how the generated test goes."""
    path = folder / "python"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def start(op, root, python, **options):
    command = [sys.executable, "-m", "bot", "scaffold", op, "--source", root, "--python", python]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_function_body_that_fails_its_test_is_unproven_and_in_no_table(tmp_path, capsys):
    root = tmp_path / "checkout"
    shutil.copytree(site_packages("onnx2tf-1") / "onnx2tf", root / "onnx2tf", ignore=shutil.ignore_patterns("*.pyc"))
    table = "|OP|Status|\n|:-|:-:|\n|Abs|:heavy_check_mark:|\n"
    (root / "README.md").write_text(table)
    assert "README.md" in plan("CastLike", root).files
    failing = interpreter(tmp_path, "exit 1")

    assert main(["scaffold", "CastLike", "--source", str(root), "--python", failing, "--format", "json"]) == 0

    answer = json.loads(capsys.readouterr().out)
    assert (answer["result"], answer["verified"]) == ("unproven", "failed")
    assert (root / "onnx2tf/ops/CastLike.py").exists() and (root / "README.md").read_text() == table
    assert "README.md" not in answer["files"] and "`README.md`" in answer["todo"][1]


def test_a_dry_run_of_a_recipe_that_fails_its_test_is_unproven_too(root, tmp_path, capsys):
    (root / "support_status.md").write_text("| Abs | 1 ~ 18 |\n")
    failing = interpreter(tmp_path, "exit 1")
    main(["scaffold", "Erfc", "--source", str(root), "--python", failing, "--dry-run"])
    patch, summary = capsys.readouterr()
    assert summary.startswith("unproven: ") and '@tf_op("Erfc")' in patch and "support_status.md" not in patch


def test_two_runs_at_once_both_write_their_handler(root, tmp_path):
    """Each test waits for the other to start, or for a second: so, unless the runs take turns, both plan first."""
    (tmp_path / "started").mkdir()
    both_started = f'[ "$(ls {tmp_path}/started | wc -l)" = 2 ]'
    python = interpreter(
        tmp_path, f"touch {tmp_path}/started/$$; for _ in $(seq 20); do {both_started} || sleep 0.05; done"
    )
    (tmp_path / "link").symlink_to(root)
    runs = [start("Erfc", root, python), start("Xlogy", tmp_path / "link", python)]
    assert [run.wait() for run in runs] == [0, 0]
    assert '@tf_op("Erfc")' in (root / MATH).read_text() and '@tf_op("Xlogy")' in (root / MATH).read_text()


def test_a_file_that_is_saved_during_planning_is_not_edited_by_its_old_line_numbers(root, monkeypatch):
    add_tests = backend_tests.add_tests

    def save_first(*arguments, **options):
        (root / MATH).write_text("# A new line.\n" * 3 + (root / MATH).read_text())
        return add_tests(*arguments, **options)

    monkeypatch.setattr(backend_tests, "add_tests", save_first)
    with pytest.raises(UsageError, match="changed while"):
        plan("Erfc", root)


def test_sigterm_leaves_no_child_and_no_temporary_copy(root, tmp_path):
    temporary, pids = tmp_path / "temporary", tmp_path / "pids"
    temporary.mkdir()
    python = interpreter(tmp_path, f"sleep 20 & echo $$ $! >{pids}.new; mv {pids}.new {pids}; wait")
    before = contents(root)
    run = start("Erfc", root, python, env=os.environ | {"TMPDIR": str(temporary)})
    wait_until(pids.exists)
    assert list(temporary.iterdir())

    run.terminate()
    run.wait()

    assert not list(temporary.iterdir()) and contents(root) == before
    started = time.monotonic()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    assert time.monotonic() - started < 10, "the children were left to end by themselves"
