"""The known errors that apply in a repository: its own, and then its converter's."""

from functools import cache
from pathlib import Path

from bot.converters.table import CONVERTERS
from bot.known_errors.entry import KnownError
from bot.known_errors.files import read_known_errors

REPOSITORY_FILE = Path(".github/optriage-known-errors.toml")


def known_errors_of(converter: str, own_file: Path | None = None) -> tuple[KnownError, ...]:
    """An entry of `own_file` replaces the built-in one of the same name. A converter of no package has only those."""
    own: tuple[KnownError, ...] = ()
    if own_file:
        own = read_known_errors(own_file)
    replaced = {error.name for error in own}
    return (*own, *(error for error in _built_in(converter) if error.name not in replaced))


@cache
def _built_in(converter: str) -> tuple[KnownError, ...]:
    if converter not in CONVERTERS:
        return ()
    files = CONVERTERS[converter].known_errors
    return tuple(error for file in files for error in read_known_errors(file, from_repository=False))
