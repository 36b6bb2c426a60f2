"""What one reproduction works with: a scratch folder, the sandboxed workers that share it, and a clock."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bot.running.sandbox import Policy
from bot.running.signals import orderly_exit
from bot.running.trials import Trial
from bot.running.worker import Worker

log = logging.getLogger("bot.reproduce")


class OutOfTimeError(Exception):
    """The time limit has passed, or the share of it that the step in hand was given."""


@dataclass(frozen=True)
class Environment:
    """Where a converter is."""

    python: Path
    sources: tuple[Path, ...] = ()  # put first on the import path


@dataclass
class Bench:
    scratch: Path
    deadline: float  # by `time.monotonic`
    trust: bool
    tell: Callable[[str], None]  # what is being done, for a person who waits
    _resources: ExitStack = field(default_factory=ExitStack)

    def worker(self, environment: Environment, module: str) -> Worker:
        """It begins to import `module` at once, and ends with the bench."""
        worker = Worker(
            environment.python,
            module,
            sources=environment.sources,
            variables=QUIET_AND_SERIAL,
            scratch=self.scratch,
            trust=self.trust,
        )
        self._resources.enter_context(worker).launch()
        return worker

    def policy(self, readable: tuple[Path, ...], sources: tuple[Path, ...] = ()) -> Policy:
        return Policy(scratch=self.scratch, readable=readable, sources=sources, trust=self.trust)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def remove(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)

    def seconds_left(self) -> float:
        """Raises OutOfTimeError if there are none."""
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise OutOfTimeError
        return seconds

    def call(self, worker: Worker, function: str, arguments: Mapping[str, object], folder: Path) -> Trial:
        """A trial that may take all the time that is left."""
        trial = worker.trial(function, arguments, seconds=self.seconds_left(), folder=folder)
        if trial.error:
            log.debug("%s raised %s", function, trial.error)
        if trial.ending == "timeout":
            raise OutOfTimeError
        return trial

    @contextmanager
    def share_of_time(self, share: float) -> Iterator[None]:
        """Within the block, the deadline is that share of the time that is left."""
        deadline = self.deadline
        self.deadline = time.monotonic() + share * self.seconds_left()
        try:
            yield
        finally:
            self.deadline = deadline

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For building an environment, which happens once and should not cost the first reproduction its time."""
        began = time.monotonic()
        try:
            yield
        finally:
            self.deadline += time.monotonic() - began


# A fork has no threads, so none may be started before it. One thread also makes sums come out the same each time.
QUIET_AND_SERIAL = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TVM_NUM_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "CUDA_VISIBLE_DEVICES": "",
    "ORT_DISABLE_TELEMETRY": "1",
}


@contextmanager
def open_bench(seconds: float, trust: bool, tell: Callable[[str], None]) -> Iterator[Bench]:
    with orderly_exit(), tempfile.TemporaryDirectory(prefix="optriage-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(scratch=Path(scratch).resolve(), deadline=time.monotonic() + seconds, trust=trust, tell=tell)
        with bench._resources:
            yield bench
