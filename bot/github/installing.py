"""What the Action installs only once it is needed. None of it touches the job's own Python."""

import sys
from collections.abc import Sequence
from importlib import invalidate_caches
from pathlib import Path
from typing import NamedTuple

from bot.drafting.types import Requirements
from bot.github.runner import log
from bot.running.child import run
from bot.running.variables import INSTALLERS

UV_SECONDS = 1200


class Installer(NamedTuple):
    home: Path  # where the first step put uv and optriage
    project: Path  # the Action's own files

    def add_tensorflow(self) -> bool:
        constraints = self.project / "constraints.txt"
        if sys.version_info >= (3, 13):
            constraints = self.project / "constraints-3.13.txt"
        extra = ["-r", str(self.project / "pyproject.toml"), "--extra", "tensorflow"]
        installed = self._uv(["pip", "install", "--python", sys.executable, "-c", constraints, *extra])
        invalidate_caches()  # so that this process finds the new package
        return installed

    def test_environment(self, requirements: Requirements) -> str | None:
        """A separate interpreter, so that nothing of the converter's is imported where the token is."""
        python = self.home / "tests" / "bin" / "python"
        base = sys.executable
        if requirements.python:
            base = requirements.python
        elif sys.version_info >= (3, 13):
            base = ">=3.11,<3.13"  # the converters' TensorFlow has no wheels for later ones
        if not self._uv(["venv", "--clear", "--python", base, self.home / "tests"]):
            return None
        if not self._uv(["pip", "install", "--python", python, *requirements.packages]):
            return None
        return str(python)

    def _uv(self, arguments: Sequence[str | Path]) -> bool:
        """Whether the command succeeded."""
        command: list[str | Path] = [self.home / "bin" / "uv", "--quiet", *arguments]
        # Away from the checkout, whose own settings for uv would apply.
        uv = run(command, seconds=UV_SECONDS, cwd=self.home, inherit=INSTALLERS)
        log(uv.log)
        return uv.status == 0
