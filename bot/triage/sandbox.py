"""Fetch and scan one link in a child process, which has limits of time and memory and no token."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bot.triage.results import Job, Result, Skipped

SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "KEY", "CREDENTIAL")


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
