"""A converter's files, parsed and never imported."""

import ast
import warnings
from pathlib import Path

from bot.errors import RegistryError
from bot.text import code


class SourceTree:
    """A checkout, an installed package's parent folder or an unpacked wheel. Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._modules: dict[str, ast.Module] = {}

    def exists(self, path: str) -> bool:
        return (self.root / path).is_file()

    def glob(self, pattern: str) -> list[str]:
        return sorted(path.relative_to(self.root).as_posix() for path in self.root.glob(pattern))

    def text(self, path: str) -> str:
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise RegistryError(f"Cannot read {code(path)} in the converter's source: {code(error)}.") from error

    def parse(self, path: str) -> ast.Module:
        if path not in self._modules:
            try:
                with warnings.catch_warnings(action="ignore"):  # old releases have invalid escapes in strings
                    self._modules[path] = ast.parse(self.text(path), path)
            except (SyntaxError, ValueError, RecursionError) as error:
                raise RegistryError(f"Cannot parse {code(path)} in the converter's source: {code(error)}.") from error
        return self._modules[path]
