"""What a scan says of a failing model, where the error itself names no node."""

import json
import sys
from pathlib import Path

from bot.core.registry import Registry
from bot.reproduce.bench import Bench
from bot.reproduce.subject import Case
from bot.running import guest
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import run_confined

MAX_SECONDS = 20


def scanned_suspects(bench: Bench, registry: Registry, case: Case) -> list[str]:
    """The first node of each violated finding. The scan uses the shipped snapshot, which is near enough for a hint."""
    own = inspect_interpreter(sys.executable)
    policy = bench.policy(readable=(guest.PACKAGE, *own.installation), sources=(*own.sources, guest.PACKAGE.parent))
    options = ["--converter", registry.converter, "--backend", registry.backend, "--format", "json"]
    command: list[str | Path] = [sys.executable, "-m", "bot", "scan", case.model, *options]
    seconds = min(MAX_SECONDS, bench.seconds_left() / 10)
    finished = run_confined(command, policy, seconds=seconds, variables={"PYTHONPATH": str(guest.PACKAGE.parent)})
    try:
        findings = json.loads(finished.stdout)["models"][0]["findings"]
        return [str(finding["nodes"][0]) for finding in findings if finding["status"] == "violated"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
