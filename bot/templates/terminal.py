"""Text for a terminal: styled by Rich where a person is looking, plain in a pipe."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.core.findings import Finding, ModelReport, Report
from bot.core.text import code, counted, listing, one_line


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
    basis = model.registry.label + (f", opset {model.opset}" if model.opset else "")
    if model.blockers:
        return Line(f"{code(model.name)}: {counted(len(model.blockers), 'blocker')} ({basis})", "bold red")
    if model.runtime_failures:
        problems = counted(len(model.runtime_failures), "problem")
        return Line(f"{code(model.name)}: {problems} that onnxruntime will fail on ({basis})", "bold red")
    if model.open_checks:
        checks = counted(len(model.open_checks), "check")
        return Line(f"{code(model.name)}: no known blocker, with {checks} left open ({basis})", "bold yellow")
    return Line(f"{code(model.name)}: no known blocker ({basis})", "bold green")


def _finding_lines(finding: Finding) -> Iterator[Line]:
    label = finding.kind if finding.status == "violated" else "unchecked"
    yield Line()
    yield Line(
        f"{code(finding.op)} [{label}]: {finding.message}",
        "bold" if finding.blocks or finding.fails_at_run_time else "yellow",
        2,
    )
    details = {
        counted(len(finding.nodes), "node"): listing(map(code, finding.nodes[:3])) + (", …" * (len(finding.nodes) > 3)),
        "found": finding.found,
        "source": finding.source and f"{finding.source.path}:{finding.source.line}",
        "next": finding.advice,
    }
    yield from (Line(f"{name}: {text}", indent=4) for name, text in details.items() if text)
