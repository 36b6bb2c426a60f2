import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from bot.catalog.choice import Choice
from bot.diff import BackendDiff, Diff, compare
from bot.explain import with_opsets
from bot.templates import render
from bot.templates.terminal import Line, show, show_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="NAME==VERSION, a checkout's folder or a registry file")
    parser.add_argument("new", metavar="NEW", help="the same")
    parser.add_argument("--backend", help="one of the converter's registries (default: all)")
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    diff = compare(_choice(args.old, args.backend), _choice(args.new, args.backend))
    if args.format == "json":
        show_json(diff.to_dict())
        return 0
    if diff.old == diff.new and not diff.empty:  # a checkout keeps its last release's version
        diff = diff._replace(new=f"{diff.new} with changes")
    if args.format == "markdown":
        print(render("diff.md.j2", diff=diff), end="")
    else:
        show(_lines(diff))
    return 0


def _choice(side: str, backend: str | None) -> Choice:
    if not (os.sep in side or os.access(side, os.F_OK)):
        return Choice(side, backend=backend)
    path = Path(side)
    if path.is_file():
        return Choice(registry_file=path, backend=backend)
    return Choice(source=path, backend=backend)


def _lines(diff: Diff) -> Iterator[Line]:
    title = f"{diff.old} to {diff.new}"
    if diff.empty:
        title += ": no change"
    yield Line(title, "bold")
    yield from (Line(f"{name}: {old} to {new}", indent=2) for name, old, new in diff.settings)
    for backend in diff.backends:
        yield Line()
        yield Line(f"{backend.backend}: {backend.summary}", "bold")
        yield from _backend_lines(backend)


def _backend_lines(backend: BackendDiff) -> Iterator[Line]:
    for addition in backend.additions:
        yield Line(f"added {with_opsets(addition.op, addition.opsets)}", "green", 2)
        yield from (Line(f"{constraint.text}{constraint.scope}", indent=4) for constraint in addition.constraints)
    yield from (Line(f"removed {op}", "red", 2) for op in backend.removed)
    for op, opsets, constraints in backend.changed:
        yield Line(f"changed {op}", "yellow", 2)
        if opsets:
            yield Line(f"opsets: {opsets[1]} (before: {opsets[0]})", indent=4)
        yield from (Line(f"constraint {each.change}: {each.text}", indent=4) for each in constraints)
