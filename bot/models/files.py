"""Files, folders and archives in; models out. The format comes from the content, never from the name."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from google.protobuf.message import DecodeError

from bot.core.errors import ModelError
from bot.core.graph import Model, Unreadable
from bot.models import archives, external_data, formats, limits, unreadable
from bot.models.members import worth_reporting

Result = Model | Unreadable
OnText = Callable[[str, IO[bytes]], None]

OUT_OF_MEMORY = f"The file needs more memory than there is; {limits.SEND_LESS}."

# What macOS adds to archives: "__MACOSX/model.pb", "net/._model.pb"
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._)")


def read_path(path: Path) -> Iterator[Result]:
    """Each model in a file, folder or archive, or the reason why there is none. Yields at least one result."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - resolving would name a link's target
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is lacking
        return _guarded(name, worth_reporting(name, _read_folder(path, name)))
    return _guarded(name, _read_file(path, name))


def read_stream(
    file: IO[bytes], name: str, on_text: OnText | None = None, folder: Path | None = None
) -> Iterator[Result]:
    """As `read_path`, for a seekable file. Of a bare model, little but the graph's bytes is read.

    `on_text` is handed the name and the stream of each file or member that may be text. `folder` is where the
    file lies, if a model may have its external data there.
    """
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return _guarded(
        name, _Opener(file, name, size, on_text=on_text, folder=folder).read(archives.buffered(file), name, 0)
    )


def _guarded(name: str, results: Iterator[Result]) -> Iterator[Result]:
    """Ends with the reason, where a file as a whole cannot be read any further."""
    models = limits.models()
    try:
        for result in results:
            models.spend()
            yield result
    except ModelError as error:
        yield Unreadable(name, str(error), "archive")
    except MemoryError:
        yield Unreadable(name, OUT_OF_MEMORY, "archive")


def _read_file(path: Path, name: str) -> Iterator[Result]:
    try:
        with path.open("rb", buffering=0) as file:
            yield from read_stream(file, name, folder=path.parent)
    except OSError as error:
        yield Unreadable(name, f"The file cannot be opened: {(error.strerror or str(error)).lower()}.")


def _read_folder(folder: Path, name: str) -> Iterator[Result]:
    entries = limits.entries()
    failures: list[OSError] = []
    for parent, subfolders, files in os.walk(folder, onerror=failures.append):
        subfolders[:] = sorted(subfolder for subfolder in subfolders if not subfolder.startswith("."))
        entries.spend(len(subfolders) + len(files))
        for path in sorted(Path(parent, file) for file in files):
            member = path.relative_to(folder).as_posix()
            if not _LITTER.search(member) and path.is_file():
                yield from _read_file(path, f"{name}/{member}")
    for failure in failures:
        subfolder = Path(name, Path(failure.filename).relative_to(folder)).as_posix()
        yield Unreadable(f"{subfolder}/", f"The folder cannot be opened: {str(failure.strerror).lower()}.", "archive")


class _Opener:
    """Reads one file and all that is packed in it, within one set of limits."""

    def __init__(self, file: IO[bytes], name: str, size: int, on_text: OnText | None, folder: Path | None) -> None:
        self._name = name
        self._folder = folder
        self._search = external_data.ArchiveSearch(file, name, size)
        self._on_text = on_text
        self._unpacked, self._entries = limits.unpacked_bytes(size), limits.entries()

    def read(self, stream: io.BufferedReader, name: str, depth: int) -> Iterator[Result]:
        """`depth` counts packing and compressing apart, so a zip adds two, as a .tar.gz does."""
        if depth > 2 * limits.MAX_ARCHIVE_DEPTH:
            raise limits.LimitError(f"nests archives more than {limits.MAX_ARCHIVE_DEPTH} deep")
        head = stream.peek()
        if archives.is_zip(head):
            yield from self._read_zip(stream, name, depth + 2)
        elif archives.is_tar(head):
            yield from worth_reporting(
                name, self._read_members(archives.tar_members(stream, self._entries), name, depth + 1)
            )
        elif content := archives.decompressed(stream, head, self._unpacked):
            yield from self.read(content, name, depth + 1)
        else:
            result = _read_model(stream, name, head)
            if self._on_text and result.format in (None, "text"):
                self._on_text(name, stream)
            self._unpacked.check()  # an archive past its limit is refused whole, not member by member
            if isinstance(result, Model) and result.external:
                result = self._with_external_data(result)
            yield result

    def _with_external_data(self, model: Model) -> Model:
        open_files: external_data.OpenFiles
        if model.name != self._name:
            open_files = partial(self._search.beside, model.name)
        elif self._folder:
            open_files = partial(external_data.in_folder, self._folder)
        else:
            return model
        if not external_data.fill_in(model.external, open_files):
            return model
        return _build(model.name, formats.FORMATS[model.format], model.proto)

    def _read_zip(self, stream: io.BufferedReader, name: str, depth: int) -> Iterator[Result]:
        with archives.open_zip(stream, nested=depth > 2) as archive:
            if kind := unreadable.recognise_zip(archive.namelist()):
                yield unreadable.describe(name, kind)
                return
            self._entries.spend(len(archive.infolist()))
            self._unpacked.check(sum(member.file_size for member in archive.infolist()))
            members = archives.zip_members(archive, self._unpacked)
            yield from worth_reporting(name, self._read_members(members, name, depth))

    def _read_members(self, members: Iterable[archives.Member], name: str, depth: int) -> Iterator[Result]:
        """A member that cannot be unpacked costs only itself."""
        # A failure waits for the next member. If that fails to come, the archive itself is damaged, and says so once.
        failures: list[Unreadable] = []
        for member in members:
            yield from failures
            failures.clear()
            path = member.clean_path
            if _LITTER.search(path):
                continue
            try:
                yield from self.read(member.open(), f"{name}/{path}", depth)
            except archives.ArchiveError as error:
                failures.append(Unreadable(f"{name}/{path}", str(error), "archive"))
        yield from failures


def _read_model(stream: io.BufferedReader, name: str, head: bytes) -> Result:
    recognised = formats.recognise(head)
    if recognised is None:
        return unreadable.describe(name, unreadable.recognise(name, head), head)
    model_format, encoding = recognised
    subject = f"This {model_format.title}"
    try:
        return _build(name, model_format, encoding.parse(stream, model_format.name))
    except unreadable.FlawError as flaw:
        error = f"{subject} {flaw}"
    except EOFError:
        error = f"{subject} is truncated; upload or download it again and send all of it."
    except (DecodeError, UnicodeDecodeError):
        error = f"{subject} is damaged, as by a transfer in text mode; zip the original and send that."
    except RecursionError:
        error = str(limits.too_deep())
    except MemoryError:
        error = OUT_OF_MEMORY  # a constant: nothing can be allocated until this block ends
    except archives.ArchiveError:
        raise
    except ModelError as refusal:
        error = str(refusal)
    if unreadable.is_checkpoint_data(name):  # it may begin with a message of its own, which looks like a graph
        return unreadable.describe(name, "checkpoint")
    return Unreadable(name, error, model_format.name)


def _build(name: str, model_format: formats.ModelFormat, proto: object) -> Model:
    model = model_format.load_builder().read(name, model_format.name, proto)
    if not (model.graph.nodes or model.graph.outputs) or not all(node.op for node in model.walk()):
        raise unreadable.FlawError("has no graph of ops; export it again and send all of it.")
    return model
