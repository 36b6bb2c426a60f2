"""A converter's files, parsed and never imported."""

import ast
import re
import warnings
from copy import copy
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from bot.core.errors import RegistryError
from bot.core.text import code

# A top-level function: its decorators and `def` line, and the indented, blank and comment lines after them.
_FUNCTION = re.compile(r"^((?:@.*\n)*+def (\w+)\(.*\n(?:[ \t)#].*\n|\n)*+)", re.MULTILINE)
_STATEMENT_START = re.compile(r"^[@\w]", re.MULTILINE)
_OPENING = re.compile(r"(?:def|class) (\w+)")  # class Relu(Base):
# Strings are matched so that a `#` in one is passed over. The group is a comment, or a docstring.
_STRING_OR_COMMENT = re.compile(
    r"""
      (?P<prose>  \#.*  |  ^[ \t]*[rRuU]?(?: \"\"\"(?s:\\.|.)*?\"\"\" | '''(?s:\\.|.)*?''' )  )
    | \"\"\"(?s:\\.|.)*?\"\"\" | '''(?s:\\.|.)*?'''
    | "(?:[^"\\\n]|\\(?s:.))*" | '(?:[^'\\\n]|\\(?s:.))*'
    """,
    re.VERBOSE | re.MULTILINE,
)
_TOKEN = re.compile(r"""\w+|[^\w\s'"]""")
# What a formatter may put between two tokens: spaces, brackets, quotes of either kind and a trailing comma.
_LAYOUT = r"""(?:[\s\\()'"]|\bf(?=['"])|,(?=\s*[)\]}]))*"""


# Work on a file is kept by its text, since the two checkouts of a diff have most files in common.
_CACHED_FILES = 2048


class UnparsedFunction(NamedTuple):
    path: str
    first_line: int
    text: str

    def parse(self) -> ast.FunctionDef:
        return cast("ast.FunctionDef", _parse("\n" * (self.first_line - 1) + self.text, self.path).body[0])


class Outline(NamedTuple):
    statements: list[ast.stmt]
    functions: dict[str, UnparsedFunction]


class SourceTree:
    """A checkout, an installed package's parent folder or an unpacked wheel. Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._modules: dict[str, ast.Module] = {}
        self._outlines: dict[str, Outline] = {}
        self._lines: dict[str, list[str]] = {}
        self._code: dict[str, list[str]] = {}
        self._openings: dict[str, list[tuple[int, str]]] = {}

    def exists(self, path: str) -> bool:
        return (self.root / path).is_file()

    def glob(self, pattern: str) -> list[str]:
        return sorted(path.relative_to(self.root).as_posix() for path in self.root.glob(pattern))

    def text(self, path: str) -> str:
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise RegistryError(f"Cannot read {code(path)} in the converter's source: {code(error)}.") from error

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        return self._lines[path]

    def code(self, path: str, first_line: int = 1, last_line: int | None = None) -> str:
        """The text without comments and docstrings, on the same lines."""
        if path not in self._code:
            self._code[path] = _code_lines(self.text(path))
        return "\n".join(self._code[path][first_line - 1 : last_line])

    def find(self, path: str, snippet: str, first_line: int = 1, last_line: int | None = None) -> int | None:
        """The first line on which that code begins, however it is laid out. Nothing is parsed."""
        if not self.exists(path):
            return None
        text = self.code(path, first_line, last_line)
        match = in_any_layout(snippet).search(text)
        if not match:
            return None
        return first_line + text.count("\n", 0, match.start())

    def parse(self, path: str) -> ast.Module:
        if path not in self._modules:
            self._modules[path] = _parse(self.text(path), path)
        return self._modules[path]

    def enclosing(self, path: str, line: int) -> str | None:
        """The name of the last top-level function or class that begins by that line. Nothing is parsed."""
        if path not in self._openings:
            lines = enumerate(self.lines(path), 1)
            self._openings[path] = [(number, match[1]) for number, text in lines if (match := _OPENING.match(text))]
        return next((name for number, name in reversed(self._openings[path]) if number <= line), None)

    def outline(self, path: str) -> Outline:
        """The file with its functions left for later: a scan needs a few of the hundreds that one may hold."""
        if path not in self._outlines:
            outline = None
            if path not in self._modules:
                outline = _cut_out_functions(self.text(path), path)
            self._outlines[path] = outline or Outline(self.parse(path).body, {})
        return self._outlines[path]


@lru_cache(maxsize=_CACHED_FILES)
def _cut_out_functions(text: str, path: str) -> Outline | None:
    """Blanks each top-level function, and parses the rest. None if the cuts may be wrong."""
    pieces = _FUNCTION.split(text)
    # What looks like a function may be text, in a module that generates code.
    if any(piece.count('"""') % 2 or piece.count("'''") % 2 for piece in pieces):
        return None
    rest, line = [pieces[0]], pieces[0].count("\n") + 1
    functions = {}
    for function, name, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if _STATEMENT_START.findall(rest[-1])[-1:] == ["@"]:  # it has a decorator of several lines, so it stays
            rest += function, after
        else:
            functions[name] = UnparsedFunction(path, line, function)
            rest += "\n" * function.count("\n"), after
        line += function.count("\n") + after.count("\n")
    try:
        return Outline(_parse("".join(rest), path).body, functions)
    except RegistryError:
        return None


@cache
def in_any_layout(snippet: str) -> re.Pattern[str]:
    """A pattern for which `check(a, "b")` also matches `check(a,'b',)` and the same over several lines."""
    return re.compile(_LAYOUT.join(map(re.escape, _TOKEN.findall(snippet))))


def statements_around(tree: ast.AST, line: int) -> list[ast.stmt]:
    """The statements within `tree` that hold that line, the outermost first."""
    for child in ast.iter_child_nodes(tree):
        if isinstance(child, ast.stmt):
            if child.lineno <= line <= (child.end_lineno or 0):
                return [child, *statements_around(child, line)]
        elif isinstance(child, ast.ExceptHandler | ast.match_case) and (inner := statements_around(child, line)):
            return inner
    return []


def header(statement: ast.stmt) -> ast.stmt:
    """The statement without the blocks under it: of an `if`, only the test."""
    bare = copy(statement)
    for block in {"body", "orelse", "handlers", "finalbody", "cases"}.intersection(statement._fields):
        setattr(bare, block, [])
    return bare


@lru_cache(maxsize=_CACHED_FILES)
def _code_lines(text: str) -> list[str]:
    return _STRING_OR_COMMENT.sub(_without_prose, text).split("\n")


def _without_prose(match: re.Match[str]) -> str:
    if match["prose"]:
        return "\n" * match[0].count("\n")
    return match[0]


@lru_cache(maxsize=_CACHED_FILES)
def _parse(text: str, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # old releases have invalid escapes in strings
            return ast.parse(text, path)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise RegistryError(f"Cannot parse {code(path)} in the converter's source: {code(error)}.") from error
