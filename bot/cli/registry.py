import argparse
import difflib
from collections.abc import Iterator
from pathlib import Path

from bot.cli.options import add_converter_options, choice_from
from bot.errors import UsageError
from bot.explain import Explanation, backend_label, explain, listed_ops
from bot.registry import Registry
from bot.registry_file import to_json
from bot.templates import render
from bot.terminal import Line, show
from bot.text import code, counted


def configure(parser: argparse.ArgumentParser) -> None:
    add_converter_options(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), help="default: text, or that of FILE")
    parser.add_argument("--check", type=Path, metavar="FILE", help="exit with status 1 if FILE differs from the output")


def run(args: argparse.Namespace) -> int:
    registry = choice_from(args).registry()
    implied = "text" if not args.check else "json" if args.check.suffix.lower() == ".json" else "markdown"
    lines = _lines(registry, args.format or implied)
    if args.check:
        return _check(args.check, [" " * line.indent + line.text for line in lines])
    if (args.format or implied) == "text":
        show(lines)
    else:
        print("\n".join(line.text for line in lines))
    return 0


def _lines(registry: Registry, output_format: str) -> list[Line]:
    if output_format == "json":
        return [*map(Line, to_json(registry).splitlines())]
    ops = [explain(op, registry) for op in sorted(listed_ops(registry))]
    if output_format == "markdown":
        return [*map(Line, render("registry.md.j2", registry=registry, ops=ops).splitlines())]
    return [*_text(registry, ops)]


def _text(registry: Registry, ops: list[Explanation]) -> Iterator[Line]:
    default = f", default opset {registry.default_opset}" if registry.default_opset else ""
    yield Line(f"{backend_label(registry)}: {counted(len(ops), 'op')}{default}", "bold")
    for op in ops:
        yield Line(op.op + ("" if op.opsets == "any" else f": opset {op.opsets}"))
        yield from (Line(f"- {constraint.text}{constraint.scope}", "dim", 2) for constraint in op.constraints)
        if op.unread_guards:
            yield Line(f"- {counted(len(op.unread_guards), 'check')} that optriage cannot read", "dim", 2)


def _check(path: Path, expected: list[str]) -> int:
    try:
        committed = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise UsageError(f"Cannot read {code(path)}: {error.strerror}.") from error
    # Editors change line ends, trailing spaces and empty lines.
    before, after = ([line.rstrip() for line in lines if line.strip()] for lines in (committed, expected))
    if before == after:
        show([Line(f"{code(path)} is up to date.", "green")])
        return 0
    differences = difflib.unified_diff(before, after, str(path), "the converter", lineterm="", n=0)
    show([*map(Line, differences), Line(f"{code(path)} is out of date: print it again, without --check.", "bold red")])
    return 1
