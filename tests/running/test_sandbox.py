"""Each probe first succeeds without the sandbox, so that its failure inside means something."""

import os
import select
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from bot.running import landlock
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import Policy, SandboxError, run_confined
from bot.running.worker import Worker

HERE = Path(__file__).parent
OLDEST_ABI, RUNNERS_ABI = 3, 7


@contextmanager
def worker_at(abi, **options):
    with Worker(sys.executable, "probes", sources=[HERE, *options.pop("sources", [])], **options) as worker:
        with patch.object(landlock, "kernel_abi", return_value=min(abi, landlock.kernel_abi())):
            worker.start()
        yield worker


@pytest.fixture(scope="module", params=[OLDEST_ABI, RUNNERS_ABI])
def confined(request):
    with worker_at(request.param) as worker:
        yield worker


@pytest.fixture(scope="module")
def free():
    with worker_at(0, trust=True) as worker:
        yield worker


def evaluate(worker, expression):
    return worker.trial("evaluate", {"expression": expression}, seconds=60)


def test_ordinary_work_is_possible(confined):
    trial = confined.trial("ordinary_work", seconds=60)
    assert (trial.value, trial.log) == ("text\n", "from a thread\n")


@pytest.mark.parametrize(
    "action",
    [
        "path.read_text()",
        "os.listdir(path.parent)",
        "path.write_text('changed')",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "path.unlink()",
        "path.with_name('new').touch(exist_ok=False)",
        "os.link(path, 'link')",
        "os.symlink(path, 'link')",
        "os.mkfifo('pipe')",
    ],
)
def test_files_outside_are_out_of_reach(confined, free, tmp_path, action):
    private = tmp_path / "private"
    private.write_text("text")
    expression = f"(lambda path: {action})(Path({str(private)!r}))"
    assert evaluate(confined, expression).error.type in ("PermissionError", "OSError")
    assert (private.read_text(), list(tmp_path.iterdir())) == ("text", [private])
    assert evaluate(free, expression).ending == "returned"


def test_modes_and_times_outside_stay(confined, free, tmp_path):
    private = tmp_path / "private"
    private.touch(0o600)
    expression = f"os.chmod({str(private)!r}, 0o666), os.utime({str(private)!r}, (1, 1))"
    evaluate(confined, expression)
    assert (private.stat().st_mode & 0o777, private.stat().st_mtime > 1) == (0o600, True)
    evaluate(free, expression)
    assert (private.stat().st_mode & 0o777, private.stat().st_mtime) == (0o666, 1)


def test_a_checkout_is_readable_but_for_its_hidden_entries_and_links(tmp_path):
    checkout = tmp_path / "checkout"
    (checkout / ".git").mkdir(parents=True)
    for path in (checkout / ".git/config", checkout / "module.py", tmp_path / "private"):
        path.write_text("text")
    (checkout / "link").symlink_to(tmp_path / "private")
    with worker_at(RUNNERS_ABI, sources=[checkout]) as worker:
        read = [evaluate(worker, f"open('{checkout / name}').read()") for name in ("module.py", ".git/config", "link")]
        assert [trial.value for trial in read] == ["text", None, None]
        assert evaluate(worker, f"open('{checkout}/module.py', 'w')").error.type == "PermissionError"


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("place", ["loopback", "named", "abstract"])
def test_no_socket_is_reached(confined, free, tmp_path, place, kind):
    family, address = {
        "loopback": (socket.AF_INET, ("127.0.0.1", 0)),
        "named": (socket.AF_UNIX, str(tmp_path / "s")),
        "abstract": (socket.AF_UNIX, f"\0optriage-test-{os.getpid()}"),
    }[place]
    with socket.socket(family, kind) as listener:
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        address = listener.getsockname() if place == "loopback" else address
        probes = [("send", {"family": family, "kind": kind, "address": address})]
        if (family, kind) == (socket.AF_UNIX, socket.SOCK_DGRAM):
            probes.append(("send_from_pair", {"address": address}))
        assert {confined.trial(*probe, seconds=60).ending for probe in probes} == {"raised"}
        assert not select.select([listener], [], [], 0)[0]
        assert {free.trial(*probe, seconds=60).ending for probe in probes} == {"returned"}
        assert select.select([listener], [], [], 0)[0]


@pytest.mark.parametrize("way", ["environ", "cmdline", "signal", "limits"])
def test_another_process_is_out_of_reach(confined, free, way):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        arguments = {"way": way, "pid": other.pid}
        assert confined.trial("reach_process", arguments, seconds=60).error.type in ("PermissionError", "OSError")
        assert free.trial("reach_process", arguments, seconds=60).ending == "returned"


@pytest.mark.parametrize("name", ["environ", "mem", "maps"])
def test_a_command_cannot_read_its_parent(tmp_path, name):
    def opens(process):
        return run_confined(["sh", "-c", f"true < /proc/{process}/{name}"], Policy(scratch=tmp_path), seconds=60).status

    assert (opens("self"), bool(opens(os.getpid()))) == (0, True)


def test_a_trial_reads_its_own_command_line(confined):
    assert "probes" in evaluate(confined, "open('/proc/self/cmdline').read()").value


def test_the_environment_is_an_allow_list_and_no_privilege_is_left(monkeypatch):
    monkeypatch.setenv("UNFORESEEN", "secret")
    with worker_at(RUNNERS_ABI) as worker:
        variables = evaluate(worker, "dict(os.environ)").value
        status = Path(f"/proc/{evaluate(worker, 'os.getppid()').value}/status").read_text()
    assert ("UNFORESEEN" in variables, variables["HOME"]) == (False, str(worker.scratch))
    assert "CapPrm:\t0000000000000000" in status


def test_a_policy_opens_its_ports_only(tmp_path):
    if landlock.kernel_abi() < landlock.PORTS_ABI:
        pytest.skip("this kernel's Landlock does not govern ports")
    program = "import socket, sys; socket.create_connection(('localhost', sys.argv[1]))"
    with socket.create_server(("127.0.0.1", 0)) as listed, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [server.getsockname()[1] for server in (listed, other)]
        policy = Policy(scratch=tmp_path, readable=inspect_interpreter(sys.executable).installation, ports=(ports[0],))
        runs = [run_confined([sys.executable, "-c", program, str(port)], policy, seconds=60) for port in ports]
    assert [run.status for run in runs] == [0, 1]
    assert "PermissionError" in runs[1].log


def test_without_a_sandbox_only_what_is_trusted_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(landlock, "kernel_abi", lambda: 0)
    with pytest.raises(SandboxError, match=r"Landlock.*--trust"):
        run_confined(["touch", "ran"], Policy(scratch=tmp_path), seconds=60)
    assert not (tmp_path / "ran").exists()
    assert run_confined(["touch", "ran"], Policy(scratch=tmp_path, trust=True), seconds=60).status == 0


def test_a_command_is_held_to_its_time(tmp_path):
    run = run_confined(["sleep", "600"], Policy(scratch=tmp_path), seconds=0.3)
    assert (run.status, run.exceeded) == (None, "timeout")
