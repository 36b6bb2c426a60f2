"""The errors that a user can act on. Each message names the cause."""


class OptriageError(Exception):
    """Base of every expected failure; the command line prints it and exits with status 2."""


class UsageError(OptriageError):
    """The call was wrong: an unknown converter, backend, op or option."""


class ModelError(OptriageError):
    """A file is not a model that can be read or scanned. `command` exports one that can."""

    def __init__(self, message: str, command: str | None = None) -> None:
        super().__init__(message)
        self.command = command


class RegistryError(OptriageError):
    """A converter's source, release or registry file cannot be read."""
