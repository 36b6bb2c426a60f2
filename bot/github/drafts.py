"""The scaffolds of one branch, and their trial: the only part of `/scaffold` that runs a converter's code."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.core.bugs import Bug
from bot.core.errors import UsageError
from bot.core.examples import NodeExample
from bot.drafting.edits import Change
from bot.scaffold import Plan, Verification, apply, plan, verify
from bot.scaffold.regressions import plan_regression
from bot.scaffold.verification import valid_versions

VERDICTS = ("passed", "failed", "not-run")


class Trial(NamedTuple):
    """All that the step with the token takes from the step that ran the tests."""

    verified: str = "not-run"
    match: str | None = None  # `plan` accepts only a choice among what it would have tried itself
    versions: Mapping[str, str] = {}  # of the libraries that the test ran with
    is_as_reported: bool = False  # a regression test failed as its reproducer did


class Checkout(NamedTuple):
    source: Path
    backend: str | None = None
    examples: Mapping[str, NodeExample] = {}  # nodes of the models, by op

    def plans(self, ops: Sequence[str], trials: Mapping[str, Trial] = {}, python: str | None = None) -> Iterator[Plan]:
        """Each on top of those before it. That takes a copy, which lasts as long as the iteration."""
        with tempfile.TemporaryDirectory(prefix="optriage-") as folder:
            root = self.source
            if len(ops) > 1:
                root = shutil.copytree(root, Path(folder, "copy"), symlinks=True, ignore=shutil.ignore_patterns(".git"))
            for op in ops:
                trial = trials.get(op, Trial())
                scaffold = plan(op, root, self.backend, python=python, match=trial.match, examples=self.examples)
                scaffold = scaffold.given(trial.verified)
                yield scaffold
                if op != ops[-1]:
                    apply(scaffold)

    def tried(self, ops: Sequence[str], python: str | None) -> Iterator[tuple[Plan, Verification]]:
        self._check_for_a_token()
        for scaffold in self.plans(ops, python=python):
            yield scaffold, verify(scaffold, python)

    def tried_regression(self, bug: Bug, python: str | None) -> tuple[Plan, Verification]:
        self._check_for_a_token()
        regression = plan_regression(bug, self.source)
        return regression, verify(regression, python)

    def _check_for_a_token(self) -> None:
        config = self.source / ".git" / "config"
        if config.is_file() and re.search(rb"(?i)extraheader|git-credentials", config.read_bytes()):
            raise UsageError("The checkout holds a token, so no test was run. Set `persist-credentials: false` on it.")


def merged_changes(plans: Iterable[Plan]) -> list[Change]:
    changes: dict[str, Change] = {}
    for change in (change for scaffold in plans for change in scaffold.changes):
        changes[change.path] = changes.get(change.path, change)._replace(after=change.after)
    return list(changes.values())


def read_trials(text: str) -> dict[str, Trial]:
    """Whatever is not in the expected form counts as not run."""
    try:
        trials = {op: Trial(*fields) for op, fields in json.loads(text).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}
    return {
        op: trial._replace(versions=valid_versions(trial.versions))
        for op, trial in trials.items()
        if trial.verified in VERDICTS and isinstance(trial.match, str | None)
    }
