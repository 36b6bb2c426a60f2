"""Runs the steps of action.yml as GitHub's runner would."""

import json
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
OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "always()": "True"}


class Job(NamedTuple):
    succeeded: bool
    outputs: dict
    summary: str
    log: str
    environments: dict  # of the steps that ran, by id


def run_action(repo, event, workspace, inputs=None, in_process=False, temporary=None, token="bot"):
    """`in_process` calls each step's function in this process, which is quicker and lets a test shorten waits."""
    context = defaultdict(str, {"github.token": token})
    assert set(inputs or {}) <= set(ACTION["inputs"])
    for name, details in ACTION["inputs"].items():
        context[f"inputs.{name}"] = str((inputs or {}).get(name, expand(details["default"], context)))
    scratch = temporary or Path(tempfile.mkdtemp(dir=repo.folder))
    summary = scratch / "summary"
    summary.touch()
    common = _runners_environment(repo, event, scratch)
    succeeded, log, environments = True, "", {}
    for step in ACTION["runs"]["steps"]:
        assert "${{" not in step["run"]
        if not succeeded or not holds(step.get("if"), context):
            continue
        output = scratch / f"{step['id']}.output"
        output.touch()
        own = {name: expand(value, context) for name, value in step["env"].items()}
        environment = environments[step["id"]] = {**common, **own, "GITHUB_OUTPUT": str(output)}
        status, text = (_call if in_process else _run)(step["run"], environment, workspace)
        log += text
        succeeded = status == 0 or step.get("continue-on-error", False)
        for line in output.read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
    outputs = {name: expand(details["value"], context) for name, details in ACTION["outputs"].items()}
    return Job(succeeded, outputs, summary.read_text(), log, environments)


def run_script(repo, event, workspace, script, variables, temporary):
    """One `run:` step of a workflow."""
    output = Path(tempfile.mkstemp(dir=temporary)[1])
    environment = _runners_environment(repo, event, temporary) | variables | {"GITHUB_OUTPUT": str(output)}
    status, log = _run(script, environment, workspace)
    outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
    return Job(succeeded=status == 0, outputs=outputs, summary="", log=log, environments={})


def _runners_environment(repo, event, scratch):
    return {
        **{
            name: value
            for name, value in os.environ.items()
            if name.startswith(("OPTRIAGE_", "TF_", "HOME", "PYTHONPATH"))
        },
        **repo.environment(),
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",  # this interpreter has optriage: nothing is installed
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "RUNNER_TEMP": str(scratch),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_RUN_ID": "1",
        "GITHUB_STEP_SUMMARY": str(scratch / "summary"),
    }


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


def expand(text, context):
    if isinstance(text, bool):
        return str(text).lower()
    return re.sub(r"\$\{\{ (.+?) }}", lambda found: expand(evaluate(found[1], context), {}), str(text))


def evaluate(expression, context):
    """GitHub's expressions, as far as the project's workflows use them. `context` maps dotted names to values."""

    def as_python(token):
        if token[0].startswith("'"):
            return token[0]
        if token[0] in OPERATORS:
            return OPERATORS[token[0]]
        return repr(context[token[0]])

    source = re.sub(r"'[^']*'|&&|\|\||!(?!=)|always\(\)|[a-z][\w-]*(?:\.[\w-]+)+", as_python, expression)
    return eval(
        source.strip(), {"contains": lambda text, part: part.lower() in str(text).lower(), "fromJSON": json.loads}
    )


def holds(condition, context):
    return not condition or evaluate(condition.removeprefix("${{ ").removesuffix(" }}"), context)
