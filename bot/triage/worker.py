"""The child process of `sandbox`: a job on standard input, its results in the file that the argument names."""

import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bot.catalog.choice import Choice
from bot.core.errors import OptriageError, UsageError
from bot.core.findings import ModelReport
from bot.core.graph import Framework, Model, Unreadable
from bot.core.prepared import Request
from bot.core.text import MAX_QUOTED, code, counted
from bot.downloads.access import DownloadError
from bot.downloads.links import LOG_NAME
from bot.downloads.opening import open_link
from bot.known_errors.matching import find_known_errors
from bot.known_errors.sources import known_errors_of
from bot.models.files import read_stream
from bot.running.narrowing import narrow
from bot.scanning import scan_model
from bot.threads.logs import Run, read_log
from bot.threads.textfiles import TextReader
from bot.triage.results import Job, Log, Result, Scan, Skipped
from bot.triage.transport import encode


class OutOfTime(BaseException):  # not an Exception, which a library might catch
    pass


class _Logs:
    """Gathers what the text files behind a link say."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._reader = TextReader(job.access.limits.log_bytes)
        self._names: list[str] = []
        self._runs: dict[str, Run] = {}

    def read(self, name: str, file: IO[bytes]) -> None:
        link = self._job.link
        is_surely_log = link.is_log and bool(LOG_NAME.search(name))
        log = read_log(self._reader.pieces(name, file), self._job.choice.registries(), is_surely_log=is_surely_log)
        if log is None:
            return
        runs, ending = log
        self._names.append(name)
        for converter, run in runs.items():
            errors = known_errors_of(converter, self._job.access.known_errors_file)
            matches = find_known_errors(ending, errors, run.version or self._job.version)
            known = {match.error.name: match.quote[:MAX_QUOTED] for match in matches}
            self._runs[converter] = self._runs.get(converter, Run()).followed_by(run._replace(known_errors=known))

    def account_for(self, file: Model | Unreadable) -> bool:
        """Whether a file that is no model is a log, or an archive of logs."""
        holds_log = any(f"{name}/".startswith(f"{file.name}/") for name in self._names)
        return holds_log and file.format in (None, "text")

    def results(self) -> Iterator[Result]:
        if self._names:
            yield Log(self._runs)
        if cut := self._reader.cut:
            mebibytes = self._job.access.limits.log_bytes / 2**20
            reason = f"I stop after {mebibytes:,.0f} MiB of text, and saw only its two ends"
            if len(cut) > 1:
                reason += f", and none of the {counted(len(cut) - 1, 'text file')} after it"
            yield Skipped(cut[0], reason, "limit")


def work(job: Job) -> Iterator[Result]:
    link, limits = job.link, job.access.limits
    logs = _Logs(job)
    models_left = limits.models
    try:
        with open_link(link, job.access) as file:
            for model in read_stream(file, link.name, logs.read):
                if logs.account_for(model):
                    continue
                if models_left > 0:
                    yield _scan_within_limits(model, job)
                elif models_left == 0:  # the archive is read on, for its logs
                    yield Skipped(model.name, f"I stop after {limits.models} models", "limit")
                models_left -= 1
    except DownloadError as error:
        yield Skipped(link.name, str(error), error.hindrance)
    yield from logs.results()


def _scan_within_limits(model: Model | Unreadable, job: Job) -> Scan | Skipped:
    try:
        with _cpu_limit(job.access.limits.model_seconds):
            return _scan(model, job)
    except OutOfTime:
        return Skipped(model.name, "scanning it took too long", "limit")
    except MemoryError:
        return Skipped(model.name, "scanning it took too much memory", "limit")
    except Exception as error:  # a fault on one model must not cost the others their answer
        return Skipped(model.name, f"scanning it failed with {code(f'{type(error).__name__}: {error}')}", "limit")


def _scan(model: Model | Unreadable, job: Job) -> Scan:
    if job.reporters_choice and isinstance(model, Model):
        job = _on_one_backend(job, job.reporters_choice, model.framework)
    report = _scan_as_asked(model, job.choice, job.request)
    lifted: list[str] = []
    if job.reporters_choice and not report.error:
        theirs = _scan_as_asked(model, job.reporters_choice, job.request).blockers
        still_blocking = {finding.op for finding in report.blockers}
        lifted = [finding.op for finding in theirs if finding.op not in still_blocking]
    return Scan(report, tuple(dict.fromkeys(lifted)))


def _on_one_backend(job: Job, theirs: Choice, framework: Framework) -> Job:
    """Both releases are judged by the backend that the reporter ran, where the current source still has it."""
    try:
        backend = job.choice.backend or theirs.registry(framework).backend
    except OptriageError:  # their release cannot be had
        return job._replace(reporters_choice=None)
    if all(registry.backend != backend for registry in job.choice.registries()):
        return job
    return job._replace(choice=job.choice._replace(backend=backend), reporters_choice=theirs._replace(backend=backend))


def _scan_as_asked(model: Model | Unreadable, choice: Choice, request: Request) -> ModelReport:
    """With the thread's options if they fit this model: they may be those of another one."""
    if isinstance(model, Model) and model.framework == "onnx":
        request = request._replace(opset=None)  # it has its own
    try:
        report = scan_model(model, choice, request)
    except UsageError as error:
        report = ModelReport(model.name, model.format, error=str(error))
    if not report.error or request == Request():
        return report
    fewer_options = request._replace(inputs=(), outputs=(), signature=None, input_shapes=())  # they name its parts
    if fewer_options == request:
        fewer_options = Request()
    retried = _scan_as_asked(model, choice, fewer_options)
    if retried.error:
        return retried
    note = f"I left out the options given in this thread. {report.error}"
    return retried._replace(notes=(note, *retried.notes))


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise OutOfTime

    if sys.platform == "win32":  # there, the parent's time limit is the only one
        yield
        return
    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    narrow()
    job: Job = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        import resource

        _, allowed = resource.getrlimit(resource.RLIMIT_DATA)
        limit = min(size for size in (job.access.limits.memory_bytes, allowed) if size != resource.RLIM_INFINITY)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    with Path(sys.argv[1]).open("w", encoding="utf-8") as results:
        for result in work(job):
            print(encode(result), file=results, flush=True)


if __name__ == "__main__":
    main()
