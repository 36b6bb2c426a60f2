"""Reads and validates a file of known errors. docs/known-errors.md describes the format."""

import re
import tomllib
from pathlib import Path
from typing import Any, NoReturn

from bot.core.errors import OptriageError
from bot.core.text import code, listing
from bot.known_errors.entry import KnownError
from bot.known_errors.locations import line_of
from bot.known_errors.patterns import GAP, Pattern

MAX_BYTES = 256 << 10
MAX_LINE = 2000
MAX_PATTERNS = 1000  # in one file
MAX_GAPS = 8
MAX_ADVICE = 4000
MIN_PIECE = 8  # a shorter text turns up in logs that it has nothing to do with

KEYS = ("patterns", "context", "unless", "releases", "cause", "remedy", "tested", "fallback")
REQUIRED_KEYS = ("patterns", "cause", "remedy")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")  # "model-over-2gb"
REGULAR_EXPRESSION = re.compile(r"\.[*+]|\\[dsw][*+]|\(\?:")  # ".*", "\d+", "(?:"
SYNTAX_ERROR = re.compile(r"(.*) \(at line (\d+), column \d+\)", re.DOTALL)  # "Invalid value (at line 3, column 9)"


class KnownErrorsFileError(OptriageError):
    """A file of known errors has a mistake on this line."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(f"{code(file)}, line {line}: {problem}")
        self.line = line


def read_known_errors(path: Path, *, from_repository: bool = True) -> tuple[KnownError, ...]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OptriageError(f"Cannot read {code(path)}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise KnownErrorsFileError(str(path), content.count(b"\n") + 1, f"the file passes {MAX_BYTES >> 10} KiB here.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise KnownErrorsFileError(str(path), line, "this is not UTF-8. Save the file in that encoding.") from error
    return parse_known_errors(text, str(path), from_repository=from_repository)


def parse_known_errors(text: str, file: str, *, from_repository: bool = True) -> tuple[KnownError, ...]:
    """The entries in the order written. Raises KnownErrorsFileError at the first mistake."""
    text = text.replace("\r\n", "\n")
    entries = []
    pattern_count = 0
    for name, fields in _tables(text, file).items():
        table = _Table(text=text, file=file, name=name, fields=fields)
        entry = table.entry(from_repository)
        pattern_count += len(entry.patterns) + len(entry.context) + len(entry.unless)
        if pattern_count > MAX_PATTERNS:
            table.refuse(None, f"a file may hold at most {MAX_PATTERNS:,} patterns.")
        entries.append(entry)
    return tuple(entries)


def _tables(text: str, file: str) -> dict[str, Any]:
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > MAX_LINE:  # a key with thousands of dots would take `tomllib` minutes
            raise KnownErrorsFileError(file, number, f"a line may have at most {MAX_LINE:,} characters.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if located := SYNTAX_ERROR.fullmatch(str(error)):
            raise KnownErrorsFileError(file, int(located[2]), f"this is not TOML: {code(located[1])}.") from error
        problem = "this is never closed, or is nested too deeply."
        raise KnownErrorsFileError(file, line_of(text, keys=()), problem) from error


class _Table:
    """One entry as it was written."""

    def __init__(self, *, text: str, file: str, name: str, fields: Any) -> None:
        self._text = text
        self._file = file
        self._name = name
        self._fields = fields

    def entry(self, from_repository: bool) -> KnownError:
        self._check_keys()
        return KnownError(
            name=self._name,
            patterns=self._patterns("patterns", shortest=MIN_PIECE),
            context=self._patterns("context", shortest=1),
            unless=self._patterns("unless", shortest=1),
            releases=self._releases(validate=from_repository),
            cause=" ".join(self._markdown("cause").split()),
            remedy=self._markdown("remedy"),
            tested=self._flag("tested"),
            fallback=self._flag("fallback"),
            from_repository=from_repository,
        )

    def refuse(self, key: str | None, problem: str) -> NoReturn:
        keys: tuple[str, ...] = (self._name,)
        if key is not None:
            keys += (key,)
        raise KnownErrorsFileError(self._file, line_of(self._text, keys), problem)

    def _check_keys(self) -> None:
        if not isinstance(self._fields, dict):
            self.refuse(None, "each entry starts with its own name in single brackets, such as `[missing-plugin]`.")
        if not NAME.fullmatch(self._name):
            self.refuse(None, "an entry's name has at most 80 letters, digits, hyphens and underscores.")
        for key in self._fields:
            if key not in KEYS:
                self.refuse(key, f"{code(key)} is not a key. The keys are {listing(map(code, KEYS))}.")
        for key in REQUIRED_KEYS:
            if key not in self._fields:
                self.refuse(None, f"{code(self._name)} has no {code(key)}.")

    def _patterns(self, key: str, shortest: int) -> tuple[Pattern, ...]:
        if key not in self._fields:
            return ()
        texts = self._fields[key]
        if not (texts and isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            self.refuse(key, f"{code(key)} must be a list of one or more strings.")
        return tuple(self._pattern(key, text, shortest) for text in texts)

    def _pattern(self, key: str, text: str, shortest: int) -> Pattern:
        if REGULAR_EXPRESSION.search(text):
            self.refuse(key, f"{code(text)} looks like a regular expression. Write `{GAP}` for what varies.")
        if text.count(GAP) > MAX_GAPS:
            self.refuse(key, f"{code(text)} has more than {MAX_GAPS} gaps.")
        pattern = Pattern.parse(text)
        if len(pattern.longest) < shortest:
            self.refuse(key, f"{code(text)} would match too much. Quote more of the message.")
        return pattern

    def _releases(self, validate: bool) -> str:
        """The built-in specifiers are checked by a test instead, which spares every reply an import."""
        releases = self._fields.get("releases", "")
        problem = '`releases` must be a range of versions, such as `">=1.9,<1.17"`.'
        if not isinstance(releases, str):
            self.refuse("releases", problem)
        if releases and validate:
            from packaging.specifiers import InvalidSpecifier, SpecifierSet

            try:
                SpecifierSet(releases)
            except InvalidSpecifier:
                self.refuse("releases", problem)
        return releases

    def _markdown(self, key: str) -> str:
        """It becomes part of a comment, and must not swallow what follows it there."""
        text = self._fields[key]
        if not isinstance(text, str) or not text.strip():
            self.refuse(key, f"{code(key)} must be a string that is not empty.")
        if len(text) > MAX_ADVICE:
            self.refuse(key, f"{code(key)} may have at most {MAX_ADVICE:,} characters.")
        if "<!--" in text:
            self.refuse(key, f"{code(key)} may hold no HTML comment.")
        if text.count("```") % 2 or text.count("~~~") % 2:
            self.refuse(key, f"{code(key)} opens a block of code and does not close it.")
        return text.strip()

    def _flag(self, key: str) -> bool:
        flag = self._fields.get(key, False)
        if not isinstance(flag, bool):
            self.refuse(key, f"{code(key)} must be `true` or `false`, without quotes.")
        return flag
