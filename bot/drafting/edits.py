"""Edits that leave every other byte of a checkout alone, and writing them all or not at all."""

import difflib
import io
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bot.core.errors import UsageError
from bot.core.text import code


class Change(NamedTuple):
    path: str
    before: bytes | None  # None for a new file
    after: bytes

    def patch(self) -> str:
        old_name = f"a/{self.path}"
        lines = [f"diff --git a/{self.path} b/{self.path}\n"]
        if self.before is None:
            old_name = "/dev/null"
            lines.append("new file mode 100644\n")
        for line in difflib.unified_diff(_lines(self.before or b""), _lines(self.after), old_name, f"b/{self.path}"):
            lines.append(line)
            if not line.endswith("\n"):
                lines.append("\n\\ No newline at end of file\n")
        return "".join(lines)


def _lines(data: bytes) -> list[str]:
    """As git splits them: at line feeds alone, with any carriage return kept."""
    return io.StringIO(data.decode(), newline="\n").readlines()


class Row(NamedTuple):
    """An entry of a table, a dict or a list of imports."""

    key: str
    first_line: int
    last_line: int


class Edits:
    """Changes to the files under `root`. Line numbers are always those of the file as it was, counted from 1.

    Texts are whole lines that end in "\\n". They get the file's own line ends; a new file gets those of `model_file`.
    """

    def __init__(self, root: Path, model_file: str) -> None:
        self.support_tables: list[str] = []  # whoever edits such a table adds its path
        self._root = root
        self._model_file = model_file
        self._insertions: dict[str, dict[int, str]] = defaultdict(lambda: defaultdict(str))
        self._removals: dict[str, set[int]] = defaultdict(set)

    def insert(self, path: str, before_line: int, text: str) -> None:
        self._insertions[path][before_line] += text

    def has_inserted(self, path: str, line: str) -> bool:
        return any(line in text.splitlines() for text in self._insertions.get(path, {}).values())

    def replace(self, path: str, first_line: int, last_line: int, text: str) -> None:
        self.insert(path, first_line, text)
        self._removals[path].update(range(first_line, last_line + 1))

    def append(self, path: str, text: str) -> None:
        """Add to the end of a file, or start a new one."""
        self.insert(path, len((self._read(path) or b"").splitlines()) + 1, text)

    def insert_sorted(self, path: str, rows: Sequence[Row], key: str, text: str) -> None:
        """Put `text` after the row that precedes `key` in the alphabet, however well the rows are sorted.

        Some tables ignore case, and others put `RFFT` before `Range`. The order that the rows break less often is used.
        """
        orders: list[Callable[[str], str]] = [str.lower, str]
        order = min(orders, key=lambda order: sum(order(a.key) > order(b.key) for a, b in pairwise(rows)))
        earlier = [row for row in rows if order(row.key) < order(key)]
        line = rows[0].first_line
        if earlier:
            line = max(earlier, key=lambda row: order(row.key)).last_line + 1
        self.insert(path, line, text)

    def rewrite(self, path: str, before: str, after: str) -> None:
        """Record the lines in which `after` differs from `before`, which is the file's text."""
        old, new = (io.StringIO(text).readlines() for text in (before, after))
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
            if tag != "equal":
                self.replace(path, start + 1, end, "".join(new[new_start:new_end]))

    def changes(self) -> tuple[Change, ...]:
        """In the order that the files were first edited."""
        return tuple(map(self._change, self._insertions))

    def _change(self, path: str) -> Change:
        before = self._read(path)
        sample = before or self._read(self._model_file) or b""
        newline = b"\n"
        if 2 * sample.count(b"\r\n") > sample.count(b"\n"):  # most of its lines end that way
            newline = b"\r\n"
        pieces: list[bytes] = []
        for number, line in enumerate([*(before or b"").splitlines(keepends=True), b""], start=1):
            if text := self._insertions[path].get(number):
                if pieces and not pieces[-1].endswith((b"\n", b"\r")):
                    pieces.append(newline)
                pieces.append(text.encode().replace(b"\n", newline))
            if number not in self._removals[path]:
                pieces.append(line)
        return Change(path, before, b"".join(pieces))

    def _read(self, path: str) -> bytes | None:
        return _content(_inside(self._root, path))


@contextmanager
def locked(root: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Have a checkout to oneself. The lock is on its folder, so it leaves no file, and it ends with the process."""
    if sys.platform == "win32":  # it cannot lock a folder, but removes a lock file afterwards
        from filelock import FileLock

        with FileLock(root / ".optriage.lock"):
            yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def changed_meanwhile(path: str) -> UsageError:
    return UsageError(f"{code(path)} changed while the scaffold was made. Nothing was written.")


def write(root: Path, changes: Sequence[Change]) -> None:
    """Write every change, or leave `root` as it was."""
    try:
        with ExitStack() as undo:
            for change in changes:
                file = _inside(root, change.path)
                if _content(file) != change.before:
                    raise changed_meanwhile(change.path)
                for folder in reversed(file.parents):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                _swap(file, change.after)
                if change.before is None:
                    undo.callback(file.unlink)
                else:
                    undo.callback(_swap, file, change.before)
            undo.pop_all()
    except OSError as error:
        raise UsageError(f"Cannot write the scaffold, so nothing was changed: {code(error)}.") from error


def _swap(file: Path, content: bytes) -> None:
    # A rename, not a write: the file is never half there, and an installer's hard links to it keep their content.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        fresh = Path(folder, file.name)
        fresh.write_bytes(content)
        if file.exists():
            shutil.copymode(file, fresh)
        fresh.replace(file)


def _inside(root: Path, path: str) -> Path:
    file = (root / path).resolve()
    if not file.is_relative_to(root.resolve()):
        raise UsageError(f"{code(path)} is a link that leads out of the checkout, so it is not edited.")
    return file


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
