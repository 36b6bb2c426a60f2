"""Runs the steps of action.yml as GitHub's runner would."""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import yaml

from tests.support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PYTHON_STEP = re.compile(r'"\$PYTHON" -I -m bot\.github\.action (\w+)')


class Job(NamedTuple):
    succeeded: bool
    outputs: dict
    summary: str
    log: str
    environments: dict  # of the steps that ran, by id


def run_action(repo, event, workspace, inputs=None, in_process=False):
    """`in_process` calls each step's function in this process, which is quicker and lets a test shorten waits."""
    context = defaultdict(str, {"github.token": "bot"})
    assert set(inputs or {}) <= set(ACTION["inputs"])
    for name, details in ACTION["inputs"].items():
        context[f"inputs.{name}"] = str((inputs or {}).get(name, _expand(details["default"], context)))
    scratch = Path(tempfile.mkdtemp(dir=repo.folder))
    summary = scratch / "summary"
    summary.touch()
    common = {
        **{name: value for name, value in os.environ.items() if name.startswith(("OPTRIAGE_", "TF_", "HOME"))},
        **repo.environment(),
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",  # this interpreter has optriage: nothing is installed
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "RUNNER_TEMP": str(scratch),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_RUN_ID": "1",
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    succeeded, log, environments = True, "", {}
    for step in ACTION["runs"]["steps"]:
        assert "${{" not in step["run"]
        if not succeeded or not _holds(step.get("if"), context):
            continue
        output = scratch / f"{step['id']}.output"
        output.touch()
        own = {name: _expand(value, context) for name, value in step["env"].items()}
        environment = environments[step["id"]] = {**common, **own, "GITHUB_OUTPUT": str(output)}
        status, text = (_call if in_process else _run)(step["run"], environment, workspace)
        log += text
        succeeded = status == 0 or step.get("continue-on-error", False)
        for line in output.read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
    outputs = {name: _expand(details["value"], context) for name, details in ACTION["outputs"].items()}
    return Job(succeeded, outputs, summary.read_text(), log, environments)


def _run(script, environment, workspace):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    run = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True, check=False)
    return run.returncode, run.stdout + run.stderr


def _call(script, environment, workspace):
    from bot.github.action import main

    if not (step := PYTHON_STEP.fullmatch(script)):
        return 0, ""
    with mock.patch.dict(os.environ, environment, clear=True), chdir(workspace):
        status = main(step[1])
    assert status != 1, "the step ended in a traceback"
    return status, ""


def _expand(text, context):
    return re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text)


def _holds(condition, context):
    """Conditions of the form `a == 'x' || b != 'y' && c != 'z'`."""

    def compare(comparison):
        name, operator, value = re.fullmatch(r"(\S+) ([=!]=) '(.*)'", comparison).groups()
        return (context[name].lower() == value) == (operator == "==")

    return not condition or any(all(map(compare, terms.split(" && "))) for terms in condition.split(" || "))
