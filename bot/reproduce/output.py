"""Taking reproducers and rewritten models out of the sandbox, into the user's folder. Nothing there is overwritten."""

import os
from itertools import count
from pathlib import Path

from bot.core.errors import UsageError
from bot.core.text import code
from bot.reproduce.subject import Case
from bot.running.outputs import copy_output

MAX_FILE_BYTES = 4 << 30


class OutputFolder:
    """It is made when the first file is written."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self._scratch = scratch
        nearest = next(folder for folder in (path, *path.absolute().parents) if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise UsageError(f"Cannot write to the folder {code(path)}. Name another with `--output`.")

    def free_number(self) -> str:
        return next(stem for stem in map(str, count(1)) if self._is_free(stem))

    def free_name(self, name: str) -> str:
        stems = (f"{name}-{number}" if number > 1 else name for number in count(1))
        return next(stem for stem in stems if self._is_free(stem))

    def write_case(self, case: Case, stem: str) -> tuple[str, str]:
        """Returns the names of the model and of its inputs."""
        self.path.mkdir(parents=True, exist_ok=True)
        model, data = stem + case.model.suffix, f"{stem}.npz"
        self._copy(case.data, self.path / data)
        if case.model.is_dir():
            for file in case.model.rglob("*"):
                if not file.is_dir():
                    self._copy(file, self.path / model / file.relative_to(case.model))
        else:
            self._copy(case.model, self.path / model)
        return model, data

    def write_script(self, source: str, stem: str) -> str:
        (self.path / f"{stem}.py").write_text(source, encoding="utf-8")
        return f"{stem}.py"

    def _is_free(self, stem: str) -> bool:
        return not os.path.lexists(self.path / stem) and not any(self.path.glob(f"{stem}.*"))

    def _copy(self, file: Path, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        copy_output(self._scratch, str(file.relative_to(self._scratch)), destination, MAX_FILE_BYTES)
