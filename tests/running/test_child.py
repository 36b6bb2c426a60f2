import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bot.core.errors import UsageError
from bot.running.child import run
from bot.running.variables import INSTALLERS

# A child that starts a grandchild, writes down its id, and waits for it.
FAMILY = ["sh", "-c", "sleep 600 & echo $! > pid.part; mv pid.part pid; wait"]


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid_file):
    try:
        return Path("/proc", pid_file.read_text().strip(), "stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return pid_file.exists()


def test_a_child_sees_only_listed_variables(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "x")
    monkeypatch.setenv("UNFORESEEN", "x")
    monkeypatch.setenv("PIP_TIMEOUT", "9")
    command = [sys.executable, "-c", "import json, os; print(json.dumps(list(os.environ)))"]
    plain = set(json.loads(run(command, seconds=60, variables={"GIVEN": "1"}).stdout))
    installer = set(json.loads(run(command, seconds=60, inherit=INSTALLERS).stdout))
    assert plain & {"GITHUB_TOKEN", "UNFORESEEN", "PIP_TIMEOUT", "GIVEN", "PATH"} == {"GIVEN", "PATH"}
    assert installer & {"GITHUB_TOKEN", "UNFORESEEN", "PIP_TIMEOUT"} == {"PIP_TIMEOUT"}


def test_streams_and_status_come_back():
    child = run(["sh", "-c", "cat; echo no >&2; exit 3"], seconds=60, stdin=b"yes")
    assert (child.status, child.stdout, child.stderr, child.truncated) == (3, b"yes", b"no\n", False)


def test_long_output_keeps_both_ends():
    child = run(["sh", "-c", "echo first; seq 200000; echo last >&2"], seconds=60, max_output=100, merge_streams=True)
    assert (child.stdout[:5], child.stdout[-5:], len(child.stdout), child.truncated) == (b"first", b"last\n", 100, True)


def test_a_time_limit_ends_the_whole_group(tmp_path):
    assert run(FAMILY, seconds=1, cwd=tmp_path).status is None
    assert soon(lambda: has_ended(tmp_path / "pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_children_of_every_thread(number, tmp_path):
    program = f"""
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from bot.running.child import run
from bot.running.signals import orderly_exit
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
with orderly_exit(), ThreadPoolExecutor() as pool:
    pool.submit(run, {FAMILY!r}, seconds=600, cwd=Path({str(tmp_path)!r})).result()
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as parent:
        assert soon((tmp_path / "pid").exists)
        parent.send_signal(number)
        assert parent.wait(30) != 0
    assert soon(lambda: has_ended(tmp_path / "pid"))


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent.*No such file"):
        run([tmp_path / "absent"], seconds=1)
