"""The steps of action.yml, as `python -m bot.github.action STEP`. Inputs arrive as `INPUT_*` variables."""

import json
import os
import sys
import traceback
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.errors import OptriageError, UsageError
from bot.github.bugs import read_bugs, write_bugs
from bot.github.diff import check_pull_request
from bot.github.drafts import Checkout, Trial, read_trials
from bot.github.events import DEFAULT_LOGIN, Comment, Event, IssueGoneError, read_event
from bot.github.installing import Installer
from bot.github.labels import label_names
from bot.github.orders import read_order
from bot.github.repository import Repository
from bot.github.reproductions import EndedRun
from bot.github.runner import annotate, log, write_outputs, write_summary
from bot.github.scaffold import Order, Scaffolding, preview
from bot.github.settings import access_with, known_errors_file
from bot.github.triage import Settings, answer_event, report_run
from bot.running.signals import orderly_exit
from bot.scaffold import requirements
from bot.scaffold.examples import read_examples, write_examples
from bot.scaffold.regressions import fails_as_reported
from bot.templates import prose, render
from bot.threads.thread import Thread
from bot.triage import Access, Evidence, investigate
from bot.triage.vetting import read_result

# In the runner's temporary folder. The workflow carries the first to the next job, and publishes the second.
RESULT_FOLDER = "optriage-result"
REPRODUCERS_FOLDER = "optriage-reproducers"
DEFAULTS = {"source": ".", "login": DEFAULT_LOGIN}  # as in action.yml, for a workflow that calls the steps itself


def triage() -> None:
    event = _event()
    response = answer_event(event, _settings(may_order_runs=_flag("hand-over")))
    response.report()
    is_due_unasked = _flag("auto-scaffold") and bool(response.decision.missing_ops)
    if _flag("hand-over"):
        write_outputs({"scaffold": str(is_due_unasked or event.scaffold_command is not None).lower()})
    else:
        write_outputs({"scaffold-in-this-job": str(is_due_unasked or _command() is not None).lower()})


def reproduce() -> None:
    """Run the converter on the issue's model. This job has no permissions."""
    from bot.github.model_job import run_order  # here, since the other steps have no use for the runner
    from bot.reproduce.session import Options

    temporary = Path(os.environ["RUNNER_TEMP"])
    python = _input("converter-python")
    options = Options(
        choice=_choice(),
        python=Path(python) if python else None,
        output=temporary / REPRODUCERS_FOLDER,
        access=_access(),
    )
    result = run_order(read_order(_input("order")), options, temporary / RESULT_FOLDER)
    write_summary(f"The outcome is `{result.outcome}`. The next job reports it on the issue.")


def report() -> None:
    """Put what the run saw into the bot's comment, or say that it saw nothing."""
    event = _event()
    run = EndedRun(
        order=read_order(_input("order")),
        result=read_result(Path(os.environ["RUNNER_TEMP"], RESULT_FOLDER)),
        url=_run_url(),
    )
    report_run(event, run, _settings(may_order_runs=True)).report()


def choose() -> None:
    """Tell the next steps which tests to run, and whether there is anything to publish."""
    if not (_command() or (_flag("auto-scaffold") and _input("missing-ops"))):
        return
    if _flag("dry-run"):
        write_summary(preview(_event(), _choice()) or "")
        return
    scaffolding = _scaffolding()
    order = _order(scaffolding)
    if refusal := scaffolding.acknowledge(order):
        write_summary(f"No reply. {refusal}")
    else:
        batches = " ".join(map(",".join, order.batches))
        examples = write_examples(scaffolding.with_examples(order, _access()).examples)
        write_outputs(
            {"publish": "true", "batches": batches, "backend": order.choice.backend or "", "examples": examples}
        )
        write_outputs({"bugs": write_bugs(order.bugs)})


