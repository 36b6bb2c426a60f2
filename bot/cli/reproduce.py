import argparse
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.cli.options import add_converter_options, add_request_options, choice_from, request_from
from bot.core.errors import UsageError
from bot.core.text import code, counted, one_line
from bot.github.settings import REPOSITORY, access_with
from bot.reproduce import wording
from bot.reproduce.findings import Reproduction
from bot.reproduce.session import DEFAULT_SECONDS, Options, reproduce_with
from bot.templates.terminal import Line, inert, show, show_json

ISSUE = re.compile(rf"{REPOSITORY}(?:#|/issues/)(\d{{1,9}})(?:[/#].*)?")  # onnx/tensorflow-onnx#2347, or its address
STYLES = {"matches": "bold green", "unchecked": "bold yellow"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file, a folder, an archive, a link, or OWNER/REPO#N")
    add_converter_options(parser)
    add_request_options(parser)
    add = parser.add_argument
    add("--arguments", default="", metavar="WORDS", help="more options for the converter, as in --arguments='-b 1'")
    add("--command", help="any other converter, as in 'ovc {model}'; it fails if its exit status is not 0")
    add("--python", type=Path, metavar="PATH", help="the converter's interpreter (default: one built in the cache)")
    add("--data", type=Path, metavar="FILE.npz", help="inputs by name (default: seeded ones)")
    add("--member", metavar="PATH", help="which of several models in a folder or an archive")
    add("--output", type=Path, metavar="DIR", help="where reproducers go (default: NAME.reproduction)")
    add("--quick", action="store_true", help="stop at the first reproducer: no further failures and no remedies")
    add("--time-limit", type=float, default=DEFAULT_SECONDS, metavar="SECONDS", help="default: %(default)s")
    add("--trust", action="store_true", help="the model is your own, and may run where no sandbox starts")
    add("--offline", action="store_true", help="download and install nothing")
    add("--allow-host", action="append", default=[], metavar="HOST", help="one more to download from")
    add("--format", choices=("text", "markdown", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    with _progress() as progress:
        report = _reproduce(args.model, _options(args, progress))
    if args.format == "json":
        show_json(report.to_dict())
    elif args.format == "markdown":
        from bot.templates import render, tidy

        print(inert(tidy(render("reproduction.md.j2", report=report, wording=wording))), end="")
    else:
        show(_lines(report))
    return report.exit_status


def _options(args: argparse.Namespace, progress: Callable[[str], None]) -> Options:
    try:
        arguments = tuple(shlex.split(args.arguments))
    except ValueError as error:
        raise UsageError(f"--arguments cannot be split into words: {str(error).lower()}.") from error
    return Options(
        choice=choice_from(args)._replace(offline=args.offline),
        request=request_from(args),
        arguments=arguments,
        command=args.command,
        python=args.python,
        data=args.data,
        member=args.member,
        output=args.output,
        quick=args.quick,
        time_limit=args.time_limit,
        trust=args.trust,
        access=access_with(args.allow_host)._replace(offline=args.offline),
        progress=progress,
    )


def _reproduce(model: str, options: Options) -> Reproduction:
    issue = ISSUE.fullmatch(model.strip())
    if not issue or os.path.lexists(model):
        return reproduce_with(model, options)
    from bot.github.reproduce import reproduce_issue  # here, since it loads PyGithub

    return reproduce_issue(issue[1], int(issue[2]), options)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _activity: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda activity: status.update(Text(one_line(activity)))


def _lines(report: Reproduction) -> Iterator[Line]:
    yield Line(wording.headline(report), STYLES.get(report.outcome, "bold red"))
    if report.reason:
        yield Line(report.reason, indent=2)
    for number, failure in enumerate(report.failures, start=1):
        yield Line()
        yield Line(f"{number}. {wording.place(failure)}", "bold", 2)
        yield Line(failure.error, indent=5)
        yield Line(f"{code(failure.model)} has {wording.contents(failure)}. To see it fail:", indent=5)
        yield Line(shlex.join(["python", str(report.folder / failure.script)]), "command", 7)
    if report.remedies:
        yield Line()
        yield Line("Each of these was seen to convert and match:", "bold green", 2)
    for remedy in report.remedies:
        result = f" The result is {code(remedy.file)}." if remedy.file else ""
        yield Line(f"- {remedy.text}{result}", indent=2)
        if remedy.command:
            yield Line(remedy.command, "command", 7)
    yield Line()
    yield from (Line(note, "dim") for note in wording.notes(report))
    if report.failures:
        yield Line(f"The files are in {code(report.folder)}. It took {counted(report.runs, 'run')}.", "dim")
