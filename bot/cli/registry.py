import argparse
import difflib
import json
from collections.abc import Iterator
from pathlib import Path

from bot.catalog.registry_file import SCHEMA, lapse_record, to_json
from bot.cli.options import add_converter_options, choice_from
from bot.core.errors import UsageError
from bot.core.registry import Lapse, Registry
from bot.core.text import code, counted, listing
from bot.explain import Explanation, backend_label, explain, listed_ops, with_opsets
from bot.templates import render
from bot.templates.terminal import Line, show


def configure(parser: argparse.ArgumentParser) -> None:
    add_converter_options(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), help="default: text, or that of FILE")
    parser.add_argument("--check", type=Path, metavar="FILE", help="exit with status 1 if FILE differs from the output")
    parser.add_argument(
        "--lapsed",
        action="store_true",
        help="list the written rules and stages whose code has changed, with their new fingerprints",
    )


def run(args: argparse.Namespace) -> int:
    if args.lapsed:
        return _list_lapses(args)
    registry = choice_from(args).registry()
    output_format = _output_format(args)
    lines = _lines(registry, output_format)
    if args.check:
        return _check(args.check, [" " * line.indent + line.text for line in lines])
    if output_format == "text":
        show(lines)
    else:
        print("\n".join(line.text for line in lines))
    return 0


def _output_format(args: argparse.Namespace) -> str:
    if args.format:
        return str(args.format)
    if not args.check:
        return "text"
    if args.check.suffix.lower() == ".json":
        return "json"
    return "markdown"


def _list_lapses(args: argparse.Namespace) -> int:
    if args.check or args.format == "markdown":
        raise UsageError("--lapsed prints text or JSON, and checks no file.")
    registries = choice_from(args).registries()
    found = [(registry, lapse) for registry in registries for lapse in registry.lapses()]
    if args.format == "json":
        records = [{"converter": r.converter, "backend": r.backend, **lapse_record(lapse)} for r, lapse in found]
        print(json.dumps({"schema": SCHEMA, "lapses": records}, indent=1))
    elif found:
        show([line for registry, lapse in found for line in _lapse_lines(registry, lapse)])
    else:
        show([Line("Nothing has lapsed.", "green")])
    return 1 if found else 0


def _lapse_lines(registry: Registry, lapse: Lapse) -> Iterator[Line]:
    subject: str = lapse.kind
    if lapse.ops:
        subject += f" for {listing(lapse.ops)}"
    yield Line(f"{backend_label(registry)}: {subject}: {lapse.title}", "bold")
    if lapse.source:
        yield Line(f"{lapse.describes} has changed, at {lapse.source.path}:{lapse.source.line}", indent=2)
        yield Line(f"new fingerprint: {lapse.fingerprint}", indent=2)
    else:
        yield Line(f"{lapse.describes} is gone", indent=2)


def _lines(registry: Registry, output_format: str) -> list[Line]:
    if output_format == "json":
        return [*map(Line, to_json(registry).splitlines())]
    ops = [explain(op, registry) for op in sorted(listed_ops(registry))]
    if output_format == "markdown":
        return [*map(Line, render("registry.md.j2", registry=registry, ops=ops).splitlines())]
    return [*_text(registry, ops)]


def _text(registry: Registry, ops: list[Explanation]) -> Iterator[Line]:
    title = f"{backend_label(registry)}: {counted(len(ops), 'op')}"
    if registry.default_opset:
        title += f", default opset {registry.default_opset}"
    yield Line(title, "bold")
    for op in ops:
        yield Line(with_opsets(op.op, op.opsets))
        yield from (Line(f"- {constraint.text}{constraint.scope}", "dim", 2) for constraint in op.constraints)
        yield from (Line(f"- {line}", "dim", 2) for line in op.ignored_lines)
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
