"""One reproduction from beginning to end."""

import math
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from bot.catalog.choice import Choice
from bot.core.errors import ModelError, UsageError
from bot.core.graph import Framework
from bot.core.prepared import Request
from bot.core.text import code
from bot.downloads.access import Access
from bot.reproduce.bench import Bench, Environment, OutOfTimeError, open_bench
from bot.reproduce.command_judge import CommandJudge
from bot.reproduce.converter_judge import Converter, ConverterJudge, Invocation
from bot.reproduce.delivery import delivered_failure, delivered_remedy
from bot.reproduce.findings import Reproduction, Stop
from bot.reproduce.formats import RUNNABLE_FORMATS, RunnableFormat
from bot.reproduce.given import GivenModel, find_model
from bot.reproduce.hints import scanned_suspects
from bot.reproduce.installations import Installations
from bot.reproduce.investigation import Investigation
from bot.reproduce.output import OutputFolder
from bot.reproduce.remedies import RemedySearch
from bot.reproduce.sandboxed import SandboxedSubject
from bot.reproduce.sketching import verified_sketch
from bot.reproduce.subject import Case, Subject

DEFAULT_SECONDS = 900
SHARE_FOR_REMEDIES = 0.6
SHARE_FOR_FURTHER_FAILURES = 0.7


@dataclass(frozen=True, kw_only=True)
class Options:
    choice: Choice = field(default_factory=Choice)
    request: Request = field(default_factory=Request)
    arguments: tuple[str, ...] = ()  # further options for the converter
    command: str | None = None
    python: Path | None = None
    data: Path | None = None
    member: str | None = None
    takes_first_member: bool = False  # of several models, where no one can be asked which
    output: Path | None = None
    quick: bool = False
    time_limit: float = DEFAULT_SECONDS
    trust: bool = False
    sketch: bool = False  # whether the first failure also gets a `Sketch`, which takes two more runs
    access: Access = field(default_factory=Access)
    progress: Callable[[str], None] = lambda _activity: None


def reproduce_with(model: str | Path, options: Options) -> Reproduction:
    """`model` is a path or a link."""
    _check(options)
    with tempfile.TemporaryDirectory(prefix="optriage-") as store:
        path = Path(model)
        if str(model).lower().startswith(("https://", "http://")):
            from bot.reproduce.links import download  # here, since it loads an HTTP client

            options.progress("Downloading the model")
            path = download(str(model), options.access, Path(tempfile.mkdtemp(dir=store)))
        given = find_model(
            path, Path(store), options.member, partial(_is_read, options.choice), options.takes_first_member
        )
        with open_bench(options.time_limit, options.trust, options.progress) as bench:
            return _Session(bench, given, options).run()


def _is_read(choice: Choice, framework: Framework) -> bool:
    if not (choice.converter or choice.source):
        return True
    return any(registry.reads(framework) for registry in choice.registries())


def _check(options: Options) -> None:
    if not 0 < options.time_limit < math.inf:
        raise UsageError("The time limit must be a positive number of seconds.")
    if options.request.opset is not None and options.request.opset < 1:
        raise UsageError(f"The opset must be 1 or higher, not {options.request.opset}.")
    if options.data and not options.data.is_file():
        raise UsageError(f"The data {code(options.data)} is not a file.")
    choice = options.choice
    if options.command is not None and (choice.converter or choice.source or choice.backend or options.arguments):
        raise UsageError("Give either a command, or a converter and its options.")


