"""A copy of a model without its weights, ready to attach to an issue."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bot.core.errors import UsageError
from bot.core.graph import Model, Tensor, Unreadable
from bot.core.text import counted, one_line
from bot.models.files import read_path
from bot.models.formats import FORMATS
from bot.strip.ledger import without_weights

MAX_STEM = 100  # characters; file systems take about 255 bytes


class Stripped(NamedTuple):
    """One model in the zip, and the values that are left in it."""

    member: str
    constants: Mapping[Tensor, list[str]]
    attributes: Mapping[str, set[str]]
    removed: int

    def describe(self) -> Iterator[str]:
        yield f"{self.member}: removed {counted(self.removed, 'weight')}."
        if self.constants:
            yield f"  Kept the values of {counted(sum(map(len, self.constants.values())), 'constant')}:"
        for tensor, names in self.constants.items():
            values = f"{tensor.dtype}{list(tensor.shape or ())} {list(tensor.values or ())}"
            line = f"    {values}  {names[0]}"
            if len(names) > 1:
                line += f" and {len(names) - 1:,} more"
            yield one_line(line)
        if self.attributes:
            yield "  Kept these values of attributes:"
        for name, literals in sorted(self.attributes.items()):
            yield one_line(f"    {name}: {', '.join(sorted(literals))}")


def default_output(path: Path) -> Path:
    return Path(f"{path.resolve().stem}.stripped.zip")


def strip(path: Path, output: Path, replace: bool = False) -> list[Stripped | Unreadable]:
    """Write every readable model in `path` to the zip `output`. With none, nothing is written."""
    _check_output(path, output)
    if not replace and os.path.lexists(output):
        raise UsageError(f"{output} exists; choose another --output, or pass --force to replace it")
    results: list[Stripped | Unreadable] = []
    members: dict[str, bytes] = {}
    for model in read_path(path):
        if isinstance(model, Unreadable):
            results.append(model)
            continue
        member = _member_name(model, members)
        members[member], ledger = without_weights(model)
        results.append(Stripped(member, ledger.constants, ledger.attributes, ledger.removed))
    if members:
        _write(output, members, replace)
    return results


def _check_output(path: Path, output: Path) -> None:
    exists = os.path.exists(output) and os.path.exists(path)  # noqa: PTH110 - Path.exists can raise
    if exists and (output.samefile(path) or output.resolve().is_relative_to(path.resolve())):
        raise UsageError(f"writing {output} would overwrite the input, or a file in it; choose another --output")
    if output.suffix.lower() != ".zip":
        raise UsageError(f"the output is a zip, so its name must end in .zip, unlike {output}")


def _member_name(model: Model, taken: Mapping[str, bytes]) -> str:
    """The file's own name, without the folders that it was in."""
    stem = re.sub(r"[^\w-]", "_", PurePosixPath(model.name).stem)[:MAX_STEM] or "model"
    first_choice = FORMATS[model.format].stripped_name.format(stem=stem)
    name, number = first_choice, 1
    while name in taken:
        number += 1
        name = re.sub(r"(?=[./])", f"_{number}", first_choice, count=1)  # net_2.onnx, saved_model_2/saved_model.pb
    return name


def _write(output: Path, members: Mapping[str, bytes], replace: bool) -> None:
    partial = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with zipfile.ZipFile(partial, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so reproducible
        if not replace:
            output.touch(exist_ok=False)  # fails if the name was taken while the model was read
        partial.replace(output)
    except OSError as error:
        if os.path.exists(partial):  # noqa: PTH110
            partial.unlink()
        raise UsageError(f"cannot write {output}: {error.strerror}") from error
