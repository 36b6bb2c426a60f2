import argparse
from pathlib import Path

from bot.cli.options import add_converter_options, add_request_options, choice_from, request_from
from bot.scanning import scan_paths
from bot.templates.terminal import inert, report_lines, show, show_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="a model file, a folder or an archive")
    add_converter_options(parser)
    add_request_options(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    report = scan_paths(args.models, choice_from(args), request_from(args))
    if args.format == "json":
        show_json(report.to_dict())
    elif args.format == "markdown":
        from bot.templates import render

        print(inert(render("report.md.j2", report=report)))
    else:
        show(report_lines(report))
    return max({"clear": 0, "blocked": 1, "unreadable": 2}[model.verdict] for model in report.models)
