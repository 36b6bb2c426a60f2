import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.backlog.report import Backlog, Shard, merge
from bot.cli.options import add_converter_options, choice_from
from bot.core.errors import UsageError
from bot.core.text import code
from bot.github.events import Issue
from bot.github.settings import REPOSITORY, access_with, choice_for
from bot.templates import render
from bot.templates.terminal import inert, show_json

PATIENCE = 6 * 3600  # a rate limit lasts up to an hour, and a large repository meets several
TEMPLATES = {"markdown": "backlog/report.md.j2", "html": "backlog/page.html.j2"}


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("repository", nargs="?", metavar="OWNER/REPO")
    subject.add_argument("--merge", nargs="+", type=Path, metavar="FILE", help="join the JSON reports of all shards")
    add_converter_options(parser)
    parser.add_argument("--shard", type=_shard, default=Shard(), metavar="I/N", help="only part I of N, from 1")
    parser.add_argument("--no-downloads", action="store_true", help="read the issues' text, and follow no link")
    parser.add_argument("--allow-host", action="append", default=[], metavar="HOST", help="one more to download from")
    parser.add_argument("--format", choices=("markdown", "json", "html"), default="markdown")


def run(args: argparse.Namespace) -> int:
    try:
        backlog = merge(args.merge) if args.merge else _survey(args)
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        return 130
    if args.format == "json":
        show_json(backlog.to_dict())
    else:
        print(inert(render(TEMPLATES[args.format], backlog=backlog)), end="")
    return 0


def _survey(args: argparse.Namespace) -> Backlog:
    from bot.backlog.survey import survey
    from bot.github.repository import Repository

    found = re.fullmatch(rf"{REPOSITORY}(?:/issues)?/?", args.repository.strip())
    if not found:
        raise UsageError(f"{code(args.repository)} is not a repository. Write OWNER/REPO.")
    name = found[1].removesuffix(".git")
    access = access_with(args.allow_host)._replace(offline=args.no_downloads)
    repository = Repository(name, patience=PATIENCE)
    return survey(repository, choice_for(name, choice_from(args)), access, shard=args.shard, progress=_progress)


def _progress(issues: Sequence[Issue]) -> Iterator[Issue]:
    """One line that is rewritten in a terminal, and a line for every fifty issues in a log."""
    step, end = 50, "\n"
    if sys.stderr.isatty():
        step, end = 1, "\r"
    for done, issue in enumerate(issues):
        if done % step == 0:
            print(f"Read {done:,} of {len(issues):,} open issues", end=end, file=sys.stderr, flush=True)
        yield issue
    print(f"Read {len(issues):,} of {len(issues):,} open issues", file=sys.stderr)


def _shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError("write I/N, with I from 1 to N")
    return Shard(int(found[1]), int(found[2]))