class _Session:
    def __init__(self, bench: Bench, given: GivenModel, options: Options) -> None:
        self._bench = bench
        self._given = given
        self._options = options
        default_folder = Path(f"{PurePosixPath(given.name.partition('/')[0]).stem}.reproduction")
        self._folder = OutputFolder(options.output or default_folder, bench.scratch)
        self._stopped: Stop | None = None
        self._search: RemedySearch | None = None
        self._installations: Installations | None = None
        self._judge: ConverterJudge | CommandJudge
        model_format = RUNNABLE_FORMATS[given.format]
        if options.command is not None:
            self._judge = CommandJudge(bench, options.command, options.python)
            self._subject = self._start_subject(model_format, converter=None)
        else:
            self._installations = Installations(bench, options.choice, options.python, model_format.framework)
            converter = self._installations.start()
            self._subject = self._start_subject(model_format, converter)
            self._judge = ConverterJudge(
                bench, self._subject, Invocation(converter, options.request, options.arguments)
            )

    def _start_subject(self, model_format: RunnableFormat, converter: Converter | None) -> Subject:
        if converter and model_format.runs_beside_the_converter:
            worker = converter.worker
        else:
            python = Path(sys.executable)
            if model_format.runs_beside_the_converter:
                python = self._options.python or python
            worker = self._bench.worker(Environment(python), model_format.guest)
        self._framework_worker = worker
        return SandboxedSubject(self._bench, worker, model_format.guest, model_format.has_external_files)

    def run(self) -> Reproduction:
        investigation = Investigation(self._bench, self._subject, self._judge, self._whole(), self._scan)
        try:
            investigation.confirm()
            if investigation.found and not self._options.quick:
                self._go_on(investigation)
        except OutOfTimeError:
            self._stopped = "time-limit"
        except KeyboardInterrupt:
            self._stopped = "interrupted"
        if investigation.is_cut_short:
            self._stopped = self._stopped or "time-limit"
        return self._report(investigation)

    def _whole(self) -> Case:
        self._bench.tell("Running the model in its own framework")
        data = None
        if self._options.data:
            data = shutil.copyfile(self._options.data, self._bench.new_folder() / "given.npz")
        try:
            return self._subject.prepare(self._given.path, self._options.request, data)
        except OutOfTimeError:
            raise ModelError("The time limit passed before the model had run in its own framework.") from None

    def _scan(self, case: Case) -> list[str]:
        if self._installations is None:
            return []
        return scanned_suspects(self._bench, self._installations.registry, case)

    def _go_on(self, investigation: Investigation) -> None:
        """Remedies come before further failures, since they help the user more if time runs out."""
        if isinstance(self._judge, ConverterJudge) and self._installations and investigation.whole.expected:
            self._search = RemedySearch(self._bench, self._subject, self._judge.invocation, investigation)
            with self._share_of_time(SHARE_FOR_REMEDIES):
                self._search.try_candidates(self._installations.alternatives())
        with self._share_of_time(SHARE_FOR_FURTHER_FAILURES):
            investigation.find_further_failures()
        if self._search:
            self._search.try_cut()

    @contextmanager
    def _share_of_time(self, share: float) -> Iterator[None]:
        with self._bench.share_of_time(share):
            try:
                yield
            except OutOfTimeError:
                self._stopped = "time-limit"

    def _report(self, investigation: Investigation) -> Reproduction:
        judge, whole, verdict = self._judge, investigation.whole, investigation.verdict
        search = self._search
        verified = search.verified if search else []
        failures = tuple(delivered_failure(found, judge, self._folder) for found in investigation.found)
        if failures and self._options.sketch and isinstance(judge, ConverterJudge):
            first = investigation.found[0]
            sketch = verified_sketch(self._bench, self._framework_worker, judge.invocation, first.case, first.verdict)
            failures = (replace(failures[0], sketch=sketch), *failures[1:])
        notes = list(whole.notes)
        if self._installations and self._installations.replaces_checkout:
            notes.append("The checkout has not been built, so the latest release ran in its place.")
        if verdict.largest_gap is not None:
            notes.append(f"The largest difference is {verdict.largest_gap:.1g} of a result's largest magnitude.")
        if failures and whole.obstacle:
            notes.append("The model does not run in its own framework, so no remedy could be verified.")
        if search:
            notes += search.notes
        if isinstance(judge, CommandJudge):
            report = partial(
                Reproduction, converter=Path(judge.words[0]).name, version=None, backend=None, arguments=()
            )
        else:
            registry = judge.invocation.converter.registry
            report = partial(
                Reproduction,
                converter=registry.converter,
                version=registry.version,
                backend=registry.backend,
                arguments=judge.invocation.arguments(whole),
            )
        return report(
            model=self._given.name,
            model_format=self._given.format,
            input_shapes={tensor.name: tensor.shape for tensor in whole.inputs},
            outcome=verdict.outcome,
            reason=verdict.error if verdict.outcome == "unchecked" else None,
            is_compared=judge.compares_results,
            runs=judge.runs + (search.runs if search else 0),
            failures=failures,
            remedies=tuple(delivered_remedy(remedy, Path(self._given.typed_name), self._folder) for remedy in verified),
            notes=tuple(notes),
            stopped=self._stopped,
            folder=self._folder.path,
        )
