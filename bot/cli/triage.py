import argparse
import os
import re
import sys
from pathlib import Path

from bot.cli.options import add_converter_options, choice_from
from bot.core.errors import UsageError
from bot.core.text import code
from bot.github.events import DEFAULT_LOGIN, Event, read_event
from bot.github.labels import label_names
from bot.github.settings import REPOSITORY, access_with, choice_for, known_errors_file
from bot.github.triage import Response, Settings, answer_event, answer_issue
from bot.templates.terminal import inert, show_json
from bot.triage.marker import MARKER_PREFIX


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("issue", nargs="?", metavar="OWNER/REPO#N", help="an issue, in this form or by its address")
    subject.add_argument("--event", type=Path, metavar="FILE", help="a webhook payload (default: GITHUB_EVENT_PATH)")
    add_converter_options(parser)
    parser.add_argument("--attachment", action="append", default=[], metavar="URL=FILE", help="a link's bytes")
    parser.add_argument("--known-errors", type=Path, metavar="FILE", help="more of them (default: the checkout's)")
    parser.add_argument("--dry-run", action="store_true", help="write nothing to GitHub")
    parser.add_argument(
        "--offline", action="store_true", help="with --dry-run: read the payload alone, with no network"
    )
    parser.add_argument("--allow-host", action="append", default=[], metavar="HOST", help="one more to download from")
    parser.add_argument(
        "--label", action="append", default=[], metavar="LABEL=NAME", help="rename one; no name drops it"
    )
    parser.add_argument("--login", default=DEFAULT_LOGIN, help="the account that GITHUB_TOKEN writes as")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    if args.offline and (args.issue or not args.dry_run):
        raise UsageError("--offline reads an event and writes nothing: use it with --event and --dry-run.")
    if not args.dry_run and not os.environ.get("GITHUB_TOKEN"):
        raise UsageError("Set GITHUB_TOKEN to post the reply, or add --dry-run to see it.")
    outcome = _answer(args)
    outcome.report()
    if args.format == "json":
        show_json(outcome.decision.to_dict())
    elif outcome.decision.reply:
        print(inert(re.sub(rf"^{MARKER_PREFIX}.*", "", outcome.decision.reply).strip()))
    else:
        print(f"No reply. {outcome.why_silent}", file=sys.stderr)
    return 0


def _answer(args: argparse.Namespace) -> Response:
    if args.issue:
        found = re.fullmatch(rf"{REPOSITORY}(?:#|/issues/)(\d{{1,9}})(?:[/#].*)?", args.issue.strip())
        if not found:
            raise UsageError(f"{code(args.issue)} is not an issue. Write OWNER/REPO#N.")
        return answer_issue(found[1], int(found[2]), _settings(args, found[1]))
    path = args.event or os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        raise UsageError("Give an issue as OWNER/REPO#N, or a webhook payload with --event.")
    event = read_event(Path(path))
    settings = _settings(args, event.repository)
    outcome = answer_event(event, settings)
    if event.scaffold_command:
        return _with_scaffold(outcome, event, settings)
    return outcome


def _with_scaffold(outcome: Response, event: Event, settings: Settings) -> Response:
    from bot.github.scaffold import answer_command  # here, since it loads PyGithub

    reply = answer_command(event, settings.choice, settings.access, settings.login, settings.dry_run)
    if not reply:
        return outcome
    return outcome._replace(decision=outcome.decision._replace(reply=reply))


def _settings(args: argparse.Namespace, repository: str) -> Settings:
    choice = choice_for(repository, choice_from(args))._replace(offline=args.offline)
    attachments = dict(map(_attachment, args.attachment))
    access = access_with(args.allow_host)._replace(offline=args.offline, attachments=attachments)
    access = access._replace(known_errors_file=args.known_errors or known_errors_file(args.source))
    return Settings(choice, access, label_names(args.label), login=args.login, dry_run=args.dry_run)


def _attachment(argument: str) -> tuple[str, Path]:
    """Both a link and a path may hold an equals sign."""
    for sign in re.finditer("=", argument):
        if os.path.isfile(file := argument[sign.end() :]):  # noqa: PTH113  Path.is_file raises on a long name
            return argument[: sign.start()], Path(file)
    raise UsageError(f"--attachment takes URL=FILE, and {code(argument)} names no file that exists.")
