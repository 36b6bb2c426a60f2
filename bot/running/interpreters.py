"""What a Python interpreter has to read in order to run. It is asked, before any stranger's file is at hand."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.core.errors import UsageError
from bot.core.text import code
from bot.running.child import run
from bot.running.variables import USER_SETTINGS

SECONDS = 60
QUESTION = """
import sys
del sys.path[0]  # the working folder
import json, site
answer = {"prefixes": [sys.prefix, sys.base_prefix], "path": sys.path, "user": site.getuserbase()}
print(json.dumps(dict(answer, version=sys.version_info[:2])))
"""
# A prefix may be a project's folder or ~/.local, which hold much else.
PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg")


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    path: Path  # links are kept, since a virtual environment is known by its link
    installation: tuple[Path, ...]
    sources: tuple[Path, ...]  # the rest of its import path, such as an editable install's checkout
    user_base: str
    version: tuple[int, ...]


def inspect_interpreter(python: str | Path, inherit: Iterable[str] = ()) -> Interpreter:
    refusal = UsageError(f"{code(python)} is not a Python interpreter that can be run.")
    found = shutil.which(python)
    if not found:
        raise refusal
    path = Path(found).absolute()
    child = run([path, "-c", QUESTION], seconds=SECONDS, inherit=(*USER_SETTINGS, "PYTHONUSERBASE", *inherit))
    try:
        answer = json.loads(child.stdout.splitlines()[-1])
        installation = [Path(prefix, part) for prefix in answer["prefixes"] for part in PARTS_OF_A_PREFIX]
    except (ValueError, LookupError, TypeError):
        raise refusal from None
    sources = [Path(entry) for entry in answer["path"] if not any(map(Path(entry).is_relative_to, installation))]
    return Interpreter(
        path=path,
        installation=(path, *installation),
        sources=tuple(sources),
        user_base=answer["user"],
        version=tuple(answer["version"]),
    )
