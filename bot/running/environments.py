"""A converter's environment, built with uv on first use and kept in the cache."""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.core.errors import OptriageError
from bot.core.text import code
from bot.running.child import run
from bot.running.variables import INSTALLERS

UV_SECONDS = 1800
FINISHED = (
    "optriage-finished"  # written last. An environment cannot be built aside and moved: its scripts hold its path.
)


class InstallError(OptriageError):
    """An environment cannot be built."""


def environment(
    name: str,
    *,
    python: str,
    requirements: Sequence[str],
    cache: Path,
    offline: bool = False,
    on_build: Callable[[], object] = lambda: None,
) -> Path:
    """The interpreter of an environment with these requirements. `python` is a version, such as `3.11`, or a range."""
    from filelock import FileLock

    digest = hashlib.sha256(json.dumps([python, sorted(requirements)]).encode()).hexdigest()[:12]
    folder = cache.absolute() / "environments" / f"{re.sub(r'[^0-9A-Za-z.]+', '-', name)}-{digest}"
    interpreter = folder / "bin" / "python"

    def is_ready() -> bool:
        return (folder / FINISHED).exists() and interpreter.exists()  # the Python that it links to may be gone

    if is_ready():
        return interpreter
    if offline:
        raise InstallError(f"No environment for {name} is in the cache. Name one with `--python`.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):  # each step of its holder has a time limit
            if not is_ready():
                on_build()
                _build(name, folder, python, requirements)
    except OSError as error:
        raise InstallError(
            f"Cannot write to the cache {code(cache)}: {error.strerror}. Set OPTRIAGE_CACHE to another."
        ) from error
    return interpreter


def _build(name: str, folder: Path, python: str, requirements: Sequence[str]) -> None:
    """uv's own text is not passed on: it names the user's index, and this message may be posted in public."""
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted build left
    own_version = f"{sys.version_info.major}.{sys.version_info.minor}"
    if python == own_version:
        python = sys.executable  # uv may not find it otherwise, and would download another
    try:
        if not _uv(folder.parent, "venv", "--no-project", "--python", python, folder):
            raise InstallError(f"uv finds no Python {python} for {name}. Install one, or use `--python`.")
        # The sandbox cannot write bytecode, without which every import is several times slower.
        if not _uv(folder, "pip", "install", "--compile-bytecode", "--python", folder, "--", *requirements):
            raise InstallError(
                f"Cannot install {name}. To see why, run {code(' '.join(['uv pip install', *requirements]))} "
                f"in a new environment. You can then name that with `--python`."
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    (folder / FINISHED).touch()


def _uv(folder: Path, *arguments: str | Path) -> bool:
    """It runs away from the working folder, which may be a stranger's checkout with settings for uv."""
    from uv import find_uv_bin

    return run([find_uv_bin(), "--quiet", *arguments], seconds=UV_SECONDS, cwd=folder, inherit=INSTALLERS).status == 0
