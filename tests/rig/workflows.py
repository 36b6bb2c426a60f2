"""Runs a workflow's jobs as GitHub would: in order, each on a new runner, with only artifacts and outputs between."""

import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from tests.rig.runner import Job, expand, holds, run_action, run_script
from tests.support import ROOT

KILLED = Job(succeeded=False, outputs={}, summary="", log="killed", environments={})


def is_the_action(step):
    return step.get("uses") == "$/" or "optriage@" in step.get("uses", "")


def run_workflow(repo, path, event, workspace, inputs=None, action_inputs=None, in_place_of=None):
    """The last optriage step of each job that ran, by the job's name.

    `inputs` are those that a caller gives the reusable workflow, and `action_inputs` go to every use of the Action.
    `in_place_of` maps a job's name to a function that stands in for its optriage steps, given the runner's temporary
    folder.
    """
    workflow = yaml.safe_load(Path(path).read_text())
    context = defaultdict(str, _flattened("github.event", json.loads(event.read_text())))
    if called := next(iter(workflow["jobs"].values())).get("uses"):
        workflow = yaml.safe_load((ROOT / called.partition("@")[0].split("/", 2)[2]).read_text())
        declared = workflow[True]["workflow_call"]["inputs"]  # YAML reads the key `on` as True
        assert set(inputs or {}) <= set(declared)
        context |= {f"inputs.{name}": (inputs or {}).get(name, declared[name]["default"]) for name in declared}
    run = _Run(repo, event, workspace, action_inputs or {}, in_place_of or {})
    jobs = {}
    for name, job in workflow["jobs"].items():
        needs = job.get("needs", [])
        needs = [needs] if isinstance(needs, str) else needs
        may_start = "always()" in job.get("if", "") or all(need in jobs and jobs[need].succeeded for need in needs)
        if may_start and holds(job.get("if"), context):
            own = context.copy()
            scopes = repo.front.scopes
            jobs[name] = run.job(name, job, own)
            repo.front.scopes = scopes
            context |= {f"needs.{name}.outputs.{key}": expand(v, own) for key, v in job.get("outputs", {}).items()}
    return jobs


class _Run:
    def __init__(self, repo, event, workspace, action_inputs, in_place_of):
        self.repo, self.event, self.workspace = repo, event, workspace
        self.action_inputs, self.in_place_of = action_inputs, in_place_of
        self.artifacts = Path(tempfile.mkdtemp(dir=repo.folder))

    def job(self, name, job, context):
        temporary = Path(tempfile.mkdtemp(dir=self.repo.folder))
        token = "bot" if job["permissions"] else ""
        self.repo.front.scopes = {scope for scope, level in job["permissions"].items() if level == "write"}
        context |= {"runner.temp": str(temporary), "github.token": token}
        ended = None
        for step in job["steps"]:
            given = {key: expand(value, context) for key, value in step.get("with", {}).items()}
            if "-artifact@" in step.get("uses", ""):
                self._carry(step["uses"], Path(given["path"]), self.artifacts / given["name"])
                continue
            if "actions/checkout@" in step.get("uses", "") or not holds(step.get("if"), context):
                continue
            if name in self.in_place_of:
                ended = self.in_place_of[name](temporary) or KILLED._replace(succeeded=True)
            elif is_the_action(step):
                options = {"in_process": True, "temporary": temporary, "token": token}
                ended = run_action(self.repo, self.event, self.workspace, given | self.action_inputs, **options)
            else:
                own = {key: expand(value, context) for key, value in (job.get("env", {}) | step.get("env", {})).items()}
                own |= {f"INPUT_{key.upper().replace('-', '_')}": str(v) for key, v in self.action_inputs.items()}
                ended = run_script(self.repo, self.event, self.workspace, step["run"], own, temporary)
            context |= {f"steps.{step.get('id')}.outputs.{key}": value for key, value in ended.outputs.items()}
            if not (ended.succeeded or step.get("continue-on-error")):
                break
        return ended

    def _carry(self, action, folder, artifact):
        source, destination = (folder, artifact) if "upload" in action else (artifact, folder)
        if source.exists():
            shutil.copytree(source, destination, symlinks=True)


def _flattened(prefix, value):
    if not isinstance(value, dict):
        return {prefix: value}
    flat = {prefix: True}
    for key, item in value.items():
        flat |= _flattened(f"{prefix}.{key}", item)
    return flat
