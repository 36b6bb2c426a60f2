"""The line on which a key of a TOML file is written, which `tomllib` does not tell.

Each statement of a TOML file is a valid file by itself. So lines are gathered until they parse, and then start afresh.
"""

import tomllib
from collections.abc import Iterator
from typing import Any

MAX_STATEMENT_LINES = 200  # gathering takes quadratic time


def line_of(text: str, keys: tuple[str, ...]) -> int:
    """Where the value under these keys is first written, or else the statement that cannot be parsed."""
    table: dict[str, Any] = {}
    line = 1
    for line, source, statement in _statements(text):
        if statement is None:
            return line
        if source.lstrip().startswith("["):
            table = statement
        elif table:
            statement = {next(iter(table)): statement}
        if _holds(statement, keys):
            return line
    return line


def _holds(value: object, keys: tuple[str, ...]) -> bool:
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return bool(keys)


def _statements(text: str) -> Iterator[tuple[int, str, dict[str, Any] | None]]:
    """Each statement's first line, source and value. One that never parses has no value, and is the last."""
    gathered: list[str] = []
    first = 1
    for number, line in enumerate(text.split("\n"), start=1):
        gathered.append(line)
        source = "\n".join(gathered)
        try:
            statement = tomllib.loads(source)
        except (ValueError, RecursionError):
            if len(gathered) == MAX_STATEMENT_LINES:
                break
            continue
        yield first, source, statement
        gathered = []
        first = number + 1
    if gathered:
        yield first, "", None
