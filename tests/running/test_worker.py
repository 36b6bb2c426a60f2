import json
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import UsageError
from bot.running.limits import Limits
from bot.running.outputs import OutputError, read_output
from bot.running.trials import read_trial
from bot.running.worker import Worker, WorkerError
from tests.running.test_child import has_ended, soon
from tests.support import converter_python

SMALL = Limits(memory_bytes=200 << 20, disk_bytes=8 << 20, processes=8)


@pytest.fixture
def worker():
    with Worker(sys.executable, "probes", sources=[Path(__file__).parent], limits=SMALL) as worker:
        yield worker
    assert not worker.scratch.exists()


def evaluate(worker, expression):
    return worker.trial("evaluate", {"expression": expression}, seconds=60)


def test_trials_share_one_import_and_nothing_else(worker):
    first, second = (evaluate(worker, "prepared_in.append(0) or prepared_in").value for _ in range(2))
    assert first == second == [first[0], 0]


def test_an_exception_comes_with_its_frames(worker):
    trial = evaluate(worker, "1 / 0")
    assert (trial.ending, trial.error.type, trial.error.message) == ("raised", "ZeroDivisionError", "division by zero")
    assert [frame.function for frame in trial.error.frames[-2:]] == ["evaluate", "<module>"]


def test_a_crash_and_a_hang_are_reported_and_outlived(worker):
    crash = worker.trial("crash", seconds=60)
    assert (crash.ending, crash.status, crash.progress) == ("signal", -signal.SIGSEGV, {"node": "last"})
    assert crash.log == "last words\n"
    hang = worker.trial("hang", seconds=1)
    assert (hang.ending, hang.progress) == ("timeout", "waiting")
    assert evaluate(worker, "os._exit(0)").ending == "exited"
    assert evaluate(worker, "1 + 1").value == 2


@pytest.mark.parametrize(
    ("what", "ending"),
    [("memory", "memory"), ("processes", "processes"), ("named files", "disk"), ("deleted files", "disk")],
)
def test_limits_end_a_trial(worker, what, ending):
    assert worker.trial("use_up", {"what": what}, seconds=60).ending == ending
    assert evaluate(worker, "1 + 1").value == 2


def test_no_process_outlives_its_trial(worker, tmp_path):
    (tmp_path / "pid").write_text(str(int(worker.trial("leave_a_daemon", seconds=60).value)))
    assert soon(lambda: has_ended(tmp_path / "pid"))


def test_a_long_log_keeps_both_ends(worker):
    log = evaluate(worker, "print('first', 'x' * 3_000_000, 'last')").log
    assert (log[:5], log[-5:], len(log)) == ("first", "last\n", 1 << 20)


def test_the_interpreter_needs_none_of_our_dependencies():
    with Worker(converter_python("tvm"), "probes", sources=[Path(__file__).parent]) as worker:
        assert evaluate(worker, "__import__('bot.core.text').core.text.counted(2, 'op')").value == "2 ops"
        assert evaluate(worker, "__import__('github')").error.type == "ModuleNotFoundError"


def test_a_bad_interpreter_gets_one_sentence():
    with pytest.raises(UsageError, match="not a Python interpreter"):
        Worker("true", "probes")
    with Worker(sys.executable, "absent") as worker, pytest.raises(WorkerError, match="No module named 'absent'"):
        worker.start()


@pytest.mark.parametrize("name", ["link", "linked/private", "../private", "pipe", "large", "absent", "a\0b"])
def test_only_small_plain_files_come_out(tmp_path, name):
    folder = tmp_path / "trial"
    folder.mkdir()
    (tmp_path / "private").write_text("secret")
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / "linked").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    (folder / "large").write_bytes(bytes(11))
    assert read_output(folder, "large", limit=11) == bytes(11)
    with pytest.raises(OutputError):
        read_output(folder, name, limit=10)


KEYS = st.sampled_from(["value", "error", "type", "message", "frames", "file", "function", "line"])
ANSWERS = st.recursive(
    st.none() | st.floats() | st.text(max_size=3), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@given(ANSWERS.map(lambda answer: json.dumps(answer).encode()) | st.binary() | st.just(b"[" * 100_000))
def test_any_answer_is_read_as_some_ending(tmp_path, answer):
    (tmp_path / "answer.json").write_bytes(answer)
    assert read_trial(tmp_path, status=0, exceeded=None, seconds=0).ending in ("returned", "raised", "exited")
