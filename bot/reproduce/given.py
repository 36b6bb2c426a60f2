"""From what the user names, a file, a folder, an archive or a link, to one model on disk."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.core.errors import ModelError, UsageError
from bot.core.graph import Framework
from bot.core.text import code, listing
from bot.models import archives, formats, limits, unreadable
from bot.reproduce.formats import RUNNABLE_FORMATS
from bot.reproduce.unpacking import is_packed, unpack

HEAD_BYTES = archives.BUFFER_BYTES
COMPANIONS = ("fingerprint.pb", "keras_metadata.pb")  # of a SavedModel


@dataclass(frozen=True)
class GivenModel:
    name: str
    path: Path  # for a SavedModel, its folder
    format: str

    @property
    def typed_name(self) -> str:
        """What its owner would call it in a command, once it is unpacked. `path` may be a scratch copy's."""
        name = PurePosixPath(self.name)
        if not self.path.is_dir():
            return re.sub(r"(?i)\.(gz|bz2|xz)$", "", name.name)
        if name.parent.name and not name.parent.suffix:  # and so is a folder, not an archive
            return name.parent.name
        return "saved_model"


def find_model(
    path: Path, store: Path, member: str | None, is_read: Callable[[Framework], bool], takes_first: bool
) -> GivenModel:
    """`store` is an empty folder for what is unpacked.

    Of several models, `member` chooses by the end of its path. Without it, one that the converter does not read gives
    way to one that it does, since people pack a converter's result with its source.
    """
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - resolving would name a link's target
    try:
        models = list(_models(path, name, _Store(store), depth=0))
    except OSError as error:
        raise ModelError(f"{code(name)} cannot be opened: {(error.strerror or str(error)).lower()}.") from error
    if not models:
        raise ModelError(f"{code(name)}: {_why_no_model(path)}")
    chosen = [model for model in models if member is None or f"/{model.name}".endswith(f"/{member}")]
    if member is None and len(chosen) > 1:
        chosen = [model for model in chosen if is_read(RUNNABLE_FORMATS[model.format].framework)] or chosen
    if not chosen or (len(chosen) > 1 and not takes_first):
        names = listing(code(model.name.removeprefix(f"{name}/")) for model in models)
        raise UsageError(f"{code(name)} holds {names}. Choose one with `--member`.")
    return chosen[0]


class _Store:
    def __init__(self, folder: Path) -> None:
        self.entries = limits.entries()
        self._folder = folder
        self._unpacked: limits.Budget | None = None
        self._count = 0

    def unpacked(self, archive: Path) -> Path:
        self._unpacked = self._unpacked or limits.unpacked_bytes(archive.stat().st_size)
        self._count += 1
        return unpack(archive, self._folder / str(self._count), self._unpacked, self.entries)


def _models(path: Path, name: str, store: _Store, depth: int) -> Iterator[GivenModel]:
    if depth > 2 * limits.MAX_ARCHIVE_DEPTH:  # a .tar.gz counts twice
        raise limits.LimitError(f"nests archives more than {limits.MAX_ARCHIVE_DEPTH} deep")
    if path.is_dir():
        for file in _files(path, store.entries):
            yield from _models(file, f"{name}/{file.relative_to(path).as_posix()}", store, depth)
        return
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    model_format = _format_of(path, head)
    if model_format == "saved_model" and model_format in RUNNABLE_FORMATS:
        yield GivenModel(name=name, path=_saved_model_folder(path), format=model_format)
    elif model_format in RUNNABLE_FORMATS:
        yield GivenModel(name=name, path=path, format=model_format)
    elif model_format is None and is_packed(head):
        yield from _models(store.unpacked(path), name, store, depth + 1)


def _files(folder: Path, entries: limits.Budget) -> Iterator[Path]:
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        entries.spend(len(subfolders) + len(files))
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from (path for path in paths if path.is_file() and path.name not in COMPANIONS)


def _format_of(path: Path, head: bytes) -> str | None:
    """By content, never by name. None for an archive."""
    if archives.is_zip(head):
        with path.open("rb") as stream, archives.open_zip(archives.buffered(stream), nested=False) as archive:
            return unreadable.recognise_zip(archive.namelist())
    if is_packed(head):
        return None
    if recognised := formats.recognise(head):
        model_format, _ = recognised
        return model_format.name
    return unreadable.recognise(path.name, head)


def _saved_model_folder(file: Path) -> Path:
    """A renamed one is given as the file, since its folder would not load."""
    return file.parent if file.stem == "saved_model" else file


def _why_no_model(path: Path) -> str:
    from bot.core.graph import Unreadable
    from bot.models.files import read_path

    first = next(read_path(path))
    if isinstance(first, Unreadable):
        return first.error
    return f"A model in the format {code(first.format)} cannot be run."
