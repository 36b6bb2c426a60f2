"""An emulated repository with a thousand open issues, on loopback."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ISSUES = 1000


@contextmanager
def repository() -> Iterator[str]:
    from benchmarks.inputs import LOG
    from tests.rig.hub import Repo, emulator

    with emulator() as front, tempfile.TemporaryDirectory() as folder:
        repo = Repo(front, Path(folder))
        for number in range(ISSUES):
            repo.call("POST", "/issues", {"title": "A problem", "body": "How?" if number % 3 else LOG}, "guest")
        os.environ.update(repo.environment(), GITHUB_TOKEN="bot")
        yield repo.name
