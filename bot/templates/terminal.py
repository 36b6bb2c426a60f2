"""Text for a terminal: styled by Rich where a person is looking, plain in a pipe."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.core.findings import Finding, ModelReport, Report
from bot.core.text import code, counted, listing, one_line

SHOWN_NODES = 3


class Line(NamedTuple):
    text: str = ""
    style: str = ""  # Rich's name for it
    indent: int = 0


def inert(text: str) -> str:
    """`text` with no line that a runner of GitHub Actions would take as a command."""
    return "\n".join(re.sub(r"^(\s*):(?=:)", r"\1: ", one_line(line)) for line in text.split("\n"))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2).replace("##[", r"#\u0023["))  # a command to a runner


def show(lines: Iterable[Line]) -> None:
    if not (sys.stdout and sys.stdout.isatty()):  # importing Rich takes a third of a small scan's time
        print(inert("\n".join(" " * line.indent + one_line(line.text) for line in lines)))
        return
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    console = Console()
    for line in lines:
        text = Text(one_line(line.text), style=line.style)
        if line.style == "command":  # not wrapped, so that it can be copied
            console.print(" " * line.indent + text.plain, style="bold", markup=False, highlight=False, soft_wrap=True)
        else:
            text.highlight_regex("`[^`]*`", "cyan")
            console.print(Padding.indent(text, line.indent))


def report_lines(report: Report) -> Iterator[Line]:
    for position, model in enumerate(report.models):
        if position:
            yield Line()
        yield _headline(model)
        for finding in model.findings:
            yield from _finding_lines(finding)
        if model.findings and (model.fixes or model.notes):
            yield Line()
        for fix in model.fixes:
            yield Line(fix.text, indent=2)
            yield from (Line(command, "command", 4) for command in (fix.command or "").splitlines())
        yield from (Line(note, "dim", 2) for note in model.notes)
    if any(model.registry for model in report.models):
        yield Line()
        yield Line("The graph was read, not run: other failures may follow.", "dim")


def _headline(model: ModelReport) -> Line:
    if model.registry is None:
        return Line(f"{code(model.name)}: unreadable. {model.error}", "bold yellow")
    basis = model.registry.label
    if model.opset:
        basis += f", opset {model.opset}"
    if model.blockers:
        return Line(f"{code(model.name)}: {counted(len(model.blockers), 'blocker')} ({basis})", "bold red")
    if model.runtime_failures:
        problems = counted(len(model.runtime_failures), "problem")
        return Line(f"{code(model.name)}: {problems} that {model.runtime} will fail on ({basis})", "bold red")
    if model.ignored_attributes:
        attributes = counted(len(model.ignored_attributes), "ignored attribute")
        return Line(f"{code(model.name)}: no known blocker, but {attributes} ({basis})", "bold yellow")
    if model.open_checks:
        checks = counted(len(model.open_checks), "check")
        return Line(f"{code(model.name)}: no known blocker, with {checks} left open ({basis})", "bold yellow")
    return Line(f"{code(model.name)}: no known blocker ({basis})", "bold green")


def _finding_lines(finding: Finding) -> Iterator[Line]:
    label: str = finding.kind
    if finding.status == "unchecked":
        label = "unchecked"
    style = "yellow"
    if finding.blocks or finding.fails_at_run_time:
        style = "bold"
    yield Line()
    yield Line(f"{code(finding.op)} [{label}]: {finding.message}", style, indent=2)
    if finding.nodes:
        yield Line(f"{counted(len(finding.nodes), 'node')}: {_first_names(finding.nodes)}", indent=4)
    if finding.found:
        yield Line(f"found: {finding.found}", indent=4)
    if finding.source:
        yield Line(f"source: {finding.source.path}:{finding.source.line}", indent=4)
    if finding.advice:
        yield Line(f"next: {finding.advice}", indent=4)


def _first_names(nodes: tuple[str, ...]) -> str:
    names = listing(map(code, nodes[:SHOWN_NODES]))
    if len(nodes) > SHOWN_NODES:
        return f"{names}, …"
    return names
