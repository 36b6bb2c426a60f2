"""Fetch and scan one link in a child process, which has limits of time and memory and no token."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.converters.choice import Choice
from bot.findings import ModelReport
from bot.prepared import Request
from bot.threads.access import Access
from bot.threads.links import Link

SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "KEY", "CREDENTIAL")


class Job(NamedTuple):
    link: Link
    access: Access
    choice: Choice
    request: Request
    reporters_choice: Choice | None = None  # the reporter's own release, if it is an older one


class Scan(NamedTuple):
    report: ModelReport
    outgrown: tuple[str, ...] = ()  # the ops that block in the reporter's release alone

    @property
    def is_news(self) -> bool:
        return bool(self.outgrown) or any(finding.status == "violated" for finding in self.report.findings)


class Skipped(NamedTuple):
    name: str
    reason: str  # a clause


class Log(NamedTuple):
    url: str
    text: str


Result = Scan | Skipped | Log


def run(job: Job, seconds: float) -> Iterator[Result]:
    """What the child finished, even if it was then stopped."""
    environment = {name: value for name, value in os.environ.items() if not any(w in name for w in SECRET_WORDS)}
    with tempfile.TemporaryDirectory(prefix="optriage-") as folder:
        results = Path(folder, "results")
        results.touch()
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", "bot.triage.worker", results],  # -P: the working folder is a checkout
                input=pickle.dumps(job),
                env=environment | {"TMPDIR": folder},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # in an Actions log, a model's names could pass for commands
                timeout=seconds,
                check=False,
            )
            reason = "reading it ran out of memory or crashed" if child.returncode else None
        except subprocess.TimeoutExpired:
            reason = "reading it took too long"
        with results.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(file)
    if reason:
        yield Skipped(job.link.name, reason)
