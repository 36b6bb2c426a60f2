"""Running a converter's code: on a copy of the checkout, in its own interpreter, without the caller's secrets."""

import os
import shutil
import site
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.core.errors import UsageError
from bot.core.text import code
from bot.drafting.edits import Change, write
from bot.running.child import Finished, run
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import Policy, run_confined

TIME_LIMIT = 600  # seconds


def interpreter(python: str | Path) -> Path:
    """An absolute path. Links are kept, since a virtual environment is known by its link."""
    found = shutil.which(python)
    if not found:
        raise UsageError(f"{code(python)} is not an interpreter that can be run.")
    return Path(found).absolute()


@contextmanager
def staged(root: Path, folders: Iterable[str], changes: Sequence[Change] = ()) -> Iterator[Path]:
    """A temporary copy of some folders of a checkout, with changes that `root` may or may not have yet."""
    with tempfile.TemporaryDirectory(prefix="optriage-", ignore_cleanup_errors=True) as temporary:
        stage = Path(temporary)
        try:
            for folder in folders:
                if (root / folder).is_dir():
                    shutil.copytree(root / folder, stage / folder, ignore_dangling_symlinks=True)
        except OSError as error:
            raise UsageError(f"Cannot copy the checkout to run it: {code(error)}.") from error
        for change in changes:
            (stage / change.path).unlink(missing_ok=True)
        write(stage, [change._replace(before=None) for change in changes])
        yield stage


def run_python(
    python: Path,
    arguments: Sequence[str],
    stage: Path,
    package: str,
    variables: Mapping[str, str] = {},
    confined: bool = False,
) -> Finished:
    """Run the interpreter in a staged copy, whose `package` folder hides any installed one.

    `confined` runs it in the sandbox, with the copy as the only place that it can write.
    """
    environment = {
        "PATH": os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": str((stage / package).parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "1",
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(stage)),
        **variables,
    }
    if confined:
        installed = inspect_interpreter(python)
        policy = Policy(scratch=stage, readable=tuple(installed.installation), sources=tuple(installed.sources))
        return run_confined([python, *arguments], policy, seconds=TIME_LIMIT, variables=environment)
    return run(
        [python, *arguments],
        seconds=TIME_LIMIT,
        cwd=stage,
        inherit=["TVM_LIBRARY_PATH"],
        variables=environment,
        merge_streams=True,
    )
