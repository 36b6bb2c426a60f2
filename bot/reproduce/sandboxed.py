"""A `Subject` whose work is done by a module in the sandbox, such as `bot.reproduce.onnx.guest`.

Each function of that module reads a case's folder, writes into the current one, and returns a case's description.
"""

import re
import shutil
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from bot.core.errors import ModelError
from bot.core.prepared import Request
from bot.core.text import code
from bot.reproduce.bench import Bench
from bot.reproduce.descriptions import read_case, read_gaps, read_whole_case
from bot.reproduce.subject import Boundary, Case, Gap
from bot.running.trials import Trial
from bot.running.worker import Worker

MAX_BODIES = 4  # ways to open one node: an If has two bodies, and a format may open each in two ways


class SandboxedSubject:
    def __init__(self, bench: Bench, worker: Worker, module: str, has_external_files: bool) -> None:
        self._bench = bench
        self._worker = worker
        self._module = module
        self._has_external_files = has_external_files

    def prepare(self, model: Path, request: Request, data: Path | None) -> Case:
        folder = self._bench.new_folder()
        try:
            copy = self._copy_in(model, folder / "given")
        except OSError as error:
            raise ModelError(f"The model cannot be copied into the sandbox: {code(error)}.") from error
        names = {"inputs": request.inputs, "outputs": request.outputs, "signature": request.signature}
        sizes = {"shapes": request.shapes_by_input, "batch_size": request.batch_size}
        return read_whole_case(self._call("whole", folder, model=copy, data=data, sizes=sizes, **names), folder)

    def cut(self, case: Case, keep: Set[str], boundary: Boundary) -> Case | None:
        return self._derive("cut", case, keep=sorted(keep), boundary=boundary)

    def bypass(self, case: Case, keys: Set[str]) -> Case | None:
        return self._derive("bypass", case, keys=sorted(keys))

    def opened(self, case: Case, key: str) -> Iterator[Case]:
        return filter(None, (self._derive("opened", case, key=key, position=body) for body in range(MAX_BODIES)))

    def reseeded(self, case: Case) -> Iterator[Case]:
        return filter(None, (self._derive("reseeded", case, with_inputs=choice) for choice in (True, False)))

    def exposed(self, case: Case) -> Case | None:
        return self._derive("exposed", case)

    def control(self, case: Case) -> Case | None:
        return self._derive("control", case)

    def noise(self, case: Case) -> Sequence[Gap]:
        return read_gaps(
            self._call("measure_noise", case.folder, case=case.folder, tolerance=case.tolerance).value or ()
        )

    def rewritten(self, case: Case, rewrite: str) -> Case | None:
        return self._derive("rewritten", case, rewrite=rewrite, tolerance=case.tolerance)

    def _derive(self, function: str, case: Case, **arguments: object) -> Case | None:
        """An edit that the framework raises or crashes on is one more that is not valid."""
        folder = self._bench.new_folder()
        trial = self._call(function, folder, case=case.folder, **arguments)
        if not trial.value:
            self._bench.remove(folder)
            return None
        return read_case(trial.value, folder)

    def _call(self, function: str, folder: Path, **arguments: object) -> Trial:
        return self._bench.call(self._worker, f"{self._module}:{function}", arguments, folder)

    def _copy_in(self, model: Path, folder: Path) -> Path:
        """The sandbox sees this copy, and nothing of the folder that the model came from."""
        folder.mkdir()
        if model.is_dir():
            return Path(shutil.copytree(model, folder / "model", ignore=shutil.ignore_patterns(".*")))
        suffix = model.suffix if re.fullmatch(r"\.\w+", model.suffix, re.ASCII) else ""
        copy = Path(shutil.copyfile(model, folder / f"given-model{suffix}"))
        if self._has_external_files:
            names = self._call("external_files", folder, model=copy).value
            if isinstance(names, list):
                _copy_external_files([str(name) for name in names], model.parent, folder)
        return copy


def _copy_external_files(names: Sequence[str], source: Path, destination: Path) -> None:
    """The model chooses the names, so it gets nothing that is hidden or outside its folder."""
    for name in names:
        parts = Path(name).parts
        if Path(name).is_absolute() or any(part.startswith(".") for part in parts) or not (source / name).is_file():
            continue
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, destination / name)
