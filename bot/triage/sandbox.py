"""Fetch and scan one link in the sandbox, where the token, the process that holds it and the user's files are not."""

import pickle
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot.catalog.choice import locate, parse_requirement
from bot.catalog.releases import cache_folder, release_source
from bot.core.errors import OptriageError
from bot.downloads.access import Access
from bot.running.guest import PACKAGE
from bot.running.interpreters import inspect_interpreter
from bot.running.limits import Limits
from bot.running.outputs import OutputError, read_output
from bot.running.sandbox import Policy, run_confined
from bot.running.variables import OWN_PYTHON
from bot.triage.results import Job, Result, Skipped
from bot.triage.transport import decode

RESULTS = "results.jsonl"
MAX_RESULTS = 256 << 20  # bytes
PORTS = {"https": 443, "http": 80, "dns": 53}


def run(job: Job, seconds: float) -> Iterator[Result]:
    """What the child finished, even if it was then stopped."""
    with tempfile.TemporaryDirectory(prefix="optriage-") as folder:
        scratch = Path(folder)
        interpreter = inspect_interpreter(sys.executable, inherit=OWN_PYTHON)
        policy = Policy(
            scratch=scratch,
            readable=(PACKAGE, *interpreter.installation, *_files(job)),
            sources=(*interpreter.sources, *_checkout(job)),
            ports=_ports(job.access),
            limits=_limits(job.access),
            trust=True,  # a scan runs no op, so it goes ahead where no sandbox starts
        )
        # Its output is dropped: in an Actions log, a model's names could pass for commands.
        command = [sys.executable, "-P", "-m", "bot.triage.worker"]  # -P: the working folder is a checkout
        child = run_confined(
            [*command, scratch / RESULTS],
            policy,
            seconds=seconds,
            cwd=Path.cwd(),
            stdin=pickle.dumps(_with_releases_cached(job)),
            inherit=(*OWN_PYTHON, "SSL_CERT_*"),
            variables={"OPTRIAGE_CACHE": str(cache_folder()), "PYTHONUSERBASE": interpreter.user_base},
        )
        try:
            results = [decode(line, job.choice) for line in read_output(scratch, RESULTS, MAX_RESULTS).splitlines()]
        except OutputError:
            results = [None]
    yield from (result for result in results if result is not None)
    if child.exceeded == "timeout":
        yield Skipped(job.link.name, "reading it took too long")
    elif child.exceeded == "disk":
        yield Skipped(job.link.name, "reading it took too much disk space")
    elif child.status != 0 or None in results:
        yield Skipped(job.link.name, "reading it ran out of memory or crashed")


def _with_releases_cached(job: Job) -> Job:
    """The child can neither reach the package index nor write to the cache, which later runs rely on."""
    theirs = job.reporters_choice
    if theirs and theirs.converter:
        converter, version = parse_requirement(theirs.converter)
        if version and not job.link.is_log:
            with suppress(OptriageError):  # the child then does without it
                release_source(converter, version, theirs.offline)
        theirs = theirs._replace(offline=True)
    return job._replace(choice=job.choice._replace(offline=True), reporters_choice=theirs)


def _files(job: Job) -> Iterator[Path]:
    yield cache_folder() / "releases"
    if job.choice.registry_file:
        yield job.choice.registry_file
    if job.access.known_errors_file:
        yield job.access.known_errors_file
    if attachment := job.access.attachments.get(job.link.url):
        yield attachment
    # A folder of certificates holds links into these.
    yield from (Path("/etc/ssl/certs"), Path("/etc/pki/ca-trust"), Path("/etc/ca-certificates"))
    certificates = ssl.get_default_verify_paths()
    yield from map(Path, filter(None, (certificates.cafile, certificates.capath)))


def _checkout(job: Job) -> Iterator[Path]:
    if job.choice.source:
        yield locate(job.choice.source)[1]


def _ports(access: Access) -> tuple[int, ...]:
    if access.offline:
        return ()
    server = urlsplit(access.server_url)
    return PORTS["https"], PORTS["dns"], server.port or PORTS[server.scheme.lower()]


def _limits(access: Access) -> Limits:
    """The child holds itself to less, so that it can go on to the next model."""
    limits = access.limits
    return Limits(memory_bytes=2 * limits.memory_bytes, disk_bytes=max(Limits().disk_bytes, 2 * limits.download_bytes))