def test() -> None:
    """Run the generated tests. This step has no token."""
    checkout = _checkout()._replace(examples=read_examples(_input("examples")))
    installer = _installer()
    python = _input("converter-python") or None
    if not python and installer and (needed := requirements(checkout.source, checkout.backend)).packages:
        python = installer.test_environment(needed)
    trials = [trial for batch in _input("batches").split() for trial in checkout.tried(batch.split(","), python)]
    by_op = {
        plan.op: Trial(verified=verification.verified, match=plan.match, versions=verification.versions)
        for plan, verification in trials
    }
    by_signature = {}
    for bug in read_bugs(_input("bugs")):
        plan, verification = checkout.tried_regression(bug, python)
        trials.append((plan, verification))
        by_signature[bug.signature] = Trial(
            verified=verification.verified,
            versions=verification.versions,
            is_as_reported=fails_as_reported(bug, verification),
        )
    write_summary(render("github/trials.md.j2", trials=trials))
    write_outputs({"trials": json.dumps(by_op | by_signature)})


def publish() -> None:
    """Plan again from the event, then push and reply."""
    scaffolding = _scaffolding()
    order = _order(scaffolding)._replace(examples=read_examples(_input("examples")))
    results = scaffolding.publish(order, read_trials(_input("trials")), os.environ["GITHUB_SHA"], _run_url())
    write_summary(scaffolding.reply(order, results))
    write_outputs({"pull-request-urls": " ".join(result.pull.url for result in results if result.pull)})
    if errors := [result.error for result in results if result.error]:
        raise OptriageError(" ".join(errors))


def diff() -> None:
    checkout = _checkout()
    check_pull_request(os.environ["GITHUB_REPOSITORY"], _input("login"), checkout.source, checkout.backend)


STEPS = {step.__name__: step for step in (triage, reproduce, report, choose, test, publish, diff)}


def main(step: str) -> int:
    try:
        with orderly_exit():
            STEPS[step]()
    except IssueGoneError as error:
        write_summary(f"No reply. {prose(error)}")
    except OptriageError as error:
        annotate("error", str(error))
        write_summary(f"**optriage stopped.** {prose(error)}")
        return 2
    except Exception:
        log(traceback.format_exc())  # it may quote a stranger
        return 1
    return 0


def _settings(may_order_runs: bool) -> Settings:
    return Settings(
        choice=_choice(),
        access=_access()._replace(known_errors_file=known_errors_file(_checkout().source, Path.cwd())),
        labels=label_names(_input("labels").splitlines()),
        login=_input("login"),
        dry_run=_flag("dry-run"),
        investigate=_investigate,
        may_order_runs=may_order_runs,
        auto_reproduce=_flag("auto-reproduce"),
    )


def _run_url() -> str:
    return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)


def _scaffolding() -> Scaffolding:
    return Scaffolding(Repository(_event().repository, _input("login")), _choice())


def _order(scaffolding: Scaffolding) -> Order:
    number = _event().issue.number
    if command := _command():
        return scaffolding.asked_for(number, command)
    return scaffolding.unasked(number, _input("missing-ops").split())


def _command() -> Comment | None:
    """The mode `triage` leaves `/scaffold` to another job."""
    if _input("mode") == "triage":
        return None
    return _event().scaffold_command


def _investigate(thread: Thread, choice: Choice, access: Access) -> Evidence:
    evidence = investigate(thread, choice, access)
    wanted = any("no_tensorflow" in model.note_codes for model in evidence.models)
    if wanted and (installer := _installer()) and installer.add_tensorflow():
        return investigate(thread, choice, access)
    return evidence


def _access() -> Access:
    return access_with(_input("allowed-hosts").replace(",", " ").split())


def _installer() -> Installer | None:
    """None where the job brought its own optriage: that environment is not the Action's to change."""
    home = _input("home")
    if not home:
        return None
    return Installer(home=Path(home), project=Path(home, "project"))


def _event() -> Event:
    return read_event(Path(os.environ["GITHUB_EVENT_PATH"]))


def _choice() -> Choice:
    converter, registry, checkout = _input("converter"), _input("registry"), _checkout()
    if converter or registry:
        registry_file = Path(registry) if registry else None
        return Choice(converter=converter or None, registry_file=registry_file, backend=checkout.backend)
    return Choice(source=checkout.source, backend=checkout.backend)


def _checkout() -> Checkout:
    return Checkout(Path(_input("source")).absolute(), _input("backend") or None)


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", DEFAULTS.get(name, "")).strip()


def _flag(name: str) -> bool:
    value = _input(name).lower()
    if value not in ("true", "false", ""):
        raise UsageError(f"The input `{name}` must be `true` or `false`.")
    return value == "true"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
