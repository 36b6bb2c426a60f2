"""Any converter, as a command: it fails if its exit status is not 0, and its output says in what way."""

import os
import re
import shlex
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

from bot.core.errors import UsageError
from bot.core.text import code
from bot.reproduce.bench import QUIET_AND_SERIAL, Bench, OutOfTimeError
from bot.reproduce.converter_judge import died
from bot.reproduce.subject import Case
from bot.reproduce.verdicts import (
    COLOUR,
    Signature,
    Verdict,
    hang,
    log_trial,
    names_in,
    plain_words,
    tidy_error,
    unchecked,
)
from bot.running.interpreters import inspect_interpreter
from bot.running.sandbox import run_confined

MODEL, DATA = "{model}", "{data}"
MAX_FRAMES = 3
MAX_LOG = 100_000
FRAME = re.compile(r'^ +File "(?:.*/)?([^/"]*)", line \d+, in (\S+)$', re.MULTILINE)  # File "/a/b.py", line 1, in f
EXCEPTION = re.compile(r"^[A-Za-z_][\w.]*(?:: .*)?$", re.MULTILINE)  # ValueError: no such axis
COMPLAINT = re.compile(r"(?i)error|fail|fatal|exception|abort|assert|unsupported|not supported|invalid|cannot")
SHELL_OPERATORS = frozenset({"|", "||", "&&", ";", "<", ">", ">>", "2>&1"})


class CommandJudge:
    folds_constants = False
    compares_results = False

    def __init__(self, bench: Bench, command: str, python: Path | None) -> None:
        self.runs = 0
        self.words = _split(command)
        self._bench = bench
        self._path = os.environ.get("PATH", os.defpath)
        if python:
            self._path = os.pathsep.join([str(inspect_interpreter(python).path.parent), self._path])
        program = shutil.which(self.words[0], path=self._path)
        if not program:
            raise UsageError(f"Cannot run {code(self.words[0])}: there is no such program.")
        # The command runs in a folder of its own, so the files that it names are found from here, once.
        self.words = [str(Path(program).absolute()), *map(_absolute_if_a_file, self.words[1:])]
        readable = [Path(word) for word in self.words if Path(word).is_absolute() and os.path.isfile(word)]  # noqa: PTH113
        sources: list[Path] = []
        for interpreter in map(inspect_interpreter, _pythons(Path(program).absolute(), python)):
            readable += interpreter.installation
            sources += interpreter.sources
        self._policy = bench.policy(tuple(readable), tuple(sources))

    def trial(self, case: Case, patience: float) -> Verdict:
        folder = self._bench.new_folder()
        model = folder / case.model.name  # a copy, since some converters overwrite their input
        if case.model.is_dir():
            shutil.copytree(case.model, model, symlinks=True)
        else:
            shutil.copyfile(case.model, model, follow_symlinks=False)
        command = [word.replace(MODEL, str(model)).replace(DATA, str(case.data)) for word in self.words]
        seconds = min(patience, self._bench.seconds_left())
        began = time.monotonic()
        self.runs += 1
        variables = QUIET_AND_SERIAL | {"PATH": self._path, "PYTHONHASHSEED": "0"}
        finished = run_confined(command, self._policy, seconds=seconds, cwd=folder, variables=variables)
        self._bench.remove(folder)
        if finished.exceeded == "timeout":
            if seconds < patience:
                raise OutOfTimeError
            return hang("fails-to-convert", patience)
        if finished.status is None:
            return unchecked(f"The command passed the sandbox's limit on {finished.exceeded}.")
        log = finished.log.replace(f"{folder}/", "")
        verdict = replace(read_log(finished.status, log, case), seconds=time.monotonic() - began)
        log_trial(case, verdict)
        return verdict

    def script(self, model: str, data: str) -> str:
        words = [Path(self.words[0]).name, *self.words[1:]]
        words = [word.replace(MODEL, model).replace(DATA, data) for word in words]
        return (
            '"""Shows the failure. Run it where the command is on the PATH."""\n\n'
            "import subprocess\nimport sys\nfrom pathlib import Path\n\n"
            f"sys.exit(subprocess.run({words!r}, cwd=Path(__file__).parent).returncode)\n"
        )


def read_log(status: int, log: str, case: Case) -> Verdict:
    """A Python traceback is known by its exception and last frames; other output by its first complaint."""
    if status == 0:
        return Verdict(Signature("matches"))
    verdict = died("fails-to-convert", status)
    log = COLOUR.sub("", log[-MAX_LOG:]).replace("\r\n", "\n")
    frames = list(FRAME.finditer(log))
    exception = EXCEPTION.search(log, frames[-1].end()) if frames else None
    lines = [line for line in log.splitlines() if line.strip()]
    complaints = [line for line in lines if COMPLAINT.search(line) and "warn" not in line.lower()]
    message = exception[0] if exception else "".join(complaints[:1] or lines[-1:] * (status > 0))
    if not verdict.fails or not message:
        return verdict
    names = names_in(case)
    ops = {each.op for step in case.steps for each in (step, *step.inner)}
    tokens = [token.strip(".:") for token in re.findall(r"[\w./:-]+", message)]
    named_ops = sorted(ops.intersection(tokens))
    signature = replace(
        verdict.signature,
        op=next(iter(named_ops), None),
        frames=tuple(f"{frame[1]}:{frame[2]}" for frame in frames[-MAX_FRAMES:]),
        words=plain_words(message, names | ops),  # a list of ops gets shorter with the model
    )
    return Verdict(signature, error=tidy_error(message), names=tuple(token for token in tokens if token in names))


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"The command cannot be split into words: {str(error).lower()}.") from error
    if not any(MODEL in word for word in words[1:]):
        raise UsageError(f"The command must say where the model goes, as in {code(f'ovc {MODEL}')}.")
    if not SHELL_OPERATORS.isdisjoint(words):
        raise UsageError("The command is not run by a shell. For a pipe or a list of commands, use `sh -c '...'`.")
    return words


def _absolute_if_a_file(word: str) -> str:
    if os.path.isfile(word):  # noqa: PTH113  Path.is_file raises on a long word
        return str(Path(word).absolute())
    return word


def _pythons(program: Path, named: Path | None) -> set[Path]:
    """The interpreters whose environments the command may need: a pip-installed program lies beside its own."""
    beside = (folder / "python" for folder in (program.parent, program.resolve().parent))
    return {python for python in beside if python.exists()} | {named or Path(sys.executable)}
