"""A release's Python files, taken from its wheel and cached. Nothing is installed, built or imported."""

import hashlib
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from bot.catalog.history import history
from bot.converters.contract import Converter
from bot.core.errors import RegistryError, UsageError
from bot.core.text import code, listing

MAX_SOURCE_BYTES = 256 << 20
PIP_SECONDS = 600
DIGEST_FILE = "source.sha256"  # in each cached release

# Any wheel holds the same Python files, so every machine asks for the one that most projects publish.
WHEEL_OPTIONS = (
    "--only-binary=:all:",  # pip would run an sdist's build to read its metadata
    "--ignore-requires-python",
    "--python-version=3.11",
    "--platform=manylinux2014_x86_64",
    *(f"--platform=manylinux_2_{minor}_x86_64" for minor in range(17, 45)),
)


def cache_folder() -> Path:
    if folder := os.environ.get("OPTRIAGE_CACHE"):
        return Path(folder)
    from platformdirs import user_cache_path

    return user_cache_path("optriage")


def package_folders(converter: Converter) -> list[str]:
    """Where the package may lie below a root: in a checkout first, then in a wheel if that differs."""
    parents = dict.fromkeys(marker.partition(f"{converter.name}/")[0] for marker in converter.markers)
    return [parent + converter.name for parent in parents]


def canonical_version(converter: Converter, text: str) -> str:
    """The version as the package index spells it: `v1.17` is `1.17.0`."""
    releases = history(converter.name).releases
    if text in releases:
        return text
    from packaging.version import InvalidVersion, Version

    try:
        version = Version(text.lstrip("vV."))
    except InvalidVersion:
        raise UsageError(f"{code(text)} is not a version of {converter.name}.") from None
    return next((release for release in releases if Version(release) == version), str(version))


def release_source(converter: Converter, version: str, offline: bool = False) -> Path:
    """The folder that holds that release's package. A damaged copy in the cache is fetched again."""
    version = canonical_version(converter, version)
    folder = cache_folder() / "releases" / f"{converter.name}-{version}"
    if not _is_intact(folder):
        if offline:
            raise RegistryError(
                f"{converter.name} {version} is not in the cache or is damaged there, and cannot be downloaded offline."
            )
        try:
            _fetch(converter, version, folder)
        except OSError as error:
            raise RegistryError(
                f"Cannot write to the cache {code(cache_folder())}: {error.strerror}. Set OPTRIAGE_CACHE to another."
            ) from error
    return folder


def published_versions(converter: Converter) -> list[str]:
    """The final releases that the index has as wheels, oldest first."""
    _, log = _pip("index", "versions", converter.distribution)
    if not (listed := re.search("^Available versions: (.+)", log, re.MULTILINE)):
        raise RegistryError(f"The package index lists no wheel of {converter.distribution}.")
    return listed[1].split(", ")[::-1]


def _pip(*arguments: str) -> tuple[bool, str]:
    """Whether pip succeeded, and what it printed. It finds the index in the user's own configuration."""
    from bot.running.child import run
    from bot.running.variables import INSTALLERS, OWN_PYTHON

    # -P: the working folder may be a stranger's checkout, with a `pip.py` of its own.
    command = [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]
    pip = run([*command, *WHEEL_OPTIONS], seconds=PIP_SECONDS, inherit=OWN_PYTHON + INSTALLERS)
    if pip.status is None:
        raise RegistryError(f"The package index did not answer within {PIP_SECONDS // 60} minutes.")
    return pip.status == 0, pip.log


def _fetch(converter: Converter, version: str, folder: Path) -> None:
    from tempfile import TemporaryDirectory

    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        succeeded, log = _pip("download", "--no-deps", f"--dest={scratch}", f"{converter.distribution}=={version}")
        if not succeeded:
            raise RegistryError(_download_failure(converter, version, log))
        unpacked = Path(scratch, "source")
        _unpack(converter, next(Path(scratch).glob("*.whl")), unpacked)
        (unpacked / DIGEST_FILE).write_bytes(_digest(unpacked))
        if not _is_intact(folder):  # another run may have mended it meanwhile, and be reading it
            with suppress(FileNotFoundError):
                folder.rename(Path(scratch, "damaged"))
        try:
            unpacked.rename(folder)  # atomic, so no run ever sees half a release
        except OSError:
            if not _is_intact(folder):  # otherwise another run got there first
                raise


def _is_intact(folder: Path) -> bool:
    """Whether the files are those that were unpacked. A lost or emptied one would read as a missing handler."""
    try:
        return (folder / DIGEST_FILE).read_bytes() == _digest(folder)
    except OSError:
        return False


def _digest(folder: Path) -> bytes:
    """A hash of the name and content of every Python file."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.py")):
        digest.update(os.fsencode(name) + hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest().encode()


def _download_failure(converter: Converter, version: str, log: str) -> str:
    """Pip's own text is not passed on: it names the user's index, and this message may be posted in public."""
    requirement = f"{converter.distribution}=={version}"
    if offered := re.search(r"\(from versions: (\d[^)\n]*)", log):
        newest = listing(reversed(offered[1].split(", ")))
        return f"The package index has no wheel of {requirement}. It has {newest}. For any other, use a checkout."
    return f"Cannot download {requirement}. To see why, run `pip download --no-deps --only-binary=:all: {requirement}`."


def _unpack(converter: Converter, wheel: Path, folder: Path) -> None:
    import zlib
    from zipfile import BadZipFile, ZipFile

    package = f"{converter.name}/"
    try:
        with ZipFile(wheel) as archive:
            members = [m for m in archive.infolist() if m.filename.startswith(package) and m.filename.endswith(".py")]
            if sum(member.file_size for member in members) > MAX_SOURCE_BYTES:
                raise RegistryError(f"{code(wheel.name)} holds more than {MAX_SOURCE_BYTES >> 20} MB of Python source.")
            archive.extractall(folder, members)  # it drops `..` from names, and writes no links
    except (BadZipFile, zlib.error) as error:
        raise RegistryError(f"{code(wheel.name)} is damaged: {code(error)}.") from error
    if not any((folder / marker).is_file() for marker in converter.markers):
        raise RegistryError(f"{code(wheel.name)} does not hold the source of {converter.name}.")
