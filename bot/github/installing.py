"""What the Action installs only once it is needed. None of it touches the job's own Python."""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib import invalidate_caches
from pathlib import Path
from typing import NamedTuple

from bot.github.runner import log


class Installer(NamedTuple):
    home: Path  # where the first step put uv and optriage
    project: Path  # the Action's own files

    def add_tensorflow(self) -> bool:
        constraints = self.project / "constraints.txt"
        installed = self._uv(
            "pip",
            "install",
            "--python",
            sys.executable,
            "-c",
            constraints,
            "-r",
            self.project / "pyproject.toml",
            "--extra",
            "tensorflow",
        )
        invalidate_caches()
        return installed

    def test_environment(self, requirements: Sequence[str]) -> str | None:
        """A separate interpreter, so that nothing of the converter's is imported where the token is."""
        python = self.home / "tests" / "bin" / "python"
        made = self._uv("venv", "--clear", "--python", sys.executable, self.home / "tests")
        return str(python) if made and self._uv("pip", "install", "--python", python, *requirements) else None

    def _uv(self, *arguments: str | Path) -> bool:
        environment = {name: value for name, value in os.environ.items() if name != "GITHUB_TOKEN"}
        # Away from the checkout, whose own settings for uv would apply.
        run = subprocess.run(
            [self.home / "bin" / "uv", "--quiet", *arguments],
            cwd=self.home,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        log(run.stderr)
        return run.returncode == 0
